import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx

from depth360.data.rooms import Rooms
from tests.data.test_files import Toucher
from tests.support import miniature as mini
from tests.support.commands import PRIOR, read_csv, read_json


@pytest.fixture
def checkpoint(trained):
    """The best checkpoint in a private copy of the trained run."""
    return Path(shutil.copytree(trained, "run")) / "checkpoints/best.ckpt"


def rewrite(path, change):
    content = torch.load(path, weights_only=True)
    change(content)
    torch.save(content, path)


def test_validate_reproduces_the_score_that_chose_the_checkpoint(run, checkpoint):
    rewrite(
        checkpoint,
        lambda c: c["depth360"]["config"]["model"]["init_args"]["network"]["init_args"].update(pretrained=True),
    )
    printed = run("validate", "--ckpt_path", checkpoint)  # the tests run offline, so a download would fail
    score = read_json("run/eval/rooms-val/metrics.json")["scores"]["standard"]["absrel"]
    assert score == approx(read_json("run/run.json")["best"]["val/absrel"], rel=1e-6)
    assert "rooms (generated), val split: 2 panoramas at 32×64" in printed
    assert f"{score:.4f}" in printed


def test_the_row_prior_scores_as_numpy_says(run):
    run("fit", *PRIOR, "--run_dir=a")
    run("test", "--ckpt_path=a/checkpoints/best.ckpt")
    train, test = (
        np.array([Rooms(split, n).read(k, 32).depth for k in range(n)]) for split, n in (("train", 6), ("test", 7))
    )
    rows = np.nanquantile(np.where(train <= 10, train, np.nan), 0.5, (0, 2), method="lower")[:, None]
    expected = [np.mean((np.abs(rows - depth) / depth)[depth <= 10]) for depth in test]
    table = read_csv("a/eval/rooms-test/per_image.csv")
    assert [row["id"] for row in table] == Rooms("test", 7).ids
    assert [float(row["absrel"]) for row in table] == approx(expected, abs=3e-4)
    result = read_json("a/eval/rooms-test/metrics.json")
    assert (result["panoramas"], result["partial"]) == (7, False)
    assert result["scores"]["standard"]["absrel"] == approx(np.mean(expected), abs=3e-4)


def test_other_data_heights_and_checkpoints_overwrite_nothing(run, checkpoint, tmp_path):
    mini.folder(tmp_path / "data", train=0, val=0)
    for extra in (
        [],
        ["--data.batch_size=3"],  # the same evaluation again
        ["--data.height=64"],
        ["--config=configs/data/rooms.yaml", "--data.test_size=2"],
        ["--ckpt_path=run/checkpoints/last.ckpt"],
        ["--trainer.limit_test_batches=1"],
        ["--config=configs/data/folder.yaml", "--data.root=data"],
    ):
        run("test", "--ckpt_path", checkpoint, "--evaluation.panoramas=0", *extra)
    results = {path.parent.name: read_json(path) for path in Path("run/eval").glob("*-test*/metrics.json")}
    assert {name: (r["panoramas"], r["dataset"]["height"], r["partial"]) for name, r in results.items()} == {
        "rooms-test": (7, 32, False),
        "rooms-test-2": (7, 64, False),
        "rooms-test-3": (2, 32, False),
        "rooms-test-4": (7, 32, False),
        "rooms-test-5": (2, 32, True),
        "folder-test": (3, 32, False),
    }


def test_data_settings_stay_with_their_dataset(run, tmp_path, monkeypatch):
    for root in ("first", "second"):
        for split in ("train", "val", "test"):
            mini.pair(tmp_path / root, split, f"{split}/rgb/=a.png", f"{split}/depth/=a.png", units=1000)
    mini.pair(tmp_path / "first", "blank", "test/rgb/blank.png", "test/depth/blank.npy")
    mini.write(tmp_path / "first/test/depth/blank.npy", np.zeros((16, 32)))
    folder = "--config=configs/data/folder.yaml"
    run("fit", PRIOR[1], folder, "--data.root=first", "--data.depth_scale=0.001", "--data.height=16", "--run_dir=a")
    monkeypatch.chdir(tmp_path / "a")
    run("test", "--ckpt_path=checkpoints/best.ckpt", "--out=out")
    result = read_json("out/metrics.json")
    assert (result["panoramas"], result["without_truth"]) == (1, ["blank"])
    assert [row["id"] for row in read_csv("out/per_image.csv")] == ["'=a", "blank"]
    assert "depth_scale" in run("test", "--ckpt_path=checkpoints/best.ckpt", folder, "--data.root=../second", status=2)


def test_a_checkpoint_is_required_and_must_be_sound(run, checkpoint):
    assert "Give --ckpt_path" in run("test", "--config=configs/quickstart.yaml", status=2)
    assert "no checkpoint nowhere.ckpt" in run("test", "--ckpt_path=nowhere.ckpt", status=2)
    assert "do not fit" in run("test", "--ckpt_path", checkpoint, "--model.network.fusion=aspp", status=2)
    Path("cut.ckpt").write_bytes(checkpoint.read_bytes()[:5000])
    assert "is damaged" in run("test", "--ckpt_path=cut.ckpt", status=2)
    rewrite(checkpoint, lambda c: c["state_dict"]["network.spatial.conv.bias"].fill_(torch.nan))
    assert "NaN or infinite for 7 panoramas" in run("test", "--ckpt_path", checkpoint, status=2)
    assert not list(Path("run").glob("eval/*test/metrics.json"))
    rewrite(checkpoint, lambda c: c["depth360"].update(format_version=99))
    assert "Upgrade depth360" in run("test", "--ckpt_path", checkpoint, status=2)


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.update(payload=Toucher()),
        lambda model: model.update(class_path="planted.Module"),
        lambda model: model["init_args"].update(network="planted.Module"),
        lambda model: model["init_args"].update({"loss.class_path": "planted.Module"}),
        lambda model: model["init_args"]["loss"].update(class_path="depth360.runs.folder.Path"),
        lambda model: model["init_args"].update(schedule="${oc.env:HOME}"),
    ],
)
def test_a_checkpoint_runs_no_code(run, checkpoint, change):
    Path("planted.py").write_text("open('touched', 'w').close()\nclass Module: ...\n")
    rewrite(checkpoint, lambda c: change(c["depth360"]["config"]["model"]))
    assert "best.ckpt" in run("test", "--ckpt_path", checkpoint, status=2)
    assert not Path("touched").exists()


def test_a_users_own_class_works_once_they_name_it(run):
    Path("my_loss.py").write_text(
        "from depth360.lightning_modules import RowPriorModule\n"
        "class Squared(RowPriorModule):\n"
        "    def loss_terms(self, output, truth, mask):\n"
        "        return {'squared': (output.depth - truth)[mask].square().mean()}\n"
    )
    Path("mine.yaml").write_text("model:\n  class_path: my_loss.Squared\n  init_args:\n    network: RowPrior\n")
    run("fit", *PRIOR, "--config=mine.yaml", "--run_dir=a")
    assert "my_loss.Squared" in run("test", "--ckpt_path=a/checkpoints/best.ckpt", status=2)
    assert "7 panoramas" in run("test", "--ckpt_path=a/checkpoints/best.ckpt", "--config=mine.yaml")

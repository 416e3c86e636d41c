"""From an author's file to a score: import, then load, test and fit."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import depth360
from depth360.engine.importing import write_imported
from depth360.metrics.protocol import Protocol
from depth360.metrics.published import Published
from depth360.networks.reader import AuthorsEvaluation
from depth360.networks.released import Released
from depth360.runs.config import flatten, read_config
from tests.support import miniature
from tests.support.commands import PLAIN, SMALL_ROOMS, read_json, weights
from tests.support.networks import small_network, small_settings
from tests.support.peers import Peer

# The golden file, how it is saved, and the largest and the mean gap allowed in metres. UniFuse's faces are rounded to
# 8 bits, where a value near a half can go either way.
FAMILIES = [
    ("omnifusion_256", {}, 1e-3, 3e-5),
    ("unifuse_256", {"legacy": True}, 0.05, 1e-3),
    ("hohonet_256", {"legacy": True, "prefix": "module."}, 2e-4, 2e-4),
    ("panoformer", {}, 2e-4, 2e-4),
]
QUICK = [*PLAIN, "--data.num_workers=0"]
STANFORD = ["--config=configs/data/stanford2d3d.yaml", "--data.root=stanford", *QUICK]
TEST = ["test", "--ckpt_path=small.ckpt", "--out=out", *STANFORD]
AUTHORS = AuthorsEvaluation(
    Protocol("theirs", max_depth=3.0),
    "nearest",
    "area",
    published=(Published(0.1234, 0.5678, None, "their table"),),
    caveats=("They differ.",),
)


@pytest.fixture(autouse=True)
def no_cost_measured(monkeypatch):
    """It would run each network four more times."""
    monkeypatch.setattr("depth360.engine.evaluation.measure_size", lambda *_: {"parameters": 0, "gflop": 0})
    monkeypatch.setattr("depth360.engine.evaluation.measure_latency", lambda *_: {"latency_ms": 0, "device": "CPU"})


@pytest.fixture
def stanford():
    """One test panorama of random colour at 64×128, twice the small network's height, and its depth."""
    rng = np.random.default_rng(0)
    rgb = rng.integers(256, size=(64, 128, 3), dtype=np.uint8)
    stored = rng.integers(1024, 1536, (64, 128), dtype=np.uint16)
    stored[20, 20] = 65535
    for kind, image in (("rgb", rgb), ("depth", stored)):
        miniature.write(f"stanford/area_5a/pano/{kind}/camera_a_office_frame_equirectangular_domain_{kind}.png", image)
    return rgb, np.where(stored == 65535, np.nan, stored / 512)


def import_small(dataset=None, **evaluations):
    """Import a miniature UniFuse whose authors score it in these ways."""
    arguments = small_settings("unifuse") | {"round_faces": True}
    state = small_network("unifuse").state_dict()
    released = Released("Small", "unifuse", arguments, state, {}, 32, dataset, evaluations, [])
    Path("small.pth").write_bytes(b"weights")
    write_imported(released, Path("small.pth"), Path("small.ckpt"))
    return state


@pytest.mark.parametrize(("name", "form", "largest", "mean"), FAMILIES, ids=[family[0] for family in FAMILIES])
def test_a_released_file_gives_its_authors_depth(run, name, form, largest, mean):
    peer = Peer(name)
    sha256 = hashlib.sha256(peer.write("model.pth", **form).read_bytes()).hexdigest()
    printed = run("import", "model.pth", "--out=model.ckpt")
    assert ("Not used: weight_pred.weight, weight_pred.bias" if "omni" in name else "Every tensor is used") in printed

    model = depth360.load("model.ckpt")
    gap = peer.gap(model(peer.rgb()))
    assert (model.height, gap.max() < largest, gap.mean() < mean) == (peer.height, True, True)

    miniature.write("data/test/rgb/golden.png", peer.panorama())
    miniature.write("data/test/depth/golden.npy", peer.sparse_depth())
    run("test", "--ckpt_path=model.ckpt", "--config=configs/data/folder.yaml", "--data.root=data", "--out=out", *QUICK)
    result = read_json("out/metrics.json")
    assert result["scores"]["standard"]["mae"] < mean
    assert result["checkpoint"]["imported_from"]["sha256"] == sha256
    assert "published" not in result


def test_mistaken_options_are_refused(run):
    assert "ends in .ckpt" in run("import", "model.pth", "--out=model.pth", status=2)
    assert "would replace" in run("import", "model.ckpt", "--out=./model.ckpt", status=2)
    assert "There is no file" in run("import", "model.pth", "--out=model.ckpt", status=2)
    Peer("panoformer").write("model.pth", hollow=True)
    assert "has no option confidence" in run("import", "model.pth", "--out=model.ckpt", "--confidence", status=2)
    assert "choose one of stanford2d3d" in run("import", "model.pth", "--out=model.ckpt", "--dataset=x", status=2)
    assert not Path("model.ckpt").exists()
    assert "`depth360 import`" in run("test", "--ckpt_path=model.pth", status=2)


def test_the_published_row_stands_beside_the_score_under_the_authors_protocol_and_resizing(run, stanford):
    import_small(stanford2d3d=AUTHORS, matterport3d=AUTHORS)
    printed = run(*TEST)
    result = read_json("out/metrics.json")
    rgb, depth = stanford
    truth = depth.reshape(32, 2, 64, 2).mean((1, 3))
    expected = np.nanmean(np.abs(depth360.predict(rgb[::2, ::2], "small.ckpt") - truth))
    assert result["scores"]["theirs"]["mae"] == pytest.approx(expected, rel=1e-6)
    rows = [line.split() for line in printed.partition("Small, under theirs:")[2].splitlines()]
    assert [
        "Measured",
        "(PARTIAL)",
        *(f"{result['scores']['theirs'][k]:.4f}" for k in ("absrel", "rmse", "d1")),
    ] in rows
    assert ["Published", "0.1234", "0.5678", "–", "their", "table"] in rows
    assert all(note in printed for note in ("They differ.", "does not name its training set", "overlap with those"))

    run(*TEST, "--authors_resizing=false", "--out=ours")
    ours = read_json("ours/metrics.json")
    assert ours["dataset"]["fingerprint"] != result["dataset"]["fingerprint"]
    expected = np.nanmean(np.abs(depth360.predict(rgb, "small.ckpt") - depth[1::2, 1::2]))
    assert ours["scores"]["theirs"]["mae"] == pytest.approx(expected, rel=1e-6)
    assert [record["row"] for record in depth360.results("ours")] == ["Small (imported)"]


@pytest.mark.parametrize(
    ("dataset", "evaluation", "option", "reason"),
    [
        ("matterport3d", AUTHORS, "--data.fold=1", "were trained on matterport3d"),
        (None, AUTHORS, "--data.height=64", "those are at 32×64"),
        (None, AUTHORS, "--evaluation.protocols=[unifuse]", "evaluation.protocols lacks theirs"),
        (None, replace(AUTHORS, published=(), arguments={"width": 3}), "--data.fold=1", "--model.network.width 3"),
    ],
)
def test_a_result_that_does_not_answer_to_the_published_row_says_why(
    run, stanford, dataset, evaluation, option, reason
):
    import_small(dataset, stanford2d3d=evaluation)
    printed = run(*TEST, option)
    assert (reason in printed, "No published score is shown" in printed, "Published" in printed) == (True, True, False)


def test_it_needs_a_dataset_and_refuses_a_resizing_that_it_lacks(run, stanford):
    import_small()
    assert "no dataset of its own" in run("test", "--ckpt_path=small.ckpt", status=2)
    assert "holds no authors' resizing" in run(*TEST, "--authors_resizing=true", status=2)


def test_fine_tuning_starts_from_its_weights_network_and_height(run):
    state = import_small()
    rooms = ["--config=configs/data/rooms.yaml", *(flag for flag in SMALL_ROOMS if "height" not in flag), *QUICK]
    fit = ["fit", "--init_from=small.ckpt", *rooms, "--trainer.max_epochs=1", "--evaluation.figures_every=0"]
    assert "brings its own network" in run(*fit, "--config=configs/model/unifuse.yaml", "--run_dir=no", status=2)
    run(*fit, "--run_dir=tuned")
    config = flatten(read_config(Path("tuned/config.yaml")))
    assert (config["model.network.round_faces"], config["data.height"]) == (True, 32)
    tuned = weights("tuned")["network.head.weight"]
    assert not torch.equal(tuned, state["head.weight"])
    assert_close(tuned, state["head.weight"], atol=1e-3, rtol=0)

    Path("small.ckpt").unlink()
    assert "is finished" in run("fit", "--config=tuned/config.yaml", "--run_dir=tuned")
    assert "overlap with those" in run("test", "--ckpt_path=tuned/checkpoints/best.ckpt", "--out=out", *QUICK)
    assert read_json("out/metrics.json")["checkpoint"]["fine_tuned_from"]["imported_from"]["file"] == "small.pth"

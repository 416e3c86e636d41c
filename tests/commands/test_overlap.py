"""Pictures that were trained on are never scored unnoticed."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.commands.test_evaluate import rewrite
from tests.support import miniature as mini
from tests.support.commands import PLAIN, read_csv, read_json

pytestmark = pytest.mark.usefixtures("lab")
FIT = ["fit", "--config=prior.yaml", "--run_dir=r"]
TEST = ["test", "--ckpt_path=r/checkpoints/best.ckpt", *PLAIN]


def plant(picture, name, saved_again=False):
    """Copy a picture under another name, with other depth."""
    root, split, stem = name.split("/")
    mini.write(f"{root}/{split}/depth/{stem}.npy", np.full((16, 32), 2.5, np.float32))
    target = f"{root}/{split}/rgb/{stem}.png"
    if saved_again:
        cv2.imwrite(target, cv2.imread(picture), [cv2.IMWRITE_PNG_COMPRESSION, 0])
        assert Path(target).read_bytes() != Path(picture).read_bytes()
    else:
        shutil.copy(picture, target)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize(("source", "target"), [("test", "train"), ("test", "val"), ("val", "train")])
def test_fit_refuses_a_picture_in_two_splits(run, source, target, saved_again):
    plant(f"a/{source}/rgb/{source}1.png", f"a/{target}/renamed", saved_again)
    assert f"1 panoramas are in both {target} and {source}: {source}1." in run(*FIT, status=2)
    assert not Path("r").exists()


def test_a_study_and_a_sweep_refuse_before_their_first_job(run):
    plant("a/test/rgb/test1.png", "a/train/renamed")
    for command in ("study", "sweep"):
        assert "in both train and test: test1." in run(command, f"{command}.yaml", status=2)


def test_test_refuses_what_the_checkpoint_or_its_ancestor_saw_at_any_height(run):
    run(*FIT)
    run("fit", "--config=prior.yaml", "--config=configs/data/rooms.yaml", "--data.height=16", "--data.train_size=2",
        "--data.val_size=1", "--init_from=r/checkpoints/best.ckpt", "--run_dir=tuned")  # fmt: skip
    shutil.copytree("b/test", "c/test")
    plant("a/train/rgb/train0.png", "c/test/x")
    plant("a/val/rgb/val0.png", "c/test/y")
    shutil.rmtree("a")
    other = ["--config=configs/data/folder.yaml", "--data.root=c", "--data.height=8"]
    for folder in ("r", "tuned"):
        printed = run(*TEST, f"--ckpt_path={folder}/checkpoints/best.ckpt", *other, status=2)
        assert "trained or validated on 2 of these 5 panoramas: x, y." in printed


def test_fine_tuning_refuses_weights_that_saw_the_test_split(run):
    run(*FIT)
    Path("b/train").rename("b/swap")
    Path("b/test").rename("b/train")
    Path("b/swap").rename("b/test")
    tune = ["fit", "--config=prior.yaml", "--data.root=b", "--init_from=r/checkpoints/best.ckpt"]
    assert "init_from were trained on 3 test panoramas" in run(*tune, status=2)


def test_an_overfitting_check_is_allowed_and_marked(run):
    for split in ("val", "test"):
        shutil.copytree("a/train", f"a/{split}", dirs_exist_ok=True)
    assert "OVERLAP: 3 validation panoramas" in run(*FIT, "--data.allow_overlap=true")
    assert "OVERLAP" in run("compare", "r")
    assert "OVERLAP: 3 of these panoramas" in run(*TEST)
    assert read_json("r/eval/folder-test/metrics.json")["overlap"] == 3
    run("compare", "r", "--out=report", "--no_pictures")
    assert "OVERLAP" in read_csv("report/table.csv")[0]["caveats"]
    assert all(
        "OVERLAP" in Path("report", name).read_text("utf-8") for name in ("table.tex", "table.md", "report.html")
    )


def test_blank_renders_a_damaged_test_file_and_no_test_split_stop_no_training(run):
    for split in ("train", "test"):
        mini.write(f"a/{split}/rgb/{split}0.png", np.zeros((16, 32, 3), np.uint8))
    Path("a/test/rgb/test1.png").write_bytes(b"junk")
    run(*FIT)
    shutil.rmtree("b/test")
    run(*FIT, "--data.root=b", "--run_dir=b_run")


def test_weights_tuned_from_an_old_checkpoint_are_not_called_clean(run):
    run(*FIT)
    rewrite("r/checkpoints/best.ckpt", lambda content: content["depth360"].update(pictures=None))
    run(*FIT, "--data.root=b", "--init_from=r/checkpoints/best.ckpt", "--run_dir=tuned")
    assert "too old to tell" in run(*TEST, "--ckpt_path=tuned/checkpoints/best.ckpt", "--out=out")
    assert read_json("out/metrics.json")["overlap"] is None

"""The range is the dataset's, and every score says how much truth it left out."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from tests.support import miniature as mini
from tests.support.commands import PLAIN, absrel, logged, read_csv, read_json
from tests.support.networks import small_fit

pytestmark = pytest.mark.usefixtures("lab")
FIT = ["fit", "--config=prior.yaml", "--run_dir=r"]
TEST = ["test", "--ckpt_path=r/checkpoints/best.ckpt", "--out=out"]


def depths(root, split):
    return np.array([np.load(path) for path in sorted(Path(root, split, "depth").iterdir())])


def test_outdoor_data_trains_validates_and_tests_within_its_range(run):
    mini.noise_folder("drone", 35)  # 70 to 105 m
    for more in ([], ["--model.max_depth=200"]):
        assert "Only 0.0% of the train split's depth lies within data.max_depth (10 m)" in run(
            *FIT, "--data.root=drone", *more, status=2
        )
    outdoor = [*FIT, "--data.root=drone", "--data.max_depth=100"]
    assert "would limit the loss to 8 m" in run(*outdoor, "--model.max_depth=8", status=2)
    assert "(0, 100] m in the loss" in run(*outdoor)
    assert "standard: each image alone, truth in (0, 100] m" in run(*TEST, "--evaluation.figures_every=0")

    train = depths("drone", "train")
    rows = np.nanquantile(np.where(train <= 100, train, np.nan), 0.5, (0, 2), method="lower")[:, None]
    expected = {
        split: np.mean([np.mean((np.abs(rows - g) / g)[g <= 100]) for g in depths("drone", split)])
        for split in ("val", "test")
    }
    assert read_json("r/run.json")["best"]["val/absrel"] == approx(expected["val"], abs=1e-4)
    assert absrel("out") == approx(expected["test"], abs=1e-4)
    assert logged("r", "train/loss")[0] > 1
    result = read_json("out/metrics.json")
    assert result["scores"]["standard"]["dbe_acc"] is not None
    assert (result["scores"]["unifuse"]["absrel"], result["truth_left_out"]["unifuse"]) == (None, 1)
    assert "No faults found" in run("data", "check", "--config=r/config.yaml")


def test_a_loss_without_any_truth_is_refused(run):
    assert "None of the training depth lies in the loss's range, (0, 1] m" in run(*FIT, "--model.max_depth=1", status=2)


def test_a_test_split_may_lie_mostly_beyond_the_range(run):
    run(*FIT)
    run(*TEST, *PLAIN, f"--data.root={mini.noise_folder('far', 4.9)}")
    assert read_json("out/metrics.json")["truth_left_out"]["standard"] > 0.9


def test_the_far_plane_is_a_hole(run):
    for path in Path("a").rglob("*.npy"):
        depth = np.load(path)
        depth[:9] = 1000
        np.save(path, depth)
    run(*FIT)
    run(*TEST, *PLAIN)
    assert read_json("out/metrics.json")["truth_left_out"]["hohonet"] == 0
    assert read_json("out/metrics.json")["scores"]["hohonet"]["absrel"] == approx(absrel("out"))


def test_each_score_states_the_share_of_truth_left_out(run):
    mini.noise_folder("far", 4.5)
    mini.write("far/test/depth/test0.npy", np.where(np.arange(32) < 16, 0, depths("far", "test")[0]).astype("f4"))
    run(*FIT)
    printed = run(*TEST, *PLAIN, "--data.root=far")
    truth = depths("far", "test")
    share = (truth > 10).sum() / (truth > 0).sum()
    left_out = read_json("out/metrics.json")["truth_left_out"]
    assert [left_out[name] for name in ("standard", "hohonet", "pano3d")] == approx([share, 0, 1])
    assert f"{share:.1%}" in next(line for line in printed.splitlines() if line.startswith(" standard "))
    assert f"It leaves out {share:.1%} of the truth" in run("compare", "out", "--out=report", "--no_pictures")
    assert float(read_csv("report/table.csv")[0]["truth_left_out"]) == approx(share)


def test_a_network_that_cannot_reach_the_range_is_refused(run):
    assert "Give --model.network.max_depth 80" in run(*small_fit("unifuse"), "--data.max_depth=80", status=2)

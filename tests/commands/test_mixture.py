from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from depth360.data.dataset import EpochSampler
from depth360.data.mixture import apportion
from depth360.datamodules import FolderDataModule, MixtureDataModule, RoomsDataModule
from tests.support import miniature
from tests.support.commands import PLAIN, TRUST, absrel, finish, logged, read_json, start, weights

MIXTURE = """
model: {class_path: mine.TinyModule, init_args: {network: {class_path: mine.Tiny}, lr: 0.05}}
trainer: {max_epochs: 2, accelerator: cpu}
evaluation: {panoramas: 0, protocols: []}
data:
  class_path: depth360.datamodules.MixtureDataModule
  init_args:
    height: 16
    batch_size: 2
    num_workers: 0
    epoch_size: 8
    weights: {rooms: 1, 3d: 3}
    datasets:
      rooms:
        class_path: depth360.datamodules.RoomsDataModule
        init_args: {train_size: 5, val_size: 2, test_size: 2}
      3d:
        class_path: depth360.datamodules.FolderDataModule
        init_args: {root: a, depth_scale: 2, max_depth: 5}
"""
FIT = ["fit", "--config=mixture.yaml"]
BEST = ["--ckpt_path=r/checkpoints/best.ckpt", *TRUST]


@pytest.fixture(autouse=True)
def mixture(lab):
    Path("mixture.yaml").write_text(MIXTURE)


@given(st.integers(1, 1000), st.lists(st.floats(0.01, 100), min_size=1, max_size=6))
def test_draws_add_up_and_follow_the_weights(total, shares):
    draws = apportion(total, shares)
    assert sum(draws) == total
    assert np.abs(np.array(draws) - total * np.array(shares) / sum(shares)).max() < 1


def test_each_dataset_gives_its_share_within_its_range_and_is_gone_through_evenly():
    datasets = {"rooms": RoomsDataModule(train_size=5), "a": FolderDataModule(root=Path("a"), max_depth=2.5)}
    data = MixtureDataModule(datasets, {"rooms": 1, "a": 3}, epoch_size=8, height=16)
    data.load("train")
    dataset = data.training_set(seed=1)
    epochs = [[dataset[epoch, draw] for draw in range(len(dataset))] for epoch in range(5)]
    assert Counter(item["index"] for epoch in epochs for item in epoch) == dict(enumerate([2] * 5 + [10] * 3))
    own = [item for item in epochs[0] if item["index"] >= 5]
    assert len({item["rgb"].numpy().tobytes() for item in own}) == 6  # a repeat is augmented anew
    assert max(item["depth"].max() for item in own) <= 2.5 < max(item["depth"].max() for item in epochs[0])


def test_each_dataset_is_scored_as_it_would_be_alone(run):
    printed = run(*FIT, "--run_dir=r", "--evaluation.panoramas=1")
    assert "best.ckpt is chosen by val/absrel, the datasets' mean by their shares" in printed
    assert "3d, train split: 3 panoramas at 16×32, up to 5 m, 75% of the draws" in printed
    rooms, own, overall = (np.array(logged("r", f"val/{name}absrel")) for name in ("rooms/", "3d/", ""))
    np.testing.assert_allclose(overall, (rooms + 3 * own) / 4, rtol=1e-5)

    alone = ["--config=configs/data/folder.yaml", "--data.root=a", "--data.depth_scale=2", "--data.max_depth=5"]
    run("validate", *BEST, *alone, "--out=alone")
    assert absrel("alone") == pytest.approx(own[overall.argmin()], rel=1e-5)
    recorded = read_json("r/run.json")["datasets"]["val"]["datasets"]["3d"]
    assert recorded["fingerprint"] == read_json("alone/metrics.json")["dataset"]["fingerprint"]

    Path("a").rename("moved")
    run("test", *BEST, "--data.datasets.3d.root=moved", "--out=both")
    results = {name: read_json(f"both/{name}/metrics.json") for name in ("rooms", "3d")}
    assert [result["protocols"]["standard"]["max_depth"] for result in results.values()] == [10, 5]
    assert [result["dataset"]["generated"] for result in results.values()] == [True, False]
    run("test", *BEST, "--data.only=rooms", "--out=one")
    assert absrel("one") == absrel("both/rooms")

    assert "is finished" in run(*FIT, "--run_dir=r", "--data.datasets.3d.root=moved")
    miniature.noise_folder("moved", 0.9)
    assert "datasets.3d.fingerprint" in run(*FIT, "--run_dir=r", "--data.datasets.3d.root=moved", status=2)


def test_processes_share_out_each_epoch_and_resume_within_it():
    datasets = {name: FolderDataModule(root=Path(name)) for name in "ab"}
    data = MixtureDataModule(datasets, {"a": 1, "b": 3}, epoch_size=8, height=16)
    data.load("train")
    shards = [EpochSampler(data.training_set(), 2, rank) for rank in (0, 1)]
    assert sorted([*shards[0], *shards[1]]) == [(0, draw) for draw in range(8)]
    whole = [data.training_set()[key] for key in shards[1]]
    shards[1].resume_at = 0, 3
    assert_close([data.training_set()[key] for key in shards[1]], whole[3:], atol=0, rtol=0)


def test_a_run_resumes_exactly_and_two_processes_test_each_dataset(run):
    fit = [*FIT, "--model.monitor=val/3d/rmse"]
    run(*fit, "--run_dir=whole")
    run(*fit, "--run_dir=r", "--trainer.max_epochs=1")
    run(*fit, "--run_dir=r")
    assert_close(weights("r"), weights("whole"), atol=0, rtol=0)
    assert read_json("r/run.json")["best"]["val/3d/rmse"] == pytest.approx(min(logged("r", "val/3d/rmse")))
    finish(start("test", *BEST, *PLAIN, "--trainer.devices=2", "--out=both"))
    assert [read_json(f"both/{name}/metrics.json")["panoramas"] for name in ("rooms", "3d")] == [2, 3]


def test_a_study_tests_each_dataset(run, jobs_in_process):
    Path("study.yaml").write_text("base: {extends: mixture.yaml}\nrows: {one: {}}\n")
    run("study", "study.yaml", "--out=s")
    assert sorted(path.parent.name for path in Path("s").rglob("metrics.json")) == ["3d-test", "rooms-test"]
    assert "test again" not in run("study", "study.yaml", "--out=s", "--dry_run")


def test_one_datasets_test_pictures_may_not_be_anothers_training_pictures(run):
    miniature.noise_folder("c")
    Path("c/train").rename("c/other")
    Path("c/test").rename("c/train")
    other = '{"class_path": "depth360.datamodules.FolderDataModule", "init_args": {"root": "c"}}'
    options = ["--config=mixture.yaml", f"--data.datasets.rooms={other}"]
    assert "in both train and test: 3d/test0" in run("fit", *options, status=2)
    assert "in both rooms train and 3d test" in run("data", "check", *options, status=2)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--data.weights.other=1", "Give a weight to each of rooms, 3d"),
        ("--data.weights.rooms=0", "data.weights.rooms must be above 0"),
        ("--data.weights.rooms=0.01", "would hold none of rooms"),
        ("--data.datasets.rooms.height=64", "has a height of its own"),
        ("--data.datasets.3d.root=absent", "In the mixture's dataset 3d: There is no folder"),
        ("--data.max_depth=20", "max_depth"),
        ("--model.monitor=val/other/absrel", "val/rooms/absrel"),
        ("--trainer.limit_val_batches=1", "would leave the last datasets"),
    ],
)
def test_mistakes_are_refused(run, option, message):
    assert message in run(*FIT, option, status=2)


@pytest.mark.parametrize("dataset", ["evil.Data", {"class_path": "evil.Data"}])
def test_a_checkpoints_mixture_builds_no_foreign_class(run, dataset):
    Path("evil.py").write_text("open('ran', 'w')")
    run(*FIT, "--run_dir=r", "--trainer.max_epochs=1")
    checkpoint = torch.load("r/checkpoints/best.ckpt")
    checkpoint["depth360"]["config"]["data"]["init_args"]["datasets"]["rooms"] = dataset
    torch.save(checkpoint, "r/checkpoints/best.ckpt")
    assert "evil.Data" in run("test", *BEST, status=2)
    assert not Path("ran").exists()

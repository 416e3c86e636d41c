"""A lab's own optimiser, scheduler, metric, layout and logger, named in YAML."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx
from tensorboardX.proto.event_pb2 import Event
from torch.testing import assert_close

import depth360
from depth360.engine.validation import validate
from tests.commands.test_evaluate import rewrite
from tests.support import faults
from tests.support import miniature as mini
from tests.support.commands import PLAIN, TRUST, log_without_times, logged, read_csv, read_json, weights

pytestmark = pytest.mark.usefixtures("lab")
FIT = ["fit", "--config=mine.yaml", "--data.batch_size=1", "--trainer.max_epochs=4", "--run_dir=r"]
BEST = "--ckpt_path=r/checkpoints/best.ckpt"
OWN = """
import torch
import depth360
from depth360.data.layouts.base import Layout


class Far(depth360.DepthMetric):
    name, label, unit, higher_is_better = "far", "Overshoot", "m", True

    def __call__(self, prediction, truth, mask):
        return (prediction - truth).abs().sum((1, 2, 3)) / mask.sum((1, 2, 3))


class Plain(torch.nn.Module):
    def forward(self, output, truth, mask):
        return (output.depth - truth)[mask].square().mean()


class Flat(Layout):
    tree = "SPLIT_N.{png,npy}"
    arrangements = ((r"([a-z]+_\\d)\\.png", r"([a-z]+_\\d)\\.npy"),)
    official = {"train": 0, "val": 0, "test": 0}

    def split_of(self, name):
        return name.partition("_")[0]
"""


@pytest.fixture(autouse=True)
def own_module():
    Path("own.py").write_text(OWN)
    yield
    sys.modules.pop("own", None)


def last_groups():
    return torch.load("r/checkpoints/last.ckpt", weights_only=True)["optimizer_states"][0]["param_groups"]


def test_an_optimiser_and_a_scheduler_in_lightnings_usual_form(run):
    Path("sgd.yaml").write_text(
        "optimizer: {class_path: torch.optim.SGD, init_args: {lr: 0.04, momentum: 0.5}}\n"
        "lr_scheduler: {class_path: torch.optim.lr_scheduler.StepLR, init_args: {step_size: 1, gamma: 0.5}}\n"
    )
    Path("cosine.yaml").write_text("model.schedule: cosine")
    run(*FIT, "--config=cosine.yaml", "--config=sgd.yaml", "--trainer.log_every_n_steps=1")
    assert logged("r", "train/lr")[::3] == approx([0.04, 0.02, 0.01, 0.005])
    assert last_groups()[0]["momentum"] == 0.5
    assert "is finished" in run("fit", "--config=r/config.yaml", "--run_dir=r")
    run("test", BEST, *TRUST, *PLAIN)
    shutil.rmtree("r")
    run(*FIT, "--optimizer=RMSprop", "--optimizer.lr", "0.003")
    assert (last_groups()[0]["lr"], last_groups()[0]["alpha"]) == (0.003, 0.99)
    assert "give your optimiser its own" in run(*FIT, "--optimizer=SGD", "--model.weight_decay=0.1", status=2)


@pytest.mark.parametrize(
    "scheduler", [["ExponentialLR", "gamma=0.5"], ["ReduceLROnPlateau", "threshold=0.9", "patience=0"]]
)
def test_a_run_with_a_scheduler_resumes_exactly(run, monkeypatch, scheduler):
    name, *settings = scheduler
    fit = [
        *FIT,
        faults.OPTION,
        f"--lr_scheduler=torch.optim.lr_scheduler.{name}",
        *(f"--lr_scheduler.{x}" for x in settings),
    ]
    run(*fit, "--run_dir=whole")
    assert logged("whole", "train/lr")[-1] < 0.01
    monkeypatch.setenv("FAULT", "raise 2 0")
    with pytest.raises(OSError, match="on fire"):
        run(*fit)
    monkeypatch.setenv("FAULT", "SIGINT 2 0")
    run(*fit, status=130)
    run(*fit)
    assert_close(weights("r"), weights("whole"), atol=0, rtol=0)
    assert log_without_times("r") == log_without_times("whole")


@pytest.mark.usefixtures("jobs_in_process")
def test_a_metric_is_logged_chooses_best_and_stands_in_results_tables_and_sweeps(run):
    Path("far.yaml").write_text("model.metrics: [{class_path: own.Far}]\nmodel.monitor: val/far")
    run(*FIT, "--config=far.yaml")
    assert logged("r", "val/far") == approx(logged("r", "val/mae"), rel=1e-5)
    best = read_json("r/run.json")["best"]["val/far"]
    assert best == approx(max(logged("r", "val/far"))) != approx(min(logged("r", "val/far")))
    assert "--trust own.Far" in run("test", BEST, *TRUST, status=2)
    assert "Overshoot (m)" in run("test", BEST, *TRUST, "--trust=own.Far", *PLAIN)
    assert "far" in read_csv("r/eval/folder-test/per_image.csv")[0]
    shutil.copytree("b/test/depth", "twice")
    run("score", "--pred=twice", "--config=prior.yaml", "--config=far.yaml")
    assert "Overshoot (m) ↑" in run("compare", "r", "runs/twice", "--out=report", "--no_pictures")
    [mine, twice] = depth360.results("r", "runs/twice")
    assert (twice["row"], twice["seed"], twice["far"]) == ("twice", None, approx(2.5, abs=0.05))
    assert f"**{twice['far']:.4f}**" in Path("report/table.md").read_text("utf-8")
    assert (mine["model.lr"], mine["far"]) == (0.05, approx(mine["mae"]))

    Path("sweep.yaml").write_text(Path("sweep.yaml").read_text().replace("val/absrel", "val/far"))
    assert "Set metric.goal to maximize" in run("sweep", "sweep.yaml", "--config=far.yaml", status=2)
    run("study", "study.yaml")
    Path("far.yaml").write_text("model.metrics: [{class_path: own.Far}]")
    assert "test again (model.metrics changed)" in run("study", "study.yaml", "--config=far.yaml")
    assert "far" in depth360.results("runs/study")[0]


def test_a_layout_and_the_notebooks_dataset(run):
    for number, split in enumerate(("train", "train", "val", "test")):
        mini.pair(Path("flat"), number, f"{split}_{number}.png", f"{split}_{number}.npy")
    data = "{layout: {class_path: own.Flat}, name: flat, root: flat, height: 16}"
    Path("flat.yaml").write_text(f"data: {{class_path: depth360.datamodules.LayoutDataModule, init_args: {data}}}")
    run("fit", "--config=prior.yaml", "--config=flat.yaml", "--run_dir=r")
    assert "--trust own.Flat" in run("test", BEST, status=2)
    assert "flat, test split: 1 panoramas" in run("test", BEST, "--trust=own.Flat", *PLAIN)
    [item] = depth360.dataset("flat.yaml", split="test", root=Path("flat"))
    rgb, depth = mini.content(3)
    assert (item["id"], item["mask"].sum()) == ("test_3", 16 * 32 - 1)
    np.testing.assert_array_equal(item["depth"], depth[None])
    np.testing.assert_allclose(item["rgb"], rgb.transpose(2, 0, 1) / 255, rtol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        {"optimizer": "planted.run"},
        {"lr_scheduler": "planted.run"},
        {"metrics": ["planted.run"]},
        {"optimizer": {"class_path": "torch.optim.optimizer.OrderedDict"}},
    ],
)
def test_a_checkpoint_runs_no_code_through_these_settings(run, change):
    run("fit", "--config=prior.yaml", "--run_dir=r")
    Path("planted.py").write_text("open('touched', 'w').close()\ndef run(): ...\n")
    rewrite("r/checkpoints/best.ckpt", lambda c: c["depth360"]["config"]["model"]["init_args"].update(change))
    assert "best.ckpt" in run("test", BEST, status=2)
    assert not Path("touched").exists()


def test_any_module_is_a_loss_and_help_lists_only_ours(run, capsys):
    run(*FIT, "--model=DepthModule", "--model.network=mine.Tiny", "--model.loss=own.Plain", "--model.lr=0.05")
    assert logged("r", "train/loss")[-1] < 0.8 * logged("r", "train/loss")[0]
    with pytest.raises(SystemExit):
        run("fit", "--model.help", "DepthModule")
    printed = capsys.readouterr().out
    assert ("BerHuLoss" in printed, "Linear," in printed) == (True, False)


def test_tensorboard_gets_scores_and_pictures(run):
    logger = ["--trainer.logger=TensorBoardLogger", "--trainer.logger.save_dir=board"]
    run(*FIT, *logger, "--trainer.max_epochs=1", "--evaluation.panoramas=1")
    tags = set()
    for file in Path("board").rglob("events.*"):
        content = file.read_bytes()
        while content:  # each record is a length, its checksum, an event and another checksum
            length = int.from_bytes(content[:8], "little")
            tags |= {value.tag for value in Event.FromString(content[12 : 12 + length]).summary.value}
            content = content[16 + length :]
    assert {"train/loss", "val/absrel", "figures/val", "figures/convergence"} <= tags


def test_another_networks_config_inherits_nothing_and_the_same_ones_merges():
    first = ["--config=configs/experiment/panodpt_rooms_cpu.yaml"]
    other, same = (
        validate([first, [f"--config=configs/model/{name}.yaml"]], "names").config["model"]["init_args"]
        for name in ("contourlet", "panodpt")
    )
    assert (other["optimizer"], other["freeze_encoder"], other["max_depth"]) == ("adam", False, None)
    assert (same["optimizer"], same["freeze_encoder"], same["max_depth"]) == ("muon", True, 20)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("data: {class_path: datamodules.RoomsDataModule}", "is now depth360.datamodules.RoomsDataModule"),
        ("model: {class_path: lightning_modules.PanoDPTModule}", "is now depth360.lightning_modules.DepthModule"),
        (
            "model.loss: {class_path: depth360.losses.panodpt.PanoDPTLoss}",
            "is now depth360.networks.panodpt.PanoDPTLoss",
        ),
        ("model: {class_path: old.Mine}", "'lightning_modules' is now 'depth360.lightning_modules'"),
    ],
)
def test_an_old_name_is_answered_with_the_new_one(run, text, advice):
    Path("old.py").write_text("from lightning_modules import DepthModule\nclass Mine(DepthModule): ...\n")
    Path("old.yaml").write_text(text)
    assert advice in run("fit", "--config=mine.yaml", "--config=old.yaml", status=2)

import math
import shutil
import signal
from pathlib import Path

import pytest
import torch
from pytest import approx
from torch.testing import assert_close

from depth360.networks import NETWORKS
from depth360.runs import folder as runs
from tests.support import faults
from tests.support import miniature as mini
from tests.support.commands import PRIOR, TINY, log_without_times, logged, read_csv, read_json, start, weights
from tests.support.networks import small_fit

FIT = ["fit", *TINY["contourlet"], "--run_dir=run"]


@pytest.fixture
def finished(trained):
    return Path(shutil.copytree(trained, "run"))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("network", NETWORKS)
def test_a_resumed_run_equals_an_unbroken_one(run, monkeypatch, network):
    fit = [*small_fit(network), faults.OPTION, "--trainer.max_epochs=3", "--trainer.log_every_n_steps=1"]
    fit += ["--model.schedule=cosine", "--evaluation.figures_every=0", "--evaluation.targets={rmse: 99}"]
    if network != "contourlet":  # drawing takes half the time, and is the same for every network
        fit.append("--evaluation.panoramas=0")
        monkeypatch.setattr("depth360.callbacks.convergence.save_curves", lambda *_: None)
    run(*fit, "--run_dir=whole")
    for fault in ("late 0 0", "raise 1 0", "late 2 0"):
        monkeypatch.setenv("FAULT", fault)
        with pytest.raises(OSError, match="on fire"):
            run(*fit, "--run_dir=broken")
        assert read_json("broken/run.json")["status"] == "failed"
    monkeypatch.delenv("FAULT")
    Path("broken").rename("moved")
    assert "Continuing in moved" in run(*fit, "--run_dir=moved", "--data.num_workers=2")

    for name in ("last", "best"):
        assert_close(weights("moved", name), weights("whole", name), atol=0, rtol=0)
    assert log_without_times("moved") == log_without_times("whole")
    times = [float(row["wall_time"]) for row in read_csv("moved/metrics.csv")]
    assert times == sorted(times)
    record = read_json("moved/run.json")
    assert (record["status"], record["best"]) == ("finished", read_json("whole/run.json")["best"])
    assert record["targets"]["rmse"]["reached"]["epoch"] == 0
    curve = read_csv("moved/figures/convergence.csv")
    assert [(row["epoch"], row["step"]) for row in curve] == [("0", "3"), ("1", "6"), ("2", "9")]
    assert [float(row["val/rmse"]) for row in curve] == logged("whole", "val/rmse")
    assert float(curve[1]["train/loss"]) == approx(sum(logged("whole", "train/loss")[3:6]) / 3)


def test_a_finished_run_is_left_alone(run, finished):
    before = contents(finished)
    assert "run is finished" in run(*FIT, "--data.num_workers=1", "--trainer.log_every_n_steps=1")
    assert contents(finished) == before


def test_an_extended_run_follows_its_new_total(run, finished):
    earlier = log_without_times(finished)
    run(*FIT, "--trainer.max_epochs=4")
    assert log_without_times(finished)[: len(earlier)] == earlier
    shares = [(1 + math.cos(math.pi * step / 12)) / 2 for step in (8, 11)]
    assert logged(finished, "train/lr")[2:] == approx([5e-4 * (0.01 + 0.99 * share) for share in shares])
    record = read_json("run/run.json")
    assert [(one["from_epochs"], one["to_epochs"]) for one in record["extensions"]] == [(2, 4)]
    assert record["best"]["val/absrel"] == approx(min(logged(finished, "val/absrel")))


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("--model.lr=0.1", "model.lr: 0.0005 -> 0.1"),
        ("--trainer.max_epochs=1", "trainer.max_epochs: 2 -> 1"),
        ("--seed_everything=1", "seed_everything: 0 -> 1"),
        ("--data.seed=1", "datasets.train.fingerprint"),
        ("--trainer.devices=2", "processes: 1 -> 2"),
        ("--trainer.precision=bf16-mixed", "trainer.precision"),
        ("--config=configs/model/contourlet_paper.yaml", "model.network.mask: 'peak' -> 'paper'"),
        ("--init_from=run/checkpoints/best.ckpt", "init_from"),
    ],
)
def test_a_change_that_affects_results_is_refused(run, finished, change, shown):
    before = contents(finished)
    assert shown in run(*FIT, change, status=2)
    assert contents(finished) == before


def test_data_may_move_but_not_change(run, tmp_path):
    mini.folder(tmp_path / "here")
    fit = ["fit", PRIOR[1], "--config=configs/data/folder.yaml", "--data.height=16", "--run_dir=run"]
    run(*fit, "--data.root=here")
    Path("here").rename("there")
    run(*fit, "--data.root=there", "--trainer.max_epochs=2")
    shutil.copy("there/train/depth/train0.npy", "there/train/depth/train1.npy")
    assert "fingerprint" in run(*fit, "--data.root=there", "--trainer.max_epochs=3", status=2)


def test_a_run_is_never_started_over_its_own_record(run, finished):
    shutil.rmtree("run/checkpoints")
    before = contents(finished)
    assert "last.ckpt is gone" in run(*FIT, "--trainer.max_epochs=3", status=2)
    assert contents(finished) == before
    Path("run/run.json").unlink()
    assert "would overwrite" in run(*FIT, status=2)


def test_two_jobs_cannot_share_a_folder(run, finished):
    with runs.RunFolder(finished).held():
        assert "Another job is training in run" in run(*FIT, status=2)


def test_fine_tuning_takes_only_the_weights_and_is_recorded(run, finished):
    # The tests run offline, so a download of the encoder would fail.
    tune = ["fit", *TINY["contourlet"], "--model.network.pretrained=true", "--init_from=run/checkpoints/best.ckpt"]
    assert "do not fit the model" in run(*tune, "--model.network.fusion=aspp", status=2)
    tune += ["--data.seed=1", "--model.lr=0", "--run_dir=tuned"]
    run(*tune, "--trainer.max_epochs=1")
    assert_close(weights("tuned")["network.bottleneck.weight"], weights("run", "best")["network.bottleneck.weight"])
    assert {row["step"] for row in read_csv("tuned/metrics.csv")} == {"3"}
    origin = read_json("tuned/run.json")["init_from"]
    assert origin["trained_on"] == read_json("run/run.json")["datasets"]["train"]

    shutil.rmtree("run")
    assert "Continuing" in run(*tune)
    run("test", "--ckpt_path=tuned/checkpoints/last.ckpt", "--out=out")
    assert read_json("out/metrics.json")["checkpoint"]["fine_tuned_from"]["sha256"] == origin["sha256"]


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_state(run, monkeypatch):
    monkeypatch.setenv("FAULT", "nan 1 0")
    printed = run(*FIT, faults.OPTION, status=2)
    spoilt = printed.partition("spoilt ")[2].partition("\n")[0].split()
    assert (
        f"(berhu, gradient, multiscale) became NaN or infinite in epoch 1, on the samples {', '.join(spoilt)}."
        in printed
    )
    assert read_json("run/run.json")["status"] == "failed"
    last = torch.load("run/checkpoints/last.ckpt", weights_only=True)
    assert last["global_step"] == 3
    assert all(tensor.isfinite().all() for tensor in last["state_dict"].values())


def test_sigterm_is_no_success_and_frees_the_folder_at_once(run):
    fit = ["fit", *PRIOR, faults.OPTION, "--trainer.max_epochs=2", "--data.num_workers=1", "--run_dir=run"]
    process = start(*fit, FAULT="SIGTERM 1 0")
    process.wait()
    assert read_json("run/run.json")["status"] == "running"
    assert "Continuing" in run(*fit)
    process.communicate(timeout=10)  # a loader worker that lived on would keep the pipe open
    assert process.returncode == -signal.SIGTERM


def test_a_requeued_job_finds_its_folder(run, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setenv("SLURM_JOB_ID", "71")
    run("fit", *PRIOR)
    assert "is finished" in run("fit", *PRIOR)
    run("fit", *PRIOR, "--seed_everything=1")
    assert len(list(Path("runs").glob("job71-rowprior-rooms-*"))) == 2


def test_wandb_mirrors_the_run_under_one_id(run):
    wandb = "--config=configs/trainer/wandb.yaml"
    run("fit", *PRIOR, wandb, "--run_dir=run")
    first = read_json("run/run.json")["wandb_id"]
    run("fit", *PRIOR, wandb, "--run_dir=run", "--trainer.max_epochs=2")
    run("test", "--ckpt_path=run/checkpoints/best.ckpt", wandb)
    assert read_json("run/run.json")["wandb_id"] == first
    mirrors = list(Path("run").rglob("offline-run-*"))
    assert [path.name.split("-")[3] for path in mirrors] == [first] * 3
    files = " ".join(str(path) for mirror in mirrors for path in (mirror / "files").rglob("*"))
    assert all(
        name in files for name in ("figures/convergence", "figures/val", "rooms-test/per_image", "rooms-test/worst")
    )
    assert not Path("wandb").exists()

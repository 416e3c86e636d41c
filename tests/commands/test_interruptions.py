"""However a run is stopped, little is lost, and however it ends, best.ckpt holds weights that were scored."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest
import torch
from pytest import approx
from torch.testing import assert_close

from depth360.callbacks import save_requests
from depth360.runs.extensions import KeptStates
from tests.support import faults
from tests.support.commands import (
    PLAIN,
    TRUST,
    absrel,
    finish,
    log_without_times,
    logged,
    read_csv,
    read_json,
    start,
    weights,
)

pytestmark = pytest.mark.usefixtures("lab")
ROOMS = ["--config=configs/data/rooms.yaml", "--data.height=16", "--data.train_size=11", "--data.val_size=3"]
ROOMS += ["--data.test_size=2"]
FIT = ["fit", "--config=mine.yaml", *ROOMS, "--data.batch_size=2", "--data.num_workers=0", faults.OPTION]
FIT += ["--trainer.max_epochs=2", "--model.schedule=cosine", "--trainer.log_every_n_steps=4"]
EMA = ["--trainer.callbacks+=EMAWeightAveraging", "--trainer.callbacks.decay=0.8"]


def stored(folder, name="last"):
    return torch.load(f"{folder}/checkpoints/{name}.ckpt", weights_only=True)


def assert_same_run(folder, whole):
    for name in ("last", "best"):
        assert_close(weights(folder, name), weights(whole, name), atol=0, rtol=0)
    assert log_without_times(folder) == log_without_times(whole)
    assert read_json(f"{folder}/run.json")["best"] == read_json(f"{whole}/run.json")["best"]


@pytest.mark.parametrize(
    "options",
    [
        ["--trainer.val_check_interval=2", "--trainer.max_steps=8"],
        ["--trainer.accumulate_grad_batches=2", "--trainer.val_check_interval=3", "--data.num_workers=1", *EMA],
        ["--trainer.check_val_every_n_epoch=null", "--trainer.val_check_interval=3", "--trainer.limit_train_batches=4"],
    ],
)
def test_a_run_that_fails_after_every_timed_save_equals_an_unbroken_one(run, monkeypatch, options):
    fit = [*FIT, "--trainer.callbacks+=tests.support.faults.FailAfterEverySave", *options]
    run(*fit, "--run_dir=whole")
    monkeypatch.setattr(save_requests, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setenv("FAULT", "always -1 -1")
    for step in range(1, stored("whole")["global_step"]):
        with pytest.raises(OSError, match="on fire"):
            run(*fit, "--run_dir=broken")
        assert stored("broken")["global_step"] == step
    run(*fit, "--run_dir=broken")
    assert_same_run("broken", "whole")


def test_ctrl_c_saves_exits_with_130_and_says_how_to_go_on(run, monkeypatch):
    handler = signal.getsignal(signal.SIGINT)
    run(*FIT, "--run_dir=whole")
    for epoch in (0, 1):
        monkeypatch.setenv("FAULT", f"SIGINT {epoch} 0")
        printed = run(*FIT, "--run_dir=broken", status=130)
        assert (
            f"saved at epoch {epoch}, step {6 * epoch + 2}. To go on, repeat the command with --run_dir broken"
            in printed
        )
        assert read_json("broken/run.json")["status"] == "interrupted"
    run(*FIT, "--run_dir=broken")
    assert_same_run("broken", "whole")
    assert signal.getsignal(signal.SIGINT) is handler


def test_ctrl_c_at_a_terminal_stops_two_processes_and_their_workers_mid_epoch():
    fit = [*FIT, "--trainer.devices=2", "--data.num_workers=1", "--data.batch_size=1", *EMA]
    fit += ["--trainer.accumulate_grad_batches=2", "--trainer.val_check_interval=3"]
    whole = start(*fit, "--run_dir=whole")
    printed = finish(start(*fit, "--run_dir=broken", own_group=True, FAULT="group-SIGINT 1 1"), 130)
    assert (printed.count("saved at epoch 1, step 4"), "Traceback" in printed) == (1, False)
    finish(start(*fit, "--run_dir=broken"))
    finish(whole)
    assert_same_run("broken", "whole")


def test_ctrl_c_lets_a_studys_job_save():
    process = start("study", "study.yaml", "--out=out", *FIT[1:], "--trainer.max_epochs=100000", own_group=True)
    while not Path("out/one/seed0/checkpoints/last.ckpt").exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.1)
    os.killpg(process.pid, signal.SIGINT)
    assert "Repeat the command to go on" in finish(process, 130)
    assert f"step {stored('out/one/seed0')['global_step']}. To go on" in Path("out/one/seed0/job.log").read_text()


def test_slurms_warning_saves_requeues_and_spares_the_workers(tmp_path):
    Path("scontrol").write_text('#!/bin/sh\necho "$@" >> asked; cp run/checkpoints/last.ckpt then.ckpt\n')
    Path("scontrol").chmod(0o755)
    slurm = {"SLURM_JOB_ID": "7", "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    finish(start(*FIT, "--data.num_workers=1", "--run_dir=run", own_group=True, FAULT="group-SIGUSR1 0 0", **slurm))
    assert Path("asked").read_text() == "requeue 7\n"
    assert torch.load("then.ckpt", weights_only=True)["global_step"] == 2


@pytest.mark.parametrize(
    ("options", "fault", "steps"),
    [
        (["--trainer.max_steps=3"], "none", [3]),
        (["--trainer.max_epochs=3", "--trainer.check_val_every_n_epoch=2"], "none", [12, 18]),
        (["--trainer.val_check_interval=4"], "none", [4, 10, 12]),
        (["--trainer.max_epochs=9", "--trainer.check_val_every_n_epoch=5"], "stop", [6]),
        ([], "none", [6, 12]),
    ],
)
def test_the_final_weights_are_validated_once_however_training_ends(run, monkeypatch, options, fault, steps):
    monkeypatch.setenv("FAULT", f"{fault} 0 0")
    run(*FIT, *options, "--evaluation.boundaries_every=50", "--run_dir=r")
    rows = read_csv("r/metrics.csv")
    assert [int(row["step"]) for row in rows if row["name"] == "val/absrel"] == steps
    assert [int(row["step"]) for row in rows if row["name"] == "val/rec_025"][-1] == steps[-1]
    run("validate", "--ckpt_path=r/checkpoints/last.ckpt", *TRUST, *PLAIN, "--out=out")
    assert absrel("out") == approx(logged("r", "val/absrel")[-1], rel=1e-5)
    assert read_json("r/run.json")["best"]["val/absrel"] == approx(min(logged("r", "val/absrel")))


def test_best_holds_the_averaged_weights_that_earned_its_score(run):
    run(*FIT, *EMA, "--trainer.max_epochs=1", "--run_dir=r")
    run("validate", "--ckpt_path=r/checkpoints/best.ckpt", *TRUST, *PLAIN, "--out=out")
    assert absrel("out") == approx(read_json("r/run.json")["best"]["val/absrel"], rel=1e-5)
    assert_close(weights("r", "best"), weights("r"), atol=0, rtol=0)
    name = "network.layers.0.weight"
    assert not torch.equal(weights("r", "best")[name], stored("r")["current_model_state"][name])


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not {"kept", ".lock"} & set(path.parts)}


def test_a_mistaken_extension_is_undone_and_can_be_had_back(run, monkeypatch):
    run(*FIT, "--run_dir=m")
    run("test", "--ckpt_path=m/checkpoints/best.ckpt", *TRUST, *PLAIN)
    finished = contents("m")
    monkeypatch.setenv("FAULT", "SIGINT 4 0")
    assert "To undo that" in run(*FIT, "--run_dir=m", "--trainer.max_epochs=1000", status=130)
    extended = weights("m")
    assert "or set back to one of [2]" in run(*FIT, "--run_dir=m", "--trainer.max_epochs=3", status=2)

    printed = run("test", "--ckpt_path=m/kept/epochs-2/checkpoints/best.ckpt", *TRUST, *PLAIN, "--data.test_size=1")
    assert f"Scores: {Path.cwd()}/m/eval/rooms-test-2/metrics.json" in printed
    shutil.rmtree("m/eval/rooms-test-2")

    with monkeypatch.context() as patch:  # even if going back is cut short
        patch.setattr(KeptStates, "bring_back", lambda *_: shutil.rmtree("m/figures") or 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run(*FIT, "--run_dir=m")
    assert "m is finished" in run(*FIT, "--run_dir=m")
    assert contents("m") == finished
    assert f"{absrel('m/eval/rooms-test'):.4f}" in run("compare", "m")

    assert_close(weights("m/kept/epochs-1000"), extended, atol=0, rtol=0)
    monkeypatch.setenv("FAULT", "SIGINT 5 0")
    assert "saved at epoch 5, step 32" in run(*FIT, "--run_dir=m", "--trainer.max_epochs=1000", status=130)
    assert len(logged("m", "val/absrel")) == 5

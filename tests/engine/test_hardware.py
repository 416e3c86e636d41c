"""How settings follow the machine and the launcher. No GPU is needed: its presence is pretended."""

import copy
import os
import re
import signal
import subprocess
import sys
import time

import pytest
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment
from torch.testing import assert_close

from depth360 import ContourletNet
from depth360.commands.fit import Fit
from depth360.datamodules import RoomsDataModule
from depth360.engine import hardware
from depth360.errors import InputError
from depth360.runs import requeue
from tests.support.commands import PRIOR, ROOT, logged, read_json

SETTINGS = {"accelerator": "auto", "devices": 1, "num_nodes": 1, "sync_batchnorm": True}
SETTINGS |= {"benchmark": None, "deterministic": None}


@pytest.mark.parametrize(("bfloat16", "precision"), [(True, "bf16-mixed"), (False, "32-true")])
def test_a_gpu_gets_fast_settings_and_a_cpu_none_that_it_lacks(monkeypatch, bfloat16, precision):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: bfloat16 or including_emulation)
    changes = hardware.fit_to_machine(SETTINGS, [])
    assert (hardware.training_precision("auto"), changes["benchmark"]) == (precision, True)
    assert [type(plugin) for plugin in changes["plugins"]] == [hardware.SyncBatchNorm]
    assert not hardware.fit_to_machine(SETTINGS | {"deterministic": True}, [])["benchmark"]
    assert hardware.fit_to_machine(SETTINGS | {"accelerator": "cpu"}, []) == {"plugins": [], "sync_batchnorm": False}
    assert hardware.training_precision("cpu") == "32-true"


def test_synchronising_batchnorm_keeps_the_function_and_the_weights_names():
    network, rgb = ContourletNet("test_efficientnet", pretrained=False).eval(), torch.rand(1, 3, 32, 64)
    converted = hardware.SyncBatchNorm().apply(copy.deepcopy(network))
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in converted.modules())
    assert list(converted.state_dict()) == list(network.state_dict())
    assert_close(converted.encoder(rgb, {})[4], network.encoder(rgb, {})[4], atol=0, rtol=0)


@pytest.mark.parametrize("job", ["train", "interactive", "bash"])
def test_slurm_gives_the_counts_only_inside_an_srun_step(monkeypatch, job):
    for name, value in {"JOB_NAME": job, "NTASKS": "8"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    changes = hardware.fit_to_machine(SETTINGS | {"accelerator": "cpu"}, [])
    assert "devices" not in changes
    assert isinstance(changes["plugins"][0], LightningEnvironment)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "8")
    monkeypatch.setenv("SLURM_STEP_NUM_NODES", "2")
    changes = hardware.fit_to_machine(SETTINGS | {"accelerator": "cpu"}, [])
    assert (changes["num_nodes"], changes["devices"]) == (2, 4)
    assert isinstance(changes["plugins"][0], SLURMEnvironment)
    assert not changes["plugins"][0].auto_requeue
    with pytest.raises(InputError, match="started 2 × 4 processes"):
        hardware.check_launch(1, 2)

    with monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "device_count", lambda: 1)
        with pytest.raises(InputError, match="--gpus-per-node=4 in place of --gpus-per-task"):
            hardware.fit_to_machine(SETTINGS, [])
    monkeypatch.setenv("SLURM_STEP_TASKS_PER_NODE", "5,3")
    with pytest.raises(InputError, match="Give it --ntasks-per-node"):
        hardware.check_launch(2, 4)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)  # a shell opened with srun --pty
    assert "devices" not in hardware.fit_to_machine(SETTINGS | {"accelerator": "cpu"}, [])


@pytest.mark.parametrize(("affinity", "each", "workers"), [(10, "10", 8), (40, "6", 4), (4, "10", 2), (40, None, 8)])
def test_an_srun_task_has_workers_for_its_own_cores(monkeypatch, affinity, each, workers):
    monkeypatch.setattr(os, "process_cpu_count", lambda: affinity)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    if each:
        monkeypatch.setenv("SLURM_CPUS_PER_TASK", each)
    assert RoomsDataModule().workers(4) == workers


def test_fit_names_its_device_and_a_gpu_that_it_cannot_use(run, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state_all", list)
    printed = run("fit", *PRIOR, "--evaluation.panoramas=0", "--data.num_workers=1")
    assert re.search(r"Device: CPU .*The GPU is NOT used.*; loader workers: 1", printed)


def test_sigusr1_requeues_one_task_of_an_array(monkeypatch):
    calls, before = [], signal.getsignal(signal.SIGUSR1)
    monkeypatch.setattr(subprocess, "run", lambda command, check: calls.append(command))
    for name, value in {"JOB_ID": "7", "ARRAY_JOB_ID": "7", "ARRAY_TASK_ID": "3"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    for job_age in (0, 3600):  # a test that had the whole job to itself would come back for ever
        monkeypatch.setenv("SLURM_JOB_START_TIME", str(int(time.time()) + 1 - job_age))
        requeue.requeue_if_started_late()
        os.kill(os.getpid(), signal.SIGUSR1)
    signal.signal(signal.SIGUSR1, before)
    assert calls == [["scontrol", "requeue", "7_3"]]


@pytest.mark.parametrize(
    ("batch_size", "devices", "accumulated", "expected"),
    [(8, 1, 1, (8, 1)), (8, 4, 1, (2, 1)), (3, 2, 1, (2, 2)), (8, 2, 2, (2, 2)), (1, 2, 2, (1, 4))],
)
def test_the_effective_batch_is_kept(batch_size, devices, accumulated, expected):
    data = RoomsDataModule(batch_size=batch_size, effective_batch_size=8)
    accumulated = data.share_batch(devices, accumulated)
    assert (data.train_batch_size, accumulated) == expected


def test_accumulation_takes_the_recipes_steps_and_a_batch_that_cannot_be_kept_is_refused(run):
    fit = ["fit", *PRIOR, "--data.effective_batch_size=3", "--trainer.accelerator=cpu", "--trainer.log_every_n_steps=1"]
    assert "(3) cannot be shared evenly among 2 devices" in run(*fit, "--trainer.devices=2", status=2)
    assert "is below data.batch_size (4)" in run(*fit, "--data.batch_size=4", status=2)
    assert "Choose ddp" in run(*fit, "--trainer.strategy=ddp_spawn", status=2)
    run(*fit, "--run_dir=a")
    assert (len(logged("a", "train/loss")), read_json("a/run.json")["effective_batch_size"]) == (2, 3)


@pytest.mark.parametrize("config", sorted((ROOT / "configs/trainer").glob("*.yaml")), ids=lambda path: path.stem)
def test_trainer_configs_train_when_turned_to_the_cpu(config):
    Fit(
        [
            *PRIOR,
            f"--config={config}",
            "--trainer.accelerator=cpu",
            "--trainer.devices=1",
            "--trainer.strategy=auto",
            "--run_dir=a",
        ]
    ).run()
    assert read_json("a/run.json")["status"] == "finished"

import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

from depth360.__main__ import main as command_line
from tests.support import miniature
from tests.support.commands import LAB, TINY

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of the many subprocesses compiles the source anew
os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", HF_HUB_OFFLINE="1")
os.environ.update(ORT_DISABLE_TELEMETRY="1")


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    os.environ["DEPTH360_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def seeded_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())  # the command line adds each test's folder
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # or a class edited within a second would not be read again
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_wandb_service_left():
    """W&B run in this process leaves its service up, and every process started later would share it."""
    yield
    if "WANDB_SERVICE" in os.environ:
        import wandb

        wandb.teardown()


@pytest.fixture(scope="session")
def golden():
    return {name: np.load(Path(__file__).parent / "golden" / f"{name}.npz") for name in ("contourlet", "metrics")}


@pytest.fixture
def run(capsys):
    """Run the command line in this process, check its exit status, and return what it printed."""

    def run(*arguments, status=0):
        code = command_line([str(argument) for argument in arguments])
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A finished two-epoch run of a tiny contourlet network. Tests must not change its checkpoints."""
    folder = tmp_path_factory.mktemp("trained")
    assert command_line(["fit", *TINY["contourlet"], "--run_dir", str(folder)]) == 0
    return folder


@pytest.fixture
def jobs_in_process(monkeypatch):
    """Run the jobs of studies and sweeps in this process, which spares each of them the imports."""

    def run_logged(command, log, variables, should_stop=None):
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a") as file, redirect_stdout(file), redirect_stderr(file):
            return command_line(list(command[2:]))

    def run_in_slots(slots, tasks, work):
        for task in tasks:
            work(task, slots[0])

    for module in ("commands.study", "experiments.sweep.local"):
        monkeypatch.setattr(f"depth360.{module}.run_logged", run_logged)
        monkeypatch.setattr(f"depth360.{module}.run_in_slots", run_in_slots)


@pytest.fixture
def lab(tmp_path):
    """A user's folder: a network of their own, and two datasets with the same pictures, b twice as deep as a."""
    for root, gain in (("a", 1), ("b", 2)):
        miniature.noise_folder(tmp_path / root, gain)
    for name, text in LAB.items():
        Path(name).write_text(text)
    yield
    sys.modules.pop("mine", None)

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

import cli
from tests.commands import TINY

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", HF_HUB_OFFLINE="1")


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    os.environ["DEPTH360_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def seeded_scratch_folder(tmp_path, monkeypatch):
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
        code = cli.main([str(argument) for argument in arguments])
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A finished two-epoch run of a tiny contourlet network. Tests must not change its checkpoints."""
    folder = tmp_path_factory.mktemp("trained")
    assert cli.main(["fit", *TINY["contourlet"], "--run_dir", str(folder)]) == 0
    return folder

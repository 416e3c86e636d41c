import shutil
from pathlib import Path

import pytest

from depth360.__main__ import main as command_line
from tests.support.commands import PRIOR
from tests.support.results import AWKWARD, FORMULA


@pytest.fixture(scope="session")
def tested(tmp_path_factory):
    """Two settings × two seeds, trained and tested, without their checkpoints."""
    folder = tmp_path_factory.mktemp("tested")
    for name, option in ((AWKWARD, "--model.max_depth=10"), (FORMULA, "--model.max_depth=2")):
        for seed in (0, 1):
            run = folder / name / f"seed{seed}"
            more = [
                "--model.lr=0.02",
                "--trainer.max_epochs=2",
                "--trainer.val_check_interval=2",
                f"--seed_everything={seed}",
                "--evaluation.panoramas=0",
            ]
            assert command_line(["fit", *PRIOR, option, *more, f"--run_dir={run}"]) == 0
            assert command_line(["test", f"--ckpt_path={run}/checkpoints/best.ckpt", "--evaluation.panoramas=1"]) == 0
            shutil.rmtree(run / "checkpoints")
    return folder


@pytest.fixture
def runs(tested):
    shutil.copytree(tested, "runs")
    return [Path("runs", AWKWARD), Path("runs", FORMULA)]

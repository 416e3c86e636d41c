"""Everything follows .python-version."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.commands import ROOT

WANTED = (ROOT / ".python-version").read_text().strip()


def test_the_package_and_the_readme_ask_for_that_version():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["requires-python"] == f">={WANTED}"
    assert f"Python {WANTED}" in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_rebuilds_an_old_environment_and_refuses_an_old_python():
    def plan():
        command = ["make", "--dry-run", "install", f"PYTHON=nowhere {sys.executable}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done.stdout + done.stderr

    for name in ("Makefile", ".python-version", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, name)
    Path(".venv").mkdir()
    Path(".venv/installed").touch()
    assert "venv --clear" in plan()
    for name in (f"python-{sys.version_info.major}.{sys.version_info.minor}", "installed"):
        Path(".venv", name).touch()
    assert "venv" not in plan()
    Path(".python-version").write_text("3.99\n")
    assert "needs Python 3.99 or newer" in plan()

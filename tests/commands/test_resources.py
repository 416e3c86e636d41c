"""Disk space, locks, worker processes and memory stay within bounds."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from depth360.metrics.accumulate import DepthMetrics
from tests.support.commands import ROOT

ROOMS = ["--config=configs/data/rooms.yaml", "--data.cache_dir=cache"]
SCRIPT = """
import sys
from depth360.datamodules import RoomsDataModule
RoomsDataModule(height=8, train_size=8).load("train")
print("loaded", flush=True)
sys.stdin.read()
"""


def run_script(text):
    Path("script.py").write_text(text)
    environment = os.environ | {"PYTHONPATH": str(ROOT), "DEPTH360_CACHE": "cache", "DEPTH360_JOB_CPUS": "2"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "script.py"], env=environment, **pipes)


def test_a_cache_that_cannot_fit_is_refused_before_anything_is_written(run, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(0, 0, 70e9))
    printed = run("data", "prepare", *ROOMS, "--data.height=1024", "--data.train_size=100000", status=2)
    assert f"needs 1.5 TB, but {Path.cwd() / 'cache'} has 70.0 GB free" in printed
    assert not Path("cache").exists()


@pytest.mark.usefixtures("lab")
def test_files_that_were_only_touched_need_no_space(run, monkeypatch):
    prepare = ["data", "prepare", "--config=prior.yaml", "--data.cache_dir=cache"]
    run(*prepare)
    for path in Path("a").rglob("*.png"):
        path.touch()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(0, 0, 1000))
    run(*prepare)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, workers are spawned")
def test_a_script_needs_no_main_guard_and_its_cache_is_not_cleared_under_it(run):
    cache = ["data", "cache", "--cache_dir=cache"]
    with run_script(SCRIPT) as script:
        assert any("loaded" in line for line in script.stdout)
        Path("cache/notes").mkdir()
        run("data", "prepare", *ROOMS, "--data.height=16", *(f"--data.{x}_size=2" for x in ("train", "val", "test")))
        listing = [line.split() for line in run(*cache).splitlines() if "rooms-" in line]
        assert [(row[1], row[2], row[5] == "in") for row in listing] == [("rooms", "16", False), ("rooms", "8", True)]
        assert "has no cache called notes" in run(*cache, "--clear", "notes", status=2)
        assert "A running job uses rooms-8-" in run(*cache, "--clear", "all", status=2)
    assert "0 caches" in run(*cache, "--clear", "rooms")
    assert [path.name for path in Path("cache").iterdir()] == ["notes"]


def test_where_workers_are_spawned_a_script_is_told_what_to_add():
    spawning = "import multiprocessing, types, depth360.data.workers as w\nw.sys = types.SimpleNamespace(platform='')\n"
    script = run_script(f"{spawning}multiprocessing.set_start_method('spawn', force=True){SCRIPT}")
    assert 'Put its work under `if __name__ == "__main__":`' in script.communicate(timeout=100)[0]


@pytest.mark.usefixtures("lab")
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_named_and_no_marker_takes_their_place(run, monkeypatch, number):
    def no_lock(*_):
        raise OSError(number, os.strerror(number))

    run("data", "prepare", "--config=prior.yaml")
    flock = fcntl.flock
    monkeypatch.setattr(fcntl, "flock", no_lock)
    fit = ["fit", "--config=prior.yaml", "--run_dir=r"]
    for more in ([], ["--data.cache_dir=cache"]):
        assert "lacks file locks" in run(*fit, *more, status=2)
    monkeypatch.setattr(fcntl, "flock", flock)
    run(*fit, "--data.cache_dir=cache")


def test_scores_are_kept_in_one_block_however_many_batches_there_are():
    """Small blocks that outlive their batch split the allocator's free memory, so that it keeps growing."""
    metric, depth = DepthMetrics(), torch.rand(1, 1, 8, 16) + 1
    for index in range(20):
        metric.update(depth, depth, depth > 0, torch.tensor([index]))
    assert len(metric.rows) == 1
    assert metric.table().index.tolist() == list(range(20))

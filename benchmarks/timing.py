"""Timing by alternation, so that a machine's drift falls on every candidate alike; and peak memory. Linux only."""

import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[1]


def alternate(jobs: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each job's median seconds over ``rounds`` turns, after one turn to warm up."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def in_fresh_process[T](job: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(job, *arguments).result()


def memory_mb(field: str = "VmHWM") -> float:
    """This process's peak resident size, or with ``VmRSS`` its present one."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


class Call(NamedTuple):
    seconds: float
    peak_mb: float
    printed: str
    cpu_seconds: float  # its workers' included


def call(*arguments: object) -> Call:
    """Run a whole command. Its peak memory is at least the caller's, which must therefore stay small."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        command = [sys.executable, str(ROOT / "cli.py"), *map(str, arguments)]
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=ROOT)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        if process.returncode:
            raise RuntimeError(log.read())
        return Call(seconds, usage.ru_maxrss * 1024 / 1e6, log.read(), usage.ru_utime + usage.ru_stime)

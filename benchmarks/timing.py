"""Timing by alternation, so that a machine's drift falls on every candidate alike."""

import statistics
import time
from collections.abc import Callable, Mapping


def alternate(jobs: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each job's median seconds over ``rounds`` turns, after one turn to warm up."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}

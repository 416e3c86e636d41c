"""Reading a run's metrics.csv."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from depth360.metrics.catalogue import METRICS

COLUMNS = ("epoch", "step", "wall_time", "name", "value")


class Point(NamedTuple):
    epoch: int  # counted from 0
    step: int  # optimiser steps taken
    wall_time: float  # seconds of training, across resumes
    value: float


History = dict[str, list[Point]]


def read_history(path: Path) -> History:
    """Every logged value by name, in order. A last line that a kill cut short is left out."""
    history = defaultdict(list)
    for epoch, step, wall_time, name, value in csv.reader(path.read_text("utf-8").split("\n")[1:-1]):
        history[name].append(Point(int(epoch), int(step), float(wall_time), float(value)))
    return dict(history)


def steps_per_epoch(history: History, recorded: int | None) -> int:
    """The length of an epoch. Where a run has not recorded it, the last step that its first epoch logged."""
    return recorded or max((p.step for points in history.values() for p in points if p.epoch == 0), default=0) or 1


def first_reached(history: History, targets: Mapping[str, float]) -> dict[str, Point | None]:
    """The first validation at which each metric was at least as good as its target."""
    reached = {}
    for metric, target in targets.items():
        sign = METRICS[metric].sign
        reached[metric] = next((p for p in history.get(f"val/{metric}", []) if sign * p.value <= sign * target), None)
    return reached

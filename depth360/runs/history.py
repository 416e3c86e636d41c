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


def first_reached(history: History, targets: Mapping[str, float]) -> dict[str, Point | None]:
    """The first validation at which each metric was at least as good as its target."""
    reached = {}
    for metric, target in targets.items():
        sign = METRICS[metric].sign
        reached[metric] = next((p for p in history.get(f"val/{metric}", []) if sign * p.value <= sign * target), None)
    return reached

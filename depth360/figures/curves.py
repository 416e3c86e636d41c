"""The sheet of curves that a run keeps up to date while it trains."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from depth360.metrics.catalogue import METRICS
from depth360.runs.history import History, first_reached
from depth360.storage import replacing

_SCORES = {name: f"validation {METRICS[name].heading}" for name in ("absrel", "rmse", "d1")}


def save_curves(path: Path, history: History, steps_per_epoch: int, targets: Mapping[str, float], title: str) -> None:
    """Draw the main scores against epoch, step and wall time, each loss term, and when each target was reached."""
    to_steps = partial(np.multiply, steps_per_epoch)
    to_epochs = partial(np.multiply, 1 / steps_per_epoch)
    figure = Figure(figsize=(13, 8.5))
    grid = figure.add_gridspec(3, 3, left=0.07, right=0.98, top=0.9, bottom=0.06, hspace=0.32, wspace=0.24)
    figure.suptitle(title, parse_math=False)
    for column, (metric, label) in enumerate(_SCORES.items()):
        points = history.get(f"val/{metric}", [])
        clocks = {
            "epochs": [p.step / steps_per_epoch for p in points],
            "wall time (min)": [p.wall_time / 60 for p in points],
        }
        for row, (clock, xs) in enumerate(clocks.items()):
            axis = figure.add_subplot(grid[row, column], xlabel=clock, ylabel=label)
            axis.plot(xs, [p.value for p in points], ".-")
            axis.locator_params(nbins=5)
            axis.grid(alpha=0.3)
            if metric in targets:
                axis.axhline(targets[metric], color="0.4", linestyle="--", linewidth=1)
            if clock == "epochs":
                steps = axis.secondary_xaxis("top", (to_steps, to_epochs))
                steps.set_xlabel("steps")
                steps.xaxis.set_major_locator(MaxNLocator(4, integer=True))

    axis = figure.add_subplot(grid[2, :2], xlabel="steps", ylabel="training loss")
    terms = {
        name[len("train/") :]: p for name, p in history.items() if name.startswith("train/") and name != "train/lr"
    }
    for name, points in terms.items():
        axis.plot([p.step for p in points], [p.value for p in points], ".-", markersize=3, label=name.replace("$", ""))
    if any(p.value > 0 for points in terms.values() for p in points):
        axis.set_yscale("log")
        axis.legend(loc="lower left", bbox_to_anchor=(1.02, 0), fontsize=9)
    axis.grid(alpha=0.3, which="both")

    lines = ["Time to reach"] if targets else []
    for metric, point in first_reached(history, targets).items():
        when = "not yet"
        if point:
            when = (
                f"{point.wall_time / 60:.1f} min, {round(point.step / steps_per_epoch, 2):g} epochs, {point.step} steps"
            )
        lines.append(f"{metric} {targets[metric]:g}: {when}")
    note = figure.add_subplot(grid[2, 2])
    note.set_axis_off()
    note.text(0, 1, "\n".join(lines), va="top", linespacing=1.8)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=100, pil_kwargs={"compress_level": 3})

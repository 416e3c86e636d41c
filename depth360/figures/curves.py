"""The sheet of curves that a run keeps up to date while it trains."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from depth360.metrics.catalogue import METRICS
from depth360.runs.history import History, first_reached
from depth360.storage import replacing

_SCORES = {name: f"validation {METRICS[name].heading}" for name in ("absrel", "rmse", "d1")}


def save_curves(path: Path, history: History, steps_per_epoch: int, targets: Mapping[str, float], title: str) -> None:
    """Draw the main scores against epoch, step and wall time, each loss term, and when each target was reached."""
    figure = Figure(figsize=(13, 10.5))
    grid = figure.add_gridspec(4, 3, left=0.07, right=0.98, top=0.95, bottom=0.06, hspace=0.32, wspace=0.2)
    figure.suptitle(title, parse_math=False)
    for row, (metric, label) in enumerate(_SCORES.items()):
        points = history.get(f"val/{metric}", [])
        clocks: dict[str, list[float]] = {
            "epochs": [p.step / steps_per_epoch for p in points],
            "steps": [p.step for p in points],
            "wall time (min)": [p.wall_time / 60 for p in points],
        }
        for column, (clock, xs) in enumerate(clocks.items()):
            axis = figure.add_subplot(grid[row, column], xlabel=clock, ylabel=None if column else label)
            axis.plot(xs, [p.value for p in points], ".-")
            axis.xaxis.set_major_locator(MaxNLocator(6, integer=clock == "steps"))
            axis.grid(alpha=0.3)
            if metric in targets:
                axis.axhline(targets[metric], color="0.4", linestyle="--", linewidth=1)

    axis = figure.add_subplot(grid[3, :2], xlabel="steps", ylabel="training loss")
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
            when = f"{point.wall_time / 60:.1f} min, {round(point.step / steps_per_epoch, 2):g} epochs, {point.step} steps"
        lines.append(f"{metric} {targets[metric]:g}: {when}")
    note = figure.add_subplot(grid[3, 2])
    note.set_axis_off()
    note.text(0, 1, "\n".join(lines), va="top", linespacing=1.8)
    _save(figure, path)


def save_overlaid_curves(path: Path, rows: Mapping[str, Sequence[History]], title: str) -> None:
    """Draw each row's mean RMSE and δ1 over its seeds, in a band from the lowest seed to the highest."""
    figure = Figure(figsize=(13, 7), layout="constrained")
    figure.suptitle(f"{title}. Bands span the seeds.", parse_math=False)
    validations = [history.get("val/rmse", []) for histories in rows.values() for history in histories]
    by_step = any(len({point.epoch for point in points}) < len(points) for points in validations)  # within epochs
    for axes, (metric, label) in zip(figure.subplots(2, 2), _SCORES.items(), strict=True):
        lines = []
        for number, histories in enumerate(rows.values()):
            seeds = [history.get(f"val/{metric}", []) for history in histories]
            shared = min(map(len, seeds))
            points = np.array([seed[:shared] for seed in seeds], float).reshape(len(seeds), shared, 4)
            epochs, steps, seconds, values = points.transpose(2, 0, 1)
            color = colormaps["tab10"](number % 10)
            style = ".-" if number < 10 else ".--"
            for axis, xs in zip(axes, ((steps if by_step else epochs + 1).mean(0), seconds.mean(0) / 60), strict=True):
                [line] = axis.plot(xs, values.mean(0), style, color=color)
                axis.fill_between(xs, values.min(0), values.max(0), color=color, alpha=0.18, linewidth=0)
            lines.append(line)
        for axis, clock in zip(axes, ("steps" if by_step else "epochs finished", "wall time (min)"), strict=True):
            axis.set(xlabel=clock, ylabel=label)
            axis.grid(alpha=0.3)
        axes[0].xaxis.set_major_locator(MaxNLocator(integer=True))
    legend = figure.legend(lines, ["row"] * len(rows), loc="outside right center", frameon=False)
    for text, name in zip(legend.get_texts(), rows, strict=True):  # a label would be dropped if it began with _
        text.set(text=name if len(name) <= 40 else f"{name[:39]}…", parse_math=False)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=100, pil_kwargs={"compress_level": 3})

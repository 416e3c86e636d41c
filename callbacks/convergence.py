"""Convergence curves, and the time to reach a score."""

import csv
import io
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from lightning import Callback, LightningModule, Trainer

from depth360.callbacks.loggers import log_picture, wandb_loggers
from depth360.callbacks.run_record import RunLogger
from depth360.figures.curves import save_curves
from depth360.runs.folder import RunFolder
from depth360.runs.history import History, first_reached, read_history, steps_per_epoch
from depth360.runs.wandb_run import forgiving, log_table
from depth360.storage import write_text

_SECONDS_BETWEEN_DRAWINGS = 60
_SCORES = ("val/rmse", "val/d1", "val/absrel")


class Convergence(Callback):
    """Keeps figures/convergence.png and .csv up to date. They are made from metrics.csv, so a resume leaves no gap.

    Args:
        folder: Holds metrics.csv and figures/.
        targets: Validation scores whose first arrival is timed, such as ``{"d1": 0.75}``.
        title: The figure's heading.
    """

    def __init__(self, folder: str | Path, targets: Mapping[str, float] | None = None, title: str = "") -> None:
        self.run = RunFolder(Path(folder))
        self.targets = targets or {}
        self.title = title
        self._drawn = time.monotonic()
        self._steps_per_epoch: int | None = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not any(isinstance(logger, RunLogger) for logger in trainer.loggers):  # under the user's own Trainer
            trainer.loggers = [*trainer.loggers, logger := RunLogger(self.run)]
            logger.start(trainer.current_epoch)
        if math.isfinite(trainer.num_training_batches):
            self._steps_per_epoch = math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)
        if trainer.is_global_zero and self.run.record():
            self.run.update(steps_per_epoch=self._steps_per_epoch)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if time.monotonic() - self._drawn > _SECONDS_BETWEEN_DRAWINGS:
            self._write(trainer)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        header, *rows = self._write(trainer) or [[]]
        for logger in wandb_loggers(trainer):
            log_table(logger.experiment, "convergence", header, rows)

    def _write(self, trainer: Trainer) -> list[list[Any]]:
        if not trainer.is_global_zero or not self.run.log_file.exists():
            return []
        history = read_history(self.run.log_file)
        table = _by_epoch(history)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(table)
        write_text(self.run.figures / "convergence.csv", text.getvalue())
        epoch_length = steps_per_epoch(history, self._steps_per_epoch)
        save_curves(self.run.figures / "convergence.png", history, epoch_length, self.targets, self.title)
        log_picture(trainer, "convergence", self.run.figures / "convergence.png")

        reached = first_reached(history, self.targets)
        records = {m: {"target": self.targets[m], "reached": p and p._asdict()} for m, p in reached.items()}
        if self.run.record():
            self.run.update(targets=records)
        for logger in wandb_loggers(trainer):
            with forgiving():
                logger.experiment.summary.update({f"seconds_to/{m}": p.wall_time for m, p in reached.items() if p})
        self._drawn = time.monotonic()
        return table


def _by_epoch(history: History) -> list[list[Any]]:
    """A header, then a row per epoch with its last validation and the mean of each loss term over its steps."""
    terms = [name for name in history if name.startswith("train/") and name != "train/lr"]
    rows: dict[int, dict[str, Any]] = {}
    for name in terms:
        epochs, steps, _, values = np.array(history[name]).T
        spans = np.maximum(np.diff(steps, prepend=0), 1)
        for epoch in np.unique(epochs):
            mean = np.average(values[epochs == epoch], weights=spans[epochs == epoch])
            rows.setdefault(int(epoch), {})[name] = float(f"{mean:.7g}")
    for name in ("train/loss", *_SCORES):
        for point in history.get(name, []):
            row = rows.setdefault(point.epoch, {})
            row |= {"epoch": point.epoch, "step": max(point.step, row.get("step", 0))}
            row["wall_time"] = max(point.wall_time, row.get("wall_time", 0))
            if name in _SCORES and not math.isnan(point.value):
                row[name] = point.value
    header = ["epoch", "step", "wall_time", *_SCORES, *terms]
    return [header, *([row.get(name) for name in header] for row in rows.values())]

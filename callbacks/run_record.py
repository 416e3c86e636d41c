"""The run folder's metrics.csv."""

import csv
import os
import time
from collections.abc import Mapping
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from depth360.errors import InputError
from depth360.runs.folder import RunFolder
from depth360.runs.history import COLUMNS
from depth360.storage import write_text


class RunLogger(Logger):
    """Appends every logged value to metrics.csv, one per row. Wall time counts seconds of training across resumes."""

    def __init__(self, run: RunFolder) -> None:
        super().__init__()
        self.run = run
        self._origin = time.monotonic()
        self._epoch = 0
        self._rows = 0

    @property
    def name(self) -> str:
        return self.run.path.name

    @property
    def version(self) -> str:
        return ""

    @rank_zero_only
    def start(self, epoch: int, rows: int = 0, seconds: float = 0.0) -> None:
        """Start the clock, and drop the rows of work that is about to be done again.

        The rows of epochs before ``epoch`` stay, as do the first ``rows``, which took ``seconds``.
        """
        continued = (epoch or rows) and self.run.log_file.exists()
        lines = self.run.log_file.read_text("utf-8").split("\n")[1:-1] if continued else []
        kept = [line for number, line in enumerate(lines) if number < rows or int(line.partition(",")[0]) < epoch]
        write_text(self.run.log_file, "".join(f"{line}\n" for line in [",".join(COLUMNS), *kept]))
        self._origin = time.monotonic() - max(seconds, float(kept[-1].split(",")[2]) if kept else 0)
        self._rows = len(kept)
        self._epoch = epoch

    def position(self) -> dict[str, Any]:
        """The arguments with which :meth:`start` goes on from here."""
        return {"rows": self._rows, "seconds": time.monotonic() - self._origin}

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self._epoch = int(metrics.get("epoch", self._epoch))
        when = self._epoch, int(step or 0), f"{time.monotonic() - self._origin:.2f}"
        try:
            with self.run.log_file.open("a", encoding="utf-8", newline="") as file:
                rows = [(*when, name, f"{value:.7g}") for name, value in metrics.items() if name != "epoch"]
                csv.writer(file, lineterminator="\n").writerows(rows)
            self._rows += len(rows)
        except OSError as error:
            raise InputError(f"Cannot write {self.run.log_file}: {error.strerror}. Fix that and run again.") from error

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """config.yaml holds them."""

    @rank_zero_only
    def flush(self) -> None:
        with self.run.log_file.open("ab") as file:
            os.fsync(file)


class RunRecord(Callback):
    """Keeps metrics.csv in step with last.ckpt: whole up to it, and without rows past it once a run continues."""

    def __init__(self, logger: RunLogger) -> None:
        self.logger = logger
        self._position: dict[str, Any] = {}

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.logger.start(trainer.current_epoch, **self._position)

    def state_dict(self) -> dict[str, Any]:
        self.logger.flush()
        return self.logger.position()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._position = state_dict

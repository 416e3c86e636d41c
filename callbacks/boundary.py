"""Pano3D's boundary metrics during validation and test."""

import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from depth360.callbacks.schedule import is_due
from depth360.callbacks.together import from_every_process
from depth360.data.dataset import Batch
from depth360.errors import InputError
from depth360.machine import available_cpus
from depth360.metrics.boundary import BOUNDARY, boundary_score
from depth360.metrics.protocol import STANDARD, Protocol
from depth360.metrics.table import ScoreTable

_MAX_WAITING = 64  # images; beyond this the device waits for the threads


class BoundaryMetrics(Callback):
    """Scores each image alone on CPU threads, while the device goes on with the next batch.

    A network on the CPU would only be slowed by them, so it pauses whenever there is an image for every thread.

    Args:
        every_n_epochs: The interval during training; the last epoch is always scored. 0 switches it off.

    Attributes:
        table: The latest scores.
    """

    def __init__(self, every_n_epochs: int = 1) -> None:
        self.every_n_epochs = every_n_epochs
        self.table: ScoreTable | None = None
        self._protocol = STANDARD
        self._thread_count = min(available_cpus(), 8)
        self._held: list[tuple[Tensor, Tensor, Tensor]] = []
        self._threads: ThreadPoolExecutor | None = None
        self._waiting: deque[Future[list[float]]] = deque()
        self._rows: list[list[float]] = []

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._protocol = pl_module.protocols[0]
        if is_due(trainer, self.every_n_epochs):
            self._threads = ThreadPoolExecutor(self._thread_count)

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Batch,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if self._threads:
            truth = batch["depth"].where(batch["mask"], 0)
            self._held += zip(batch["index"], outputs[:, 0], truth[:, 0], strict=True)
            if not outputs.is_cpu or len(self._held) >= self._thread_count:
                self._score_held(0 if outputs.is_cpu else _MAX_WAITING)

    def _score_held(self, left_waiting: int) -> None:
        assert self._threads
        self._waiting.extend(self._threads.submit(_row, *image, self._protocol) for image in self._held)
        self._held = []
        while len(self._waiting) > left_waiting:
            self._rows.append(self._waiting.popleft().result())

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not self._threads:
            return
        self._score_held(0)
        shards = from_every_process(trainer, self._rows)
        self._threads.shutdown()
        self._threads = None
        self._rows = []
        self.table = ScoreTable.from_rows(BOUNDARY, np.concatenate(shards))
        means = pl_module.named_means(self.table)
        pl_module.log_dict({key: mean for key, mean in means.items() if not math.isnan(mean)})

    on_test_epoch_start = on_validation_epoch_start
    on_test_batch_end = on_validation_batch_end
    on_test_epoch_end = on_validation_epoch_end


def _row(index: Tensor, prediction: Tensor, truth: Tensor, protocol: Protocol) -> list[float]:
    try:
        return [index.item(), *boundary_score(prediction, truth, protocol).values()]
    except InputError:  # a non-finite prediction, which the direct metrics report
        return [index.item(), *[math.nan] * len(BOUNDARY)]

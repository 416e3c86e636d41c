"""Keeping the memory of a long evaluation at what its first batches need."""

from typing import Any

from lightning import Callback, LightningModule, Trainer

from depth360.memory import resident_bytes, return_freed_memory

_FIRST_BATCHES = 3
_SLACK = 16e6  # bytes


class SteadyMemory(Callback):
    """Returns freed memory to the system whenever the process has grown past its size in the first batches.

    The commands keep freed memory for speed. Its blocks split over time, and new ones are then added beside them.
    """

    def __init__(self) -> None:
        self._usual = 0

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if batch_idx < _FIRST_BATCHES:
            self._usual = max(self._usual, resident_bytes())
        elif resident_bytes() > self._usual + _SLACK:
            return_freed_memory()

    on_test_batch_end = on_validation_batch_end

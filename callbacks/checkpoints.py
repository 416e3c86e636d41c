"""Saving best.ckpt and last.ckpt."""

import math
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from depth360.errors import InputError
from depth360.experiments import checkpoint as checkpoints
from depth360.experiments.run import RunFolder
from depth360.experiments.storage import replacing

MONITOR = "val/absrel"


def best_so_far(run: RunFolder) -> dict[str, float]:
    """The score, epoch and step of best.ckpt. They are read from it, since a kill can leave it ahead of last.ckpt."""
    return checkpoints.read_checkpoint(run.best)[checkpoints.KEY]["best"] if run.best.exists() else {}


class RunCheckpoints(Checkpoint):
    """Keeps the weights with the lowest validation AbsRel, and the whole state at the end of every epoch.

    Lightning's ModelCheckpoint forgets its best score when a run folder is moved, and then replaces a better
    checkpoint with a worse one.

    Attributes:
        best: The score to beat, with its epoch and step; see :func:`best_so_far`.
    """

    def __init__(self, run: RunFolder) -> None:
        self.run, self.epochs_saved = run, 0
        self.best: dict[str, float] = {}

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        score = math.inf if trainer.sanity_checking else trainer.callback_metrics[MONITOR].item()
        if score < self.best.get(MONITOR, math.inf):
            self.best = {MONITOR: score, "epoch": trainer.current_epoch, "step": trainer.global_step}
            self._save(trainer, pl_module, self.run.best, weights_only=True)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save(trainer, pl_module, self.run.last, weights_only=False)
        self.epochs_saved += 1

    def _save(self, trainer: Trainer, module: LightningModule, path: Path, weights_only: bool) -> None:
        # The last update before a save can spoil the weights without any loss having shown it.
        if not torch.stack([tensor.float().sum() for tensor in module.state_dict().values()]).isfinite().all():
            raise InputError(
                f"The weights became NaN or infinite in epoch {trainer.current_epoch}, and were not saved. Try a "
                "lower model.lr, or trainer.gradient_clip_val."
            )
        trainer.strategy.checkpoint_io.record["best"] = self.best  # type: ignore[attr-defined]
        trainer.save_checkpoint(path, weights_only)


class RunCheckpointIO(TorchCheckpointIO):
    """Writes checkpoints atomically, each with its format version and config, and reads them without running code."""

    def __init__(self, record: dict[str, Any]) -> None:
        super().__init__()
        self.record = record

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        record = {"format_version": checkpoints.FORMAT_VERSION, **self.record}
        with replacing(Path(path)) as file:
            torch.save(checkpoint | {checkpoints.KEY: record}, file)

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return checkpoints.read_checkpoint(Path(path))

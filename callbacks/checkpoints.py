"""Saving best.ckpt and last.ckpt."""

import copy
import math
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO
from torch import Tensor

from depth360.callbacks.save_requests import Request, Requests
from depth360.callbacks.schedule import training_ends
from depth360.callbacks.together import stop_together
from depth360.errors import InputError, Interrupted
from depth360.runs.checkpoint import KEY, read_checkpoint
from depth360.runs.folder import RunFolder
from depth360.runs.requeue import requeue
from depth360.storage import FORMAT_VERSION, replacing


def best_so_far(run: RunFolder) -> dict[str, float]:
    """The score, epoch and step of best.ckpt. They are read from it, since a kill can leave it ahead of last.ckpt."""
    return read_checkpoint(run.best)[KEY]["best"] if run.best.exists() else {}


class RunCheckpoints(Checkpoint):
    """Keeps the weights with the best monitored score, and the whole state after every epoch and on request.

    Lightning's ModelCheckpoint forgets its best score when a run folder is moved, and then replaces a better
    checkpoint with a worse one.

    Attributes:
        best: The score to beat, with its epoch and step; see :func:`best_so_far`.
        requests: What the clock and signals have asked for.
    """

    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self.best: dict[str, float] = {}
        self.requests = Requests()
        self._scored: dict[str, Any] = {}
        self._has_saved = False

    def on_validation_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        if batch_idx == 0 and not trainer.sanity_checking:
            # Only now are the weights those that get scored: an averaging callback swaps its own in and out again.
            self._scored = copy.deepcopy(pl_module.state_dict())
            if trainer.world_size > 1:  # DDP leaves BatchNorm statistics apart while gradients accumulate
                for name, buffer in pl_module.named_buffers():
                    if name in self._scored and buffer.is_floating_point():
                        dist.broadcast(buffer, 0)
        # Validation may outlast SLURM's warning. A job that has saved nothing would come back for ever.
        if self.requests.requeue and self._has_saved and trainer.is_global_zero:
            self._requeue()

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        weights = self._scored
        self._scored = {}
        monitor = pl_module.monitor
        sign = pl_module.monitor_info.sign
        score = math.nan if trainer.sanity_checking else trainer.callback_metrics[monitor].item()
        if sign * score < sign * self.best.get(monitor, sign * math.inf):
            _check_finite(trainer, weights.values())
            self.best = {monitor: score, "epoch": trainer.current_epoch, "step": trainer.global_step}
            trainer.strategy.checkpoint_io.record["best"] = self.best  # type: ignore[attr-defined]
            trainer.save_checkpoint(self.run.best, weights_only=True, storage_options={"state_dict": weights})

    def between_steps(self, trainer: Trainer) -> None:
        """Called within an epoch, once a step and any validation that follows it are done."""
        if request := self.requests.agreed(trainer):
            self._save_last(trainer, request)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        request = self.requests.agreed(trainer, wait=True)
        self._save_last(trainer, Request.SAVE if request == Request.STOP and training_ends(trainer) else request)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        _check_finite(trainer, pl_module.state_dict().values())

    def _save_last(self, trainer: Trainer, request: Request) -> None:
        trainer.strategy.checkpoint_io.record["best"] = self.best  # type: ignore[attr-defined]
        trainer.save_checkpoint(self.run.last, weights_only=False)
        self.requests.saved()
        self._has_saved = True
        if request == Request.REQUEUE:
            self._requeue()
        elif request == Request.STOP:
            place = f"epoch {trainer.current_epoch}, step {trainer.global_step}"
            remedy = f"To go on, repeat the command with --run_dir {shlex.quote(str(self.run.path))}"
            stop_together(trainer, Interrupted(f"Interrupted, and saved at {place}. {remedy}"))

    def _requeue(self) -> None:
        self.requests.requeue = False
        requeue()


def _check_finite(trainer: Trainer, weights: Iterable[Any]) -> None:
    """The last update before a save can spoil the weights without any loss having shown it."""
    if not torch.stack([tensor.float().sum() for tensor in weights if isinstance(tensor, Tensor)]).isfinite().all():
        raise InputError(
            f"The weights became NaN or infinite in epoch {trainer.current_epoch}, and were not saved. Try a "
            "lower model.lr, or trainer.gradient_clip_val."
        )


class RunCheckpointIO(TorchCheckpointIO):
    """Writes checkpoints atomically, each with its format version and config, and reads them without running code."""

    def __init__(self, record: dict[str, Any]) -> None:
        super().__init__()
        self.record = record

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        """``storage_options`` are entries that replace Lightning's."""
        record = {"format_version": FORMAT_VERSION, **self.record}
        with replacing(Path(path)) as file:
            torch.save(checkpoint | (storage_options or {}) | {KEY: record}, file)

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return read_checkpoint(Path(path))

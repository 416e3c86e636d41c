"""Logging the training loss, and stopping when it is not finite."""

from typing import Any

import torch
import torch.nn.functional as F
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from depth360.callbacks.together import from_every_process, stop_together
from depth360.data.dataset import Batch
from depth360.errors import InputError

_KEY = "unlogged_loss"


class LossMonitor(Callback):
    """Logs each loss term's mean over all processes and the steps since the last entry.

    Sums, and the first batch with a non-finite term, are kept on the device, so a step never waits for the host.
    They are read every ``log_every_n_steps``, before validation, at the end of an epoch, and before any save.
    """

    def __init__(self) -> None:
        self.loss: float | None = None  # the latest mean, for the progress bar
        self._names: list[str] = []
        self._sums: Tensor | None = None
        self._steps = 0
        self._first_fault = torch.zeros(0)  # a flag per term, then the batch's indices padded with −1

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Batch, batch_idx: int
    ) -> None:
        self._names = list(outputs["terms"])
        terms = torch.stack([term.float() for term in outputs["terms"].values()])
        index = batch.get("index", terms.new_zeros(0, dtype=torch.long))
        room = len(self._first_fault) - len(terms) if self._sums is not None and self._first_fault.ndim else len(index)
        fault = torch.cat([~terms.isfinite(), F.pad(index, (0, room - len(index)), value=-1)])
        if self._sums is None:
            self._sums = terms
            self._first_fault = fault
        else:
            self._first_fault = fault.where(self._sums.isfinite().all(), self._first_fault)
            self._sums = self._sums + terms
        self._steps += 1
        if self._steps >= max(trainer.log_every_n_steps, 1) * trainer.accumulate_grad_batches:  # type: ignore[attr-defined]
            self._report(trainer)

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._report(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._report(trainer)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        """Store the sums since the last entry, so that an interruption leaves the log as it would have been."""
        if self._sums is not None:
            sums = from_every_process(trainer, self._sums.cpu())
            if not torch.stack(sums).isfinite().all():
                stop_together(trainer, self._fault(trainer))
            checkpoint[_KEY] = {"sums": sums, "steps": self._steps, "names": self._names}

    def on_load_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if stored := checkpoint.get(_KEY):
            self._sums = stored["sums"][trainer.global_rank].to(trainer.strategy.root_device, copy=True)
            self._steps = stored["steps"]
            self._names = stored["names"]
            self._first_fault = self._sums.new_zeros((), dtype=torch.long)

    def _report(self, trainer: Trainer) -> None:
        if self._sums is None:
            return
        means = trainer.strategy.all_gather(self._sums / self._steps).view(-1, len(self._names)).mean(0)
        self._sums = None
        self._steps = 0
        if not means.isfinite().all():
            stop_together(trainer, self._fault(trainer))
        values = {f"train/{name}": mean for name, mean in zip(self._names, means.tolist(), strict=True)}
        self.loss = sum(values.values())
        values |= {"train/loss": self.loss, "train/lr": trainer.optimizers[0].param_groups[0]["lr"]}
        trainer.callback_metrics["train/loss"] = torch.tensor(self.loss)
        for logger in trainer.loggers:
            logger.log_metrics(values | {"epoch": trainer.current_epoch}, trainer.global_step)

    def _fault(self, trainer: Trainer) -> InputError:
        faults = trainer.strategy.all_gather(self._first_fault).view(trainer.world_size, -1)
        flags = faults[:, : len(self._names)].bool()
        indices = faults[:, len(self._names) :]
        terms = [name for name, bad in zip(self._names, flags.any(0).tolist(), strict=True) if bad]
        split = getattr(trainer.datamodule, "splits", {}).get("train")  # type: ignore[attr-defined]
        places = [index for index in indices[flags.any(1)].flatten().tolist() if index >= 0]
        samples = [split.ids[index] if split else str(index) for index in places] or ["of one batch"]
        return InputError(
            f"The loss ({', '.join(terms)}) became NaN or infinite in epoch {trainer.current_epoch}, on the samples "
            f"{', '.join(samples)}. Nothing was saved since. Try a lower model.lr, or trainer.gradient_clip_val."
        )

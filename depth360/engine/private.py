"""Every use of a private API of Lightning. It is why requirements.txt names one minor release.

Most of it extends the training loop to stop and go on between any two steps, and to end with a validation.
"""

from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, WeightAveraging
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.loops import _FitLoop, _TrainingEpochLoop
from lightning.pytorch.strategies import Strategy

from depth360.callbacks.checkpoints import RunCheckpoints
from depth360.callbacks.schedule import training_ends


def starts_subprocesses(strategy: Strategy) -> bool:
    """Whether a strategy runs the command again for each process, as plain DDP does."""
    return getattr(strategy, "_start_method", None) == "popen"


def wandb_options(logger: WandbLogger) -> dict[str, Any]:
    """What the user has set on the logger."""
    options = {key: value for key, value in logger._wandb_init.items() if value is not None and value != "."}
    return options | ({"mode": "offline"} if logger._offline else {})


def attach_wandb_run(logger: WandbLogger, run: Any) -> None:
    logger._experiment = run


def extend_loops(trainer: Any) -> None:
    """Give a new Trainer these loops, and remove its handling of SIGTERM.

    That exits with status 0, so that a preempted run looks finished, and it can hang the other processes.
    """
    epoch_loop = _EpochLoop(trainer, trainer.min_steps, trainer.max_steps)
    trainer.fit_loop = _ResumingLoop(trainer, trainer.min_epochs, trainer.max_epochs)
    trainer.fit_loop.epoch_loop = epoch_loop
    trainer._signal_connector.register_signal_handlers = lambda: None


class _EpochLoop(_TrainingEpochLoop):
    done_before = 0  # the batches of the coming epoch that were trained before an interruption

    def reset(self) -> None:
        super().reset()
        self.batch_progress.current.increment_by(self.done_before)
        self.done_before = 0

    def on_advance_end(self, data_fetcher: Any) -> None:
        super().on_advance_end(data_fetcher)
        if not self.done and not self._should_accumulate():
            for callback in self.trainer.checkpoint_callbacks:
                if isinstance(callback, RunCheckpoints):
                    callback.between_steps(self.trainer)

    def update_lr_schedulers(self, interval: str, update_plateau_schedulers: bool) -> None:
        """Lightning steps a plateau scheduler after the epoch's checkpoint is saved. EpochEnd does so before."""
        if not (interval == "epoch" and update_plateau_schedulers):
            super().update_lr_schedulers(interval, update_plateau_schedulers)

    def _broadcast_sigterm_tensor(self) -> None:
        """Lightning's makes every step under DDP wait for the device."""


class _ResumingLoop(_FitLoop):
    """Enters the stored epoch as a new one whose first batches are done.

    Lightning's own restart repeats that epoch's first batches and skips its last.
    """

    epoch_loop: _EpochLoop

    def load_state_dict(self, state_dict: dict[str, Any], prefix: str = "") -> None:
        super().load_state_dict(state_dict, prefix)
        stored: Any = self.epoch_progress.current
        epoch = stored.processed
        within = stored.started > stored.processed
        self.epoch_progress.reset()
        self.epoch_progress.increment_by(epoch)
        self.epoch_loop.done_before = self.epoch_loop.batch_progress.current.completed if within else 0
        self.epoch_loop.batch_progress.reset_on_run()
        inner = self.epoch_loop
        for loop in (self, inner, inner.val_loop, inner.automatic_optimization, inner.manual_optimization):
            loop.on_iteration_done()  # clears the marks of a restart
        self.trainer.datamodule.resume_at = epoch, inner.done_before  # type: ignore[attr-defined]


class EpochEnd(Checkpoint):
    """Validates the final weights if no validation has seen them, however training ends, and steps a plateau scheduler.

    Being a Checkpoint makes it run after the callbacks that may stop training, and before last.ckpt is saved.
    """

    def __init__(self) -> None:
        self._validated = False

    def on_train_batch_end(self, *_: Any) -> None:
        self._validated = False

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._validated = True

    def on_train_epoch_end(self, trainer: Any, pl_module: LightningModule) -> None:
        averaging = [callback for callback in trainer.callbacks if isinstance(callback, WeightAveraging)]
        just_averaged = any(callback.should_update(epoch_idx=trainer.current_epoch) for callback in averaging)
        if trainer.enable_validation and training_ends(trainer) and (just_averaged or not self._validated):
            first_iteration = trainer._logger_connector._first_loop_iter
            trainer.validating = True
            trainer.fit_loop.epoch_loop.val_loop.run()
            trainer.training = True
            trainer._logger_connector._first_loop_iter = first_iteration
        if trainer.fit_loop.epoch_loop._num_ready_batches_reached() and self._validated:
            trainer.fit_loop.epoch_loop._update_learning_rates("epoch", update_plateau_schedulers=True)

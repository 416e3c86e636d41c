"""Progress bars, and a line for each validation."""

import sys
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.callbacks.progress.tqdm_progress import Tqdm

from depth360.callbacks.loss_monitor import LossMonitor


class Progress(TQDMProgressBar):
    """Shows the recent mean loss. Into a log file it redraws rarely."""

    def __init__(self, monitor: LossMonitor | None = None) -> None:
        super().__init__(refresh_rate=1 if sys.stdout.isatty() else 50)
        self.monitor = monitor

    def get_metrics(self, trainer: Trainer, pl_module: LightningModule) -> dict[str, Any]:
        return {"loss": self.monitor.loss} if self.monitor and self.monitor.loss is not None else {}

    def on_train_epoch_start(self, trainer: Any, *arguments: Any) -> None:
        super().on_train_epoch_start(trainer, *arguments)
        epoch, batch = trainer.datamodule.resume_at
        if epoch == trainer.current_epoch:
            self.train_progress_bar.initial = self.train_progress_bar.n = batch

    def init_validation_tqdm(self) -> Tqdm:
        nested = self.trainer.state.fn == "fit" and not sys.stdout.isatty()
        return Tqdm(disable=True) if nested else super().init_validation_tqdm()

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        super().on_validation_end(trainer, pl_module)
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return

        def scores(prefix: str) -> str:
            absrel, rmse, d1 = (trainer.callback_metrics[prefix + key] for key in ("absrel", "rmse", "d1"))
            own = (f", {m.info.heading} {trainer.callback_metrics[prefix + m.name]:.4f}" for m in pl_module.metrics)
            return f"AbsRel {absrel:.4f}, RMSE {rmse:.4f} m, δ1 {d1:.4f}{''.join(own)}"

        partial = " (PARTIAL)" if trainer.datamodule.splits["val"].partial else ""
        self.print(f"Epoch {trainer.current_epoch}: validation{partial} {scores('val/')}")
        for part in trainer.datamodule.parts("val"):
            self.print(f"  {part.name}: {scores(f'val/{part.name}/')}")

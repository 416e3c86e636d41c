"""Copying a run folder's files to W&B, when the Trainer logs there."""

from pathlib import Path

from lightning import Trainer
from lightning.pytorch.loggers import WandbLogger


def wandb_loggers(trainer: Trainer) -> list[WandbLogger]:
    return [logger for logger in trainer.loggers if isinstance(logger, WandbLogger) and trainer.is_global_zero]


def mirror_image(trainer: Trainer, key: str, path: Path) -> None:
    for logger in wandb_loggers(trainer):
        logger.log_image(f"figures/{key}", [str(path)], step=trainer.global_step)

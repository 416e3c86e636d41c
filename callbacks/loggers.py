"""Sending pictures to whichever loggers take them."""

from pathlib import Path

import numpy as np
from lightning import Trainer
from lightning.pytorch.loggers import CometLogger, MLFlowLogger, TensorBoardLogger, WandbLogger
from PIL import Image


def wandb_loggers(trainer: Trainer) -> list[WandbLogger]:
    return [logger for logger in trainer.loggers if isinstance(logger, WandbLogger) and trainer.is_global_zero]


def log_picture(trainer: Trainer, name: str, path: Path) -> None:
    """Log a PNG file. A logger of your own takes it if it has ``log_image(key, images, step)``, as W&B's has."""
    key = f"figures/{name}"
    step = trainer.global_step
    for logger in trainer.loggers if trainer.is_global_zero else []:
        if isinstance(logger, TensorBoardLogger):
            logger.experiment.add_image(key, np.asarray(Image.open(path).convert("RGB")), step, dataformats="HWC")
        elif isinstance(logger, MLFlowLogger):
            logger.experiment.log_artifact(logger.run_id, str(path), "figures")
        elif isinstance(logger, CometLogger):
            logger.experiment.log_image(str(path), name=key, step=step)
        elif hasattr(logger, "log_image"):
            logger.log_image(key, [str(path)], step=step)

"""Mirroring a run folder to W&B, when the Trainer logs there."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.loggers import WandbLogger

from depth360.experiments.config import Config, flatten
from depth360.experiments.run import RunFolder
from depth360.experiments.wandb_run import log_table, wandb_run


def wandb_loggers(trainer: Trainer) -> list[WandbLogger]:
    return [logger for logger in trainer.loggers if isinstance(logger, WandbLogger) and trainer.is_global_zero]


def mirror_image(trainer: Trainer, key: str, path: Path) -> None:
    for logger in wandb_loggers(trainer):
        logger.log_image(f"figures/{key}", [str(path)], step=trainer.global_step)


@contextmanager
def mirror_training(logger: WandbLogger, run: RunFolder, config: Config) -> Iterator[None]:
    """Open the folder's W&B run for ``logger``: the same one each time the run is continued."""
    known = run.record()["wandb_id"]
    with wandb_run(run.path, _options(logger), id=known, name=run.path.name) as mirror:
        # A sweep's agent has set its own parameters already, and they are locked.
        mirror.config.setdefaults(flatten(config))
        mirror.config.update({"trainer.max_epochs": config["trainer"]["max_epochs"]}, allow_val_change=True)
        mirror.define_metric("*", step_metric="trainer/global_step")
        run.update(wandb_id=mirror.id)
        logger._experiment = mirror
        yield


def mirror_result(logger: WandbLogger, folder: Path, result: dict[str, Any], run_id: str | None) -> None:
    """Add an evaluation's scores, table and pictures, under the folder's name, to the run that trained the model."""
    import wandb

    with (folder / "per_image.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    table = [[*row[:2], *(float(value) if value else None for value in row[2:])] for row in rows]
    facts = flatten({key: result[key] for key in ("panoramas", "partial", "cost") if key in result} | result["scores"])
    with wandb_run(folder, _options(logger), id=run_id) as mirror:
        mirror.summary.update({f"{folder.name}/{key.replace('.', '/')}": value for key, value in facts.items()})
        pictures = {f"{folder.name}/{path.stem}": wandb.Image(str(path)) for path in sorted(folder.glob("*.png"))}
        mirror.log(pictures)
        log_table(mirror, f"{folder.name}/per_image", header, table)


def _options(logger: WandbLogger) -> dict[str, Any]:
    """What the user has set on the logger."""
    options = {key: value for key, value in logger._wandb_init.items() if value is not None and value != "."}
    return options | ({"mode": "offline"} if logger._offline else {})

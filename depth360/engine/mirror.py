"""Mirroring a run folder to W&B, when the Trainer logs there."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import WandbLogger

from depth360.engine.private import attach_wandb_run, wandb_options
from depth360.runs.config import Config, flatten
from depth360.runs.folder import RunFolder
from depth360.runs.wandb_run import log_table, wandb_run


@contextmanager
def mirror_training(logger: WandbLogger, run: RunFolder, config: Config) -> Iterator[None]:
    """Open the folder's W&B run for ``logger``: the same one each time the run is continued."""
    known = run.record()["wandb_id"]
    with wandb_run(run.path, wandb_options(logger), id=known, name=run.path.name) as mirror:
        # A sweep's agent has set its own parameters already, and they are locked.
        mirror.config.setdefaults(flatten(config))
        mirror.config.update({"trainer.max_epochs": config["trainer"]["max_epochs"]}, allow_val_change=True)
        mirror.define_metric("*", step_metric="trainer/global_step")
        run.update(wandb_id=mirror.id)
        attach_wandb_run(logger, mirror)
        yield


def mirror_result(logger: WandbLogger, folder: Path, result: dict[str, Any], run_id: str | None) -> None:
    """Add an evaluation's scores, table and pictures, under the folder's name, to the run that trained the model."""
    import wandb

    with (folder / "per_image.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    table = [[*row[:2], *(float(value) if value else None for value in row[2:])] for row in rows]
    facts = flatten({key: result[key] for key in ("panoramas", "partial", "cost") if key in result} | result["scores"])
    with wandb_run(folder, wandb_options(logger), id=run_id) as mirror:
        mirror.summary.update({f"{folder.name}/{key.replace('.', '/')}": value for key, value in facts.items()})
        pictures = {f"{folder.name}/{path.stem}": wandb.Image(str(path)) for path in sorted(folder.glob("*.png"))}
        mirror.log(pictures)
        log_table(mirror, f"{folder.name}/per_image", header, table)

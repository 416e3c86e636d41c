"""The fit command."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser
from lightning.pytorch.loggers import WandbLogger

from callbacks.boundary import BoundaryMetrics
from callbacks.checkpoints import RunCheckpointIO, RunCheckpoints, best_so_far
from callbacks.convergence import Convergence
from callbacks.figures import Figures
from callbacks.loss_monitor import LossMonitor
from callbacks.mirror import mirror_training, wandb_loggers
from callbacks.progress import Progress
from callbacks.run_record import RunLogger, RunRecord
from depth360.errors import InputError
from depth360.experiments.checkpoint import describe_checkpoint, load_weights, read_checkpoint
from depth360.experiments.config import Config
from depth360.experiments.labels import dataset_label
from depth360.experiments.run import RunFolder, default_run_name, runs_folder
from lightning_modules.commands.arguments import Arguments
from lightning_modules.commands.base import Command
from lightning_modules.commands.hardware import training_precision
from lightning_modules.commands.processes import requeue_on_signal, start_together


class Fit(Command):
    """Train a network. Given the same --run_dir again, continue from its last finished epoch."""

    name = "fit"

    def __init__(self, arguments: list[str]) -> None:
        layers = Arguments(arguments)
        if layers.take("--ckpt_path"):
            raise InputError(
                "fit takes no --ckpt_path. To continue a run, repeat its command with its --run_dir. To start a new "
                "one from a checkpoint's weights, give --init_from."
            )
        super().__init__(layers.for_training())

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        super().add_arguments_to_parser(parser)
        parser.add_argument("--run_dir", type=Path | None, help="The run folder. By default a new one under runs/.")
        parser.add_argument("--init_from", type=Path | None, help="Fine-tune: start from this checkpoint's weights.")

    def before_instantiate_classes(self) -> None:
        trainer = self.config["trainer"]
        trainer["precision"] = trainer["precision"] or training_precision(trainer["accelerator"])
        self.settings = self.resolved_config()
        folder = self.config["run_dir"] or runs_folder() / default_run_name(self.settings)
        self.folder = RunFolder(folder.expanduser())
        self.resuming = self.folder.last.exists()
        if self.resuming or self.config["init_from"]:
            self.skip_pretrained_weights()

    def run(self) -> None:
        data, run, checkpoints = self.datamodule, self.folder, RunCheckpoints(self.folder)
        data.load("train", *(() if self.settings["trainer"]["limit_val_batches"] == 0 else ("val",)))
        trainer = self._make_trainer(checkpoints)
        # A job that cannot finish one epoch within its time limit would come back for ever.
        requeue_on_signal(lambda: trainer.is_global_zero and checkpoints.epochs_saved > 0)
        facts = {
            "datasets": {split: data.describe(split) for split in data.splits},
            "processes": trainer.world_size,
            "effective_batch_size": data.train_batch_size * trainer.world_size * trainer.accumulate_grad_batches,
            "accumulated_batches": trainer.accumulate_grad_batches,
            "init_from": self._initial_weights(),
        }
        record = {"config": self.settings, "datasets": facts["datasets"], "init_from": facts["init_from"]}
        trainer.strategy.checkpoint_io = RunCheckpointIO(record)

        with ExitStack() as job:
            view = {"resuming": self.resuming, "model": self.settings["model"], **facts}
            best = start_together(trainer, job, view, lambda: self._begin(job, facts))
            if best is None:
                return
            checkpoints.best = best
            for logger in wandb_loggers(trainer):
                job.enter_context(mirror_training(logger, run, self.settings))
            trainer.fit(self.model, datamodule=data, ckpt_path=run.last if run.last.exists() else None)
            if trainer.is_global_zero:
                run.update(status="finished", best=checkpoints.best)
                print(f"Finished. Checkpoint: {run.best if checkpoints.best else run.last}")
                print(f"Pictures: {run.figures}")

    def _make_trainer(self, checkpoints: RunCheckpoints) -> Trainer:
        data, run, settings = self.datamodule, self.folder, self.evaluation
        monitor, logger = LossMonitor(), RunLogger(run)
        partial = any(cached.partial for cached in data.splits.values())
        title = f"{run.path.name} on {data.name}{' (generated)' * data.generated}{' (PARTIAL)' * partial}"
        callbacks = [
            monitor,
            RunRecord(logger),
            BoundaryMetrics(settings.boundaries_every),
            Figures(run.figures, settings.panoramas, settings.figures_every),
            Convergence(run, settings.targets, title),
            checkpoints,
        ]
        loggers = [logger, *self.configured_loggers()]
        if "WANDB_SWEEP_ID" in os.environ and not any(isinstance(one, WandbLogger) for one in loggers):
            loggers.append(WandbLogger())  # a W&B agent started this run, and waits for its scores
        trainer = self.make_trainer(run.path, callbacks, Progress(monitor), loggers, enable_checkpointing=True)
        trainer.accumulate_grad_batches = data.share_batch(trainer.world_size, trainer.accumulate_grad_batches)
        return trainer

    def _initial_weights(self) -> Config | None:
        """Load the weights to fine-tune, and say where they came from. A continued run no longer needs the file."""
        if (path := self.config["init_from"]) is None:
            return None
        if self.resuming and (known := self.folder.record().get("init_from")) and known["path"] == str(path):
            return known
        checkpoint = read_checkpoint(path)
        load_weights(self.model, checkpoint, path, "Give the model settings in the config.yaml of its run.")
        return {"path": str(path), **describe_checkpoint(checkpoint, path)}

    def _begin(self, job: ExitStack, facts: dict[str, Any]) -> dict[str, float] | None:
        """Take the folder for as long as ``job`` lasts. Returns its best score so far, or None if it is finished."""
        run, data = self.folder, self.datamodule
        job.enter_context(run.held())
        if not run.begin(self.settings, facts):
            print(f"{run.path} is finished. Raise --trainer.max_epochs to extend it, or give another --run_dir.")
            return None
        job.enter_context(run.recording_failure())
        print(f"{'Continuing' if run.last.exists() else 'Training'} in {run.path}")
        print(*map(dataset_label, facts["datasets"].values()), sep="\n")
        parts = (
            f"{data.train_batch_size} per device × {facts['processes']} × {facts['accumulated_batches']} accumulated"
        )
        print(f"Batch: {facts['effective_batch_size']} ({parts}), {self.settings['trainer']['precision']}", flush=True)
        return best_so_far(run)

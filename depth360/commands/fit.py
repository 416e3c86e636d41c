"""The fit command."""

import os
from contextlib import ExitStack
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.loggers import WandbLogger
from torch import Tensor

from depth360.callbacks.boundary import BoundaryMetrics
from depth360.callbacks.checkpoints import RunCheckpointIO, RunCheckpoints, best_so_far
from depth360.callbacks.convergence import Convergence
from depth360.callbacks.figures import Figures
from depth360.callbacks.loggers import wandb_loggers
from depth360.callbacks.loss_monitor import LossMonitor
from depth360.callbacks.progress import Progress
from depth360.callbacks.random_state import RandomState
from depth360.callbacks.run_record import RunLogger, RunRecord
from depth360.callbacks.save_requests import on_ctrl_c
from depth360.data.overlap import among
from depth360.engine.arguments import Arguments
from depth360.engine.checks import check_training, check_training_settings
from depth360.engine.hardware import describe_device, training_precision
from depth360.engine.mirror import mirror_training
from depth360.engine.private import EpochEnd
from depth360.engine.processes import start_together
from depth360.engine.training import Training
from depth360.errors import InputError
from depth360.runs.basis import code_of
from depth360.runs.checkpoint import KEY, describe_checkpoint, load_weights, read_checkpoint
from depth360.runs.config import Config, flatten
from depth360.runs.folder import RunFolder, default_run_name, runs_folder
from depth360.runs.labels import dataset_lines, describe_share
from depth360.runs.requeue import on_time_warning


class Fit(Training):
    """Train a network. Given the same --run_dir again, continue from where it was last saved."""

    def __init__(self, arguments: list[str]) -> None:
        layers = Arguments(arguments)
        if layers.take("--ckpt_path"):
            raise InputError(
                "fit takes no --ckpt_path. To continue a run, repeat its command with its --run_dir. To start a new "
                "one from a checkpoint's weights, give --init_from."
            )
        super().__init__(layers.for_training())

    def before_instantiate_classes(self) -> None:
        trainer = self.config["trainer"]
        trainer["precision"] = trainer["precision"] or training_precision(trainer["accelerator"])
        self.settings = self.resolved_config()
        check_training_settings(self.settings["trainer"])
        folder = self.config["run_dir"] or runs_folder() / default_run_name(self.settings)
        self.folder = RunFolder(folder.expanduser())
        self.resuming = self.folder.last.exists()
        if self.resuming or self.config["init_from"]:
            self.skip_pretrained_weights()

    def run(self) -> None:
        data = self.datamodule
        run = self.folder
        checkpoints = RunCheckpoints(self.folder)
        data.load("train", *(() if self.settings["trainer"]["limit_val_batches"] == 0 else ("val",)))
        data.check_overlap()
        trainer = self._make_trainer(checkpoints)
        check_training(trainer, self.model, data, self.settings)
        origin, pictures = self._initial_weights()
        facts: Config = {
            "datasets": {split: data.describe(split) for split in data.splits},
            "warnings": list(dict.fromkeys(text for split in data.splits for text in data.warnings(split))),
            "code": code_of(self.settings),
            "init_from": origin,
            "metrics": self.model.own_metrics(),
            "processes": trainer.world_size,
            "effective_batch_size": data.train_batch_size * trainer.world_size * trainer.accumulate_grad_batches,
            "accumulated_batches": trainer.accumulate_grad_batches,
            "overlap": len(among(data.splits["val"], pictures["train"].numpy())) if "val" in data.splits else 0,
        }
        record = {"config": self.settings, "pictures": pictures}
        record |= {key: facts[key] for key in ("datasets", "code", "init_from")}
        trainer.strategy.checkpoint_io = RunCheckpointIO(record)

        with ExitStack() as job:
            view = {"resuming": self.resuming, "model": self.settings["model"], **facts}
            best = start_together(trainer, job, view, lambda: self._begin(job, trainer, facts))
            if best is None:
                return
            checkpoints.best = best
            for logger in wandb_loggers(trainer):
                job.enter_context(mirror_training(logger, run, self.settings))
            for other in trainer.loggers:
                if not isinstance(other, WandbLogger):
                    other.log_hyperparams({key: str(value) for key, value in flatten(self.settings).items()})
            trainer.precision_plugin.convert_module(self.model)  # before an averaging callback copies it
            on_time_warning(checkpoints.requests.time_warning)
            with self.explaining_failures(), on_ctrl_c(lambda: checkpoints.requests.ctrl_c(trainer.local_rank == 0)):
                trainer.fit(self.model, datamodule=data, ckpt_path=run.last if run.last.exists() else None)
            if trainer.is_global_zero:
                self._finish(checkpoints.best)

    def _finish(self, best: dict[str, float]) -> None:
        run = self.folder
        if not run.last.exists():
            raise InputError(
                "Training ended before its first step. Raise trainer.max_time, or the limit that ended it."
            )
        if "val" in self.datamodule.splits and not best:
            raise InputError(
                f"No validation gave a score, so there is no best.ckpt. The final weights are in {run.last}. Their "
                "prediction is not finite, or no validated panorama has truth within data.max_depth."
            )
        run.finish(best)
        print(f"Finished. Checkpoint: {run.best if best else run.last}")
        print(f"Pictures: {run.figures}")

    def _make_trainer(self, checkpoints: RunCheckpoints) -> Trainer:
        data = self.datamodule
        run = self.folder
        settings = self.evaluation
        monitor = LossMonitor()
        logger = RunLogger(run)
        partial = any(cached.partial for cached in data.splits.values())
        title = f"{run.path.name} on {data.name}{' (generated)' * data.generated}{' (PARTIAL)' * partial}"
        callbacks = [
            monitor,
            RunRecord(logger),
            BoundaryMetrics(settings.boundaries_every),
            Figures(run.figures, settings.panoramas, settings.figures_every),
            Convergence(run.path, settings.targets, title),
            RandomState(),
            EpochEnd(),
            checkpoints,
        ]
        loggers = [logger, *self.configured_loggers()]
        if "WANDB_SWEEP_ID" in os.environ and not any(isinstance(one, WandbLogger) for one in loggers):
            loggers.append(WandbLogger())  # a W&B agent started this run, and waits for its scores
        trainer = self.make_trainer(run.path, callbacks, Progress(monitor), loggers, enable_checkpointing=True)
        trainer.loggers = loggers  # fast_dev_run would replace them
        trainer.accumulate_grad_batches = data.share_batch(trainer.world_size, trainer.accumulate_grad_batches)
        return trainer

    def _initial_weights(self) -> tuple[Config | None, dict[str, Tensor]]:
        """Load the weights to fine-tune. A continued run no longer needs their file.

        Returns:
            Where they came from, and the pictures that they and this run are trained and validated on.
        """
        data = self.datamodule
        origin = None
        earlier = None
        if (path := self.config["init_from"]) is not None:
            origin = self.folder.record().get("init_from") if self.resuming else None
            if origin and origin["path"] == str(path):
                earlier = read_checkpoint(self.folder.last)[KEY]["pictures"]
            else:
                checkpoint = read_checkpoint(path)
                remedy = "Give the model settings in the config.yaml of its run."
                if "source" in checkpoint[KEY]:
                    remedy = "It brings its own network, so leave out the configs and flags that change it."
                load_weights(self.model, checkpoint, path, remedy)
                origin = {"path": str(path), **describe_checkpoint(checkpoint, path)}
                earlier = checkpoint[KEY]["pictures"]
        pictures = {split: torch.from_numpy(cached.pictures()).flatten() for split, cached in data.splits.items()}
        for split, inherited in (earlier or {}).items():
            pictures[split] = torch.cat([pictures.get(split, inherited), inherited])
        if earlier and not self.resuming:
            data.check_overlap(earlier["train"].numpy())
        return origin, {split: hashes.unique() for split, hashes in pictures.items()}

    def _begin(self, job: ExitStack, trainer: Trainer, facts: dict[str, Any]) -> dict[str, float] | None:
        """Take the folder for as long as ``job`` lasts. Returns its best score so far, or None if it is finished."""
        run = self.folder
        data = self.datamodule
        model = self.model
        job.enter_context(run.held())
        if not run.begin(self.settings, facts, self.config["accept_edits"]):
            print(f"{run.path} is finished. Raise --trainer.max_epochs to extend it, or give another --run_dir.")
            return None
        job.enter_context(run.recording_failure())
        print(f"{'Continuing' if run.last.exists() else 'Training'} in {run.path}")
        print(*(line for split in facts["datasets"].values() for line in dataset_lines(split)), sep="\n")
        for warning in facts["warnings"]:
            print(f"warning: {warning}")
        if "val" in data.splits and data.parts("val"):
            whose = "the datasets' mean by their shares" if model.monitor.count("/") == 1 else "of that dataset alone"
            print(f"best.ckpt is chosen by {model.monitor}, {whose}")
        if facts["overlap"]:
            print(f"OVERLAP: {facts['overlap']} validation panoramas are trained on, so their scores flatter.")
        left_out = describe_share(1 - data.splits["train"].share_within(model.min_depth, model.max_depth))
        print(
            f"Range: ({model.min_depth:g}, {model.max_depth:g}] m in the loss, which leaves out {left_out} of the "
            f"truth; (0, {data.max_depth:g}] m in validation"
        )
        device = describe_device(trainer, self.settings["trainer"]["accelerator"])
        print(f"Device: {device}; loader workers: {data.workers(trainer.num_devices)}")
        parts = (
            f"{data.train_batch_size} per device × {facts['processes']} × {facts['accumulated_batches']} accumulated"
        )
        print(f"Batch: {facts['effective_batch_size']} ({parts}), {self.settings['trainer']['precision']}", flush=True)
        return best_so_far(run)

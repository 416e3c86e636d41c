"""The fit command."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.cli import LightningArgumentParser
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.utilities import rank_zero_only

from callbacks.boundary import BoundaryMetrics
from callbacks.checkpoints import RunCheckpointIO, RunCheckpoints
from callbacks.convergence import Convergence
from callbacks.figures import Figures
from callbacks.loss_monitor import LossMonitor
from callbacks.progress import Progress
from callbacks.run_record import RunLogger
from depth360.errors import InputError
from depth360.experiments.run import RunFolder
from lightning_modules.commands.arguments import Arguments
from lightning_modules.commands.base import Command


class Fit(Command):
    """Train a network. Given the same --run_dir again, continue from its last finished epoch."""

    name = "fit"

    def __init__(self, arguments: list[str]) -> None:
        layers = Arguments(arguments)
        if layers.take("--ckpt_path"):
            raise InputError("fit takes no --ckpt_path. To continue a run, repeat its command with its --run_dir.")
        super().__init__(layers.for_training())

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        super().add_arguments_to_parser(parser)
        parser.add_argument("--run_dir", type=Path | None, help="The run folder. By default a new one under runs/.")

    def run(self) -> None:
        config, data = self.resolved_config(), self.datamodule
        data.load("train", *(() if config["trainer"]["limit_val_batches"] == 0 else ("val",)))
        run = self._run_folder()
        monitor, checkpoints, logger = LossMonitor(), RunCheckpoints(run), RunLogger(run)
        settings, partial = self.evaluation, any(cached.partial for cached in data.splits.values())
        title = f"{run.path.name} on {data.name}{' (generated)' * data.generated}{' (PARTIAL)' * partial}"
        callbacks = [
            _Start(run, logger),
            monitor,
            BoundaryMetrics(settings.boundaries_every),
            Figures(run.figures, settings.panoramas, settings.figures_every),
            Convergence(run, settings.targets, title),
            checkpoints,
        ]
        trainer = self.make_trainer(callbacks, Progress(monitor), logger, enable_checkpointing=True)
        datasets = {split: data.describe(split) for split in data.splits}
        trainer.strategy.checkpoint_io = RunCheckpointIO({"config": config, "datasets": datasets})
        if not trainer.is_global_zero:
            trainer.fit(self.model, datamodule=data, ckpt_path=run.last if run.last.exists() else None)
            return

        facts = {
            "datasets": datasets,
            "processes": trainer.world_size,
            "effective_batch_size": data.batch_size * trainer.world_size * trainer.accumulate_grad_batches,
        }
        with run.held():
            if not run.begin(config, facts):
                print(f"{run.path} is finished. Raise --trainer.max_epochs to extend it, or give another --run_dir.")
                return
            print(f"{'Continuing' if run.last.exists() else 'Training'} in {run.path}", flush=True)
            for split, cached in data.splits.items():
                print(f"{data.name} {split}: {len(cached)} panoramas{' (PARTIAL)' if cached.partial else ''}")
            try:
                trainer.fit(self.model, datamodule=data, ckpt_path=run.last if run.last.exists() else None)
            except BaseException as error:
                with suppress(InputError):  # a full disk must not hide the first error
                    run.update(status="failed" if isinstance(error, Exception) else "interrupted", error=str(error))
                raise
            run.update(status="finished", best=checkpoints.best)
        checkpoint = run.best if checkpoints.best else run.last
        print(f"Finished. Checkpoint: {checkpoint}" + (f"\nPictures: {run.figures}" if checkpoints.best else ""))

    def _run_folder(self) -> RunFolder:
        if self.config["run_dir"] is not None:
            return RunFolder(self.config["run_dir"].expanduser())
        label = f"{type(self.model).__name__.removesuffix('Module').lower()}-{self.datamodule.name}"
        # Only the first process writes, so the others need no folder of their own.
        first = rank_zero_only.rank == 0  # type: ignore[attr-defined]
        return RunFolder.create_unique(Path("runs"), label) if first else RunFolder(Path(os.devnull))


class _Start(Callback):
    def __init__(self, run: RunFolder, logger: RunLogger) -> None:
        self.run, self.logger = run, logger

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Lightning's handler exits with status 0, so a preempted run would look finished, and can hang other ranks.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self.logger.start(trainer.global_step)
        for logger in trainer.loggers:
            if isinstance(logger, WandbLogger) and trainer.is_global_zero:
                self.run.update(wandb_id=logger.experiment.id)

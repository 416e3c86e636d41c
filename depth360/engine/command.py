"""The LightningCLI that the commands share."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import Logger
from lightning.pytorch.strategies import SingleDeviceStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from depth360.datamodules import PanoramaDataModule
from depth360.engine.checks import check_any_trainer, check_seed
from depth360.engine.hardware import check_launch, fit_to_machine
from depth360.engine.model_options import with_fresh_models
from depth360.engine.parser import Parser
from depth360.engine.private import extend_loops, starts_subprocesses
from depth360.engine.settings import Evaluation
from depth360.errors import InputError
from depth360.lightning_modules.base import DepthModule
from depth360.machine import follow_parent
from depth360.memory import keep_freed_memory
from depth360.networks import NETWORKS
from depth360.runs.basis import WEIGHT_SOURCES
from depth360.runs.config import Config

_TRAINER_DEFAULTS = {
    "devices": 1,  # taking every GPU unasked would multiply the batch
    "sync_batchnorm": True,
    "logger": False,
    "num_sanity_val_steps": 0,
    "log_every_n_steps": 20,
    "enable_model_summary": False,
}
# Lightning's advice on things that are deliberate here, and notices meant for its own developers.
_NOISE = (
    "LightningCLI's args parameter",
    ".*does not have many workers",
    ".*smaller than the logging interval",
    ".*in eval mode at the start of training",
    ".*recommended to use `self.log.*sync_dist",
    "Using `DistributedSampler` with the dataloaders",
    ".*LeafSpec",
    ".*functional.all_gather is deprecated",
    "Grad strides do not match",  # of 1×1 kernels, whose two layouts are the same in memory
    "The `srun` command is available",
)
# Parts of the libraries' messages, each with its remedy.
_LATE_MISTAKES = {
    "does not have a deterministic implementation": "Give --trainer.deterministic warn.",
    "Early stopping conditioned on metric": "Monitor a score that every validation logs, such as val/absrel.",
    "ReduceLROnPlateau conditioned on metric": "Monitor a score that every validation logs, such as val/absrel.",
    "could not find the monitored key": "Monitor a score that every validation logs, such as val/absrel.",
}


class Command(LightningCLI):
    """Parses one command's settings, builds its model and data, and checks that they fit each other."""

    name: str
    parser: Parser
    model: DepthModule
    datamodule: PanoramaDataModule
    evaluation: Evaluation

    def __init__(self, arguments: list[str]) -> None:
        follow_parent()
        for module in (*NETWORKS, "loss"):  # so that the parser knows their classes by name
            import_module(f"depth360.networks.{module}")
        keep_freed_memory()
        torch.backends.cudnn.allow_tf32 = False  # its 10-bit mantissa would reach the depth heads and the scores
        for message in _NOISE:
            warnings.filterwarnings("ignore", message)
        for name in ("lightning.pytorch.utilities.rank_zero", "lightning.fabric.utilities"):
            logging.getLogger(name).setLevel(logging.WARNING)
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        super().__init__(
            DepthModule,
            PanoramaDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            trainer_defaults=_TRAINER_DEFAULTS,
            seed_everything_default=0,
            parser_kwargs={"prog": f"depth360 {self.name}", "description": self.__doc__},
            parser_class=Parser,
            args=with_fresh_models(arguments),
            run=False,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_class_arguments(Evaluation, "evaluation")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        super().parse_arguments(parser, args)
        check_seed(self.config["seed_everything"])
        # One rate holds for every optimiser, so that the stored config has no second one that was not used.
        if (own_rate := "model.init_args.optimizer.init_args.lr") in self.config:
            self.config[own_rate] = self.config["model.init_args.lr"]

    def resolved_config(self) -> Config:
        """Every setting, as plain values."""
        config = json.loads(self.parser.dump(self.config, skip_unset=False, format="json"))
        sections = ("seed_everything", "init_from", "model", "data", "trainer", "evaluation")
        return {key: config[key] for key in sections if key in config}

    def skip_pretrained_weights(self) -> None:
        """Build the network without downloading or reading weights, since a checkpoint will replace them all."""
        for name, value in WEIGHT_SOURCES.items():
            if (key := f"model.init_args.network.init_args.{name}") in self.config:
                self.config[key] = value

    def instantiate_classes(self) -> None:
        self.config_init = self.parser.build(self.config)
        self.model = self.config_init["model"]
        self.datamodule = self.config_init["data"]
        self.evaluation = self.config_init["evaluation"]
        self.model.network.check_height(self.datamodule.height)
        self.model.follow_range(self.datamodule.max_depth)

    def configured_loggers(self) -> list[Logger]:
        return [one for one in _as_list(self.config_init["trainer"]["logger"]) if isinstance(one, Logger)]

    def make_trainer(
        self, folder: Path, callbacks: list[Callback], progress: Callback, loggers: list[Logger], **more: Any
    ) -> Trainer:
        """The configured Trainer, with the command's own callbacks before the user's. It writes nothing yet."""
        settings = dict(self.config_init["trainer"].items(branches=True, nested=False))
        check_any_trainer(settings)
        callbacks = [*callbacks, *_as_list(settings["callbacks"])]
        if settings["enable_progress_bar"] is not False and not any(isinstance(c, ProgressBar) for c in callbacks):
            callbacks.append(progress)
        settings.update(more, callbacks=callbacks, logger=loggers or False, default_root_dir=folder)
        try:
            trainer = Trainer(**settings | fit_to_machine(settings, _as_list(settings["plugins"])))
        except (MisconfigurationException, ValueError, RuntimeError) as error:
            raise InputError(f"The trainer settings do not work here: {error}") from error
        strategy = trainer.strategy
        if not isinstance(strategy, SingleDeviceStrategy) and not starts_subprocesses(strategy):
            raise InputError(f"trainer.strategy {settings['strategy']} is not supported. Choose ddp or auto.")
        if trainer.world_size > 1 and not isinstance(settings["val_check_interval"], int | float | None):
            raise InputError(  # each would go by its own clock, and one would wait for the others for ever
                "Several processes cannot validate by the clock. Give trainer.val_check_interval in batches."
            )
        check_launch(trainer.num_nodes, trainer.num_devices)
        extend_loops(trainer)
        return trainer

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Give a message with a remedy for the failures that show only once the network runs."""
        try:
            yield
        except torch.OutOfMemoryError as error:
            remedy = "Lower data.batch_size"
            if self.name == "fit":
                remedy += " (data.effective_batch_size keeps the step as it is), or set model.activation_checkpointing"
            raise InputError(
                f"The GPU ran out of memory at data.batch_size {self.datamodule.batch_size}. {remedy}."
            ) from error
        except (RuntimeError, MisconfigurationException) as error:
            for sign, remedy in _LATE_MISTAKES.items():
                if sign in str(error):
                    raise InputError(f"{str(error).partition('. ')[0]}. {remedy}") from error
            raise


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []

"""The LightningCLI that the commands share."""

import logging
import os
import warnings
from pathlib import Path
from typing import Any, NoReturn

import yaml
from jsonargparse import set_parsing_settings
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from datamodules import PanoramaDataModule
from depth360.errors import InputError
from depth360.experiments.config import Config
from lightning_modules.base import DepthModule
from lightning_modules.commands.arguments import new_classes_start_afresh

_TRAINER_DEFAULTS = {"logger": False, "num_sanity_val_steps": 0, "log_every_n_steps": 20, "enable_model_summary": False}
# Lightning's advice on things that are deliberate here, and notices meant for its own developers.
_NOISE = (
    "LightningCLI's args parameter",
    ".*does not have many workers",
    ".*smaller than the logging interval",
    ".*in eval mode at the start of training",
    ".*recommended to use `self.log.*sync_dist",
    "Using `DistributedSampler` with the dataloaders",
    ".*LeafSpec",
)


class _Parser(LightningArgumentParser):
    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise InputError(f"{message}\nSee `{self.prog} --help`, or add --print_config to list every setting.") from ex


class Command(LightningCLI):
    """Parses one command's settings, builds its model and data, and checks that they fit each other."""

    name: str
    model: DepthModule
    datamodule: PanoramaDataModule

    def __init__(self, arguments: list[str]) -> None:
        for message in _NOISE:
            warnings.filterwarnings("ignore", message)
        warnings.filterwarnings("ignore", module="lightning.pytorch.cli")
        for name in ("lightning.pytorch.utilities.rank_zero", "lightning.fabric.utilities.seed", "huggingface_hub"):
            logging.getLogger(name).setLevel(logging.ERROR if name == "huggingface_hub" else logging.WARNING)
        set_parsing_settings(omegaconf_absolute_to_relative_paths=True)
        super().__init__(
            DepthModule,
            PanoramaDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            trainer_defaults=_TRAINER_DEFAULTS,
            seed_everything_default=0,
            parser_kwargs={"prog": f"depth360 {self.name}", "parser_mode": "omegaconf+", "description": self.__doc__},
            parser_class=_Parser,
            args=arguments,
            run=False,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        with new_classes_start_afresh():
            super().parse_arguments(parser, args)
        # The stored config must mean the same from any folder.
        for key, value in self.config.items():
            if isinstance(value, Path) and key.startswith(("model.", "data.")):
                self.config[key] = Path(os.path.abspath(value.expanduser()))  # noqa: PTH100 (links stay as typed)

    def resolved_config(self) -> Config:
        """Every setting, as plain values."""
        config = yaml.safe_load(self.parser.dump(self.config, skip_none=False, format="yaml"))
        return {key: config[key] for key in ("seed_everything", "model", "data", "trainer")}

    def instantiate_classes(self) -> None:
        try:
            self.config_init = self.parser.instantiate(self.config)
        except ValueError as error:
            cause = error
            while cause and not isinstance(cause, InputError):  # the parser wraps what constructors raise
                cause = cause.__cause__  # type: ignore[assignment]
            raise cause or error from None
        self.model, self.datamodule = self.config_init["model"], self.config_init["data"]
        self.model.network.check_height(self.datamodule.height)

    def make_trainer(
        self, callbacks: list[Callback], progress: Callback, logger: Logger | None = None, **more: Any
    ) -> Trainer:
        """The configured Trainer, with the command's own callbacks and logger beside the user's."""
        settings = dict(self.config_init["trainer"].items(branches=True, nested=False))
        callbacks = [*callbacks, *_as_list(settings["callbacks"])]
        if settings["enable_progress_bar"] is not False and not any(isinstance(c, ProgressBar) for c in callbacks):
            callbacks.append(progress)
        loggers = [one for one in [logger, *_as_list(settings["logger"])] if isinstance(one, Logger)]
        settings.update(more, callbacks=callbacks, logger=loggers or False)
        try:
            return Trainer(**settings)
        except (MisconfigurationException, ValueError) as error:
            raise InputError(f"The trainer settings do not work here: {error}") from error


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []

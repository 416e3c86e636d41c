"""The LightningCLI that the commands share."""

import logging
import warnings
from typing import Any

import yaml
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from datamodules import PanoramaDataModule
from depth360.errors import InputError
from depth360.experiments.config import Config
from lightning_modules.base import DepthModule
from lightning_modules.commands.parser import Parser
from lightning_modules.commands.settings import Evaluation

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


class Command(LightningCLI):
    """Parses one command's settings, builds its model and data, and checks that they fit each other."""

    name: str
    parser: Parser
    model: DepthModule
    datamodule: PanoramaDataModule
    evaluation: Evaluation

    def __init__(self, arguments: list[str]) -> None:
        for message in _NOISE:
            warnings.filterwarnings("ignore", message)
        for name in ("lightning.pytorch.utilities.rank_zero", "lightning.fabric.utilities.seed", "huggingface_hub"):
            logging.getLogger(name).setLevel(logging.ERROR if name == "huggingface_hub" else logging.WARNING)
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
            args=arguments,
            run=False,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_class_arguments(Evaluation, "evaluation")

    def resolved_config(self) -> Config:
        """Every setting, as plain values."""
        config = yaml.safe_load(self.parser.dump(self.config, skip_unset=False, format="yaml"))
        return {key: config[key] for key in ("seed_everything", "model", "data", "trainer", "evaluation")}

    def instantiate_classes(self) -> None:
        self.config_init = self.parser.build(self.config)
        self.model, self.datamodule = self.config_init["model"], self.config_init["data"]
        self.evaluation = self.config_init["evaluation"]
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

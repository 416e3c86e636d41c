"""Checking fit's settings without training, for study and sweep."""

from collections.abc import Sequence
from pathlib import Path

from lightning import Callback

from depth360.data.source import Split
from depth360.errors import InputError
from depth360.experiments.config import Config
from depth360.experiments.jobs import Check, Layer
from lightning_modules.commands.arguments import Arguments, as_options
from lightning_modules.commands.base import Command
from lightning_modules.commands.fit import Fit


class _Settings(Fit):
    def __init__(self, arguments: list[str], build: bool) -> None:
        self.build = build
        Command.__init__(self, arguments)

    def before_instantiate_classes(self) -> None:
        self.settings = self.resolved_config()
        self.skip_pretrained_weights()

    def instantiate_classes(self) -> None:
        if self.build:
            super().instantiate_classes()


def validate(layers: Sequence[Layer], check: Check) -> Config:
    """Resolve the layers, of which later ones win, into every setting of fit.

    ``names`` checks keys and types; ``model`` also builds the network; ``files`` also finds the data.
    ``training data`` and ``all data`` read it into the cache, and check the trainer against this machine.
    """
    options = [as_options([one]) if isinstance(one, dict) else Arguments(one).for_training() for one in layers]
    command = _Settings([option for group in options for option in group], build=check != "names")
    if command.config["run_dir"] is not None:
        raise InputError("Each run gets a folder of its own. Remove run_dir, and give --out.")
    splits: list[Split] = ["train", "val"] if check == "training data" else ["train", "val", "test"]
    if check == "files":
        for split in splits:
            command.datamodule.source(split)
    elif check.endswith("data"):
        command.datamodule.load(*splits)
        trainer = command.make_trainer(Path(), [], Callback(), [])
        command.datamodule.share_batch(trainer.world_size, trainer.accumulate_grad_batches)
    return command.settings

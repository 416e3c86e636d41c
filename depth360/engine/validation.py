"""Checking fit's settings without training, for study and sweep."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from lightning import Callback

from depth360.engine.arguments import Arguments, as_options
from depth360.engine.checks import check_training, check_training_settings
from depth360.engine.training import Training
from depth360.errors import InputError
from depth360.experiments.jobs import Check, Layer, Resolved


class _Settings(Training):
    def __init__(self, arguments: list[str], build: bool) -> None:
        self.build = build
        super().__init__(arguments)

    def before_instantiate_classes(self) -> None:
        self.settings = self.resolved_config()
        check_training_settings(self.settings["trainer"])
        self.skip_pretrained_weights()

    def instantiate_classes(self) -> None:
        if self.build:
            super().instantiate_classes()


def validate(layers: Sequence[Layer], check: Check, splits: Sequence[Any] = ()) -> Resolved:
    """Resolve the layers, of which later ones win, into every setting of fit.

    ``names`` checks keys and types, and ``model`` builds the network. ``files`` finds the ``splits``, and ``data``
    reads them into the cache. ``machine`` checks the trainer against them and against this machine.
    """
    options = [as_options([one]) if isinstance(one, dict) else Arguments(one).for_training() for one in layers]
    command = _Settings([option for group in options for option in group], build=check != "names")
    if command.config["run_dir"] is not None:
        raise InputError("Each run gets a folder of its own. Remove run_dir, and give --out.")
    if check in ("names", "model"):
        return Resolved(command.settings, {}, {})
    data = command.datamodule
    if "train" not in splits and len(data.apart()) == 1:  # as test does with a mixture's only dataset
        (data,) = data.apart().values()
    if check == "files":
        for one, split in product(data.apart().values(), splits):
            one.source(split)
        return Resolved(command.settings, {}, {})
    data.load(*splits)
    if "train" in splits:
        data.check_overlap()
    if check == "machine":
        trainer = command.make_trainer(Path(), [], Callback(), [])
        trainer.accumulate_grad_batches = data.share_batch(trainer.world_size, trainer.accumulate_grad_batches)
        check_training(trainer, command.model, data, command.settings)
    return Resolved(command.settings, {split: data.describe(split) for split in splits}, command.model.metric_info)

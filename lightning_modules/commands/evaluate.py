"""The validate and test commands."""

import hashlib
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser
from torch.utils.data import default_collate

from depth360.data.dataset import PanoramaDataset, expand_batch
from depth360.errors import InputError
from depth360.experiments.checkpoint import KEY, read_checkpoint
from depth360.experiments.config import differences
from depth360.experiments.cost import measure_cost
from depth360.experiments.run import RunFolder
from lightning_modules.commands.arguments import Arguments
from lightning_modules.commands.scoring import Scoring

# The checkpoint holds every weight, so these are switched off.
_WEIGHT_SOURCES = {"pretrained": False, "encoder_weights": None}


class Evaluate(Scoring):
    def __init__(self, arguments: list[str]) -> None:
        layers = Arguments(arguments)
        if any(flag in ("-h", "--help") or flag.partition("=")[0].endswith(".help") for flag in layers.flags):
            super().__init__(layers.flags)
        if not (paths := layers.take("--ckpt_path")):
            raise InputError(f"{self.name} needs trained weights. Give --ckpt_path RUN/checkpoints/best.ckpt.")
        self.path = Path(paths[-1]).expanduser()
        self.checkpoint = read_checkpoint(self.path)
        if layers.sets("model"):
            print("The model comes from the checkpoint, not from --config. To change a setting, use a --model.* flag.")
        super().__init__(layers.for_scoring(self.checkpoint, self.path))

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        super().add_arguments_to_parser(parser)
        parser.add_argument("--ckpt_path", type=Path | None, help="The checkpoint to score.")

    def before_instantiate_classes(self) -> None:
        for name, value in _WEIGHT_SOURCES.items():
            if (key := f"model.init_args.network.init_args.{name}") in self.config:
                self.config[key] = value

    def run(self) -> None:
        model, data = self.model, self.datamodule
        try:
            model.load_state_dict(self.checkpoint["state_dict"])
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:300]
            raise InputError(
                f"The weights in {self.path} do not fit the model ({cause}). Drop the --model.* flags."
            ) from error
        data.load(self.split)
        run = RunFolder.of_checkpoint(self.path)
        self.score(self._subject(), run.evaluations if run else Path("runs", self.path.stem, "eval"))

    def measure(self, trainer: Trainer) -> dict[str, Any]:
        sample = default_collate([PanoramaDataset(self.datamodule.splits[self.split])[0]])
        module = self.model.to(trainer.strategy.root_device).eval()
        with trainer.precision_plugin.forward_context():
            return {"cost": measure_cost(module.network, expand_batch(sample)["rgb"].to(module.device, module.dtype))}

    def _subject(self) -> dict[str, Any]:
        trained, config = self.checkpoint[KEY]["config"], self.resolved_config()
        changes = differences({"model": trained["model"]}, {"model": config["model"]})
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return {
            "model": config["model"],
            "checkpoint": {
                "file": self.path.name,
                "sha256": digest,
                "epoch": self.checkpoint["epoch"],
                "step": self.checkpoint["global_step"],
                "trained_on": self.checkpoint[KEY]["datasets"]["train"],
            },
            "overrides": {
                key: new for key, (_, new) in changes.items() if key.rpartition(".")[2] not in _WEIGHT_SOURCES
            },
        }


class Validate(Evaluate):
    """Score a checkpoint on the validation split of its own dataset, or of the one that --config names."""

    name, split = "validate", "val"


class Test(Evaluate):
    """Score a checkpoint on the test split of its own dataset, or of the one that --config names."""

    name, split = "test", "test"

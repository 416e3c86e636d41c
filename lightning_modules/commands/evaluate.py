"""The validate and test commands."""

import hashlib
from pathlib import Path
from typing import Any

from lightning.pytorch.cli import LightningArgumentParser

from callbacks.panels import Panels
from callbacks.progress import Progress
from depth360.data.source import Split
from depth360.errors import InputError
from depth360.experiments.checkpoint import KEY, read_checkpoint
from depth360.experiments.config import differences
from depth360.experiments.results import evaluation_folder, print_results, write_results
from depth360.experiments.run import RunFolder
from depth360.metrics.protocol import STANDARD
from lightning_modules.commands.arguments import Arguments
from lightning_modules.commands.base import Command

# The checkpoint holds every weight, so these are switched off.
_WEIGHT_SOURCES = {"pretrained": False, "encoder_weights": None}


class Evaluate(Command):
    split: Split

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
        parser.add_argument("--ckpt_path", type=Path | None, help="The checkpoint to score.")
        parser.add_argument(
            "--out", type=Path | None, help="The folder for results. By default eval/<name> in the run."
        )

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
        setup = self._setup()
        run = RunFolder.of_checkpoint(self.path)
        parent = run.evaluations if run else Path("runs", "eval", self.path.stem)
        folder = self.config["out"] or evaluation_folder(parent, f"{data.name}-{self.split}", setup)

        trainer = self.make_trainer([Panels(folder)], Progress(), enable_checkpointing=False)
        getattr(trainer, self.name)(model, datamodule=data, verbose=False)
        if model.scores is None:
            raise InputError(f"Nothing was scored. Raise trainer.limit_{self.split}_batches.")
        if trainer.is_global_zero:
            ids = data.splits[self.split].ids
            print_results(write_results(folder, setup, ids, STANDARD, model.scores, model.stage_scores))
            print(f"Scores: {folder / 'metrics.json'}\nPictures: {folder / 'panel.png'}")

    def _setup(self) -> dict[str, Any]:
        """What is being scored and how, so that a result is replaced only by its own repetition."""
        trained, config = self.checkpoint[KEY]["config"], self.resolved_config()
        changes = differences({"model": trained["model"]}, {"model": config["model"]})
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return {
            "dataset": self.datamodule.describe(self.split),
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
            "precision": str(config["trainer"]["precision"] or "32-true"),
            "batch_limit": config["trainer"][f"limit_{self.split}_batches"],
        }


class Validate(Evaluate):
    """Score a checkpoint on the validation split of its own dataset, or of the one that --config names."""

    name, split = "validate", "val"


class Test(Evaluate):
    """Score a checkpoint on the test split of its own dataset, or of the one that --config names."""

    name, split = "test", "test"

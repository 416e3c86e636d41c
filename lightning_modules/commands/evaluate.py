"""The validate and test commands."""

import os
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser
from lightning.pytorch.utilities import rank_zero_only
from torch import Tensor
from torch.utils.data import default_collate

from depth360.data.dataset import PanoramaDataset, expand_batch
from depth360.data.overlap import ALLOW, among
from depth360.errors import InputError, some
from depth360.experiments.basis import WEIGHT_SOURCES, code_of
from depth360.experiments.checkpoint import (
    KEY,
    describe_checkpoint,
    edited_since_training,
    load_weights,
    read_checkpoint,
)
from depth360.experiments.config import differences, flatten
from depth360.experiments.cost import measure_latency, measure_size
from depth360.experiments.run import RunFolder, runs_folder
from depth360.inference.optimized import freeze
from lightning_modules.commands.arguments import Arguments
from lightning_modules.commands.scoring import Scoring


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
            rank_zero_only(print)("The model comes from the checkpoint. To change a setting, use a --model.* flag.")
        options = layers.for_scoring(self.checkpoint, self.path)
        self.inherited = flatten(layers.inherited)
        super().__init__(options)

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        super().add_arguments_to_parser(parser)
        parser.add_argument("--ckpt_path", type=Path | None, help="The checkpoint to score.")
        parser.add_argument("--trust", metavar="CLASS", help="Let it build this class of your own. May be repeated.")

    def before_instantiate_classes(self) -> None:
        self.skip_pretrained_weights()
        for key, value in self.config.items():
            name = key.replace(".init_args", "")
            if isinstance(value, Path) and isinstance(self.inherited.get(name), str):
                origin = "from the checkpoint" if _is_same(value, self.inherited[name]) else "as given"
                rank_zero_only(print)(f"Reading {name} {origin}: {value}", flush=True)

    def run(self) -> None:
        load_weights(self.model, self.checkpoint, self.path, "Drop the --model.* flags.")
        self.model.averaging = self.evaluation.averaging()
        self.datamodule.load(self.split)
        subject = self._subject()
        # Counted on the CPU and before freezing, so that it is the same wherever the test runs.
        self.size = measure_size(self.model.network.eval(), self._sample())
        self.size["gflop"] *= self.model.averaging.views
        freeze(self.model.network)
        if run := RunFolder.of_checkpoint(self.path):
            self.score(subject, run.evaluations, run.record().get("wandb_id"))
        else:
            self.score(subject, runs_folder() / self.path.stem / "eval")

    def measure(self, trainer: Trainer) -> dict[str, Any]:
        model = self.model.to(trainer.strategy.root_device).eval()
        averaged = partial(model.averaging, lambda view: model(view).depth)
        with trainer.precision_plugin.forward_context():
            return {"cost": self.size | measure_latency(averaged, self._sample().to(next(model.parameters())))}

    def _sample(self) -> Tensor:
        return expand_batch(default_collate([PanoramaDataset(self.datamodule.splits[self.split])[0]]))["rgb"]

    def _subject(self) -> dict[str, Any]:
        config = self.resolved_config()
        model, used = config["model"], {key: config[key] for key in ("model", "data")}
        known = self.checkpoint[KEY]["pictures"] is not None
        changes = differences({"model": self.checkpoint[KEY]["config"]["model"]}, {"model": model})
        overrides = {k: new for k, (_, new) in changes.items() if k.rpartition(".")[2] not in WEIGHT_SOURCES}
        if self.model.averaging.views > 1:
            overrides |= {f"evaluation.{key}": value for key, value in asdict(self.model.averaging).items()}
        return {
            "model": model,
            "checkpoint": describe_checkpoint(self.checkpoint, self.path),
            "overrides": overrides,
            "code": code_of(used),
            "edited": edited_since_training(self.checkpoint, used),
            "overlap": self._overlap(),
            "notes": [] if known else ["This checkpoint is too old to tell whether it was trained on these pictures."],
        }

    def _overlap(self) -> int | None:
        """How many of the panoramas the checkpoint has seen, if that is known and allowed."""
        record, cached = self.checkpoint[KEY], self.datamodule.splits[self.split]
        if record["pictures"] is None:
            if cached.fingerprint() != record["datasets"]["train"]["fingerprint"]:
                return None
            seen = cached.ids
        else:  # the validation split chose the weights, so it is no test either
            hashes = [x for split, x in record["pictures"].items() if split == "train" or self.split == "test"]
            seen = among(cached, torch.cat(hashes).numpy())
        if seen and not self.datamodule.allow_overlap:
            use = "trained or validated" if self.split == "test" else "trained"
            raise InputError(
                f"{self.path} was {use} on {len(seen)} of these {len(cached)} panoramas: {some(seen)}. Remove them "
                f"from the {self.split} split. {ALLOW}"
            )
        return len(seen)


def _is_same(path: Path, stored: str) -> bool:
    return path == Path(os.path.abspath(Path(stored).expanduser()))  # noqa: PTH100 (as the parser makes it)


class Validate(Evaluate):
    """Score a checkpoint on the validation split of its own dataset, or of the one that --config names."""

    name, split = "validate", "val"


class Test(Evaluate):
    """Score a checkpoint on the test split of its own dataset, or of the one that --config names."""

    name, split = "test", "test"

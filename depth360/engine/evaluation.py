"""What validate and test share: scoring a checkpoint."""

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

from depth360.data.dataset import Panoramas
from depth360.data.overlap import ALLOW, among
from depth360.datamodules import PanoramaDataModule
from depth360.engine.arguments import Arguments
from depth360.engine.authors import Authors
from depth360.engine.checks import TRAINING_ONLY
from depth360.engine.scoring import Scoring
from depth360.errors import InputError, some
from depth360.inference.optimized import freeze
from depth360.runs.basis import WEIGHT_SOURCES, code_of
from depth360.runs.checkpoint import (
    KEY,
    describe_checkpoint,
    edited_since_training,
    load_weights,
    read_checkpoint,
    why_pictures_are_unknown,
)
from depth360.runs.config import Config, differences, flatten
from depth360.runs.cost import measure_latency, measure_size
from depth360.runs.folder import RunFolder, runs_folder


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
        other = "val" if self.split == "test" else "test"
        layers.refuse_flags([*TRAINING_ONLY, f"limit_{other}_batches"], self.name)
        self.authors = Authors(self.checkpoint, self.path)
        layers.configs[:0] = self.authors.defaults()
        options = layers.for_scoring(self.checkpoint, self.path)
        self.inherited = flatten(layers.inherited)
        super().__init__(options)

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        super().add_arguments_to_parser(parser)
        parser.add_argument("--ckpt_path", type=Path | None, help="The checkpoint to score.")
        parser.add_argument("--trust", metavar="CLASS", help="Let it build this class of your own. May be repeated.")
        parser.add_argument(
            "--authors_resizing", type=bool | None, help="false: resize as usual, not as imported weights' authors do."
        )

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
        self.authors.load(self.datamodule, self.split, self.config["authors_resizing"])
        datasets = self.datasets()
        protocols = self.evaluation.protocols
        subjects = [self.authors.annotate(self._subject(one), one.describe(self.split), protocols) for one in datasets]
        # Counted on the CPU and before freezing, so that it is the same wherever the test runs.
        self.size = measure_size(self.model.network.eval(), self._sample(datasets[0]))
        self.size["gflop"] *= self.model.averaging.views
        freeze(self.model.network)
        run = RunFolder.of_checkpoint(self.path)
        parent = run.evaluations if run else runs_folder() / self.path.stem / "eval"
        for data, subject in zip(datasets, subjects, strict=True):
            self.score(data, subject, parent, run.record().get("wandb_id") if run else None)

    def measure(self, trainer: Trainer, data: PanoramaDataModule) -> dict[str, Any]:
        model = self.model.to(trainer.strategy.root_device).eval()
        averaged = partial(model.averaging, lambda view: model(view).depth)
        with trainer.precision_plugin.forward_context():
            return {"cost": self.size | measure_latency(averaged, self._sample(data).to(next(model.parameters())))}

    def inputs(self) -> dict[str, Any]:
        return {"ckpt_path": str(self.path.absolute()), "authors_resizing": self.config["authors_resizing"]}

    def _sample(self, data: PanoramaDataModule) -> Tensor:
        return Panoramas(data.splits[self.split])[0]["rgb"][None]

    def _subject(self, data: PanoramaDataModule) -> dict[str, Any]:
        config = self.resolved_config()
        model = config["model"]
        used = {key: config[key] for key in ("model", "data")}
        checkpoint = describe_checkpoint(self.checkpoint, self.path)
        changes = differences({"model": self.checkpoint[KEY]["config"]["model"]}, {"model": model})
        overrides = {
            k: new for k, (_, new) in changes.items() if k.rpartition(".")[2] not in (*WEIGHT_SOURCES, "metrics")
        }
        if self.model.averaging.views > 1:
            overrides |= {f"evaluation.{key}": value for key, value in asdict(self.model.averaging).items()}
        return {
            "model": model,
            "checkpoint": checkpoint,
            "overrides": overrides,
            "code": code_of(used),
            "edited": edited_since_training(self.checkpoint, used),
            "overlap": self._overlap(data, checkpoint),
            "notes": [] if checkpoint["pictures_known"] else [why_pictures_are_unknown(checkpoint)],
        }

    def _overlap(self, data: PanoramaDataModule, checkpoint: Config) -> int | None:
        """How many of the panoramas the checkpoint has seen, if that is known and allowed."""
        record = self.checkpoint[KEY]
        cached = data.splits[self.split]
        seen: list[str] = []
        if record["pictures"] is not None:  # the validation split chose the weights, so it is no test either
            hashes = [x for split, x in record["pictures"].items() if split == "train" or self.split == "test"]
            seen = among(cached, torch.cat(hashes).numpy())
        ancestor: Config | None = checkpoint
        while ancestor:  # of one without hashes, only a whole split can be recognised
            seen = cached.ids if ancestor["trained_on"]["fingerprint"] == cached.fingerprint() else seen
            ancestor = ancestor["fine_tuned_from"]
        if seen and not data.allow_overlap:
            use = "trained or validated" if self.split == "test" else "trained"
            raise InputError(
                f"{self.path} was {use} on {len(seen)} of these {len(cached)} panoramas: {some(seen)}. Remove them "
                f"from the {self.split} split. {ALLOW}"
            )
        return len(seen) if seen or checkpoint["pictures_known"] else None


def _is_same(path: Path, stored: str) -> bool:
    return path == Path(os.path.abspath(Path(stored).expanduser()))  # noqa: PTH100 (as the parser makes it)

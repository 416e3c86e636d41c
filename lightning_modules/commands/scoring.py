"""What validate, test and score share: one pass over a split, and its result."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser

from callbacks.boundary import BoundaryMetrics
from callbacks.figures import Figures
from callbacks.progress import Progress
from depth360.data.source import Split
from depth360.errors import InputError
from depth360.experiments.report import print_results
from depth360.experiments.results import check_replaceable, check_scores, evaluation_folder, write_results
from depth360.metrics.protocol import STANDARD, with_standard
from lightning_modules.commands.base import Command


class Scoring(Command):
    split: Split

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        super().add_arguments_to_parser(parser)
        parser.add_argument("--out", type=Path | None, help="The folder for results. By default a new one under eval/.")

    def score(self, subject: dict[str, Any], parent: Path) -> None:
        """Score the model on the loaded split, and write and print the result.

        Args:
            subject: What the result records about the model.
            parent: Where the result's folder goes unless --out names one.
        """
        model, data, settings, trainer_config = self.model, self.datamodule, self.evaluation, self.config["trainer"]
        model.protocols = with_standard(settings.protocols)
        # A result is replaced only by one with the same setup.
        setup = {
            "dataset": data.describe(self.split),
            **subject,
            "protocols": {protocol.name: asdict(protocol) for protocol in model.protocols},
            "boundaries": settings.boundaries_every > 0,
            "precision": str(trainer_config["precision"] or "32-true"),
            "batch_limit": trainer_config[f"limit_{self.split}_batches"],
        }
        folder = self.config["out"] or evaluation_folder(parent, f"{data.name}-{self.split}", setup)
        check_replaceable(folder, setup["dataset"])

        boundary = BoundaryMetrics(settings.boundaries_every)
        callbacks = [boundary, Figures(folder, settings.panoramas, settings.figures_every)]
        trainer = self.make_trainer(callbacks, Progress(), enable_checkpointing=False)
        (trainer.test if self.split == "test" else trainer.validate)(model, datamodule=data, verbose=False)
        if not model.scores:
            raise InputError(f"Nothing was scored. Raise trainer.limit_{self.split}_batches.")
        ids, scores = data.splits[self.split].ids, dict(model.scores)
        check_scores(ids, [*scores.values(), *model.stage_scores.values()])
        if boundary.table:
            standard = scores[STANDARD.name]
            scores[STANDARD.name] = replace(standard, columns=standard.columns | boundary.table.columns)
        if trainer.is_global_zero:
            print_results(write_results(folder, setup | self.measure(trainer), ids, scores, model.stage_scores))
            print(
                f"Scores: {folder / 'metrics.json'}"
                + (f"\nPictures: {folder / 'panel.png'}" if settings.panoramas else "")
            )

    def measure(self, trainer: Trainer) -> dict[str, Any]:
        """Further facts for the result."""
        return {}

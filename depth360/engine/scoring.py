"""What validate, test and score share: one pass over a split, and its result."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.utilities import rank_zero_only

from depth360.callbacks.boundary import BoundaryMetrics
from depth360.callbacks.distance import ErrorByDistance
from depth360.callbacks.figures import Figures
from depth360.callbacks.progress import Progress
from depth360.callbacks.save_requests import on_ctrl_c
from depth360.callbacks.steady_memory import SteadyMemory
from depth360.data.source import Split
from depth360.datamodules import PanoramaDataModule
from depth360.engine.checks import limited_batches
from depth360.engine.command import Command
from depth360.engine.mirror import mirror_result
from depth360.engine.processes import start_together
from depth360.errors import InputError, Interrupted
from depth360.metrics.protocol import STANDARD, with_standard
from depth360.runs.basis import Basis
from depth360.runs.report import print_results
from depth360.runs.results import check_scores, claim_folder, scoring_rules, write_results


class Scoring(Command):
    split: Split

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        super().add_arguments_to_parser(parser)
        parser.add_argument("--out", type=Path | None, help="The folder for results. By default a new one under eval/.")

    def datasets(self) -> list[PanoramaDataModule]:
        """Load the datasets that are scored, each of which gets a result of its own."""
        self.datamodule.load(self.split)
        datasets = self.datamodule.apart()
        for name, data in datasets.items():
            if self.split not in data.splits:
                rank_zero_only(print)(f"note: {name} has no {self.split} split.")
        return [data for data in datasets.values() if self.split in data.splits]

    def score(
        self, data: PanoramaDataModule, subject: dict[str, Any], parent: Path, wandb_id: str | None = None
    ) -> None:
        """Score the model on a dataset's loaded split, and write and print the result.

        Args:
            data: One of :meth:`datasets`.
            subject: What the result records about the model, with any rules of scoring that it changes.
            parent: Where the result's folder goes unless --out names one.
            wandb_id: The W&B run that trained the model.
        """
        model = self.model
        settings = self.evaluation
        model.protocols = with_standard(settings.protocols, data.max_depth)
        rules = scoring_rules(self.resolved_config(), self.split, data.max_depth)
        setup = {"dataset": data.describe(self.split), **rules, **subject}
        boundary = BoundaryMetrics(settings.boundaries_every)
        distance = ErrorByDistance()
        figures = Figures(parent, settings.panoramas, settings.figures_every)
        # W&B gets the finished result. As a logger here, it would add a point to the curves of training.
        mirrors = [logger for logger in self.configured_loggers() if isinstance(logger, WandbLogger)]
        loggers = [logger for logger in self.configured_loggers() if logger not in mirrors]
        trainer = self.make_trainer(
            parent, [boundary, distance, figures, SteadyMemory()], Progress(), loggers, enable_checkpointing=False
        )
        if self.config["trainer"]["fast_dev_run"]:
            raise InputError(f"trainer.fast_dev_run is for fit. Give --trainer.limit_{self.split}_batches 1.")
        limited_batches(trainer, data, self.split)

        with ExitStack() as job:
            out = self.config["out"]
            if out and len(self.datamodule.apart()) > 1:
                out /= data.name
            claim = claim_folder(out, parent / f"{data.name}-{self.split}", Basis.of_result(setup))
            folder = start_together(trainer, job, setup, lambda: job.enter_context(claim))
            assert folder is not None
            figures.folder = folder
            with self.explaining_failures(), on_ctrl_c(_interrupt):
                (trainer.test if self.split == "test" else trainer.validate)(model, datamodule=data, verbose=False)
            if not trainer.is_global_zero:
                return
            ids = data.splits[self.split].ids
            scores = dict(model.scores)
            check_scores(ids, [*scores.values(), *model.stage_scores.values()])
            if boundary.table:
                standard = scores[STANDARD.name]
                scores[STANDARD.name] = replace(standard, columns=standard.columns | boundary.table.columns)
            descriptions = {p.name: replace(p, align=setup["alignment"][p.name]).describe() for p in model.protocols}
            facts = setup | {"descriptions": descriptions, "metrics": model.own_metrics()} | self.measure(trainer, data)
            facts["warnings"] = data.warnings(self.split)
            facts["by_distance"] = distance.profile
            facts["inputs"] = {"data": self.resolved_config()["data"], **self.inputs()}
            result = write_results(folder, facts, data.splits[self.split], scores, model.stage_scores)
        print_results(result)
        print(f"Scores: {folder / 'metrics.json'}")
        if settings.panoramas:
            print(f"Pictures: {folder / 'panel.png'}")
        for logger in mirrors:
            mirror_result(logger, folder, result, wandb_id)

    def measure(self, trainer: Trainer, data: PanoramaDataModule) -> dict[str, Any]:
        """Further facts for the result."""
        return {}

    def inputs(self) -> dict[str, Any]:
        """The options that lead to the same predictions again."""
        raise NotImplementedError


def _interrupt() -> None:
    raise Interrupted("Interrupted. No result was written.")

"""Scoring an imported checkpoint as its authors do, and finding the published scores that the result answers to."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

from depth360.data.source import Split
from depth360.datamodules import PanoramaDataModule
from depth360.engine.resizing import Resized
from depth360.errors import InputError
from depth360.metrics.protocol import PROTOCOLS, Protocol, get_protocol
from depth360.metrics.published import is_as_published
from depth360.networks.reader import AuthorsEvaluation
from depth360.runs.checkpoint import KEY
from depth360.runs.config import Config, flatten

_NO_ROW = "No published score is shown"


class Authors:
    """What a checkpoint holds about its authors' evaluation. For one that fit wrote, that is nothing."""

    def __init__(self, checkpoint: dict[str, Any], path: Path) -> None:
        self.record = checkpoint[KEY]
        try:
            stored = self.record.get("authors", {})
            self.evaluations = {dataset: AuthorsEvaluation.from_plain(one) for dataset, one in stored.items()}
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{path} is malformed ({error!r}). Import the authors' file again.") from error
        self._resized = False

    def defaults(self) -> list[Config]:
        """Config layers that add any protocol of the authors' to the shipped ones."""
        own = {one.protocol for one in self.evaluations.values() if one.protocol.name not in PROTOCOLS}
        return [{"evaluation.protocols": [*PROTOCOLS, *map(asdict, own)]}] if own else []

    def load(self, data: PanoramaDataModule, split: Split, resizing: bool | None) -> None:
        """Load a split, with the authors' resizing if they have one for this dataset and ``resizing`` allows it."""
        evaluation = self.evaluations.get(data.name)
        if evaluation is None and resizing:
            raise InputError(f"This checkpoint holds no authors' resizing for {data.name}. Drop --authors_resizing.")
        if evaluation is None or resizing is False:
            data.load(split)
            return
        source = Resized(data.source(split), evaluation.color_resize, evaluation.depth_resize)
        data.accept(data.cache_all({split: source}))
        self._resized = True

    def annotate(self, subject: Config, dataset: Config, protocols: Collection[str | Protocol]) -> Config:
        """Add the published rows, and the known reasons for a gap, to what a result records.

        Args:
            subject: What it records about the model.
            dataset: The description of the scored split.
            protocols: Those that it is scored under.
        """
        evaluation = self.evaluations.get(dataset["name"])
        if evaluation is None:
            return subject
        notes = [*subject["notes"], self._resizing_note(evaluation)]
        if self.record["source"]["dataset"] not in (None, dataset["name"]):
            notes.append(f"{_NO_ROW}: these weights were trained on {self.record['source']['dataset']}.")
            return subject | {"notes": notes}
        network = flatten(subject["model"])
        notes += [
            f"The authors' weights for {dataset['name']} expect --model.network.{name} {value}."
            for name, value in evaluation.arguments.items()
            if network.get(f"network.{name}") != value
        ]
        notes += evaluation.caveats
        if obstacle := self._obstacle(evaluation, dataset, protocols):
            return subject | {"notes": [*notes, f"{_NO_ROW}: {obstacle}."]}
        if (
            self.record["source"]["dataset"] is None
            and sum(bool(one.published) for one in self.evaluations.values()) > 1
        ):
            notes.append(
                f"The file does not name its training set. The published row is for {dataset['name']}'s weights."
            )
        rows = [{"protocol": evaluation.protocol.name, **asdict(row)} for row in evaluation.published]
        return subject | {"notes": notes, "published": rows}

    def _obstacle(self, evaluation: AuthorsEvaluation, dataset: Config, protocols: Collection[str | Protocol]) -> str:
        """Why this result cannot stand beside a published row, if it cannot."""
        height = self.record["datasets"]["train"]["height"]
        if not evaluation.published:
            return "none is known for these weights under a known protocol"
        if dataset["split"] != "test" or dataset["generated"]:
            return "those are on the test split"
        if not is_as_published(dataset):
            return "those are on panoramas stitched with --mode unifuse"
        if dataset["height"] != height:
            return f"those are at {height}×{2 * height}"
        if evaluation.protocol not in map(get_protocol, protocols):
            return f"evaluation.protocols lacks {evaluation.protocol.name}"
        return ""

    def _resizing_note(self, evaluation: AuthorsEvaluation) -> str:
        methods = f"colour by {evaluation.color_resize}, depth by {evaluation.depth_resize}"
        if self._resized:
            return f"Larger files are reduced as the authors do it ({methods}). For ours: --authors_resizing false"
        return f"The authors reduce larger files in their own way ({methods}), so their scores may differ."

"""Scores that others have published, as rows of a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from depth360.metrics.catalogue import ALIGNMENTS
from depth360.metrics.published import DATASETS, METRICS, PAPERS, is_as_published, paper_row


@dataclass(frozen=True)
class Quoted:
    """One method's published scores on one test set."""

    dataset: str
    scores: Mapping[str, float | None]
    source: str
    alignment: str = "unknown"  # or a key of ALIGNMENTS
    protocol: str = ""

    def describe(self) -> str:
        alignment = ALIGNMENTS.get(self.alignment, "alignment unknown")
        return f"Published, not measured here; protocol: {self.protocol or 'unknown'}, {alignment}."


def shipped_scores(method: str) -> dict[str, Quoted]:
    """A method of :data:`PAPERS`, on each dataset."""
    paper = PAPERS[method]
    quoted = {}
    for dataset in DATASETS:
        row = paper_row(method, dataset)
        scores = {metric: getattr(row, metric) for metric in METRICS}
        quoted[dataset] = Quoted(dataset, scores, row.source, paper.alignment, paper.protocol)
    return quoted


def is_benchmark(data: dict[str, Any]) -> bool:
    """Whether published scores under this dataset's name can be about these panoramas."""
    return data["split"] == "test" and not data["generated"] and is_as_published(data)

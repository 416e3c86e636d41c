"""The published scores of imported weights, beside the measured ones."""

from typing import Any

from depth360.metrics import published
from depth360.metrics.catalogue import METRICS
from depth360.terminal import print_table


def print_published(result: dict[str, Any]) -> None:
    """Print nothing unless the result has published rows, which share its dataset and one of its protocols."""
    if not (rows := result.get("published")):
        return

    def cells(scores: dict[str, Any]) -> list[str]:
        return ["–" if scores[metric] is None else f"{scores[metric]:.4f}" for metric in published.METRICS]

    protocol = rows[0]["protocol"]
    measured = ["Measured" + " (PARTIAL)" * result["partial"], *cells(result["scores"][protocol]), ""]
    print(f"\n{result['checkpoint']['imported_from']['variant']}, under {protocol}:")
    header = ["", *(METRICS[metric].heading for metric in published.METRICS), "Source"]
    print_table(header, [measured, *(["Published", *cells(row), row["source"]] for row in rows)])

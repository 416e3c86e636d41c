"""The files that an evaluation produces."""

import csv
import io
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from depth360.errors import InputError
from depth360.experiments.storage import read_json, spreadsheet_text, write_json, write_text
from depth360.metrics.protocol import STANDARD
from depth360.metrics.table import ScoreTable

FORMAT_VERSION = 1


def evaluation_folder(parent: Path, name: str, setup: dict[str, Any]) -> Path:
    """``parent/name``, or ``name-2`` and so on: the first that holds no result of another setup."""
    stored = json.loads(json.dumps(setup))
    for attempt in itertools.count(1):
        folder = parent / (name if attempt == 1 else f"{name}-{attempt}")
        if not (file := folder / "metrics.json").exists() or stored.items() <= read_json(file).items():
            break
    return folder


def check_replaceable(folder: Path, dataset: dict[str, Any]) -> None:
    """Refuse to replace a result with one on other data."""
    if (file := folder / "metrics.json").exists() and read_json(file).get("dataset") != dataset:
        raise InputError(f"{folder} holds a result on other data or at another height. Give another --out.")


def check_scores(ids: Sequence[str], tables: Sequence[ScoreTable]) -> None:
    """Refuse scores that a non-finite prediction or the lack of any truth has made meaningless."""
    for table in tables:
        if table.broken.size:
            names = ", ".join(ids[index] for index in table.broken[:10])
            raise InputError(
                f"The prediction is NaN or infinite for {table.broken.size} panoramas ({names}). Use another checkpoint."
            )
    if not tables[0].scored.any():
        raise InputError(f"No panorama has truth that counts ({STANDARD.describe()}). Check the depth's unit.")


def write_results(
    folder: Path,
    facts: dict[str, Any],
    ids: Sequence[str],
    scores: Mapping[str, ScoreTable],
    stages: Mapping[str, ScoreTable],
) -> dict[str, Any]:
    """Write metrics.json and per_image.csv, and return the former.

    Args:
        folder: Where to.
        facts: What was scored, how, and on what data.
        ids: The name of every panorama in the split.
        scores: The final depth's scores under each protocol.
        stages: Each intermediate depth's scores under ``standard``.
    """
    standard = scores[STANDARD.name]
    columns = {
        metric if table is standard else f"{protocol}/{metric}": table.columns[metric]
        for protocol, table in scores.items()
        for metric in table.names
    }
    rows = io.StringIO()
    writer = csv.writer(rows, lineterminator="\n")
    writer.writerow(["id", *columns])
    for index, values in zip(standard.index, np.column_stack(list(columns.values())).tolist(), strict=True):
        writer.writerow([spreadsheet_text(ids[index]), *("" if math.isnan(v) else f"{v:.7g}" for v in values)])
    write_text(folder / "per_image.csv", rows.getvalue())

    result = {
        "format_version": FORMAT_VERSION,
        "panoramas": int(standard.scored.sum()),
        "partial": len(standard.index) < len(ids) or facts["dataset"]["partial"],
        "scores": {protocol: _means(table) for protocol, table in scores.items()},
        "stages": {name: {STANDARD.name: _means(table)} for name, table in stages.items()},
        "without_truth": [ids[index] for index in standard.index[~standard.scored]],
        "evaluated": len(standard.index),
        "left_out": {protocol: {k: n for k, n in table.left_out().items() if n} for protocol, table in scores.items()},
        **facts,
    }
    write_json(folder / "metrics.json", result)
    return result


def _means(table: ScoreTable) -> dict[str, float | None]:
    return {name: None if math.isnan(mean) else mean for name, mean in table.means().items()}

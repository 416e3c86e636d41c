"""The files that an evaluation produces."""

import csv
import io
import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from depth360.data.cache import CachedSplit
from depth360.errors import InputError
from depth360.experiments.config import essential
from depth360.experiments.storage import FORMAT_VERSION, hold, read_json, spreadsheet_text, write_json, write_text
from depth360.metrics.protocol import STANDARD
from depth360.metrics.table import ScoreTable


@contextmanager
def claim_folder(chosen: Path | None, usual: Path, setup: dict[str, Any]) -> Iterator[Path]:
    """Hold the folder for a result while it is made.

    Args:
        chosen: The user's choice. A result there is replaced, unless it is on other data.
        usual: Otherwise this, or this with ``-2`` and so on: the first that is free and holds no other setup's result.
        setup: What decides the scores, as metrics.json will record it.
    """
    stored = json.loads(json.dumps(setup))
    later = (usual.with_name(f"{usual.name}-{attempt}") for attempt in itertools.count(2))
    for folder in [chosen] if chosen else itertools.chain([usual], later):
        with hold(folder) as held:
            earlier = read_json(file) if (file := folder / "metrics.json").exists() else stored
            alike = essential(stored).items() <= essential(earlier).items()
            if held and (earlier.get("dataset") == stored["dataset"] if chosen else alike):
                for picture in folder.glob("worst_[0-9]*.png"):  # the new result may have fewer
                    picture.unlink()
                yield folder
                return
    problem = "holds a result on other data or at another height" if held else "is in use by another job"
    raise InputError(f"{chosen} {problem}. Give another --out.")


def check_scores(ids: Sequence[str], tables: Sequence[ScoreTable]) -> None:
    """Refuse scores that a non-finite prediction or the lack of any truth has made meaningless."""
    for table in tables:
        if table.broken.size:
            names = ", ".join(ids[index] for index in table.broken[:10])
            count = f"{table.broken.size} panoramas"
            raise InputError(f"The prediction is NaN or infinite for {count} ({names}). Use another checkpoint.")
    if not tables[0].scored.any():
        raise InputError(f"No panorama has truth that counts ({STANDARD.describe()}). Check the depth's unit.")


def write_results(
    folder: Path,
    facts: dict[str, Any],
    split: CachedSplit,
    scores: Mapping[str, ScoreTable],
    stages: Mapping[str, ScoreTable],
) -> dict[str, Any]:
    """Write metrics.json and per_image.csv, and return the former.

    Args:
        folder: Where to.
        facts: What was scored, how, and on what data.
        split: The panoramas, for their names and scenes.
        scores: The final depth's scores under each protocol.
        stages: Each intermediate depth's scores under ``standard``.
    """
    standard, ids = scores[STANDARD.name], split.ids
    columns = {
        metric if table is standard else f"{protocol}/{metric}": table.columns[metric]
        for protocol, table in scores.items()
        for metric in [*table.names, *["weight"] * table.pooled]
    }
    rows = io.StringIO()
    writer = csv.writer(rows, lineterminator="\n")
    writer.writerow(["id", "scene", *columns])
    for index, values in zip(standard.index, np.column_stack(list(columns.values())).tolist(), strict=True):
        names = map(spreadsheet_text, (ids[index], split.scene_of.get(ids[index], "")))
        writer.writerow([*names, *("" if math.isnan(v) else f"{v:.7g}" for v in values)])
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

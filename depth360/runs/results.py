"""The files that an evaluation produces."""

import csv
import io
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from depth360.data.cache import CachedSplit
from depth360.data.source import Split
from depth360.errors import InputError
from depth360.metrics.protocol import STANDARD, Protocol, with_standard
from depth360.metrics.table import ScoreTable
from depth360.runs.basis import Basis
from depth360.runs.config import Config
from depth360.runs.labels import describe_share
from depth360.runs.migrations import read_versioned
from depth360.storage import FORMAT_VERSION, hold, spreadsheet_text, write_json, write_text


def scoring_rules(config: Config, split: Split, max_depth: float) -> dict[str, Any]:
    """How a resolved config scores a split whose range is ``max_depth``, as metrics.json records it."""
    evaluation = config["evaluation"]
    trainer = config["trainer"]
    chosen = [one if isinstance(one, str) else Protocol(**one) for one in evaluation["protocols"]]
    protocols = with_standard(chosen, max_depth)
    return {
        "protocols": {protocol.name: asdict(protocol) for protocol in protocols},
        "kind": "depth",
        "alignment": {protocol.name: protocol.align for protocol in protocols},
        "boundaries": evaluation["boundaries_every"] > 0,
        "precision": str(trainer.get("precision") or "32-true"),
        "batch_limit": trainer.get(f"limit_{split}_batches"),
        "averaging": {key: evaluation[key] for key in ("flip", "yaws")},
    }


@contextmanager
def claim_folder(chosen: Path | None, usual: Path, basis: Basis) -> Iterator[Path]:
    """Hold the folder for a result while it is made.

    Args:
        chosen: The user's choice. A result there is replaced, unless it is on other data.
        usual: Otherwise this, or this with ``-2`` and so on: the first that is free or holds this very result.
        basis: What the new result rests on.
    """
    later = (usual.with_name(f"{usual.name}-{attempt}") for attempt in itertools.count(2))
    for folder in [chosen] if chosen else itertools.chain([usual], later):
        with hold(folder) as held:
            file = folder / "metrics.json"
            earlier = Basis.of_result(read_versioned(file, "result")) if file.exists() else basis
            if held and not earlier.changes(Basis(data=basis.data) if chosen else basis):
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
        raise InputError("No scored panorama has truth within data.max_depth. Check that, and the depth's unit.")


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
    standard = scores[STANDARD.name]
    ids = split.ids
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
        "truth_left_out": {protocol: table.truth_left_out() for protocol, table in scores.items()},
        **facts,
        "notes": [*facts["notes"], *_floor_notes(standard)],
    }
    write_json(folder / "metrics.json", result)
    return result


def _floor_notes(table: ScoreTable) -> Iterator[str]:
    """Say how much of the prediction was no depth at all, which a score alone does not show."""
    advice = {
        "zero": "Is a part of the sphere missing?",
        "negative": "Depth must be along the ray, not a z coordinate.",
    }
    for kind, question in advice.items():
        if share := table.share_predicted(kind):
            yield (
                f"The prediction is {kind} at {describe_share(share)} of the scored pixels, which count as 1 mm."
                + f" {question}" * (share > 0.01)
            )


def _means(table: ScoreTable) -> dict[str, float | None]:
    return {name: None if math.isnan(mean) else mean for name, mean in table.means().items()}

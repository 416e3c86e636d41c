"""The files and the table that an evaluation produces."""

import csv
import io
import itertools
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from depth360.errors import InputError
from depth360.experiments.storage import read_json, spreadsheet_text, write_json, write_text
from depth360.metrics.accumulate import ScoreTable
from depth360.metrics.direct import METRICS
from depth360.metrics.protocol import Protocol

FORMAT_VERSION = 1
_HEADLINES = {"absrel": "AbsRel", "sqrel": "SqRel", "mae": "MAE (m)", "rmse": "RMSE (m)", "rmse_ln": "RMSE ln"}
_HEADLINES |= {"d1": "δ1", "d2": "δ2", "d3": "δ3"}


def evaluation_folder(parent: Path, name: str, setup: dict[str, Any]) -> Path:
    """``parent/name``, or ``name-2`` and so on: the first that holds no result of another setup."""
    for attempt in itertools.count(1):
        folder = parent / (name if attempt == 1 else f"{name}-{attempt}")
        if not (file := folder / "metrics.json").exists() or setup.items() <= read_json(file).items():
            break
    return folder


def write_results(
    folder: Path,
    setup: dict[str, Any],
    ids: list[str],
    protocol: Protocol,
    scores: ScoreTable,
    stages: dict[str, ScoreTable],
) -> dict[str, Any]:
    """Write metrics.json and per_image.csv, and return the former.

    Args:
        folder: Where to.
        setup: What was scored, and on what data.
        ids: The name of every panorama in the split.
        protocol: How it was scored.
        scores: The final depth's scores.
        stages: Those of each intermediate depth.
    """
    for table in (scores, *stages.values()):
        broken = table.index[table.scored & ~np.isfinite(table.values).all(1)]
        if broken.size:
            names = ", ".join(ids[index] for index in broken[:10])
            raise InputError(
                f"The prediction is NaN or infinite for {broken.size} panoramas ({names}). Use another checkpoint."
            )
    if not scores.scored.any():
        raise InputError(f"No panorama has truth that counts ({protocol.describe()}). Check the depth's unit.")

    rows = io.StringIO()
    writer = csv.writer(rows, lineterminator="\n")
    writer.writerow(["id", "protocol", *METRICS])
    for index, values in zip(scores.index[scores.scored], scores.values[scores.scored], strict=True):
        writer.writerow([spreadsheet_text(ids[index]), protocol.name, *(f"{value:.7g}" for value in values)])
    write_text(folder / "per_image.csv", rows.getvalue())

    result = {
        "format_version": FORMAT_VERSION,
        "panoramas": int(scores.scored.sum()),
        "scores": {protocol.name: scores.means()},
        "stages": {name: {protocol.name: table.means()} for name, table in stages.items()},
        "protocols": {protocol.name: asdict(protocol)},
        "without_truth": [ids[index] for index in scores.index[~scores.scored]],
        "partial": len(scores.index) < len(ids) or setup["dataset"]["partial"],
        **setup,
    }
    write_json(folder / "metrics.json", result)
    return result


def print_results(result: dict[str, Any]) -> None:
    data, trained_on = result["dataset"], result["checkpoint"]["trained_on"]
    name = f"{data['name']} (generated)" if data["generated"] else data["name"]
    count = f"{result['panoramas']} panoramas" + (" (PARTIAL)" if result["partial"] else "")
    print(f"\n{name}, {data['split']} split: {count} at {data['height']}×{2 * data['height']}")
    if trained_on["partial"]:
        print(f"Trained on a PARTIAL copy of {trained_on['name']}")
    if data["skipped"]:
        print(f"Skipped as damaged: {len(data['skipped'])}")
    if result["without_truth"]:
        print(f"Left out for lack of valid truth: {len(result['without_truth'])}")
    for protocol, scores in result["scores"].items():
        print(f"Protocol {protocol}: {Protocol(**result['protocols'][protocol]).describe()}")
        rows = {stage: values[protocol] for stage, values in result["stages"].items()} | {"output": scores}
        print_table(
            ["", *_HEADLINES.values()],
            [[label, *(f"{row[key]:.4f}" for key in _HEADLINES)] for label, row in rows.items()],
        )


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, highlight=False, emoji=False, width=200).print(table)  # a narrow console would cut digits

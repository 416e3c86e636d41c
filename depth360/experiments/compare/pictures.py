"""A comparison's convergence curves, and its rows' predictions on the same panoramas."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from depth360.errors import InputError
from depth360.experiments.compare.collect import Row
from depth360.experiments.compare.comparison import Comparison
from depth360.figures.curves import save_overlaid_curves
from depth360.figures.sheet import Picture, depth_limit, save_sheet
from depth360.metrics.protocol import STANDARD
from depth360.runs.history import History, read_history
from depth360.runs.labels import dataset_label

MAX_ROWS = 20  # past this, the best are drawn
_MAX_PANORAMAS = 4


def draw(comparison: Comparison, metric: str, out: Path, suffix: str) -> list[Path]:
    """Write the pictures that the folders have the material for, and return their files."""
    scored = [row for row in comparison.rows if row.results]
    best = {row.name for row in sorted(scored, key=lambda row: comparison.rank(row, metric))[:MAX_ROWS]}
    rows = [row for row in scored if row.name in best]
    files = []
    remark = f"; the best {MAX_ROWS} of {len(scored)} rows" * (len(scored) > MAX_ROWS)
    for number, (label, curves) in enumerate(_histories(rows).items()):
        files.append(out / f"curves{suffix}{f'_{number + 1}' * (number > 0)}.png")
        save_overlaid_curves(files[-1], curves, label[0] + remark)
    if comparison.example and (grid := _grid(rows)):
        pictures, columns, farthest = grid
        files.append(out / f"grid{suffix}.png")
        save_sheet(
            files[-1], pictures, farthest, dataset_label(comparison.example.content["dataset"]) + remark, columns
        )
    return files


def _histories(rows: Sequence[Row]) -> dict[tuple[str, str], dict[str, list[History]]]:
    """Each row's logs, once however it was tested, apart for each validation set."""
    groups: dict[tuple[str, str], dict[str, list[History]]] = defaultdict(lambda: defaultdict(list))
    seen = set()
    for row in rows:
        for run in (row.runs[result.seed] for result in row.results if result.seed is not None):
            if run.path not in seen and run.log_file.exists() and (data := run.record()["datasets"].get("val")):
                name = row.name.replace(f", {row.test}", "") if row.test else row.name
                groups[dataset_label(data), data["fingerprint"]][name].append(read_history(run.log_file))
                seen.add(run.path)
    return groups


def _grid(rows: Sequence[Row]) -> tuple[list[Picture], int, float] | None:
    """Colour, truth and each row's first seed, for panoramas that they all kept; the columns; the scale's end."""
    saved = {}
    for row in rows:
        first = row.results[0]
        if first.folder and (file := first.folder / "predictions.npz").exists():
            saved[row.name if len(row.results) == 1 else f"{row.name}, seed {first.seed}"] = _read_predictions(file)
    ids = [name for name in next(iter(saved.values()), {}) if all(name in one for one in saved.values())]
    if not (ids := ids[:_MAX_PANORAMAS]):
        return None
    first_row = next(iter(saved.values()))
    truth = torch.stack([first_row[name]["truth"] for name in ids])
    max_depth = rows[0].results[0].content["protocols"][STANDARD.name]["max_depth"]
    truth = truth.where(replace(STANDARD, max_depth=max_depth).valid(truth), torch.nan)
    pictures = [Picture(name, first_row[name]["rgb"].permute(2, 0, 1) / 255, "rgb") for name in ids]
    pictures += [Picture("Truth", depth[None], "depth") for depth in truth]
    pictures += [Picture(label, one[name]["prediction"][None], "depth") for label, one in saved.items() for name in ids]
    return pictures, len(ids), depth_limit(truth)


def _read_predictions(path: Path) -> dict[str, dict[str, torch.Tensor]]:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = {key: torch.from_numpy(file[key]) for key in ("rgb", "truth", "prediction")}
            return {str(name): {key: x[k] for key, x in arrays.items()} for k, name in enumerate(file["ids"])}
    except Exception as error:  # the zip and array readers raise many kinds
        raise InputError(f"{path} cannot be read ({error}). Test that checkpoint again, or remove the file.") from error

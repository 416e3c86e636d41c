"""Finding what is wrong with a dataset before any time is spent on it."""

import itertools
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from depth360.data.cache import CachedSplit
from depth360.data.source import Split
from depth360.experiments.storage import replacing

# Bounds on a split's typical depth in metres: of indoor scenes, and of anything that could be in metres at all.
INDOOR_DEPTH, POSSIBLE_DEPTH = (0.7, 6.0), (0.1, 30.0)
_SHEET_COLUMNS, _SHEET_ROWS_PER_SPLIT = 3, 2


def unit_fault(split: Split, cached: CachedSplit, bounds: tuple[float, float]) -> str | None:
    """A message if the split's typical depth is outside ``bounds``."""
    if bounds[0] <= (typical := cached.typical_depth()) <= bounds[1]:
        return None
    found = f"a typical depth of {typical:.3g} m" if typical else "no valid depth"
    return (
        f"The {split} split has {found}, where rooms give about 2 m, so its unit looks wrong. Float files must hold "
        "metres, and data.depth_scale must turn integer files into metres."
    )


def find_problems(splits: Mapping[Split, CachedSplit]) -> tuple[list[str], list[str]]:
    """Return the faults, which make results wrong or stop a run, and the notes, which do neither."""
    faults, notes = [], []
    for split, cached in splits.items():
        faults += [message for _, message in cached.faults]
        if cached and (fault := unit_fault(split, cached, INDOOR_DEPTH)):
            faults.append(fault)
        if cached.found < cached.expected:
            notes.append(
                f"The {split} split comes from {cached.found} of {cached.expected} panoramas, so its "
                "results are marked partial."
            )
        if blank := [name for name, entry in zip(cached.ids, cached.entries, strict=True) if not entry.valid]:
            notes.append(f"{len(blank)} {split} panoramas have no valid depth and are never scored: {_some(blank)}.")
    for (first, a), (second, b) in itertools.combinations(splits.items(), 2):
        digests = {entry.digest for entry in a.entries}
        if same := [name for name, entry in zip(b.ids, b.entries, strict=True) if entry.digest in digests]:
            faults.append(
                f"{len(same)} panoramas are in both {first} and {second}: {_some(same)}. Remove them from one."
            )
        if shared := sorted(a.scenes() & b.scenes()):
            message = f"{len(shared)} scenes are in both {first} and {second}: {_some(shared)}."
            (faults if "test" in (first, second) else notes).append(f"{message} Scores on {second} will flatter.")
    return faults, notes


def save_contact_sheet(path: Path, splits: Mapping[Split, CachedSplit]) -> None:
    """Draw a few panoramas of each split, with depth edges in green and holes in magenta."""
    count = _SHEET_COLUMNS * _SHEET_ROWS_PER_SPLIT
    chosen = [(s, c, i) for s, c in splits.items() if c for i in np.unique(np.arange(count) * len(c) // count).tolist()]
    rows = -(-len(chosen) // _SHEET_COLUMNS)
    figure = Figure(figsize=(16, 2.9 * rows + 0.4), layout="constrained")
    figure.suptitle("Depth edges (green) should follow the outlines in the picture. Magenta has no depth.")
    for cell, (split, cached, index) in enumerate(chosen, 1):
        axis, entry = figure.add_subplot(rows, _SHEET_COLUMNS, cell, xticks=[], yticks=[]), cached.entries[index]
        axis.imshow(_overlay(*cached[index]))
        title = f"{split}: {cached.ids[index][-52:]}, {entry.nearest:.2f}–{entry.farthest:.2f} m"
        axis.set_title(title, fontsize=9, parse_math=False)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=100)


def _overlay(rgb: np.ndarray, depth: np.ndarray) -> np.ndarray:
    picture, known = rgb.copy(), depth > 0
    # The second difference of log depth is large at a step, and small on a slope however steep.
    bend = cv2.Laplacian(np.log(np.where(known, depth, np.nan)), -1, borderType=cv2.BORDER_REPLICATE)
    picture[bend > max(0.05, 6 / len(depth))] = 0, 255, 0
    picture[~known] = picture[~known] // 2 + np.array([127, 0, 127], np.uint8)
    return picture


def _some(names: list[str]) -> str:
    return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")

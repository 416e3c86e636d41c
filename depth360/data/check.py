"""Finding what is wrong with a dataset before any time is spent on it."""

import itertools
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from depth360.data.cache import CachedSplit
from depth360.data.overlap import overlaps
from depth360.data.source import Split
from depth360.errors import some
from depth360.metrics.protocol import INDOOR_RANGE
from depth360.storage import replacing

# A split's typical depth in metres: its bounds indoors, and the least that could be in metres at all.
_INDOOR_DEPTH = (0.7, 6.0)
LEAST_TYPICAL_DEPTH = 0.1
_LEAST_SHARE_IN_RANGE = 0.1
_UNIT = "Float files must hold metres, and data.depth_scale must turn integer files into metres."
_SHEET_COLUMNS = 3
_SHEET_ROWS_PER_SPLIT = 2


def range_fault(split: Split, cached: CachedSplit, max_depth: float) -> str | None:
    """A message if the split's depth cannot be in metres, or if hardly any of it lies within ``max_depth``.

    Other splits than ``train`` may lie mostly beyond it, since their scores state the share that was left out.
    """
    if (typical := cached.typical_depth()) < LEAST_TYPICAL_DEPTH:
        return _unit_fault(split, typical)
    share = cached.share_within(0, max_depth)
    if not share or (share < _LEAST_SHARE_IN_RANGE and (split == "train" or typical > 3 * max_depth)):
        return (
            f"Only {share:.1%} of the {split} split's depth lies within data.max_depth ({max_depth:g} m); it has a "
            f"typical depth of {typical:.3g} m. If that is right, as outdoors, raise --data.max_depth. If not, its "
            f"unit looks wrong. {_UNIT}"
        )
    return None


def _indoor_fault(split: Split, cached: CachedSplit, max_depth: float) -> str | None:
    """A stricter check of the unit, for data whose range is no longer than the usual one of rooms."""
    typical = cached.typical_depth()
    if max_depth > INDOOR_RANGE or _INDOOR_DEPTH[0] <= typical <= _INDOOR_DEPTH[1]:
        return None
    return f"{_unit_fault(split, typical)} For outdoor data, raise --data.max_depth."


def _unit_fault(split: Split, typical: float) -> str:
    found = f"a typical depth of {typical:.3g} m" if typical else "no valid depth"
    return f"The {split} split has {found}, where rooms give about 2 m, so its unit looks wrong. {_UNIT}"


def find_problems(splits: Mapping[Split, CachedSplit], max_depth: float) -> tuple[list[str], list[str]]:
    """Return the faults, which make results wrong or stop a run, and the notes, which do neither."""
    faults = []
    notes = []
    for split, cached in splits.items():
        faults += [message for _, message in cached.faults]
        if cached and (fault := range_fault(split, cached, max_depth) or _indoor_fault(split, cached, max_depth)):
            faults.append(fault)
        if cached.found < cached.expected:
            notes.append(
                f"The {split} split comes from {cached.found} of {cached.expected} panoramas, so its "
                "results are marked partial."
            )
        if blank := [name for name, entry in zip(cached.ids, cached.entries, strict=True) if not entry.valid]:
            notes.append(f"{len(blank)} {split} panoramas have no valid depth and are never scored: {some(blank)}.")
    faults += overlaps(splits)
    for (first, a), (second, b) in itertools.combinations(splits.items(), 2):
        if shared := sorted(a.scenes() & b.scenes()):
            message = f"{len(shared)} scenes are in both {first} and {second}: {some(shared)}."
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
        axis = figure.add_subplot(rows, _SHEET_COLUMNS, cell, xticks=[], yticks=[])
        entry = cached.entries[index]
        axis.imshow(_overlay(*cached[index]))
        title = f"{split}: {cached.ids[index][-52:]}, {entry.nearest:.2f}–{entry.farthest:.2f} m"
        axis.set_title(title, fontsize=9, parse_math=False)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=100)


def _overlay(rgb: np.ndarray, depth: np.ndarray) -> np.ndarray:
    picture = rgb.copy()
    known = depth > 0
    # The second difference of log depth is large at a step, and small on a slope however steep.
    bend = cv2.Laplacian(np.log(np.where(known, depth, np.nan)), -1, borderType=cv2.BORDER_REPLICATE)
    picture[bend > max(0.05, 6 / len(depth))] = 0, 255, 0
    picture[~known] = picture[~known] // 2 + np.array([127, 0, 127], np.uint8)
    return picture

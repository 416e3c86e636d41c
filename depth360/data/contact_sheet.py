"""A sheet of a dataset's panoramas, on which to see whether depth fits colour."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from depth360.data.cache import CachedSplit
from depth360.data.source import Split
from depth360.storage import replacing

_SHEET_COLUMNS = 3
_SHEET_ROWS_PER_SPLIT = 2


def save_contact_sheet(path: Path, splits: Mapping[Split, CachedSplit]) -> None:
    """Draw a few panoramas of each split, with depth edges in green and holes in magenta."""
    count = _SHEET_COLUMNS * _SHEET_ROWS_PER_SPLIT
    chosen = [(s, c, i) for s, c in splits.items() if c for i in c.spread(count)]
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

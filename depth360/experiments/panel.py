"""The picture of RGB, truth, prediction and error."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from depth360.experiments.storage import replacing


def save_panel(path: Path, ids: Sequence[str], rgb: np.ndarray, truth: np.ndarray, prediction: np.ndarray) -> None:
    """Draw a row per panorama. All depths share one colour scale in metres, which the truth alone sets.

    Args:
        path: The PNG file.
        ids: The n panoramas' names.
        rgb: n×H×2H×3 in [0, 1].
        truth: n×H×2H metres, NaN where it does not count; that is drawn grey.
        prediction: n×H×2H metres.
    """
    known = truth[np.isfinite(truth)]
    farthest = float(np.ceil(np.percentile(known, 99.5))) if known.size else 10.0
    depth_colors, error_colors = (colormaps[name].with_extremes(bad="0.6") for name in ("turbo", "magma"))
    figure = Figure(figsize=(14, 1.78 * len(ids) + 0.85), layout="constrained")
    grid = figure.add_gridspec(len(ids) + 1, 4, height_ratios=[*[1] * len(ids), 0.07])
    axes = [[figure.add_subplot(grid[i, j], xticks=[], yticks=[]) for j in range(4)] for i in range(len(ids))]
    for row, name, color, g, p in zip(axes, ids, rgb, truth, prediction, strict=True):
        row[0].imshow(color)
        row[0].set_ylabel(name if len(name) <= 24 else f"…{name[-23:]}", fontsize=8, parse_math=False)
        row[1].imshow(g, depth_colors, vmin=0, vmax=farthest, interpolation="nearest")
        depth = row[2].imshow(p, depth_colors, vmin=0, vmax=farthest, interpolation="nearest")
        error = row[3].imshow(np.abs(p - g), error_colors, vmin=0, vmax=farthest / 4, interpolation="nearest")
    for axis, title in zip(axes[0], ("RGB", "Truth", "Prediction", "Absolute error"), strict=True):
        axis.set_title(title)
    for image, cell, label in ((depth, grid[-1, 1:3], "depth (m)"), (error, grid[-1, 3], "error (m)")):
        figure.colorbar(image, figure.add_subplot(cell), orientation="horizontal", extend="max", label=label)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=110, pil_kwargs={"compress_level": 3})

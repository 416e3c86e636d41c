"""Sheets of pictures that share their colour scales."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch.nn.functional as F
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from depth360.figures.picture import Picture
from depth360.figures.scales import Scale, metre_scales
from depth360.storage import replacing

_CELL, _TITLE, _LEGEND, _GAP = 3.4, 0.3, 0.85, 0.08  # inches
_DPI = 110


def save_sheet(path: Path, pictures: Sequence[Picture], farthest: float, caption: str = "", columns: int = 4) -> None:
    """Draw the pictures as a PNG, with depth coloured from 0 to ``farthest`` metres."""
    scales = metre_scales(farthest) | {"weight": Scale("viridis", 1.0, "Weight")}
    width = columns * (_CELL + _GAP) + _GAP
    row_height = _CELL / 2 + _TITLE
    height = -(-len(pictures) // columns) * row_height + _LEGEND
    figure = Figure(figsize=(width, height))
    figure.text(_GAP / width, 0.04 / height, caption, fontsize=8, color="0.3", parse_math=False)

    def place(left: float, top: float, wide: float, high: float) -> tuple[float, float, float, float]:
        return left / width, 1 - (top + high) / height, wide / width, high / height

    for cell, (title, image, kind) in enumerate(pictures):
        row, column = divmod(cell, columns)
        axis = figure.add_axes(place(_GAP + column * (_CELL + _GAP), row * row_height + _TITLE, _CELL, _CELL / 2))
        axis.set_axis_off()
        axis.set_title(title if len(title) <= 46 else f"…{title[-45:]}", fontsize=9, pad=3, parse_math=False)
        factor = max(image.shape[-1] // int(_CELL * _DPI), 1)  # Matplotlib would take seconds to shrink a large one
        values = F.avg_pool2d(image.detach().float(), factor, ceil_mode=True).cpu().permute(1, 2, 0).numpy()
        if kind == "rgb":
            axis.imshow(np.nan_to_num(values, nan=0.6).clip(0, 1))
            continue
        scale = scales.get(kind) or Scale("RdBu_r", max(float(np.percentile(np.abs(values), 99)), 1e-9), "")
        axis.imshow(values[..., 0], scale.colors, vmin=-scale.high if kind == "signed" else 0, vmax=scale.high)

    shown = [scale for kind, scale in scales.items() if any(picture.kind == kind for picture in pictures)]
    for k, (name, high, label) in enumerate(shown):
        axis = figure.add_axes(place(width * (k + 0.1) / len(shown), height - 0.72, 0.8 * width / len(shown), 0.13))
        extend = "neither" if label == "Weight" else "max"
        figure.colorbar(ScalarMappable(Normalize(0, high), name), axis, location="bottom", extend=extend, label=label)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})

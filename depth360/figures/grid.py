"""The qualitative grid: panoramas by methods, on shared colour scales, with zoomed details."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from depth360.errors import InputError
from depth360.figures.scales import Scale, metre_scales
from depth360.figures.style import Style

_GAP = 0.025  # inches between pictures
_NARROWEST = 0.6  # inches; a panorama that is smaller shows nothing
_FRAME = "#ff00c8"  # in neither colour scale
_ABOVE: dict[str, Any] = {"ha": "center", "va": "baseline", "linespacing": 1.1}
_BESIDE: dict[str, Any] = _ABOVE | {"rotation": 90, "rotation_mode": "anchor"}


class Strip(NamedTuple):
    """One picture of each panorama: H×2H×3 uint8 for ``rgb``, and otherwise H×2H metres, drawn grey where NaN."""

    label: str
    kind: Literal["rgb", "depth", "error"]
    images: Sequence[np.ndarray]
    remarks: Sequence[str] = ()  # one for the corner of each picture


class Window(NamedTuple):
    """A square of pixels, which may cross the seam."""

    top: int
    left: int
    size: int

    @classmethod
    def around(cls, longitude: float, latitude: float, degrees: float, height: int) -> Window:
        """In a panorama of ``height`` rows. Longitude is 0 in the middle, and latitude is 90° at the top."""
        size = max(round(degrees / 180 * height), 1)
        top = round((90 - latitude) / 180 * height - size / 2)
        left = round((longitude + 180) / 180 * height - size / 2)
        return cls(min(max(top, 0), height - size), left % (2 * height), size)

    def cut(self, image: np.ndarray) -> np.ndarray:
        return image[self.top : self.top + self.size].take(range(self.left, self.left + self.size), 1, mode="wrap")


@dataclass(frozen=True)
class Grid:
    strips: Sequence[Strip]
    farthest: float  # metres at which the colour scale ends
    title: str
    windows: Sequence[Window] = ()  # one for each panorama, enlarged beside each of its pictures
    across: bool = False  # whether the strips are columns, and so the panoramas rows


def draw_grid(grid: Grid, style: Style) -> Figure:
    """The figure is as high as its pictures make it."""
    counts = len(grid.strips), len(grid.strips[0].images)
    rows, columns = counts[::-1] if grid.across else counts
    aspect = 3 if grid.windows else 2
    margin = 0 if grid.across else 2 * style.line + _GAP
    apart = 2 * _GAP if grid.windows else _GAP  # so that a detail is seen to belong to the picture on its left
    cell = (style.width - margin + apart) / columns - apart
    high = cell / aspect
    if 2 * high < _NARROWEST:
        raise InputError(
            f"{columns} pictures side by side would each be {2 * max(high, 0):.2f} in wide. Show fewer, give a larger "
            "width, or change the layout."
        )
    labels = [style.wrapped(strip.label, cell if grid.across else high) for strip in grid.strips]
    title = style.wrapped(grid.title, style.width)
    label_lines = max(len(label.splitlines()) for label in labels) if grid.across else 0
    top = (len(title.splitlines()) + label_lines) * style.line + 2 * _GAP
    bottom = top + rows * (high + _GAP)
    height = bottom + 3 * style.line + _GAP
    figure = Figure(figsize=(style.width, height))
    figure.text((margin / style.width + 1) / 2, 1 - _GAP / height, title, ha="center", va="top")

    def place(left: float, above: float, wide: float, tall: float) -> Axes:
        return figure.add_axes((left / style.width, 1 - (above + tall) / height, wide / style.width, tall / height))

    offset = 0.25 * style.line + _GAP  # of a label's baseline from its pictures
    scales = metre_scales(grid.farthest)
    for number, (strip, label) in enumerate(zip(grid.strips, labels, strict=True)):
        for panorama, image in enumerate(strip.images):
            row, column = (panorama, number) if grid.across else (number, panorama)
            left = margin + column * (cell + apart)
            above = top + row * (high + _GAP)
            _show(axes := place(left, above, 2 * high, high), image, scales.get(strip.kind))
            if strip.remarks:
                box = {"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 1}
                axes.annotate(strip.remarks[panorama], (2, 2.5), xycoords="axes points", color="white", bbox=box)
            if grid.windows:
                window = grid.windows[panorama]
                _show(detail := place(left + 2 * high, above, high, high), window.cut(image), scales.get(strip.kind))
                _frame(axes, detail, window, image.shape[1])
        if grid.across:
            figure.text((left + cell / 2) / style.width, 1 - (top - offset) / height, label, **_ABOVE)
        else:
            figure.text((margin - offset) / style.width, 1 - (above + high / 2) / height, label, **_BESIDE)

    shown = [scale for kind, scale in scales.items() if any(strip.kind == kind for strip in grid.strips)]
    room = (style.width - margin) / len(shown)
    length = min(0.86 * room, 2.6)
    for number, scale in enumerate(shown):
        axes = place(margin + (number + 0.5) * room - length / 2, bottom + _GAP, length, 0.45 * style.line)
        mapping = ScalarMappable(Normalize(0, scale.high), scale.colors)
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10])
        figure.colorbar(mapping, axes, location="bottom", extend="max", label=scale.label, ticks=ticks)
    return figure


def _show(axes: Axes, image: np.ndarray, scale: Scale | None) -> None:
    axes.set_axis_off()
    colors: dict[str, Any] = {"cmap": scale.colors, "vmin": 0, "vmax": scale.high} if scale else {}
    axes.imshow(image, aspect="auto", interpolation_stage="rgba", **colors)


def _frame(whole: Axes, detail: Axes, window: Window, columns: int) -> None:
    """Outline the window in the panorama, on both sides of the seam, and its enlargement."""
    pen: dict[str, Any] = {"fill": False, "edgecolor": _FRAME}
    for left in (window.left, window.left - columns):
        whole.add_artist(Rectangle((left - 0.5, window.top - 0.5), window.size, window.size, linewidth=0.7, **pen))
    detail.add_artist(Rectangle((0, 0), 1, 1, transform=detail.transAxes, linewidth=1.4, **pen))

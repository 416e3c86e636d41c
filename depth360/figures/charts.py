"""Charts of lines, bands and points, in panels that share one legend."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from depth360.figures.style import Style

# Okabe and Ito's colours, which the colour-blind can tell apart. Markers and dashes do the same in grey print.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^Dv"
_DASHES = ("-", "--", "-.", ":")
_MOST_MARKERS = 20  # on one line
_NARROWEST_PANEL = 1.55  # inches, at 8 points


@dataclass(frozen=True)
class Series:
    """n points. NaN leaves a gap."""

    name: str
    look: int  # chooses the colour, the marker and the dashes
    x: np.ndarray
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None = None  # the lowest and the highest value at each point
    kind: Literal["line", "steps", "points", "hollow"] = "line"


@dataclass(frozen=True)
class Panel:
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    x_ticks: Mapping[float, str] | None = None
    whole_x: bool = False  # whether ticks fall on whole numbers only
    shares: tuple[np.ndarray, np.ndarray] | None = None  # n + 1 edges and n shares of the pixels, drawn behind


def draw_charts(panels: Sequence[Panel], title: str, style: Style, columns: int | None = None) -> Figure:
    """The panels under a title and above their legend, in as many columns as the width has room for."""
    room = max(int(style.width / (_NARROWEST_PANEL * style.font_size / 8)), 1)
    columns = columns or math.ceil(len(panels) / math.ceil(len(panels) / room))
    rows = math.ceil(len(panels) / columns)
    legend = {series.name: series for panel in panels for series in panel.series}
    names = [style.wrapped(name, style.width - 5 * style.line, 1) for name in legend]
    abreast = _names_abreast(names, style)
    title = style.wrapped(title, style.width - 0.1)
    lines = math.ceil(len(names) / abreast) * 1.15 + len(title.splitlines()) + 1.5
    panel_height = np.clip(0.55 * style.width / columns, 11 * style.line, 22 * style.line)
    figure = Figure(
        figsize=(style.width, style.height or rows * panel_height + lines * style.line), layout="constrained"
    )
    figure.get_layout_engine().set(w_pad=0.02, h_pad=0.02, wspace=0.04, hspace=0.04)  # type: ignore[union-attr, call-arg]
    figure.suptitle(title)
    for number, panel in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(rows, columns, number), panel, style.width / columns, style)
    handles = [Line2D([], [], **_look(series)) for series in legend.values()]
    spacing: dict[str, Any] = {"columnspacing": 1, "handletextpad": 0.4, "labelspacing": 0.25, "borderpad": 0.3}
    spacing["borderaxespad"] = 0
    drawn = figure.legend(handles, ["name"] * len(names), loc="outside lower center", ncols=abreast, **spacing)
    for text, name in zip(drawn.get_texts(), names, strict=True):  # a label would be dropped if it began with _
        text.set_text(name)
    return figure


def _names_abreast(names: Sequence[str], style: Style) -> int:
    """The most columns of the legend that fit."""
    lengths = np.array([style.length(name) + 3.4 * style.font_size / 72 for name in names])  # with handle and gaps
    counts = range(len(names), 0, -1)
    return next((n for n in counts if sum(part.max() for part in np.array_split(lengths, n)) < style.width), 1)


def _look(series: Series) -> dict[str, Any]:
    look: dict[str, Any] = {
        "color": _COLORS[series.look % len(_COLORS)],
        "marker": _MARKERS[series.look % len(_MARKERS)],
    }
    if series.kind == "line":
        return look | {"linestyle": _DASHES[series.look // len(_COLORS) % len(_DASHES)]}
    if series.kind == "steps":
        return look | {"marker": "", "drawstyle": "steps-post"}
    return (
        look | {"linestyle": "", "markersize": 4.2} | ({"markerfacecolor": "none"} if series.kind == "hollow" else {})
    )


def _draw_panel(axes: Axes, panel: Panel, width: float, style: Style) -> None:
    for series in panel.series:
        look = _look(series)
        every = math.ceil(len(series.x) / _MOST_MARKERS) if series.kind == "line" else 1
        axes.plot(series.x, series.y, markevery=every, **look)
        if series.band and series.kind == "line" and len(series.x) > 1:
            axes.fill_between(series.x, *series.band, color=look["color"], alpha=0.18, linewidth=0)
        elif series.band:
            axes.vlines(series.x, *series.band, color=look["color"], linewidth=0.8)
    axes.set_xlabel(style.wrapped(panel.x_label, width - 3 * style.line))
    axes.set_ylabel(panel.y_label)
    axes.grid()
    axes.set_xscale("log" if panel.log_x else "linear")
    axes.set_yscale("log" if panel.log_y else "linear")
    _place_ticks(axes.xaxis, int(np.clip(width / (3.2 * style.line), 3, 8)), panel.whole_x)
    _place_ticks(axes.yaxis, 5, whole=False)
    if panel.x_ticks:
        room = (width - 3.5 * style.line) / len(panel.x_ticks)
        is_crowded = any(style.length(text) > room for text in panel.x_ticks.values())
        turn: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        axes.set_xticks(list(panel.x_ticks), [style.wrapped(text, 0.9, 1) for text in panel.x_ticks.values()], **turn)
        axes.margins(x=0.4 / len(panel.x_ticks))
    if panel.shares:
        edges, shares = panel.shares
        behind = axes.twinx()
        behind.stairs(100 * shares, edges, fill=True, color="0.9")
        behind.set_ylabel("Pixels (%)", color="0.4")
        behind.tick_params(colors="0.4")
        behind.spines["right"].set(visible=True, color="0.4")
        axes.set(zorder=behind.get_zorder() + 1, facecolor="none", xlim=(edges[0], edges[-1]))
        axes.grid(False)


def _place_ticks(axis: Axis, most: int, whole: bool) -> None:
    """Plain numbers on a logarithmic axis too, since text is never read as mathematics."""
    if axis.get_scale() != "log":
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole))
        return
    low, high = axis.get_view_interval()
    if high / low < 4:
        axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 3) if high / low < 10 ** (most / 2) else (1,), numticks=most + 3))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())

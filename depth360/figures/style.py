"""Figures at the size that they are printed at, in files that need no installed font."""

import io
import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

# Both ship with Matplotlib. STIX matches Times, and DejaVu has the letters that it lacks.
_FONTS = {"serif": ["STIXGeneral", "DejaVu Sans"], "sans": ["DejaVu Sans"]}
_METADATA: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


@dataclass(frozen=True)
class Style:
    """Lengths are in inches, and ``font_size`` is in points."""

    width: float
    height: float | None = None  # by default what the content needs
    font_size: float = 8
    font: str = "serif"
    dpi: int = 300  # of a PNG, and of the pictures within a PDF or an SVG

    @property
    def line(self) -> float:
        """The height of a line of text."""
        return 1.25 * self.font_size / 72

    def length(self, text: str) -> float:
        """The width of a line of text."""
        font = FontProperties(family=_FONTS[self.font], size=self.font_size)
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72 if text else 0

    def wrapped(self, text: str, room: float, most: int = 2) -> str:
        """The text on at most ``most`` lines that fit into ``room``. What is still too long loses its middle."""
        lines = [""]
        for word in text.split():
            longer = f"{lines[-1]} {word}".strip()
            if lines[-1] and len(lines) < most and self.length(longer) > room:
                lines.append(word)
            else:
                lines[-1] = longer
        return "\n".join(map(partial(self._shortened, room=room), lines))

    def _shortened(self, line: str, room: float) -> str:
        kept = min(len(line) // 2, 100)
        text = line
        while kept > 1 and self.length(text) > room:
            kept -= 1
            text = f"{line[:kept]}…{line[-kept:]}"
        return text


def render(draw: Callable[[Style], Figure], style: Style, formats: Sequence[str]) -> dict[str, bytes]:
    """A figure's file in each format: ``pdf``, ``svg`` or ``png``. The same input gives the same bytes."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    files = {}
    with rc_context(_settings(style)), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = draw(style)
        for suffix in formats:
            figure.savefig(file := io.BytesIO(), format=suffix, dpi=style.dpi, metadata=_METADATA[suffix])
            figure.set_layout_engine("none")  # every format has the first one's layout
            files[suffix] = file.getvalue()
    problems = {
        "missing from font": "The figure's font lacks some letters of a name, which show as boxes. Rename that.",
        "collapsed to zero": "The figure is too small for its text. Raise its width or height, or lower font_size.",
    }
    for sign, advice in problems.items():
        if any(sign in str(warning.message) for warning in caught):
            print(f"note: {advice}")
    return files


def _settings(style: Style) -> dict[Any, Any]:
    """Matplotlib's own defaults come first, so that a user's matplotlibrc changes neither the size nor the fonts."""
    sizes = ("font.size", "axes.titlesize", "figure.titlesize", "axes.labelsize", "legend.fontsize")
    return {
        **{key: value for key, value in rcParamsDefault.items() if not key.startswith("backend")},
        **dict.fromkeys((*sizes, "xtick.labelsize", "ytick.labelsize"), style.font_size),
        **dict.fromkeys(("axes.linewidth", "xtick.major.width", "ytick.major.width", "grid.linewidth"), 0.5),
        **dict.fromkeys(("xtick.major.size", "ytick.major.size", "xtick.major.pad", "ytick.major.pad"), 2.5),
        "font.family": _FONTS[style.font],
        "text.parse_math": False,  # a name stays text
        "pdf.fonttype": 42,  # publishers refuse Type 3
        "svg.fonttype": "path",
        "svg.hashsalt": "depth360",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.labelpad": 2,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "grid.color": "0.9",
        "lines.linewidth": 1.1,
        "lines.markersize": 3.2,
        "legend.frameon": False,
    }

"""The colour scales that all pictures of depth share."""

from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap
from numpy.typing import ArrayLike


class Scale(NamedTuple):
    """Colours from 0 to ``high``."""

    name: str
    high: float
    label: str

    @property
    def colors(self) -> Colormap:
        return colormaps[self.name].with_extremes(bad="0.6")


def depth_limit(truth: ArrayLike) -> float:
    """The whole number of metres at which the colour scale ends, for truth that is NaN where it does not count."""
    values = np.asarray(truth)
    known = values[np.isfinite(values)]
    return float(np.ceil(np.percentile(known, 99.5))) if known.size else 10.0


def metre_scales(farthest: float) -> dict[str, Scale]:
    return {"depth": Scale("turbo", farthest, "Depth (m)"), "error": Scale("magma", farthest / 4, "Error (m)")}

"""Each metric's label, unit and direction, and the base of a metric of your own. This file does not import PyTorch."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor


class MetricInfo(NamedTuple):
    label: str
    unit: str = ""
    higher_is_better: bool = False

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def sign(self) -> int:
        """The factor that makes lower better."""
        return -1 if self.higher_is_better else 1


class DepthMetric:
    """A score of your own. It is averaged over the panoramas, under the ``standard`` protocol.

    Attributes:
        name: Its key in logs and results, of letters, digits and underscores.
        label: Its heading in tables. By default the name.
        unit: Shown after the label, such as ``m``.
        higher_is_better: Its direction, for ranking and for choosing best.ckpt.
    """

    name: str
    label: str = ""
    unit: str = ""
    higher_is_better: bool = False

    def __call__(self, prediction: Tensor, truth: Tensor, mask: Tensor) -> Tensor:
        """B scores, one for each panorama, from B×1×H×2H metres. Both maps are 1 where ``mask`` is false."""
        raise NotImplementedError

    @property
    def info(self) -> MetricInfo:
        return MetricInfo(self.label or self.name, self.unit, self.higher_is_better)


ALIGNMENTS = {
    "none": "no alignment",
    "median": "median-aligned",
    "scale_shift": "scale and shift aligned",
    "disparity": "scale and shift aligned in inverse depth",
}
# The bands of 30° with an AbsRel each, named by the edge nearer the equator, with their middles in degrees.
LATITUDE_BANDS = {"n60": 75, "n30": 45, "n00": 15, "s00": -15, "s30": -45, "s60": -75}

_DELTAS = {"d105": "δ1.05", "d110": "δ1.1", "d1": "δ1", "d2": "δ2", "d3": "δ3"}
_NORMALS = {"normal_1125": "11.25", "normal_225": "22.5", "normal_30": "30"}
_BANDS = {"n60": "60–90°N", "n30": "30–60°N", "n00": "0–30°N", "s00": "0–30°S", "s30": "30–60°S", "s60": "60–90°S"}
_EDGES = {"025": "0.25 m", "050": "0.5 m", "100": "1 m"}

METRICS = {
    "mae": MetricInfo("MAE", "m"),
    "absrel": MetricInfo("AbsRel"),
    "sqrel": MetricInfo("SqRel"),
    "rmse": MetricInfo("RMSE", "m"),
    "rmse_ln": MetricInfo("RMSE ln"),
    "rmse_log10": MetricInfo("RMSE log10"),
    "silog": MetricInfo("SILog"),
    "log10": MetricInfo("log10"),
    **{name: MetricInfo(label, higher_is_better=True) for name, label in _DELTAS.items()},
    **{f"ico_{name}": MetricInfo(f"Icosahedral {label}", higher_is_better=True) for name, label in _DELTAS.items()},
    "normal_rmse": MetricInfo("Normal RMSE", "°"),
    **{name: MetricInfo(f"Normals <{angle}°", higher_is_better=True) for name, angle in _NORMALS.items()},
    "seam": MetricInfo("Seam", "m"),
    **{f"absrel_{name}": MetricInfo(f"AbsRel {band}") for name, band in _BANDS.items()},
    "dbe_acc": MetricInfo("DBE acc", "px"),
    "dbe_comp": MetricInfo("DBE comp", "px"),
    **{f"prec_{name}": MetricInfo(f"Precision {step}", higher_is_better=True) for name, step in _EDGES.items()},
    **{f"rec_{name}": MetricInfo(f"Recall {step}", higher_is_better=True) for name, step in _EDGES.items()},
}

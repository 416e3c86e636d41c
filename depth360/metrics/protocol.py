"""Protocols: everything besides the two depth maps that decides a score."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from torch import Tensor

from depth360.errors import InputError, check_choice
from depth360.metrics import alignment
from depth360.metrics.catalogue import ALIGNMENTS
from depth360.tensors import at_least_float32

Alignment = Literal["none", "median", "scale_shift", "disparity"]
INDOOR_RANGE = 10.0  # metres; the field's usual limit, and a dataset's unless it states another
FLOOR = 1e-3  # metres; every protocol raises predictions to it last of all, so that logarithms exist


@dataclass(frozen=True)
class Protocol:
    """How depth is scored. The steps run in the order of the arguments.

    Args:
        name: What results are filed under.
        min_depth: Truth counts if it is above this many metres,
        max_depth: and at most this many; null for no limit.
        pole_crop: The share of rows to leave out at each pole.
        clip: Clip prediction and truth to this range in metres.
        align: Fit each prediction to its truth: by the ratio of their medians, or by least-squares scale and shift
            of depth (scale_shift) or of its inverse (disparity). The last comes before any clipping.
        latitude_weighted: Weight each pixel by its area on the sphere.
        pooled: Average over all pixels of the dataset, not over each image first.
        geometry: Also score normals, the seam and each band of latitude.
    """

    name: str
    min_depth: float = 0.0
    max_depth: float | None = INDOOR_RANGE
    pole_crop: float = 0.0
    clip: tuple[float, float] | None = None
    align: Alignment = "none"
    latitude_weighted: bool = False
    pooled: bool = False
    geometry: bool = False

    def __post_init__(self) -> None:
        check_choice(f"align of protocol {self.name}", self.align, get_args(Alignment))
        if self.max_depth == math.inf:
            object.__setattr__(self, "max_depth", None)
        if self.clip is not None:
            object.__setattr__(self, "clip", tuple(self.clip))
        rules = {
            "a name of letters, digits and underscores": self.name.replace("_", "").isalnum(),
            "0 ≤ min_depth < max_depth": 0 <= self.min_depth < (math.inf if self.max_depth is None else self.max_depth),
            "0 ≤ pole_crop < 0.5": 0 <= self.pole_crop < 0.5,
            "a finite clip with 0 ≤ low < high": self.clip is None or 0 <= self.clip[0] < self.clip[1] < math.inf,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise InputError(f"Protocol {self.name!r} needs {' and '.join(broken)}.")

    @property
    def fits_scale_and_shift(self) -> bool:
        return self.align in ("scale_shift", "disparity")

    def describe(self) -> str:
        limits = (
            f"above {self.min_depth:g}" if self.max_depth is None else f"in ({self.min_depth:g}, {self.max_depth:g}]"
        )
        parts = [
            "pixels pooled" if self.pooled else "each image alone",
            f"truth {limits} m",
            self.pole_crop and f"{self.pole_crop:.0%} of rows cropped at each pole",
            self.clip and f"clipped to [{self.clip[0]:g}, {self.clip[1]:g}] m",
            ALIGNMENTS[self.align],
            self.latitude_weighted and "weighted by latitude",
        ]
        return ", ".join(part for part in parts if isinstance(part, str))

    def valid[Map: (Tensor, np.ndarray)](self, truth: Map) -> Map:
        """Where ...×H×W truth in metres counts. NaN and infinity do not."""
        valid = (truth > self.min_depth) & (truth < np.inf if self.max_depth is None else truth <= self.max_depth)
        if rows := int(self.pole_crop * truth.shape[-2]):
            valid[..., :rows, :] = valid[..., -rows:, :] = False
        return valid

    def prepare(self, prediction: Tensor, truth: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """Clip, align and floor B×H×W maps. Both come out as 1 outside ``valid``, where every error is then 0."""
        g = at_least_float32(truth)
        p = self.aligned(at_least_float32(prediction), g, valid)
        return p.clamp(min=FLOOR).where(valid, 1), self._clipped(g).where(valid, 1)

    def aligned(self, prediction: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
        """A B×H×W prediction in metres, clipped and fitted to the truth that is ``valid``."""
        if self.align == "disparity":
            return self._clipped(self.depth_from_disparity(1 / prediction.clamp(min=FLOOR), truth, valid))
        p = self._clipped(prediction)
        if self.align == "median":
            return alignment.fit_median(p.clamp(min=FLOOR), self._clipped(truth), valid)
        if self.align == "scale_shift":
            return alignment.fit_scale_shift(p, self._clipped(truth), valid)
        return p

    def depth_from_disparity(self, disparity: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
        """Fit B×H×W relative disparity to the inverse of the truth, and invert it to metres within the range.

        A range without an end stops at each image's farthest truth.
        """
        inverse = alignment.fit_scale_shift(disparity, 1 / truth, valid)
        limit = self.max_depth or alignment.farthest(truth, valid)
        return (1 / inverse.clamp(min=1 / limit)).clamp(min=self.min_depth)

    def agreement(self, prediction: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
        """B correlations of B×H×W depths, in the space of the fit. A negative one gives a negative scale."""
        if self.align == "disparity":
            return alignment.correlation(1 / prediction.clamp(min=FLOOR), 1 / truth, valid)
        return alignment.correlation(self._clipped(prediction), self._clipped(truth), valid)

    def _clipped(self, depth: Tensor) -> Tensor:
        return depth.clamp(*self.clip) if self.clip else depth


STANDARD = Protocol("standard", geometry=True)
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        STANDARD,
        Protocol("unifuse", clip=(0.1, 10.0)),
        Protocol("hohonet", max_depth=None, clip=(0.01, 10.0)),
        Protocol("omnifusion", min_depth=0.1, max_depth=8.0, align="median", pooled=True),
        Protocol("omnifusion_10m", min_depth=0.1, align="median", pooled=True),
        Protocol("pano3d", max_depth=8.0),
        Protocol("pano3d_weighted", max_depth=8.0, latitude_weighted=True),
    )
}


def get_protocol(protocol: str | Protocol) -> Protocol:
    """Look a shipped protocol up by name."""
    if isinstance(protocol, Protocol):
        return protocol
    check_choice("protocol", protocol, PROTOCOLS)
    return PROTOCOLS[protocol]


def with_standard(protocols: Iterable[str | Protocol], max_depth: float = INDOOR_RANGE) -> list[Protocol]:
    """``standard`` up to a dataset's ``max_depth``, then the others once each.

    A name may not stand for two protocols, or redefine a shipped one.
    """
    chosen = {STANDARD.name: STANDARD}
    for protocol in map(get_protocol, protocols):
        if PROTOCOLS.get(protocol.name, protocol) != protocol or chosen.setdefault(protocol.name, protocol) != protocol:
            raise InputError(f"Another protocol is already called {protocol.name}. Give yours a name of its own.")
    return list((chosen | {STANDARD.name: replace(STANDARD, max_depth=max_depth)}).values())

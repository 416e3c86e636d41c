"""Turning another model's prediction, which may be relative depth or disparity, into metres."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from torch import Tensor

from depth360.metrics.alignment import correlation
from depth360.metrics.protocol import Alignment, Protocol

Kind = Literal["depth", "disparity"]


@dataclass(frozen=True)
class Relative:
    """What saved values mean. The methods take B×H×W of them, and truth in metres that is 0 where it is missing.

    Attributes:
        kind: ``disparity`` is inverse depth, up to a scale and a shift.
        align: The fit that replaces every protocol's own; ``none`` for depth in metres.
    """

    kind: Kind = "depth"
    align: Alignment = "none"

    @property
    def is_fitted(self) -> bool:
        return self.align != "none"

    def applied(self, protocol: Protocol) -> Protocol:
        """The protocol with the alignment that is used under it."""
        return replace(protocol, align=self.align) if self.is_fitted else protocol

    def depth(self, values: Tensor, truth: Tensor, protocol: Protocol) -> Tensor:
        """B×H×W metres, fitted to the truth that the protocol counts."""
        if not self.is_fitted:
            return values
        valid = protocol.valid(truth)
        if self.kind == "disparity":
            depth = protocol.depth_from_disparity(values, truth, valid)
        else:
            depth = self.applied(protocol).aligned(values, truth, valid)
        return depth.where(valid.any((1, 2), keepdim=True), 1)  # without truth there is no fit, and no score

    def agreement(self, values: Tensor, truth: Tensor, protocol: Protocol) -> Tensor:
        """B correlations with the truth, in the space of the protocol's fit. A negative one gives a negative scale."""
        valid = protocol.valid(truth)
        if self.kind == "disparity":
            return correlation(values, 1 / truth, valid)
        return self.applied(protocol).agreement(values, truth, valid)

    def fitting_scale_and_shift(self, protocols: Iterable[Protocol]) -> list[Protocol]:
        """Those of the protocols whose fit can turn a prediction inside out, once for each set of pixels."""
        fitting = [protocol for protocol in protocols if self.applied(protocol).fits_scale_and_shift]
        return list({(p.min_depth, p.max_depth, p.pole_crop, self.applied(p).align): p for p in fitting}.values())

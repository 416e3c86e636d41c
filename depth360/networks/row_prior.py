"""The baseline that any useful network must beat."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.geometry.sphere import MAX_HEIGHT
from depth360.networks.base import INITIAL_DEPTH, DepthNetwork, DepthOutput, check_panoramas

SMALL: dict[str, object] = {}
_BINS = 2**16


class RowPrior(DepthNetwork):
    """Ignores the image and predicts one depth per latitude."""

    def __init__(self) -> None:
        super().__init__()
        self.depth = nn.Parameter(torch.full((1, 1, MAX_HEIGHT, 1), INITIAL_DEPTH))

    def forward(self, rgb: Tensor) -> DepthOutput:
        check_panoramas(rgb)
        rows = F.interpolate(self.depth, (rgb.shape[-2], 1), mode="nearest-exact")
        return DepthOutput(rows.expand_as(rgb[:, :1]))

    @torch.no_grad()
    def fit(self, samples: Iterable[tuple[Tensor, Tensor]], max_depth: float = 10.0) -> None:
        """Set each row to the median, to the millimetre, of its valid depths in 1×H×2H (depth, mask) pairs.

        Rows without any take the nearest row's. If ``max_depth`` is past 65 m, the steps are coarser.
        """
        per_metre = min(1000, (_BINS - 1) / max_depth)
        counts = None
        for depth, mask in samples:
            if counts is None:
                counts = torch.zeros(depth.shape[-2], _BINS, dtype=torch.int32)
            bins = (depth[0].where(mask[0], 0) * per_metre).round().clamp(max=_BINS - 1).long()
            counts.scatter_add_(1, bins, mask[0].int())
        if counts is None or not counts.any():
            return
        below = counts.cumsum(1)
        medians = (2 * below < below[:, -1:]).sum(1) / per_metre
        filled = below[:, -1].nonzero()[:, 0]
        nearest = filled[(torch.arange(len(counts))[:, None] - filled).abs().argmin(1)]
        self.depth.copy_(F.interpolate(medians[nearest].view(1, 1, -1, 1), (MAX_HEIGHT, 1), mode="nearest-exact"))

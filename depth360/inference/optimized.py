"""A network's inference form."""

import copy

from torch import Tensor, nn

from depth360.networks.base import DepthNetwork


class DepthModel(nn.Module):
    """Maps float RGB in [0, 1], B×3×H×2H, to B×1×H×2H metres along the ray.

    Attributes:
        height: The height that it was trained at, if it came from a checkpoint.
    """

    def __init__(self, network: DepthNetwork, height: int | None = None) -> None:
        super().__init__()
        self.network, self.height = network.requires_grad_(False), height
        self.eval()

    def forward(self, rgb: Tensor) -> Tensor:
        return self.network(rgb).depth


def optimize(network: DepthNetwork, height: int | None = None) -> DepthModel:
    """A copy of ``network`` for fast inference. It computes what ``network.eval()`` does, up to rounding."""
    return DepthModel(copy.deepcopy(network), height)

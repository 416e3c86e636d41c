"""A network's inference form."""

import copy

import torch
from torch import Tensor, nn

from depth360.inference.folding import fold_batch_norms
from depth360.inference.packing import pack_convolutions
from depth360.networks.base import DepthNetwork
from depth360.tensors import channels_last


class DepthModel(nn.Module):
    """Maps float RGB in [0, 1], B×3×H×2H, to B×1×H×2H metres along the ray.

    Attributes:
        height: The height that it was trained at, if it came from a checkpoint.
    """

    def __init__(self, network: DepthNetwork, height: int | None = None) -> None:
        super().__init__()
        self.network = network.requires_grad_(False)
        self.height = height
        self.eval()

    def forward(self, rgb: Tensor) -> Tensor:
        if not rgb.is_cuda or torch.compiler.is_compiling():
            return self.network(rgb).depth
        cudnn = torch.backends.cudnn  # as in test, TF32 must not reach the depth
        with cudnn.flags(cudnn.enabled, cudnn.benchmark, deterministic=cudnn.deterministic, allow_tf32=False):
            return self.network(rgb).depth


def optimize(network: DepthNetwork, height: int | None = None) -> DepthModel:
    """A copy of ``network`` for fast inference. It computes what ``network.eval()`` does, up to rounding."""
    with torch.inference_mode(False):
        return DepthModel(freeze(copy.deepcopy(network)), height)


@torch.no_grad()
def freeze(network: DepthNetwork) -> DepthNetwork:
    """Turn a network into its inference form, in place. It can no longer be trained or saved as a checkpoint."""
    fold_batch_norms(network.eval().requires_grad_(False))
    channels_last(network)
    pack_convolutions(network)
    return network

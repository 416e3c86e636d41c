"""A network's inference form."""

import copy
from typing import Literal, get_args

import torch
from torch import Tensor, nn

from depth360.errors import check_choice
from depth360.inference.folding import fold_batch_norms
from depth360.inference.packing import pack_convolutions
from depth360.networks.base import DepthNetwork
from depth360.tensors import channels_last, has_fast_bfloat16

Precision = Literal["32", "bf16"]


class DepthModel(nn.Module):
    """Maps float RGB in [0, 1], B×3×H×2H, to B×1×H×2H metres along the ray.

    Attributes:
        height: The height that it was trained at, if it came from a checkpoint.
        precision: Under ``bf16``, layers run in bfloat16 on a device that is faster for it.
    """

    def __init__(self, network: DepthNetwork, height: int | None = None, precision: Precision = "32") -> None:
        super().__init__()
        check_choice("precision", str(precision), get_args(Precision))
        self.network = network.requires_grad_(False)
        self.height = height
        self.precision = str(precision)
        self.eval()

    def uses_bfloat16(self, device: torch.device) -> bool:
        return self.precision == "bf16" and has_fast_bfloat16(device)

    def forward(self, rgb: Tensor) -> Tensor:
        if not self.uses_bfloat16(rgb.device):
            return self._depth(rgb)
        with torch.autocast(rgb.device.type, torch.bfloat16):
            return self._depth(rgb)

    def _depth(self, rgb: Tensor) -> Tensor:
        if not rgb.is_cuda or torch.compiler.is_compiling():
            return self.network(rgb).depth
        cudnn = torch.backends.cudnn  # as in test, TF32 must not reach the depth
        with cudnn.flags(cudnn.enabled, cudnn.benchmark, deterministic=cudnn.deterministic, allow_tf32=False):
            return self.network(rgb).depth


def optimize(network: DepthNetwork, height: int | None = None, precision: Precision = "32") -> DepthModel:
    """A copy of ``network`` for fast inference. It computes what ``network.eval()`` does, up to rounding.

    Args:
        network: It is left as it is.
        height: The height that it was trained at, which ``predict`` needs.
        precision: ``bf16`` runs the layers in bfloat16 where that is faster. Geometry and the output stay in float32.
    """
    with torch.inference_mode(False):
        return DepthModel(freeze(copy.deepcopy(network)), height, precision)


@torch.no_grad()
def freeze(network: DepthNetwork) -> DepthNetwork:
    """Turn a network into its inference form, in place. It can no longer be trained or saved as a checkpoint."""
    fold_batch_norms(network.eval().requires_grad_(False))
    channels_last(network)
    pack_convolutions(network)
    return network

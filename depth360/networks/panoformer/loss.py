"""PanoFormer's loss."""

import torch
import torch.nn.functional as F
from torch import Tensor

from depth360.losses.base import AdaptiveBerHuLoss
from depth360.losses.terms import adaptive_berhu, masked_mean, pixel_weights, sobel
from depth360.networks.base import DepthOutput
from depth360.tensors import at_least_float32


class PanoFormerLoss(AdaptiveBerHuLoss):
    """BerHu of the depth and of the magnitudes of its two Sobel gradients, each with its own threshold.

    As in the authors' code, both maps are 0 where truth is missing and beyond the border, and all pixels are averaged.
    """

    def forward(self, output: DepthOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Return the terms, whose sum is the loss, for B×1×H×2H truth in metres and its validity."""
        depth = at_least_float32(output.depth).where(mask, 0)
        truth = truth.where(mask, 0)
        weights = pixel_weights(torch.ones_like(mask), self.latitude_weighted)
        errors = depth - truth, *(_gradient_magnitudes(depth) - _gradient_magnitudes(truth)).split(1, 1)
        direct, down, across = (masked_mean(adaptive_berhu(e, self.threshold_fraction), weights) for e in errors)
        return {"berhu": direct, "gradient": down + across}


def _gradient_magnitudes(x: Tensor) -> Tensor:
    return sobel(F.pad(x, (1, 1, 1, 1)), diagonals=False)[..., 1:-1].abs()

"""ContextFusion's loss: adaptive BerHu, summed over iterations."""

from torch import Tensor

from depth360.errors import InputError
from depth360.losses.base import DepthLoss
from depth360.losses.terms import berhu, masked_error, masked_mean, pixel_weights
from depth360.networks.contextfusion.network import ContextFusionOutput


class ContextFusionLoss(DepthLoss):
    """BerHu of every iteration, averaged over each image's valid pixels and then over the images that have any.

    Args:
        threshold_fraction: BerHu turns quadratic at this fraction of the batch's largest error.
        latitude_weighted: Weight each pixel by its area on the sphere.
    """

    def __init__(self, threshold_fraction: float = 0.2, latitude_weighted: bool = False) -> None:
        super().__init__()
        if threshold_fraction <= 0:
            raise InputError(f"threshold_fraction is {threshold_fraction}; give a positive number.")
        self.threshold_fraction = threshold_fraction
        self.latitude_weighted = latitude_weighted

    def forward(self, output: ContextFusionOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Return one term per iteration, whose sum is the loss, for B×1×H×2H truth in metres and its validity."""
        weights = pixel_weights(mask, self.latitude_weighted)
        measured = mask.flatten(1).any(1)
        terms = {}
        for name, depth in output.stages().items():
            error = masked_error(depth, truth, mask)
            threshold = (self.threshold_fraction * error.detach().abs().max()).clamp(min=1e-6)
            terms[name] = masked_mean(masked_mean(berhu(error, threshold), weights, (1, 2, 3)), measured)
        return terms

"""ContextFusion's loss: adaptive BerHu, summed over iterations."""

from torch import Tensor

from depth360.losses.base import AdaptiveBerHuLoss
from depth360.losses.terms import adaptive_berhu, masked_error, masked_mean, pixel_weights
from depth360.networks.contextfusion.network import ContextFusionOutput


class ContextFusionLoss(AdaptiveBerHuLoss):
    """BerHu of every iteration, averaged over each image's valid pixels and then over the images that have any."""

    def forward(self, output: ContextFusionOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Return one term per iteration, whose sum is the loss, for B×1×H×2H truth in metres and its validity."""
        weights = pixel_weights(mask, self.latitude_weighted)
        measured = mask.flatten(1).any(1)
        terms = {}
        for name, depth in output.stages().items():
            penalty = adaptive_berhu(masked_error(depth, truth, mask), self.threshold_fraction)
            terms[name] = masked_mean(masked_mean(penalty, weights, (1, 2, 3)), measured)
        return terms

"""UniFuse's loss."""

from torch import Tensor

from depth360.losses.base import AdaptiveBerHuLoss
from depth360.losses.terms import adaptive_berhu, masked_error, masked_mean, pixel_weights
from depth360.networks.base import DepthOutput


class UniFuseLoss(AdaptiveBerHuLoss):
    """BerHu of the depth, averaged over all the batch's valid pixels."""

    def forward(self, output: DepthOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Return the one term, for B×1×H×2H truth in metres and its validity."""
        penalty = adaptive_berhu(masked_error(output.depth, truth, mask), self.threshold_fraction)
        return {"berhu": masked_mean(penalty, pixel_weights(mask, self.latitude_weighted))}

"""A loss that suits any network."""

from torch import Tensor

from depth360.errors import InputError
from depth360.losses.base import DepthLoss
from depth360.losses.terms import berhu, masked_error, masked_mean, pixel_weights
from depth360.networks.base import DepthOutput


class BerHuLoss(DepthLoss):
    """The reverse Huber loss of the depth, averaged over the valid pixels.

    Args:
        threshold: The error in metres at which it turns from linear to quadratic.
        latitude_weighted: Weight each pixel by its area on the sphere.
    """

    def __init__(self, threshold: float = 0.2, latitude_weighted: bool = False) -> None:
        super().__init__()
        if threshold <= 0:
            raise InputError(f"The BerHu threshold is {threshold}; give a positive number of metres.")
        self.threshold = threshold
        self.latitude_weighted = latitude_weighted

    def forward(self, output: DepthOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Return the one term, for B×1×H×2H truth in metres and its validity."""
        penalty = berhu(masked_error(output.depth, truth, mask), self.threshold)
        return {"berhu": masked_mean(penalty, pixel_weights(mask, self.latitude_weighted))}

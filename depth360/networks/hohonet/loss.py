"""HoHoNet's loss."""

from torch import Tensor

from depth360.losses.base import DepthLoss
from depth360.losses.terms import masked_error, masked_mean, pixel_weights
from depth360.networks.base import DepthOutput, check_positive


class HoHoNetLoss(DepthLoss):
    """The absolute error of the depth, averaged over all the batch's valid pixels.

    Args:
        clamp_truth: Lower any farther truth to this many metres. Truth beyond model.max_depth is still left out.
        latitude_weighted: Weight each pixel by its area on the sphere.
    """

    def __init__(self, clamp_truth: float | None = None, latitude_weighted: bool = False) -> None:
        super().__init__()
        if clamp_truth is not None:
            check_positive(clamp_truth=clamp_truth)
        self.clamp_truth = clamp_truth
        self.latitude_weighted = latitude_weighted

    def forward(self, output: DepthOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Return the one term, for B×1×H×2H truth in metres and its validity."""
        target = truth if self.clamp_truth is None else truth.clamp(max=self.clamp_truth)
        error = masked_error(output.depth, target, mask)
        return {"l1": masked_mean(error.abs(), pixel_weights(mask, self.latitude_weighted))}

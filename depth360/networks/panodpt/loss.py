"""PanoDPT's loss: L1 on log depth and on its gradients."""

from typing import Literal

from torch import Tensor

from depth360.errors import InputError, check_choice
from depth360.losses.base import DepthLoss
from depth360.losses.terms import masked_error, masked_mean, pixel_weights, sobel, whole_neighbourhood
from depth360.networks.base import DepthOutput


class PanoDPTLoss(DepthLoss):
    """The mean absolute error of log depth, which is close to AbsRel, and of its Sobel responses.

    Args:
        gradient_weight: The weight of the gradient term. 0 leaves it out.
        gradient_directions: 8 for the contourlet paper's 8-Grad, or 2 for the horizontal and vertical kernels alone.
        latitude_weighted: Weight each pixel by its area on the sphere.
    """

    def __init__(
        self, gradient_weight: float = 1.0, gradient_directions: Literal[2, 8] = 8, latitude_weighted: bool = False
    ) -> None:
        super().__init__()
        check_choice("gradient_directions", gradient_directions, (2, 8))
        if gradient_weight < 0:
            raise InputError(f"gradient_weight is {gradient_weight}; give 0 or more.")
        self.gradient_weight = gradient_weight
        self.diagonals = gradient_directions == 8
        self.latitude_weighted = latitude_weighted

    def forward(self, output: DepthOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Return the weighted terms, whose sum is the loss, for B×1×H×2H truth in metres and its validity."""
        error = masked_error(output.depth.log(), truth.log(), mask)
        terms = {"log_l1": masked_mean(error.abs(), pixel_weights(mask, self.latitude_weighted))}
        if self.gradient_weight:
            interior = pixel_weights(whole_neighbourhood(mask), self.latitude_weighted)
            terms["gradient"] = self.gradient_weight * masked_mean(sobel(error, self.diagonals).abs(), interior)
        return terms

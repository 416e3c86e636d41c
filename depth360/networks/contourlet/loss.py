"""The contourlet network's loss: BerHu, 8-Grad and multiscale supervision."""

from typing import Literal

from torch import Tensor

from depth360.errors import InputError, check_choice
from depth360.losses.base import DepthLoss
from depth360.losses.terms import berhu, masked_error, masked_mean, pixel_weights, sobel, whole_neighbourhood
from depth360.networks.contourlet.network import ContourletOutput


class ContourletLoss(DepthLoss):
    """Supervises the fused depth, the contourlet depth and each coarser reconstruction.

    A network with one full-size depth (no fusion) gives that depth a weight of 1.

    Args:
        output_weight: The weight of the fused depth.
        contourlet_weight: The weight of the contourlet depth.
        multiscale_weight: The weight of each of the four coarser scales.
        gradient_weight: The weight of the gradient term beside BerHu, for each full-size depth.
        gradient_directions: 8 for the paper's 8-Grad, or 2 for the horizontal and vertical Sobel kernels alone.
        threshold: The error in metres at which BerHu turns quadratic.
        normalise_scales: Compare coarse scales in metres. The paper's text leaves in the low-pass gain, which
            weighs the coarsest scale's quadratic error 256 times.
        latitude_weighted: Weight each pixel by its area on the sphere.
    """

    def __init__(
        self,
        output_weight: float = 0.2,
        contourlet_weight: float = 0.8,
        multiscale_weight: float = 0.1,
        gradient_weight: float = 1.0,
        gradient_directions: Literal[2, 8] = 8,
        threshold: float = 0.2,
        normalise_scales: bool = True,
        latitude_weighted: bool = False,
    ) -> None:
        super().__init__()
        check_choice("gradient_directions", gradient_directions, (2, 8))
        if threshold <= 0:
            raise InputError(f"The BerHu threshold is {threshold}; give a positive number of metres.")
        self.output_weight = output_weight
        self.contourlet_weight = contourlet_weight
        self.multiscale_weight = multiscale_weight
        self.gradient_weight = gradient_weight
        self.diagonals = gradient_directions == 8
        self.threshold = threshold
        self.normalise_scales = normalise_scales
        self.latitude_weighted = latitude_weighted

    def forward(self, output: ContourletOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Return the weighted terms, whose sum is the loss, for B×1×H×2H truth in metres and its validity."""
        depths = [(1.0, output.depth)]
        if output.attention is not None:
            depths = [(self.output_weight, output.depth), (self.contourlet_weight, output.scales[0])]
        interior = whole_neighbourhood(mask)
        direct = gradient = truth.new_zeros(())
        for weight, depth in depths:
            error = masked_error(depth, truth, mask)
            direct = direct + weight * self._berhu(error, mask)
            # Opposite kernels give the same penalty, so four stand for all eight.
            gradient = gradient + weight * self._berhu(sobel(error, self.diagonals), interior)
        terms = {"berhu": direct, "gradient": self.gradient_weight * gradient}
        if output.scales:
            terms["multiscale"] = self.multiscale_weight * self._multiscale(output, truth, mask)
        return terms

    def _berhu(self, error: Tensor, mask: Tensor) -> Tensor:
        return masked_mean(berhu(error, self.threshold), pixel_weights(mask, self.latitude_weighted))

    def _multiscale(self, output: ContourletOutput, truth: Tensor, mask: Tensor) -> Tensor:
        # Holes take the prediction, so that the low-pass does not smear them into valid pixels.
        target = truth.where(mask, output.scales[0].detach())
        total = truth.new_zeros(())
        for level, scale in enumerate(output.scales[1:], 1):
            target = output.reduce(target)
            mask = mask[..., ::2, :] | mask[..., 1::2, :]
            mask = mask[..., ::2] | mask[..., 1::2]
            gain = 2**level if self.normalise_scales else 1
            total = total + self._berhu(masked_error(scale, target, mask) / gain, mask)
        return total

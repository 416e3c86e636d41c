"""The contourlet transform (Do and Vetterli, 2005)."""

from collections.abc import Sequence
from typing import Literal, get_args

from torch import Tensor, nn

from depth360.errors import InputError, check_choice
from depth360.spectral import directional, pyramid
from depth360.tensors import at_least_float32

Wrap = Literal["lattice", "toolbox"]


class ContourletTransform(nn.Module):
    """One level: a 9/7 Laplacian pyramid, then an eight-direction pkva filter bank on its band-pass.

    It is linear, differentiable and exactly invertible, treats every sample and channel alone, and wraps in both
    axes. It computes in float32 (float64 for float64 input), also under autocast.

    Args:
        wrap: How the first directional split continues past the top and bottom rows. ``lattice`` commutes with yaw
            rolls by multiples of 4 pixels. ``toolbox`` is the Contourlet Toolbox's rule, which does so only on squares.
    """

    def __init__(self, wrap: Wrap = "lattice") -> None:
        super().__init__()
        check_choice("wrap", wrap, get_args(Wrap))
        self.wrap = wrap

    def forward(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Transform ...×m×n, with m and n multiples of 4.

        Returns:
            The low-pass, ...×m/2×n/2 with gain 2, and eight subbands. Subbands 0–3 are ...×m/4×n/2 and hold
            near-vertical edges; 4–7 are ...×m/2×n/4.
        """
        if x.ndim < 2 or any(side % 4 or not side for side in x.shape[-2:]):
            raise InputError(f"The contourlet transform needs sides that are multiples of 4; got {tuple(x.shape)}.")
        low, band = self.split(x)
        return low, self.directions(band)

    def split(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The pyramid's low-pass and band-pass."""
        return pyramid.analyse(at_least_float32(x))

    def reduce(self, x: Tensor) -> Tensor:
        """The low-pass alone."""
        return pyramid.reduce(at_least_float32(x))

    def directions(self, band: Tensor) -> list[Tensor]:
        """The eight subbands of a pyramid band-pass, ...×m×n."""
        return directional.analyse(band, self._twist(*band.shape[-2:]))

    def inverse(self, low: Tensor, subbands: Sequence[Tensor]) -> Tensor:
        """Rebuild ...×m×n from coefficients shaped as :meth:`forward` returns them, learned ones included."""
        *batch, rows, columns = low.shape
        expected = [(*batch, rows // 2, columns)] * 4 + [(*batch, rows, columns // 2)] * 4
        received = [tuple(subband.shape) for subband in subbands]
        if received != expected or rows % 2 or columns % 2:
            raise InputError(
                f"A low-pass of shape {tuple(low.shape)} needs even sides, four subbands of shape {expected[0]} and "
                f"then four of shape {expected[4]}; got {received}."
            )
        band = directional.synthesise([at_least_float32(s) for s in subbands], self._twist(2 * rows, 2 * columns))
        return pyramid.synthesise(at_least_float32(low), band)

    def _twist(self, rows: int, columns: int) -> int:
        return rows // 2 if self.wrap == "lattice" else columns // 2

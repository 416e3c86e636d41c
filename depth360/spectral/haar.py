"""The Haar wavelet transform, which the contourlet paper's ablation sets against its own."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from depth360.tensors import at_least_float32


class HaarTransform(nn.Module):
    """One orthonormal level on ...×m×n with even sides, with the methods of :class:`ContourletTransform`."""

    def forward(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The low-pass, with gain 2, and the details across, down and diagonally: all ...×m/2×n/2."""
        x = at_least_float32(x)
        low, *details = _butterfly(*(x[..., row::2, column::2] for row in (0, 1) for column in (0, 1)))
        return low, details

    def split(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The low-pass, and the full-size image that the details alone make."""
        low, details = self(x)
        return low, self.inverse(torch.zeros_like(low), details)

    def directions(self, band: Tensor) -> list[Tensor]:
        return self(band)[1]

    def reduce(self, x: Tensor) -> Tensor:
        return self(x)[0]

    def inverse(self, low: Tensor, subbands: Sequence[Tensor]) -> Tensor:
        a, b, c, d = _butterfly(*map(at_least_float32, (low, *subbands)))
        rows = [torch.stack(pair, -1).flatten(-2) for pair in ((a, b), (c, d))]
        return torch.stack(rows, -2).flatten(-3, -2)


def _butterfly(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Between the pixels of 2×2 blocks, in reading order, and their coefficients. It is its own inverse."""
    return (a + b + c + d) / 2, (a - b + c - d) / 2, (a + b - c - d) / 2, (a - b - c + d) / 2

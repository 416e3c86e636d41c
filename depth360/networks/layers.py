"""Convolutions on panoramas: circular in width, zero-padded in height."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# With fewer positions than this, summing the kernel's taps costs more than the smaller convolution saves.
_MIN_SUBPIXEL_POSITIONS = 256


def wrap_columns(x: Tensor, margin: int) -> Tensor:
    """Pad the last axis circularly by ``margin`` on both sides."""
    return torch.cat([x[..., -margin:], x, x[..., :margin]], -1)


def upsample(x: Tensor) -> Tensor:
    """Repeat every pixel of B×C×h×w twice in each direction."""
    return F.interpolate(x, scale_factor=2.0, mode="nearest")


def panorama_conv(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A size-preserving convolution of B×C×h×w with an odd-sided kernel."""
    return F.conv2d(wrap_columns(x, weight.shape[-1] // 2), weight, bias, padding=(weight.shape[-2] // 2, 0))


def upsampled_conv(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``panorama_conv(upsample(x), weight, bias)`` for a 3×3 kernel, in 4/9 of the arithmetic.

    Each of the four output phases is a 2×2 convolution of ``x`` with summed taps. Together they make one transposed
    4×4 convolution.
    """
    if x.shape[-2] * x.shape[-1] < _MIN_SUBPIXEL_POSITIONS:
        return panorama_conv(upsample(x), weight, bias)
    for dim in (2, 3):
        first, middle, last = weight.unbind(dim)
        weight = torch.stack([last, middle + last, first + middle, first], dim)
    return F.conv_transpose2d(wrap_columns(x, 1), weight.transpose(0, 1), bias, stride=2, padding=(1, 3))


class PanoramaConv(nn.Conv2d):
    """A biased 3×3 convolution that wraps around the seam."""

    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int] = (1, 1), dilation: int = 1) -> None:
        super().__init__(inputs, outputs, 3, stride, padding=(dilation, 0), dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(wrap_columns(x, self.dilation[1]))

"""Convolutions on panoramas: circular in width, zero-padded in height.

A *wrapped* map has one more column on each side, copied from across the seam. A decoder that keeps its maps wrapped
copies none of them to convolve it.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def wrap_columns(x: Tensor, margin: int = 1) -> Tensor:
    """Pad the last axis circularly by ``margin`` on both sides."""
    if margin > (width := x.shape[-1]):
        return x[..., torch.arange(-margin, width + margin, device=x.device) % width]
    return _WrapColumns.apply(x, margin)


class _WrapColumns(torch.autograd.Function):
    """Autograd's own gradient would take three full-size arrays, and lose the channels-last layout."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, margin: int) -> Tensor:
        ctx.margin = margin
        return torch.cat([x[..., -margin:], x, x[..., :margin]], -1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        margin = ctx.margin
        inner = grad[..., margin:-margin].clone()
        inner[..., :margin] += grad[..., -margin:]
        inner[..., -margin:] += grad[..., :margin]
        return inner, None


def unwrap(x: Tensor) -> Tensor:
    return x[..., 1:-1]


def upsample(x: Tensor) -> Tensor:
    """Repeat every pixel of B×C×h×w twice in each direction."""
    return F.interpolate(x, scale_factor=2.0, mode="nearest")


def wrapped_conv(
    inputs: int, outputs: int, stride: tuple[int, int] = (1, 1), dilation: int = 1, bias: bool = True
) -> nn.Conv2d:
    """A 3×3 convolution that uses up ``dilation`` columns of its input's margin."""
    return nn.Conv2d(inputs, outputs, 3, stride, padding=(dilation, 0), dilation=dilation, bias=bias)


class PointwiseLinear(nn.Linear):
    """A linear layer that a CPU runs as a 1×1 convolution: on AMD's, oneDNN is over twice as fast as MKL."""

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu or torch.compiler.is_compiling():
            return super().forward(x)
        pixels = x.reshape(1, 1, -1, self.in_features).permute(0, 3, 1, 2)
        return F.conv2d(pixels, self.weight[..., None, None], self.bias).permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


class UpsampledConv(nn.ConvTranspose2d):
    """A 3×3 convolution after :func:`upsample`, in 4/9 of the arithmetic. Its input and output are wrapped.

    Each of the four output phases is a 2×2 convolution with summed taps. Together they make one transposed 4×4
    convolution. The weight is inputs×outputs×3×3.
    """

    padding: tuple[int, int]

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, stride=2, padding=(1, 2))

    def kernel(self) -> Tensor:
        return _summed_taps(self.weight)

    def forward(self, x: Tensor, output_size: list[int] | None = None) -> Tensor:
        return F.conv_transpose2d(x, self.kernel(), self.bias, self.stride, self.padding)


def upsampled_head(wrapped: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """The same with a 1×C×3×3 kernel, unwrapped. A single output would leave most of a vector register idle."""
    taps = _summed_taps(weight)[0].unflatten(1, (2, 2)).unflatten(3, (2, 2)).flip(1, 3)
    phases = F.conv2d(wrapped, taps.permute(2, 4, 0, 1, 3).flatten(0, 1), padding=(1, 0))
    result = F.pixel_shuffle(phases.contiguous(), 2)[..., 1:-1, 1:-1]
    return result if bias is None else result + bias


def _summed_taps(weight: Tensor) -> Tensor:
    weight = weight.permute(0, 2, 3, 1)  # as it lies in memory
    for dim in (1, 2):
        first, middle, last = weight.unbind(dim)
        weight = torch.stack([last, middle + last, first + middle, first], dim)
    return weight.permute(0, 3, 1, 2)

"""Convolutions on panoramas: circular in width, zero-padded in height.

A *wrapped* map has one more column on each side, copied from across the seam. A decoder that keeps its maps wrapped
copies none of them to convolve it.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.tensors import at_least_float32, no_autocast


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


def pointwise_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """``F.linear``, which a CPU runs as a 1×1 convolution: on AMD's, oneDNN is over twice as fast as MKL."""
    if not x.is_cpu or torch.compiler.is_compiling():
        return F.linear(x, weight, bias)
    pixels = x.reshape(1, 1, -1, x.shape[-1]).permute(0, 3, 1, 2)
    return F.conv2d(pixels, weight[..., None, None], bias).permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


class PointwiseLinear(nn.Linear):
    """A linear layer that runs as :func:`pointwise_linear`."""

    def forward(self, x: Tensor) -> Tensor:
        return pointwise_linear(x, self.weight, self.bias)


class HeadConv(nn.Conv2d):
    """A 3×3 convolution to one or two channels, padded with zeros all round, in at least float32.

    It makes 2×2 pixels at a time, or most of a vector register would be idle. The map's sides must be even.
    """

    bias: nn.Parameter

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        shifted = [F.pad(self.weight, (j, 1 - j, i, 1 - i)) for i in (0, 1) for j in (0, 1)]
        with no_autocast(x):
            blocks = F.conv2d(at_least_float32(x), torch.stack(shifted, 1).flatten(0, 1), stride=2, padding=1)
        return F.pixel_shuffle(blocks, 2) + self.bias[:, None, None]


class UpsampledConv(nn.ConvTranspose2d):
    """A 3×3 convolution after :func:`upsample`, in 4/9 of the arithmetic.

    Each of the four output phases is a 2×2 convolution with summed taps. Together they make one transposed 4×4
    convolution. The weight is inputs×outputs×3×3. Input and output are ``wrapped``, or else padded with zeros.
    """

    padding: tuple[int, int]

    def __init__(self, inputs: int, outputs: int, wrapped: bool = True) -> None:
        super().__init__(inputs, outputs, 3, stride=2, padding=(1, 1 + wrapped))

    def kernel(self) -> Tensor:
        return _summed_taps(self.weight)

    def forward(self, x: Tensor, output_size: list[int] | None = None) -> Tensor:
        return F.conv_transpose2d(x, self.kernel(), self.bias, self.stride, self.padding)


class UpsampledJoin(nn.Module):
    """Nearest ×2, concatenation with a skip of ``skip`` channels and one 3×3 convolution, building neither copy.

    The coarse input and the result are ``wrapped``, or else padded with zeros. The skip is never wrapped.
    """

    def __init__(self, inputs: int, skip: int, outputs: int, wrapped: bool = True) -> None:
        super().__init__()
        self.wrapped = wrapped
        self.raised = UpsampledConv(inputs, outputs, wrapped)
        self.skipped = nn.Conv2d(skip, outputs, 3, padding=(1, 1 - wrapped), bias=False) if skip else None
        bound = (9 * (inputs + skip)) ** -0.5  # as PyTorch would start the one convolution
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -bound, bound)

    def forward(self, x: Tensor, skip: Tensor | None) -> Tensor:
        x = self.raised(x)
        if self.skipped is None or skip is None:
            return x
        return x.add_(self.skipped(wrap_columns(skip, 2) if self.wrapped else skip))


def upsampled_head(x: Tensor, weight: Tensor, bias: Tensor | None, wrapped: bool = True) -> Tensor:
    """:class:`UpsampledConv` with a 1×C×3×3 kernel, whose result is never wrapped.

    It makes the four phases as channels, since a single output would leave most of a vector register idle.
    """
    taps = _summed_taps(weight)[0].unflatten(1, (2, 2)).unflatten(3, (2, 2)).flip(1, 3)
    phases = F.conv2d(x, taps.permute(2, 4, 0, 1, 3).flatten(0, 1), padding=(1, 1 - wrapped))
    result = F.pixel_shuffle(phases.contiguous(), 2)[..., 1:-1, 1:-1]
    return result if bias is None else result + bias


def _summed_taps(weight: Tensor) -> Tensor:
    weight = weight.permute(0, 2, 3, 1)  # as it lies in memory
    for dim in (1, 2):
        first, middle, last = weight.unbind(dim)
        weight = torch.stack([last, middle + last, first + middle, first], dim)
    return weight.permute(0, 3, 1, 2)

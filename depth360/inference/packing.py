"""Convolutions whose weights no longer change, so that they are laid out for the processor only once."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.inference import winograd
from depth360.networks.layers import UpsampledConv

_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
# Inputs × outputs of the layers that use Winograd's method. Its kernel is four times as large, hence the upper bound.
_WIDE = 128 * 256, 512 * 1024
_MIN_WINOGRAD_POSITIONS = 2048  # with fewer, that memory buys little time
_LARGE_KERNEL, _MANY_POSITIONS = 2**21, 1024  # past both, a packed copy costs much and saves little


def pack_convolutions(module: nn.Module) -> None:
    """Turn every plain convolution into a :class:`PackedConv`. It keeps its attributes and hooks."""
    part: Any
    for part in module.modules():
        plain = type(part) is nn.Conv2d and part.padding_mode == "zeros" and not isinstance(part.padding, str)
        if type(part) is UpsampledConv:
            part.weight = nn.Parameter(part.kernel(), requires_grad=False)
        if (plain and part.groups == 1) or type(part) is UpsampledConv:
            part.__class__ = PackedConv
            part.prepare()


class PackedConv(nn.Conv2d):
    """On an x86 CPU, PyTorch reorders a kernel for oneDNN at every call. This keeps the reordered one.

    It uses the operators that ``torch.compile`` uses for frozen weights. Anywhere else it is a plain convolution.
    """

    padding: tuple[int, int]

    def prepare(self) -> None:
        plain_3x3 = self.weight.shape[2:] == (3, 3) and self.stride == self.dilation == (1, 1)
        self._wide = plain_3x3 and _WIDE[0] <= self.weight.shape[0] * self.weight.shape[1] <= _WIDE[1]
        self._packed: dict[bool, Tensor] = {}  # by whether it is Winograd's
        self._packed_from: tuple[int, int] | None = None

    def forward(self, x: Tensor) -> Tensor:
        if not self._can_pack(x):
            return self._plain(x)
        if self._packed_from != (source := (self.weight.data_ptr(), self.weight._version)):
            self._packed = {}
            self._packed_from = source
        positions = x.numel() // x.shape[1]
        if self._wide and positions >= _MIN_WINOGRAD_POSITIONS:
            return winograd.convolve(x, self._multiply_tiles, self.bias, self.padding, len(self.weight))
        if self.weight.numel() > _LARGE_KERNEL and positions > _MANY_POSITIONS:
            return self._plain(x)
        settings = self.padding, *[(0, 0)] * self.transposed, self.stride, self.dilation, 1
        return self._convolve(x, False, self.bias, settings)

    def _plain(self, x: Tensor) -> Tensor:
        if self.transposed:  # torch.convolution would serve for both, but a CPU's autocast passes it over
            return F.conv_transpose2d(x, self.weight, self.bias, self.stride, self.padding)
        return F.conv2d(x, self.weight, self.bias, self.stride, self.padding, self.dilation)

    def _multiply_tiles(self, x: Tensor) -> Tensor:
        return self._convolve(x, True, None, ((0, 0), (1, 1), (1, 1), winograd.PRODUCTS))

    def _convolve(self, x: Tensor, tiled: bool, bias: Tensor | None, settings: tuple[Any, ...]) -> Tensor:
        ops = torch.ops.mkldnn
        reorder = ops._reorder_convolution_weight
        convolve = ops._convolution_pointwise
        if self.transposed:
            reorder = ops._reorder_convolution_transpose_weight
            convolve = ops._convolution_transpose_pointwise
        if tiled not in self._packed:
            kernel = winograd.transform_kernel(self.weight) if tiled else self.weight
            self._packed[tiled] = reorder(kernel, *settings, x.shape)
        return convolve(x, self._packed[tiled], bias, *settings, "none", [], "")

    def _can_pack(self, x: Tensor) -> bool:
        if torch.compiler.is_compiling() or torch.jit.is_tracing() or not (x.is_cpu and _ONEDNN):
            return False
        plain_float = x.dtype == self.weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        return (
            plain_float
            and x.ndim == 4
            and not (x.requires_grad or self.weight.requires_grad or self.weight.is_inference())
        )

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_packed": {}}  # a packed tensor can be neither copied nor pickled

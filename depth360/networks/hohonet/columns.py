"""From feature maps to one vector per column, and from those to depth."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.networks.layers import wrap_columns, wrapped_conv
from depth360.tensors import as_table, at_least_float32, cached_table, no_autocast

_INITIAL_DEPTH = 2.5  # metres; the authors'


class WidenedConv(nn.Conv2d):
    """A wrapping rows×3 convolution of a map whose width is first multiplied by ``factor``, by linear interpolation.

    Interpolation commutes with each column of the kernel. So the three columns are applied to the narrow map, for
    1/factor of the arithmetic, and their results are then widened, shifted and added.
    """

    padding: tuple[int, int]

    def __init__(self, inputs: int, outputs: int, rows: int, factor: int) -> None:
        super().__init__(inputs, outputs, (rows, 3), padding=(rows // 2, 0), bias=False)
        self.factor = factor

    def forward(self, x: Tensor) -> Tensor:
        """Map B×C×h×w to B×O×h×(factor·w)."""
        if self.factor == 1:
            return super().forward(wrap_columns(x))
        by_column = self.weight.permute(3, 0, 2, 1).flatten(0, 1)[:, :, None].permute(0, 3, 1, 2)
        taps = F.conv2d(wrap_columns(x), by_column, padding=self.padding).permute(0, 2, 3, 1)
        neighbours = torch.cat([taps[:, :, :-2], taps[:, :, 1:-1], taps[:, :, 2:]], 3).unflatten(3, (9, -1))
        phases = _widening(self.factor, x.device, self.weight.dtype).to(taps.dtype) @ neighbours
        return phases.flatten(2, 3).permute(0, 3, 1, 2)


class HeightCompression(nn.Module):
    """Turns a B×C×rows×w feature into B×C/4×1×(factor·w): the paper's efficient height compression (EHC)."""

    def __init__(self, channels: int, rows: int, factor: int) -> None:
        super().__init__()
        self.outputs = outputs = max(channels // 4, 1)
        self.reduce = with_norm_and_relu(wrapped_conv(channels, outputs, bias=False))
        self.widen = with_norm_and_relu(WidenedConv(outputs, outputs, 3, factor))
        self.collapse = nn.Conv2d(outputs, outputs, (rows, 1), groups=outputs, bias=False)

    def forward(self, feature: Tensor) -> Tensor:
        x = self.widen(self.reduce(wrap_columns(feature)))
        return (x * self.collapse.weight.transpose(0, 1)).sum(2, keepdim=True)  # self.collapse(x), but faster


class CosineHead(nn.Module):
    """Predicts each column of depth as a bias plus a sum of the lowest cosines down the panorama's height."""

    basis: Tensor

    def __init__(self, channels: int, coefficients: int, height: int) -> None:
        super().__init__()
        self.hidden = with_norm_and_relu(nn.Conv2d(channels, channels, 1))
        self.coefficients = nn.Conv2d(channels, coefficients, 1, bias=False)
        nn.init.normal_(self.coefficients.weight, std=0.1 / (channels / 2) ** 0.5)
        self.bias = nn.Parameter(torch.tensor([_INITIAL_DEPTH]))
        self.register_buffer("basis", torch.from_numpy(cosine_basis(coefficients, height)).float(), persistent=False)

    def forward(self, columns: Tensor) -> tuple[Tensor, Tensor]:
        """Map B×C×1×W to depth, B×1×H×W, and its B×K×W coefficients. Both are metres in at least float32."""
        hidden = at_least_float32(self.hidden(columns))
        with no_autocast(columns):
            coefficients = self.coefficients(hidden).squeeze(2)
            return (self.basis.T @ coefficients + self.bias)[:, None], coefficients


def cosine_basis(count: int, height: int) -> np.ndarray:
    """count×height: the discrete cosine transform's first functions, not normalised."""
    return np.cos(np.pi * np.arange(count)[:, None] * (np.arange(height) + 0.5) / height)


def sinusoidal_positions(count: int, channels: int) -> np.ndarray:
    """count×channels: a sine and a cosine of each column's index at geometrically falling frequencies."""
    angles = np.arange(count)[:, None] / 10000 ** (np.arange(0, channels, 2) / channels)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(count, channels)


def with_norm_and_relu(conv: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), nn.ReLU(inplace=True))


@cached_table
def _widening(factor: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """factor×9: for each wide column within a narrow one, its share of three narrow columns times three taps."""
    phase, neighbour, tap = np.ix_(np.arange(factor), (-1, 0, 1), (-1, 0, 1))
    position = (phase + tap + 0.5) / factor - 0.5
    return as_table((1 - np.abs(position - neighbour)).clip(0).reshape(factor, 9), device, dtype)

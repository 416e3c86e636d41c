"""PanoFormer's transformer block. Its maps are B×h×2h×C."""

import numpy as np
import torch
import torch.nn.functional as F
from timm.layers import DropPath
from torch import Tensor, nn

from depth360.geometry.sampling import sample_points
from depth360.networks.layers import PointwiseLinear, pointwise_linear, wrap_columns
from depth360.tensors import as_table, at_least_float32, cached_table

POINTS = 9
_SEAM = 1e-9  # pixels; only rounding keeps a point this near to the seam off it


class TangentAttention(nn.Module):
    """Each pixel and head averages nine points: its neighbours on the tangent plane, moved by learned offsets.

    The weights come from the query alone.
    """

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(channels, channels)
        self.value = PointwiseLinear(channels, channels)
        self.offsets = nn.Linear(channels, heads * POINTS * 2)
        self.logits = nn.Linear(channels, heads * POINTS)
        self.project = PointwiseLinear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        _, height, width, _ = x.shape
        row_offsets, column_offsets, logits = (
            at_least_float32(self._of_query(x, weight, bias)).flatten(1, 2).unflatten(2, (self.heads, POINTS))
            for weight, bias in (
                (self.offsets.weight[0::2], self.offsets.bias[0::2]),
                (self.offsets.weight[1::2], self.offsets.bias[1::2]),
                (self.logits.weight, self.logits.bias),
            )
        )
        rows, columns = _sampled_references(height, x.device, logits.dtype)
        rows = rows.add(row_offsets, alpha=height / (height - 1))
        columns = columns.add(column_offsets, alpha=width / (width - 1))
        values = self.value(x)
        samples = sample_points(values.unflatten(3, (self.heads, -1)), rows, columns, logits.softmax(-1))
        return self.project(samples.to(values.dtype).reshape(x.shape))

    def _of_query(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """A linear map of the query. Nothing else reads the query, so the two maps are composed."""
        return pointwise_linear(x, weight @ self.query.weight, F.linear(self.query.bias, weight, bias))


class LocalFeedForward(nn.Module):
    """An MLP with a wrapping depthwise 3×3 convolution in its middle."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = 4 * channels
        self.expand = PointwiseLinear(channels, hidden)
        self.local = nn.Conv2d(hidden, hidden, 3, padding=(1, 0), groups=hidden)
        self.project = PointwiseLinear(hidden, channels)

    def forward(self, x: Tensor) -> Tensor:
        wrapped = wrap_columns(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)  # before it is four times as large
        hidden = self.local(F.gelu(self.expand(wrapped)).permute(0, 3, 1, 2))
        return self.project(F.gelu(hidden).permute(0, 2, 3, 1))


class Block(nn.Module):
    """Attention and a feed-forward, each added to its input, and skipped in training with probability ``drop``."""

    def __init__(self, channels: int, heads: int, drop: float) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(channels)
        self.attention = TangentAttention(channels, heads)
        self.mlp_norm = nn.LayerNorm(channels)
        self.mlp = LocalFeedForward(channels)
        self.drop = DropPath(drop)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.02)  # the authors truncate at ±2, a hundred deviations out
                nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.drop(self.attention(self.attention_norm(x)))
        return x + self.drop(self.mlp(self.mlp_norm(x)))


def reference_points(height: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns, each h×2h×9, of every pixel's neighbours on its tangent plane, as the authors place them.

    They leave out the half-pixel shift, and their arctangent keeps a point that passes a pole on the near side.
    """
    width = 2 * height
    down, right = np.pi / height * (np.mgrid[:3, :3].reshape(2, POINTS) - 1)
    x = np.tan(right)
    y = np.tan(down) / np.cos(down)
    angle = np.pi * (np.arange(height)[:, None, None] / height - 0.5)
    sine = (np.sin(angle) + y * np.cos(angle)) / np.sqrt(1 + x * x + y * y)
    rows = height * (0.5 + np.arcsin(sine.clip(-1, 1)) / np.pi)
    turn = np.arctan(x / (np.cos(angle) - y * np.sin(angle)))
    columns = (np.arange(width)[:, None] + width / (2 * np.pi) * turn) % width
    # On the seam, columns 0 and w sample differently. These are the sides that the authors' rounding chooses.
    columns[np.minimum(columns, width - columns) < _SEAM] = 0
    if height >= 32 and width % 4 == 0:
        columns[0, 3 * width // 4, 5] = width
    return np.broadcast_to(rows, columns.shape), columns


@cached_table
def _sampled_references(height: int, device: torch.device, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Where those points are read, 1×(h·2h)×1×9. The authors scale for one corner convention and sample in another."""
    rows, columns = (points.reshape(1, -1, 1, POINTS) for points in reference_points(height))
    rows = rows * height / (height - 1) - 0.5
    columns = columns * 2 * height / (2 * height - 1) - 0.5
    return as_table(rows, device, dtype), as_table(columns, device, dtype)

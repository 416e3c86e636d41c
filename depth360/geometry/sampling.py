"""Bilinear sampling of channels-last maps at arbitrary points."""

import torch
import torch.nn.functional as F
from torch import Tensor

from depth360.tensors import at_least_float32, no_autocast


def sample_points(values: Tensor, rows: Tensor, columns: Tensor, weights: Tensor | None = None) -> Tensor:
    """For each of Q queries and M groups of channels, the weighted sum of K bilinear samples, in at least float32.

    Args:
        values: B×h×w×M×D. Everything outside the map is 0.
        rows: (B or 1)×Q×M×K, where whole numbers are pixel centres.
        columns: Likewise.
        weights: Likewise; 1 if absent.

    Returns:
        B×Q×M×D.
    """
    values = at_least_float32(values)
    eager_on_cpu = values.is_cpu and not torch.compiler.is_compiling()
    with no_autocast(values):
        return (_by_lookup if eager_on_cpu else _by_grid)(values, rows, columns, weights)


def _by_grid(values: Tensor, rows: Tensor, columns: Tensor, weights: Tensor | None) -> Tensor:
    count, height, width, groups, _ = values.shape
    grid = torch.stack([(2 * columns + 1) / width - 1, (2 * rows + 1) / height - 1], -1)
    grid = grid.expand(count, -1, -1, -1, -1).transpose(1, 2).flatten(0, 1)
    samples = F.grid_sample(values.permute(0, 3, 4, 1, 2).flatten(0, 1), grid, align_corners=False)
    samples = samples.unflatten(0, (count, groups))  # B×M×D×Q×K
    if weights is not None:
        samples = samples * weights.transpose(1, 2)[:, :, None]
    return samples.sum(-1).permute(0, 3, 1, 2)


def _by_lookup(values: Tensor, rows: Tensor, columns: Tensor, weights: Tensor | None) -> Tensor:
    """On a CPU, ``grid_sample`` gathers one value at a time. This sums whole rows of D, and stores no sample."""
    count, height, width, groups, channels = values.shape
    top, above, below = _taps(rows, height)
    left, before, after = _taps(columns, width)
    if weights is not None:
        above = above * weights
        below = below * weights
    first = torch.arange(count, dtype=torch.int32).view(-1, 1, 1, 1) * height
    index = ((first + top) * width + left) * groups + torch.arange(groups, dtype=torch.int32)[:, None]
    down = width * groups * (height > 1)
    right = groups * (width > 1)
    indices = torch.cat([index, index + right, index + down, index + (down + right)], -1)
    factors = torch.cat([above * before, above * after, below * before, below * after], -1).expand_as(indices)
    sums = F.embedding_bag(
        indices.flatten(0, 2), values.reshape(-1, channels), mode="sum", per_sample_weights=factors.flatten(0, 2)
    )
    return sums.view(count, -1, groups, channels)


def _taps(position: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """The first of two neighbouring pixels inside an axis, and the weight of each."""
    first = position.detach().floor().nan_to_num_().clamp_(0, max(size - 2, 0))
    past = position - first
    return first.int(), F.relu(1 - past.abs()), F.relu(1 - (past - 1).abs()) * (size > 1)

"""Cutting panoramas into tangent patches and merging patches back. Both are differentiable and at least float32."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from depth360.geometry import sphere
from depth360.geometry.patch_layout import PatchLayout
from depth360.tensors import as_table, at_least_float32, cached_table


def cut_patches(panorama: Tensor, layout: PatchLayout, size: int) -> Tensor:
    """Sample B×C×H×2H into B×N×C×size×size."""
    x = at_least_float32(panorama)
    patches = sample_sphere(x, _cut_grid(layout, size, x.shape[-2], x.device, x.dtype))
    return patches.unflatten(2, (layout.count, size)).transpose(1, 2)


def sphere_grid(rays: np.ndarray, height: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """The 1×h×w×2 places of h×w×3 rays in a panorama padded by one pixel all round."""
    longitude, latitude = sphere.angles(rays)
    x = longitude / np.pi * height / (height + 1)
    y = -latitude / (np.pi / 2) * height / (height + 2)
    return as_table(np.stack([x, y], -1)[None], device, dtype)


def sample_sphere(panorama: Tensor, grid: Tensor) -> Tensor:
    """Sample B×C×H×2H bilinearly at a :func:`sphere_grid`, across the seam and the poles."""
    x = at_least_float32(panorama)
    height = x.shape[-2]
    over_poles = x[..., :1, :].roll(height, -1), x[..., -1:, :].roll(height, -1)
    x = torch.cat([over_poles[0], x, over_poles[1]], -2)
    x = torch.cat([x[..., -1:], x, x[..., :1]], -1)
    return _sample(x, grid)


def merge_patches(
    patches: Tensor, layout: PatchLayout, height: int, confidence: Tensor | None = None, feather: bool = False
) -> Tensor:
    """Average B×N×C×P×P patches into a B×C×H×2H panorama.

    Args:
        patches: Values on the grid of :func:`cut_patches`.
        layout: The layout they were cut with.
        height: H.
        confidence: B×N×1×P×P weights; equal weights if absent.
        feather: Also fade each patch's weight towards its border.
    """
    x = at_least_float32(patches)
    table = _merge_table(layout, x.shape[-1], height, x.device, x.dtype)
    return merge_by_table(x, MergeTable(table.pixel, table.grid, table.weight if feather else None), height, confidence)


class MergeTable(NamedTuple):
    """One entry for each of the E pairs of a panorama pixel and a patch that sees it: about two per pixel."""

    pixel: Tensor  # E flat indices into the panorama
    grid: Tensor  # 1×1×E×2 places in the stack of padded patches
    weight: Tensor | None  # E weights; equal ones if absent


def merge_by_table(x: Tensor, table: MergeTable, height: int, confidence: Tensor | None) -> Tensor:
    """:func:`merge_patches` for patches in the table's dtype."""
    weight = torch.ones_like(x[:, :, :1]) if confidence is None else confidence.to(x.dtype)
    # Patches are stacked into one tall image; a repeated edge row keeps rounding from mixing neighbours.
    stack = torch.cat([x * weight, weight], 2).transpose(1, 2)
    stack = torch.cat([stack[..., :1, :], stack, stack[..., -1:, :]], -2).flatten(2, 3)
    samples = _sample(stack, table.grid).squeeze(2)
    if table.weight is not None:
        samples = samples * table.weight
    sums = samples.new_zeros(*samples.shape[:2], 2 * height * height)
    sums = sums.scatter_add(2, table.pixel.expand_as(samples), samples).unflatten(2, (height, 2 * height))
    return sums[:, :-1] / sums[:, -1:].clamp(min=1e-8)


def _sample(image: Tensor, grid: Tensor) -> Tensor:
    return F.grid_sample(image, grid.expand(image.shape[0], -1, -1, -1), padding_mode="border", align_corners=False)


@cached_table
def _cut_grid(layout: PatchLayout, size: int, height: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    return sphere_grid(layout.rays(size).reshape(-1, size, 3), height, device, dtype)


def build_merge_table(
    views: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]], size: int, device: torch.device, dtype: torch.dtype
) -> MergeTable:
    """The table for patches of side ``size``.

    Each view is a patch's pixels and places, as :meth:`PatchLayout.views` gives them, and a weight for each.
    """
    pixels = []
    grids = []
    weights = []
    for patch, (seen, (east, north), weight) in enumerate(views):
        row = (patch + 0.5) * (size + 2) - north * size / 2
        pixels.append(torch.from_numpy(seen).to(device))
        grids.append(as_table(np.stack([east, 2 * row / (len(views) * (size + 2)) - 1], -1), device, dtype))
        weights.append(as_table(weight, device, dtype))
    return MergeTable(torch.cat(pixels), torch.cat(grids)[None, None], torch.cat(weights))


@cached_table
def _merge_table(layout: PatchLayout, size: int, height: int, device: torch.device, dtype: torch.dtype) -> MergeTable:
    feathered = [(seen, places, (1 - np.abs(places)).prod(0) + 1e-3) for seen, places in layout.views(height)]
    return build_merge_table(feathered, size, device, dtype)

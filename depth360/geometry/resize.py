"""Resizing panoramas and their feature maps without a seam."""

import numpy as np
import torch
from torch import Tensor

from depth360.tensors import as_table, at_least_float32, cached_table


def resize_panorama(x: Tensor, height: int) -> Tensor:
    """Resize B×C×h×w bilinearly to B×C×height×2·height, across the seam, and antialiased where it shrinks.

    As two matrix products it has a deterministic gradient on a GPU, and means the same in ONNX.
    """
    channels, rows_in, columns_in = x.shape[1:]
    if rows_in == height and columns_in == 2 * height:
        return x
    dtype = at_least_float32(x[:0]).dtype
    down = _weights(rows_in, height, False, x.device, dtype).to(x.dtype)
    across = _weights(columns_in, 2 * height, True, x.device, dtype).to(x.dtype)
    if channels < 8:
        return down @ x @ across.T
    rows = down @ (across @ x.permute(0, 2, 3, 1)).flatten(2)  # it stays channels-last
    return rows.unflatten(2, (2 * height, channels)).permute(0, 3, 1, 2)


@cached_table
def _weights(old: int, new: int, circular: bool, device: torch.device, dtype: torch.dtype) -> Tensor:
    distance = np.abs((np.arange(new)[:, None] + 0.5) * old / new - np.arange(old) - 0.5)
    if circular:
        distance = np.minimum(distance, old - distance)
    tent = (1 - distance / max(old / new, 1)).clip(0)
    return as_table(tent / tent.sum(1, keepdims=True), device, dtype)

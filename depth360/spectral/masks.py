"""Masks that keep a subband's significant coefficients. Each takes B×C×h×w and returns booleans of that shape."""

import math
from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

MaskKind = Literal["peak", "visu", "paper", "none"]


def peak_mask(subband: Tensor) -> Tensor:
    """The authors' released mask: the peaks of overlapping windows of 7, along rows or along columns."""
    magnitude = subband.abs()
    along_rows = _window_peaks(magnitude, (1, 7), stride=(1, 3), padding=(0, 3))
    return along_rows | _window_peaks(magnitude, (7, 1), stride=(3, 1), padding=(3, 0))


def visu_mask(subband: Tensor) -> Tensor:
    """VisuShrink: non-zero coefficients of at least ``median(|c|)·√(2 ln N)/0.6745``, for N per subband."""
    magnitude = subband.abs()
    count = subband.shape[-2] * subband.shape[-1]
    lower_half = magnitude.flatten(-2).topk((count + 1) // 2, largest=False, sorted=False).values  # ONNX has no median
    median = lower_half.amax(-1)[..., None, None]
    return (magnitude >= median * (math.sqrt(2 * math.log(count)) / 0.6745)) & (magnitude > 0)


def paper_mask(subband: Tensor) -> Tensor:
    """Algorithm 1 of the paper: peaks of 7×1 windows, then of 1×7 windows among those, that pass VisuShrink.

    The threshold comes from the whole subband, since the median is 0 once the peaks are picked.
    """
    magnitude = subband.abs()
    first = _window_peaks(magnitude, (7, 1), ceil_mode=True)
    return first & _window_peaks(magnitude * first, (1, 7), ceil_mode=True) & visu_mask(subband)


def _window_peaks(
    magnitude: Tensor,
    window: tuple[int, int],
    stride: tuple[int, int] | None = None,
    padding: tuple[int, int] = (0, 0),
    ceil_mode: bool = False,
) -> Tensor:
    """Mark each window's largest entry; ties go to the lowest index."""
    _, where = F.max_pool2d(magnitude, window, stride, padding, ceil_mode=ceil_mode, return_indices=True)
    marks = torch.zeros_like(magnitude, dtype=torch.bool).flatten(-2)
    return marks.scatter(-1, where.flatten(-2), True).view(magnitude.shape)


MASKS: dict[str, Callable[[Tensor], Tensor]] = {"peak": peak_mask, "visu": visu_mask, "paper": paper_mask}

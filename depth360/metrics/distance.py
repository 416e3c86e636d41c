"""Error by the distance of the truth."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

BINS = 20  # of equal width, from 0 to the dataset's range


def sums_by_distance(p: Tensor, g: Tensor, valid: Tensor, max_depth: float) -> Tensor:
    """B×2×BINS: the sum of the relative errors in each bin, and its number of pixels. A bin includes its far edge.

    Args:
        p: B×H×W metres, from :meth:`Protocol.prepare`.
        g: The truth, likewise.
        valid: Where it counts.
        max_depth: The far edge of the last bin, in metres.
    """
    bins = ((g * (BINS / max_depth)).ceil().long() - 1).clamp(0, BINS - 1)
    rows = p.new_zeros(*p.shape[:2], BINS)  # row by row, so that float32 sums stay short
    sums = [rows.scatter_add(2, bins, values).sum(1) for values in ((p - g).abs() / g, valid.to(p.dtype))]
    return torch.stack(sums, 1)


def distance_profile(sums: np.ndarray, max_depth: float) -> dict[str, Any]:
    """From n×2×BINS sums: the bins' edges in metres, and the AbsRel and the number of all the pixels in each."""
    errors, pixels = sums.astype(np.float64).sum(0).tolist()
    return {
        "edges": np.linspace(0, max_depth, BINS + 1).tolist(),
        "absrel": [error / count if count else None for error, count in zip(errors, pixels, strict=True)],
        "pixels": list(map(round, pixels)),
    }

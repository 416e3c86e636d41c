"""Metrics that compare depths pixel by pixel.

The functions take B×H×W maps from :meth:`Protocol.prepare` and return B scores per name, on the same device. A score
is NaN where an image has no pixel for it.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from depth360.geometry import sphere
from depth360.geometry.icosahedron import icosahedron_vertices
from depth360.tensors import cached_table

DELTAS = {"d105": 1.05, "d110": 1.1, "d1": 1.25, "d2": 1.25**2, "d3": 1.25**3}
DIRECT = ("mae", "absrel", "sqrel", "rmse", "rmse_ln", "rmse_log10", "silog", "log10", *DELTAS)
ROOTS = ("rmse", "rmse_ln", "rmse_log10")  # the roots of means


def mean_over(valid: Tensor, row_weights: Tensor) -> tuple[Callable[[Tensor], Tensor], Tensor]:
    """A function that averages maps over ``valid``, outside which they must be 0, and each image's total weight."""
    total = (valid.sum(-1) * row_weights).sum(-1)
    return lambda values: (values.sum(-1) * row_weights).sum(-1) / total, total


def direct_metrics(p: Tensor, g: Tensor, valid: Tensor, row_weights: Tensor) -> dict[str, Tensor]:
    """The :data:`DIRECT` scores, with the ``weight`` and mean ``log_error`` that pooling them needs."""
    mean, weight = mean_over(valid, row_weights)
    error = (p - g).abs()
    quotient = p / g
    relative = error / g
    log_error = quotient.log()
    ratio = torch.maximum(quotient, g / p)
    rmse_ln = mean(log_error.square()).sqrt()
    mean_log_error = mean(log_error)
    return {
        "mae": mean(error),
        "absrel": mean(relative),
        "sqrel": mean(error * relative),
        "rmse": mean(error.square()).sqrt(),
        "rmse_ln": rmse_ln,
        "rmse_log10": rmse_ln / math.log(10),
        # Centring first avoids the cancellation in mean(e²) − mean(e)².
        "silog": mean((log_error - mean_log_error[:, None, None]).where(valid, 0).square()).sqrt(),
        "log10": mean(log_error.abs()) / math.log(10),
        **{name: 1 - mean(ratio >= limit) for name, limit in DELTAS.items()},
        "weight": weight,
        "log_error": mean_log_error,
    }


def icosahedral_deltas(p: Tensor, g: Tensor, valid: Tensor) -> dict[str, Tensor]:
    """δ at the pixels nearest to 40,962 points spread evenly over the sphere."""
    pixels = _icosahedron_pixels(p.shape[-2], p.shape[-1], p.device)
    p, g, valid = (x.flatten(1)[:, pixels] for x in (p, g, valid))
    ratio = torch.maximum(p / g, g / p)
    return {f"ico_{name}": 1 - (ratio >= limit).sum(1) / valid.sum(1) for name, limit in DELTAS.items()}


@cached_table
def _icosahedron_pixels(height: int, width: int, device: torch.device) -> Tensor:
    longitude, latitude = sphere.angles(icosahedron_vertices(6))
    # Some points lie exactly between two pixels; the nudge sends them the same way on every machine.
    row = np.minimum(((0.5 - latitude / np.pi) * height + 1e-6).astype(np.int64), height - 1)
    column = ((longitude / np.pi + 1) * width / 2 + 1e-6).astype(np.int64) % width
    return torch.from_numpy(np.sort(row * width + column)).to(device)

"""Metrics of shape: surface normals, the seam and error by latitude. Arguments are as in :mod:`.direct`."""

import numpy as np
import torch
from torch import Tensor

from depth360.geometry import sphere
from depth360.metrics.catalogue import LATITUDE_BANDS
from depth360.metrics.direct import mean_over
from depth360.tensors import as_table, cached_table

_NORMAL_LIMITS = {"normal_1125": 11.25, "normal_225": 22.5, "normal_30": 30.0}  # degrees

Vectors = tuple[Tensor, Tensor, Tensor]


def normal_metrics(p: Tensor, g: Tensor, valid: Tensor, row_weights: Tensor) -> dict[str, Tensor]:
    """The angle between the two maps' normals: its RMSE in degrees, and the shares below 11.25°, 22.5° and 30°."""
    valid = (valid & valid.roll(-1, -1))[:, :-1] & valid[:, 1:]
    a, b = _normals(p), _normals(g)
    cross = _cross(a, b)
    angle = torch.atan2(_dot(cross, cross).sqrt(), _dot(a, b)).rad2deg().where(valid, 0)
    mean, _ = mean_over(valid, row_weights[:-1])
    shares = {name: 1 - mean(angle >= limit) for name, limit in _NORMAL_LIMITS.items()}
    return {"normal_rmse": mean(angle.square()).sqrt(), **shares}


def seam_error(p: Tensor, g: Tensor, valid: Tensor, row_weights: Tensor) -> dict[str, Tensor]:
    """How far the step from the last column to the first is from the true step, in metres, averaged over rows."""
    both = valid[..., :1] & valid[..., -1:]
    ends = slice(None, None, p.shape[-1] - 1)
    error = p[..., ends] - g[..., ends]
    return {"seam": mean_over(both, row_weights)[0](error.diff().abs().where(both, 0))}


def error_by_latitude(p: Tensor, g: Tensor, valid: Tensor, row_weights: Tensor) -> dict[str, Tensor]:
    """AbsRel in each of :data:`LATITUDE_BANDS`."""
    rows = p.shape[-2]
    count = len(LATITUDE_BANDS)
    band = (2 * torch.arange(rows, device=p.device) + 1) * count // (2 * rows)
    weights = row_weights * (band == torch.arange(count, device=p.device)[:, None])
    means = mean_over(valid[:, None], weights)[0](((p - g).abs() / g)[:, None])
    return {f"absrel_{name}": mean for name, mean in zip(LATITUDE_BANDS, means.unbind(1), strict=True)}


def _normals(depth: Tensor) -> Vectors:
    """The cross product of the steps to the points right of and below each pixel, B×(H−1)×W, not normalised."""
    x, y, z = (depth * axis for axis in _rays(depth.shape[-2], depth.shape[-1], depth.device, depth.dtype))
    right_x, right_y, right_z = ((c.roll(-1, -1) - c)[:, :-1] for c in (x, y, z))
    return _cross((right_x, right_y, right_z), (x.diff(dim=1), y.diff(dim=1), z.diff(dim=1)))


def _cross(a: Vectors, b: Vectors) -> Vectors:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _dot(a: Vectors, b: Vectors) -> Tensor:
    return (a[0] * b[0]).addcmul_(a[1], b[1]).addcmul_(a[2], b[2])


@cached_table
def _rays(height: int, width: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    rays = sphere.direction(sphere.longitudes(width), sphere.latitudes(height)[:, None])
    return as_table(np.moveaxis(rays, -1, 0), device, dtype)

"""Exact ray casting of a scene onto an equirectangular grid.

A ray is inside an upright solid's outline over a stretch that depends on the column alone, and between its top and
bottom over a stretch that depends on the row alone. A pixel only intersects the two. Stretches are measured along the
floor. A leaning solid is intersected in full, within the pixels of the upright box around it.
"""

from typing import Any

import numpy as np

from depth360.data.rooms.scene import Scene, Shape, Solid, Vector, upright_half
from depth360.geometry import sphere


def cast(scene: Scene, origin: Vector, heading: float, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Cast a ray through every pixel centre. Solids that contain ``origin`` are not seen.

    Returns:
        H×2H float32 metres along the ray (infinite on a miss), and the H×2H indices of the solids hit.
    """
    yaw = scene.columns["yaw"]
    pitch = scene.columns["pitch"]
    half = upright_half(scene.columns["half"], pitch)
    shape = np.where(pitch, Shape.BOX, scene.columns["shape"])
    latitude = sphere.latitudes(height)
    # In each solid's own frame, scaled so that it fills [−1, 1]³.
    start = to_local(np.array(origin) - scene.columns["centre"], yaw) / half
    x, y, z = start.T[:, :, None]
    longitude = sphere.longitudes(2 * height) + heading
    cos, sin = np.cos(yaw)[:, None], np.sin(yaw)[:, None]
    dx = (np.sin(longitude) * cos - np.cos(longitude) * sin) / half[:, :1]
    dz = (np.cos(longitude) * cos + np.sin(longitude) * sin) / half[:, 2:]
    dy = np.tan(latitude) / half[:, 1:2]

    with np.errstate(divide="ignore", invalid="ignore"):
        (x_in, x_out) = _slab(x, dx)
        (z_in, z_out) = _slab(z, dz)
        (row_in, row_out) = _slab(y, dy)
        column_in = np.maximum(x_in, z_in)
        column_out = np.minimum(x_out, z_out)
        a, b, c = dx * dx + dz * dz, x * dx + z * dz, x * x + z * z - 1
        curved = shape != Shape.BOX
        ellipsoid = shape == Shape.ELLIPSOID
        column_in[curved], column_out[curved] = _roots(a[curved], b[curved], c[curved])

        columns = column_out > np.maximum(column_in, 0)
        nearest = np.min(column_in, 1, where=columns, initial=np.inf)[:, None]
        farthest = np.max(column_out, 1, where=columns, initial=0)[:, None]
        rows = (row_out > np.maximum(nearest, 0)) & (row_in < farthest)
        first_row = rows.argmax(1)
        last_row = height - rows[:, ::-1].argmax(1)
        owners, edges = np.nonzero(np.diff(columns & rows.any(1, keepdims=True), prepend=False, append=False))

        reach = np.full((height, 2 * height), np.inf, np.float32)
        hit = np.zeros(reach.shape, np.int32)
        row_in, row_out, column_in, column_out = (
            t.astype(np.float32) for t in (row_in, row_out, column_in, column_out)
        )
        for k, left, right in zip(owners[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True):
            i, j = slice(first_row[k], last_row[k]), slice(left, right)
            if pitch[k]:
                step = dx[k, j] * half[k, 0], dy[k, i, None] * half[k, 1], dz[k, j] * half[k, 2]
                enter, leave = _leaning(scene.solids[k], start[k] * half[k], step)
            elif ellipsoid[k]:
                slope = dy[k, i, None]
                enter, leave = _roots(a[k, j] + slope * slope, b[k, j] + y[k] * slope, c[k] + y[k] * y[k])
            else:
                enter = np.maximum(row_in[k, i, None], column_in[k, j])
                leave = np.minimum(row_out[k, i, None], column_out[k, j])
            closer = (enter < np.minimum(leave, reach[i, j])) & (enter > 0)
            np.copyto(reach[i, j], enter, where=closer, casting="same_kind")
            np.copyto(hit[i, j], k, where=closer)
    return reach / np.cos(latitude).astype(np.float32)[:, None], hit


def to_local(vector: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """Express ...×3 world vectors in frames turned by ``yaw``."""
    x, y, z = np.moveaxis(vector, -1, 0)
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.stack([x * cos - z * sin, y, x * sin + z * cos], -1)


def unpitch(x: Any, y: Any, z: Any, pitch: Any) -> tuple[Any, Any, Any]:
    """Express a vector's parts in frames that lean by ``pitch``."""
    cos, sin = np.cos(pitch), np.sin(pitch)
    return x, y * cos + z * sin, z * cos - y * sin


def _leaning(solid: Solid, start: np.ndarray, step: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Where rays enter and leave a solid. They are given from its centre, in the frame of its yaw."""
    (x, y, z), (dx, dy, dz) = (
        [part / half for part, half in zip(unpitch(v[0], v[1], v[2], solid.pitch), solid.half, strict=True)]
        for v in (start, step)
    )
    if solid.shape == Shape.ELLIPSOID:
        return _roots(dx * dx + dy * dy + dz * dz, x * dx + y * dy + z * dz, x * x + y * y + z * z - 1)
    if solid.shape == Shape.CYLINDER:
        enter, leave = _roots(dx * dx + dz * dz, x * dx + z * dz, x * x + z * z - 1)
    else:
        (x_in, x_out) = _slab(x, dx)
        (z_in, z_out) = _slab(z, dz)
        enter = np.maximum(x_in, z_in)
        leave = np.minimum(x_out, z_out)
    y_in, y_out = _slab(y, dy)
    return np.maximum(enter, y_in), np.minimum(leave, y_out)


def _slab(start: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where ``start + s·step`` enters and leaves [−1, 1]."""
    low, high = (-1 - start) / step, (1 - start) / step
    return np.minimum(low, high), np.maximum(low, high)


def _roots(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The roots of ``a·s² + 2b·s + c`` in order, NaN if it has none."""
    root = np.sqrt(b * b - a * c)
    return (-b - root) / a, (-b + root) / a

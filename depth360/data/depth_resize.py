"""Resizing depth without making any up."""

import numpy as np


def resize_depth(depth: np.ndarray, height: int) -> np.ndarray:
    """Take the value under each new pixel's centre, so that no hole or edge is blended into a made-up depth."""
    rows = (2 * np.arange(height) + 1) * depth.shape[0] // (2 * height)
    columns = (2 * np.arange(2 * height) + 1) * depth.shape[1] // (4 * height)
    return depth.take(rows, 0).take(columns, 1)


def is_sparse(measured: np.ndarray) -> bool:
    """Whether an h×w mask is of points or scan lines: most of its pixels lack a neighbour below or to the right."""
    corner = measured[:-1, :-1]
    joined = corner & measured[1:, :-1] & measured[:-1, 1:]
    return bool(2 * np.count_nonzero(joined) < np.count_nonzero(corner))


def resize_sparse_depth(depth: np.ndarray, height: int) -> np.ndarray:
    """Give each new pixel the measured point within it that is nearest its centre. Holes are 0, before and after."""
    resized = resize_depth(depth, height)
    rows, columns = np.nonzero(depth)
    y = (rows + 0.5) * height / depth.shape[0]
    x = (columns + 0.5) * 2 * height / depth.shape[1]
    by_distance = np.argsort(np.hypot(y % 1 - 0.5, x % 1 - 0.5), kind="stable")
    pixels, first = np.unique((y.astype(int) * 2 * height + x.astype(int))[by_distance], return_index=True)
    nearest = by_distance[first]
    resized.flat[pixels] = depth[rows[nearest], columns[nearest]]
    return resized

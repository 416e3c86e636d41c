"""A panorama's depth along the ray from Matterport3D's 18 views of z-depth."""

from collections.abc import Iterable, Iterator
from functools import cache

import cv2
import numpy as np

from depth360.data.layouts.matterport3d import Mode
from depth360.data.stitching.cameras import Camera
from depth360.geometry import sphere

UNITS_PER_METRE = 4000  # in the views and in the panorama
_FARTHEST = 65535
_GRID_HEIGHT = 128  # of the coarse panorama on which a view's extent is found
_COARSE_WIDTH = 160  # of the reduced view that gives the first guess of depth
_NEAREST_SURFACE = 0.4  # metres; bounds the parallax that is searched
_AGREEMENT = 0.03  # between the depth that a reading assumed and the depth that it found


def stitch_depth(views: Iterable[np.ndarray], cameras: Iterable[Camera], mode: Mode, height: int) -> np.ndarray:
    """Average the views that see each ray. Holes are not filled.

    Args:
        views: h×w uint16 z-depth in 1/4000 m, where 0 is a hole.
        cameras: The camera of each view.
        mode: ``exact`` measures from the panorama's centre. ``unifuse`` repeats the errors of UniFuse's script.
        height: The panorama's rows.

    Returns:
        height×2·height uint16 distance along the ray in 1/4000 m. It saturates at 65535, and 0 is a hole.
    """
    read = _read_exactly if mode == "exact" else _read_like_unifuse
    longitudes = sphere.longitudes(2 * height)
    latitudes = sphere.latitudes(height)
    total = np.zeros((height, 2 * height), np.float32)
    count = np.zeros(total.shape, np.uint8)
    for view, camera in zip(views, cameras, strict=True):
        for rows, columns in _extent(view.shape, camera, height):
            distance = read(view, camera, *_project(camera.axes, longitudes[columns], latitudes[rows]))
            total[rows, columns] += distance
            count[rows, columns] += distance > 0
    total /= np.maximum(count, 1)
    return np.minimum(total.round(), _FARTHEST).astype(np.uint16)


def _read_like_unifuse(view: np.ndarray, camera: Camera, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Distances as in UniFuse's script, which ignores the camera's offset and counts cy from the top.

    It crops the view around the principal point, and takes the crop's width and height for the focal lengths.
    """
    (fx, _, cx), (_, fy, cy), _ = camera.intrinsics.tolist()
    crop_width = round(2 * min(cx, view.shape[1] - cx))
    crop_height = round(2 * min(cy, view.shape[0] - cy))
    z = _nearest(view, cx + fx * x, cy - fy * y)
    across = x * (fx / crop_width)
    upward = y * (fy / crop_height)
    inside = (np.abs(across) <= 0.5) & (np.abs(upward) <= 0.5)
    return z * inside * np.sqrt(1 + across * across + upward * upward)


def _read_exactly(view: np.ndarray, camera: Camera, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Distances from the panorama's centre, which lies up to 3.6 cm from a camera's.

    So the pixel that shows a ray's end depends on the depth sought, and the two are found by fixed-point iteration.
    That starts from the nearest surface around, so that the foreground wins. It does not settle where the ray's end
    is hidden from this camera, which then gives 0.
    """
    (fx, _, cx), (_, fy, cy), _ = camera.intrinsics.tolist()
    right, up, forward = (camera.origin * UNITS_PER_METRE).tolist()
    # The point of z-depth z on a ray appears at column + column_shift / z and row + row_shift / z.
    column = cx + fx * x
    row = (len(view) - 1 - cy) - fy * y
    column_shift = fx * (right - forward * x)
    row_shift = fy * (forward * y - up)

    guess = _foreground(view, column, row, reach=fx * _parallax(camera))
    for _ in range(2):
        z = _nearest(view, column + column_shift / guess, row + row_shift / guess, cv2.BORDER_REPLICATE)
        np.copyto(guess, z, where=z > 0)
    z = _nearest(view, column + column_shift / guess, row + row_shift / guess)
    settled = np.abs(z - guess) <= _AGREEMENT * guess
    return np.maximum(z - forward, 0) * settled * np.sqrt(1 + x * x + y * y)


def _foreground(view: np.ndarray, column: np.ndarray, row: np.ndarray, reach: float) -> np.ndarray:
    """The least depth within about ``reach`` pixels of each position; never 0."""
    step = max(view.shape[1] // _COARSE_WIDTH, 1)
    coarse = view[step // 2 :: step, step // 2 :: step]
    window = np.ones((2 * round(reach / step) + 1,) * 2, np.uint8)
    least = cv2.erode(np.where(coarse > 0, coarse, _FARTHEST), window)
    return _nearest(least, (column - step // 2) / step, (row - step // 2) / step, cv2.BORDER_REPLICATE)


def _nearest(image: np.ndarray, column: np.ndarray, row: np.ndarray, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    return cv2.remap(image, column, row, cv2.INTER_NEAREST, borderMode=border).astype(np.float32)


def _parallax(camera: Camera) -> float:
    """The largest angle, in radians, between the rays to one point from the camera and from the panorama's centre."""
    return float(np.linalg.norm(camera.origin)) / _NEAREST_SURFACE


def _project(axes: np.ndarray, longitudes: np.ndarray, latitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a grid of rays meets the plane one unit ahead of a camera: x right and y up, rows×columns float32.

    A ray that points backwards lands far outside any view.
    """
    by_column = (axes[:, :1] * np.sin(longitudes) + axes[:, 2:] * np.cos(longitudes)).astype(np.float32)
    by_row = (axes[:, 1:2] * np.tan(latitudes)).astype(np.float32)
    right, up, forward = by_column[:, None] + by_row[:, :, None]
    behind = forward < 0.01
    forward[behind] = 0.01
    right[behind] = 1
    return right / forward, up / forward


def _extent(shape: tuple[int, ...], camera: Camera, height: int) -> Iterator[tuple[slice, slice]]:
    """Blocks of the panorama that hold every ray which a view may show: two if it crosses the seam."""
    (fx, _, cx), (_, fy, cy), _ = camera.intrinsics
    margin = _parallax(camera) + 2 * np.pi / _GRID_HEIGHT
    right, up, forward = np.einsum("ij,jrc->irc", camera.axes.astype(np.float32), _grid())
    seen = np.abs(right) < forward * max(cx, shape[1] - cx) / fx + margin
    seen &= np.abs(up) < forward * max(cy, shape[0] - cy) / fy + margin
    for rows in _runs(seen.any(1), height):
        for columns in _runs(seen.any(0), 2 * height):
            yield rows, columns


def _runs(flags: np.ndarray, length: int) -> list[slice]:
    """The stretches of true ``flags``, as slices of an axis of ``length`` pixels."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)) * length / len(flags)
    return [slice(int(start), int(np.ceil(stop))) for start, stop in edges.reshape(-1, 2)]


@cache
def _grid() -> np.ndarray:
    return np.moveaxis(sphere.pixel_directions(_GRID_HEIGHT), -1, 0).astype(np.float32, order="C")

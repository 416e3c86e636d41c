"""A panorama's colour from the six faces of Matterport3D's skybox."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from depth360.geometry import sphere

FACES = ((-90, 90), (-90, 0), (0, 0), (90, 0), (180, 0), (-90, -90))  # longitude and latitude in degrees


def stitch_color(faces: Sequence[np.ndarray], height: int) -> np.ndarray:
    """Sample six S×S×3 faces bilinearly into a height×2·height×3 panorama, whose centre is that of face 2."""
    return cv2.remap(np.concatenate(faces), *_positions(len(faces[0]), height), cv2.INTER_LINEAR)


@lru_cache(maxsize=1)
def _positions(size: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Each panorama pixel's column and row in the faces, stacked from top to bottom."""
    frames = sphere.tangent_frames(*np.radians(FACES).T)
    longitudes = sphere.longitudes(2 * height)
    columns, rows = np.empty((2, height, 2 * height), np.float32)
    for row, latitude in enumerate(sphere.latitudes(height)):  # row by row, to need little memory
        rays = sphere.direction(longitudes, latitude)
        face = (rays @ frames[:, 2].T).argmax(1)
        right, up, forward = np.einsum("nij,nj->in", frames[face], rays)
        columns[row] = np.clip((1 + right / forward) * size / 2 - 0.5, 0, size - 1)
        rows[row] = np.clip((1 - up / forward) * size / 2 - 0.5, 0, size - 1) + face * size
    return columns, rows

"""Equirectangular coordinates: row 0 is the zenith, pixel centres lie at half-integers, y points up.

Longitude 0 is the centre of the image and looks along +z; longitude π/2 looks along +x.
"""

import numpy as np

MAX_HEIGHT = 4096


def longitudes(width: int) -> np.ndarray:
    """The longitude of each column, in radians from −π to π."""
    return 2 * np.pi * (np.arange(width) + 0.5) / width - np.pi


def latitudes(height: int) -> np.ndarray:
    """The latitude of each row, in radians from π/2 down to −π/2."""
    return np.pi / 2 - np.pi * (np.arange(height) + 0.5) / height


def direction(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """Unit vectors, ...×3, for angles in radians that broadcast together."""
    x, z = np.cos(latitude) * np.sin(longitude), np.cos(latitude) * np.cos(longitude)
    return np.stack([x, np.broadcast_to(np.sin(latitude), x.shape), z], -1)


def tangent_frames(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """...×3×3: the east, north and forward axes, as rows, at angles that broadcast together."""
    east = direction(longitude + np.pi / 2, np.zeros_like(latitude))
    return np.stack([east, direction(longitude, latitude + np.pi / 2), direction(longitude, latitude)], -2)


def angles(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitude and latitude in radians of ...×3 vectors of any length."""
    x, y, z = np.moveaxis(vector, -1, 0)
    return np.arctan2(x, z), np.arctan2(y, np.sqrt(x * x + z * z))


def pixel_position(vector: np.ndarray, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The fractional column and row that ...×3 vectors point at, where whole numbers are pixel centres."""
    longitude, latitude = angles(vector)
    return (longitude / np.pi + 1) * height - 0.5, (0.5 - latitude / np.pi) * height - 0.5


def pixel_directions(height: int) -> np.ndarray:
    """The unit ray through every pixel centre, H×2H×3 in float64."""
    return direction(longitudes(2 * height), latitudes(height)[:, None])


def cube_face_cosines(height: int, width: int) -> np.ndarray:
    """For each pixel, the cosine between its ray and the axis of its face of an upright cube: H×W float32."""
    longitude = longitudes(width)
    latitude = latitudes(height)[:, None]
    sideways = np.maximum(np.abs(np.cos(longitude)), np.abs(np.sin(longitude))).astype(np.float32)
    return np.maximum(np.cos(latitude).astype(np.float32) * sideways, np.abs(np.sin(latitude)).astype(np.float32))

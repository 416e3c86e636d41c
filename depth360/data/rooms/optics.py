"""Light that bounces, approximated from the panorama itself, and the camera that records it."""

import cv2
import numpy as np

from depth360.data.rooms.scene import Bounds, Optics
from depth360.geometry import sphere

_COARSE = 64  # rows at which smooth effects are worked out


def openness(offset: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """How much ambient light reaches each of H×2H×3 points, from 0 to 1, given their offsets from the camera.

    A point is occluded as far as the mean of the points around it lies in front of its surface and near it.
    """
    occlusion = np.zeros(offset.shape[:2], np.float32)
    for degrees, reach in ((1.2, 0.12), (3.5, 0.35), (9, 0.9)):
        towards = _blurred(offset, degrees) - offset
        ahead = np.einsum("ijk,ijk->ij", towards, normal)
        squared = np.einsum("ijk,ijk->ij", towards, towards)
        occlusion += ahead.clip(0) * reach / (0.15 * reach**2 + squared)
    return np.exp(-0.45 * occlusion)


def reflections(
    radiance: np.ndarray, offset: np.ndarray, normal: np.ndarray, room: Bounds, camera: np.ndarray, heading: float
) -> np.ndarray:
    """What glossy surfaces add to H×2H×3 radiance. A mirrored ray takes the colour where it leaves ``room``."""
    height = len(offset)
    view = offset / np.sqrt(np.einsum("ijk,ijk->ij", offset, offset))[..., None]
    cosine = np.einsum("ijk,ijk->ij", view, normal)[..., None]
    ray = view - 2 * cosine * normal
    low, high = np.array(room, np.float32).T - camera
    with np.errstate(divide="ignore", invalid="ignore"):
        exits = np.fmax((low - offset) / ray, (high - offset) / ray)
    length = np.fmin(np.fmin(exits[..., 0], exits[..., 1]), exits[..., 2]).clip(0, 30)
    column, row = sphere.pixel_position(offset + ray * length[..., None], height)
    column = column - heading / np.pi * height
    row = row.clip(0, height - 1)
    seen = cv2.remap(_blurred(radiance, 1.5), column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return seen * (0.05 + 0.6 * np.square(np.square(1 - np.abs(cosine))))  # Fresnel's rise at grazing angles


def record(radiance: np.ndarray, optics: Optics) -> np.ndarray:
    """Add glare around lights, and compress the range of brightness as a camera's tone mapping does."""
    radiance = radiance + optics.glare * _blurred(radiance, 3)
    surround = _blurred(np.log(radiance[..., 1] + 1e-4), 12)
    return radiance * np.exp(-optics.compression * surround)[..., None] * np.array(optics.balance, np.float32)


def _blurred(image: np.ndarray, degrees: float) -> np.ndarray:
    """A Gaussian blur of H×2H(×C) across the seam. Wide ones are taken at a lower size."""
    height = len(image)
    rows = min(height, max(round(1.5 * 180 / degrees), _COARSE))
    small = cv2.resize(image, (2 * rows, rows), interpolation=cv2.INTER_AREA)
    sigma = degrees * rows / 180
    margin = rows // 4
    blurred = cv2.GaussianBlur(cv2.copyMakeBorder(small, 0, 0, margin, margin, cv2.BORDER_WRAP), (0, 0), sigma)
    scale = rows / height
    to_small = np.array([[scale, 0, margin + (scale - 1) / 2], [0, scale, (scale - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(blurred, to_small, (2 * height, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)

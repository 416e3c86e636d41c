"""Telling from a panorama itself whether its depth fits its colour, and is a distance along the ray.

Two things hold in nearly every scene. The edges and creases of depth lie on edges of the picture. And much of the
scene is flat, which it no longer is once depth is inverted or measured along another axis.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from depth360.data.depth_resize import is_sparse, resize_depth
from depth360.data.files import resize_color
from depth360.geometry.sphere import cube_face_cosines

_HEIGHTS = (128, 64, 32)  # edges are compared at each size; finer detail adds little
_COLUMNS = 2 * _HEIGHTS[0]
_FLIPS = {"": (), "upside down": (0,), "mirrored": (1,), "upside down and mirrored": (0, 1)}  # by axis
_TOLERATED_TURN = 3.0  # degrees; stitched scans are often about 1° off
# In standard deviations of all matches: how good another match must be, and how much better than that as stored.
_CLEAR_MATCH = 4.5
_CLEAR_LEAD = 2.5
_LEAST_TRIPLES = 200
_WRONG_KINDS = (
    "looks inverted, like a disparity. Save the distance itself",
    "looks measured along the axis of each face of a cube, not along the ray. Give --data.depth_kind cube_face",
)


class Evidence(NamedTuple):
    """What one panorama shows, or several on average."""

    match: np.ndarray  # 4×256: how well the edges agree after each flip of the depth and each turn to the right
    flat: np.ndarray  # 3: the share of the scene that is flat with depth as it is, inverted, and taken from cube faces

    @classmethod
    def mean(cls, several: Sequence[Evidence]) -> Evidence:
        return cls(np.mean([one.match for one in several], 0), np.mean([one.flat for one in several], 0))

    def findings(self) -> list[str]:
        """What is wrong, each as the rest of a sentence that begins with "The depth"."""
        clearly_flatter = self.flat[1:].max() > 2 * self.flat[0] + 0.04
        return self._misalignment() + [_WRONG_KINDS[self.flat[1:].argmax()]] * bool(clearly_flatter)

    def _misalignment(self) -> list[str]:
        match = self.match / max(self.match.std(), 1e-9)
        turns = (np.arange(_COLUMNS) * 360 / _COLUMNS + 180) % 360 - 180
        as_stored = match[0, np.abs(turns) <= _TOLERATED_TURN].max()
        flip, column = np.unravel_index(match.argmax(), match.shape)
        if match.max() < max(_CLEAR_MATCH, as_stored + _CLEAR_LEAD):
            return []
        faults = []
        if abs(turn := turns[column]) > _TOLERATED_TURN:
            faults.append(f"turned about {abs(turn):.0f}° to the {'left' if turn > 0 else 'right'}")
        if flip:
            faults.append(list(_FLIPS)[flip])
        return [f"looks {' and then '.join(faults)} against its colour. Export both in the same way"]


def examine(rgb: np.ndarray, depth: np.ndarray) -> Evidence:
    """Examine H×2H×3 uint8 colour and H×2H metres, 0 where missing. Points and scan lines show no edges."""
    has_edges = not is_sparse(depth > 0)
    height = min(len(depth), _HEIGHTS[0])
    rgb = resize_color(rgb, height)
    depth = resize_depth(depth, height)
    depth = np.where(depth > 0, depth, np.float32(np.nan))
    sizes = {min(size, height) for size in _HEIGHTS}
    match = np.mean([_match(resize_color(rgb, size), resize_depth(depth, size)) for size in sizes], 0)
    readings = depth, 1 / depth, depth / cube_face_cosines(*depth.shape)
    return Evidence(match * has_edges, np.array([_flat_share(one) for one in readings]))


def _match(rgb: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The correlation of edges under every flip and turn, in its own standard deviations."""
    color_edges = _standardised(_color_edges(rgb))
    depth_edges = _standardised(_depth_edges(depth))
    spectra = np.fft.rfft([np.flip(depth_edges, axes) for axes in _FLIPS.values()])
    match = np.fft.irfft((np.fft.rfft(color_edges) * spectra.conj()).sum(1), _COLUMNS)
    return match / max(match.std(), 1e-4)


def _color_edges(rgb: np.ndarray) -> np.ndarray:
    color = rgb.astype(np.float32)
    across = np.abs(np.roll(color, 1, 1) - np.roll(color, -1, 1)).sum(2)
    return np.sqrt(np.hypot(across, 2 * np.abs(np.gradient(color, axis=0)).sum(2)))


def _depth_edges(depth: np.ndarray) -> np.ndarray:
    """Second differences of log depth, which are large at steps and creases and small on a slope. NaN is unknown."""
    log = np.log(depth)
    bend = np.abs(np.roll(log, 1, 1) + np.roll(log, -1, 1) - 2 * log)
    bend[1:-1] += np.abs(log[:-2] + log[2:] - 2 * log[1:-1])
    return np.sqrt(np.minimum(bend, 0.3))


def _standardised(edges: np.ndarray) -> np.ndarray:
    """Edges less their surroundings and their row's mean, with unit norm. Whatever is unknown becomes 0."""
    known = np.isfinite(edges).astype(np.float32)
    edges = np.nan_to_num(edges)
    pad = 8

    def blurred(image: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(np.pad(image, ((0, 0), (pad, pad)), "wrap"), (2 * pad + 1,) * 2, 2.5)[:, pad:-pad]

    edges = known * (edges - blurred(edges) / np.maximum(blurred(known), 1e-6))
    edges -= known * edges.sum(1, keepdims=True) / np.maximum(known.sum(1, keepdims=True), 1)
    return edges / max(float(np.linalg.norm(edges)), 1e-3)


def _flat_share(depth: np.ndarray) -> float:
    """On a plane, 1/depth is a sinusoid along each meridian. This is the share of measured triples that obey it."""
    step = max(len(depth) // 10, 1)
    cosine = np.cos(np.pi * step / len(depth))
    inverse = 1 / depth
    bend = (inverse[: -2 * step] + inverse[2 * step :]) / inverse[step:-step] - 2 * cosine
    bend = bend[np.isfinite(bend)] / (2 - 2 * cosine)  # 1 on a sphere around the camera
    return float((np.abs(bend) < 0.2).mean()) if bend.size >= _LEAST_TRIPLES else 0.0

"""Random materials, and the patterns that paint them."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from depth360.data.rooms.scene import Material, Pattern, Span, Vector

_NOISE = np.random.default_rng(0).random((64, 64), np.float32)


def color(rng: Generator, hue: Span = (0, 1), saturation: Span = (0.05, 0.55), value: Span = (0.25, 0.9)) -> Vector:
    """A linear RGB colour from ranges of display hue, saturation and value."""
    r, g, b = colorsys.hsv_to_rgb(rng.uniform(*hue), rng.uniform(*saturation), rng.uniform(*value))
    return r**2.2, g**2.2, b**2.2


def scaled(rgb: Vector, factor: float) -> Vector:
    return rgb[0] * factor, rgb[1] * factor, rgb[2] * factor


def plain(rgb: Vector, glow: float = 0.0) -> Material:
    return Material(rgb, scaled(rgb, 0.88), glow=glow)


def white(rng: Generator) -> Material:
    return plain(color(rng, (0.05, 0.17), (0, 0.1), (0.8, 0.97)))


def metal(rng: Generator) -> Material:
    return plain(color(rng, saturation=(0, 0.1), value=(0.1, 0.6)))


def wood(rng: Generator) -> Material:
    rgb = color(rng, (0.05, 0.11), (0.3, 0.65), (0.3, 0.85))
    return Material(rgb, scaled(rgb, 0.5), Pattern.PLANKS, rng.uniform(0.09, 0.22))


def veneer(rng: Generator) -> Material:
    return wood(rng) if rng.random() < 0.6 else white(rng) if rng.random() < 0.6 else plain(color(rng))


def fabric(rng: Generator) -> Material:
    if rng.random() < 0.6:
        return plain(color(rng))
    pattern = Pattern.STRIPES if rng.random() < 0.5 else Pattern.BLOTCHES
    return Material(color(rng), color(rng), pattern, rng.uniform(0.1, 0.3))


def tiles(rng: Generator) -> Material:
    rgb = color(rng, saturation=(0, 0.25), value=(0.4, 0.95))
    return Material(rgb, scaled(rgb, rng.uniform(0.25, 0.6)), Pattern.TILES, rng.uniform(0.25, 0.7))


def flooring(rng: Generator) -> Material:
    draw = rng.random()
    return wood(rng) if draw < 0.5 else tiles(rng) if draw < 0.8 else plain(color(rng, saturation=(0, 0.4)))


def wall_finish(rng: Generator) -> Material:
    draw = rng.random()
    paint = color(rng, saturation=(0.02, 0.28), value=(0.55, 0.95))
    if draw < 0.1:
        return Material(color(rng, (0.02, 0.08), (0.3, 0.6), (0.45, 0.7)), white(rng).accent, Pattern.BRICKS, 0.11)
    if draw < 0.25:
        pattern = Pattern.STRIPES if rng.random() < 0.6 else Pattern.BLOTCHES
        return Material(paint, scaled(paint, 0.7), pattern, rng.uniform(0.12, 0.35))
    return tiles(rng) if draw < 0.32 else wood(rng) if draw < 0.38 else white(rng) if draw < 0.6 else plain(paint)


def outdoors(rng: Generator) -> Material:
    sky = color(rng, (0.55, 0.62), (0.05, 0.45), (0.9, 1))
    trees = color(rng, (0.15, 0.35), (0.2, 0.6), (0.4, 0.7))
    return Material(sky, trees, Pattern.OUTDOORS, 0.3, glow=rng.uniform(1, 2.5))


def accent_share(pattern: np.ndarray, u: np.ndarray, v: np.ndarray, salt: np.ndarray) -> np.ndarray:
    """How much of the accent colour shows, from 0 to 1.

    All arguments are h×w: the pattern, float32 surface coordinates in units of its size (``v`` runs up on walls),
    and an integer that tells solids apart.
    """
    offset = (salt * 7 % 64).astype(np.float32)
    noise = 0.65 * _smooth_noise(u + offset, v) + 0.35 * _smooth_noise(3.1 * u, 3.1 * v + offset)
    share = noise.copy()
    for kind in list(Pattern)[1:]:
        if (where := pattern == kind).any():
            share[where] = _paint(kind, u[where], v[where], noise[where])
    return share.clip(0, 1)


def _paint(pattern: Pattern, u: np.ndarray, v: np.ndarray, noise: np.ndarray) -> np.ndarray:
    match pattern:
        case Pattern.PLANKS:
            along = v / 9 + _cell_noise(u, 0 * v)
            return 0.55 * _cell_noise(u, along) + 0.2 * noise + 0.5 * (u % 1 < 0.06)
        case Pattern.TILES:
            return 0.15 * _cell_noise(u, v) + 0.1 * noise + ((u % 1 < 0.05) | (v % 1 < 0.05))
        case Pattern.BRICKS:
            along = u / 2.6 + np.floor(v) / 2
            return 0.25 * _cell_noise(along, v) + 0.7 * ((along % 1 < 0.05) | (v % 1 < 0.14))
        case Pattern.STRIPES:
            return u % 1 < 0.45
        case Pattern.BOOKS:
            return 1.6 * _cell_noise(u, 0 * v) - 0.3
        case Pattern.OUTDOORS:
            return 3 * (2 * noise - 1.4 - v)
        case _:
            return 8 * (noise - 0.45)


def _smooth_noise(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return cv2.remap(_NOISE, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _cell_noise(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return _NOISE[np.floor(v).astype(int) % 64, np.floor(u).astype(int) % 64]

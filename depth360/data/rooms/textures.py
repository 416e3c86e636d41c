"""Fine surface detail: a bank of procedural tiles, and a choice among them for each material."""

from enum import IntEnum
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from depth360.data.rooms.scene import Material, Pattern, Solid, Texture, Vector, with_materials

_SIDE = 128
_PER_KIND = 16
_BLURS = 5
_LEVELS_PER_UNIT = 40  # a tile holds 128 + this many times a value of unit variance


class _Kind(IntEnum):
    CLOUD = 0  # plaster, carpet, stone
    GRAIN = 1  # wood, folds
    MARBLE = 2
    PANELS = 3
    ORNAMENT = 4  # wallpaper, rugs
    LEAVES = 5  # overlapping shapes of all sizes, which have the statistics of photographs


def dress(rng: Generator, solids: list[Solid]) -> list[Solid]:
    """Give every material a texture, and most of them the muted colours of real interiors."""
    saturation = rng.uniform(0.15, 1.1)
    return with_materials(solids, lambda material: _dressed(rng, material, saturation))


def modulation(texture: np.ndarray, u: np.ndarray, v: np.ndarray, footprint: np.ndarray) -> np.ndarray:
    """h×w×3 factors on the albedo, for h×w×3 :class:`Texture` values. The other arguments are h×w metres."""
    tile, size, contrast = np.moveaxis(texture, -1, 0)
    blur = np.log2(footprint * _SIDE / size).clip(0, _BLURS - 1).round()
    x, y = (
        cell * (_SIDE + 1) + (along - np.floor(along)) * _SIDE for cell, along in ((blur, u / size), (tile, v / size))
    )
    levels = cv2.remap(_bank(), x, y, cv2.INTER_LINEAR)
    return np.exp((levels - np.float32(128)) * (contrast / _LEVELS_PER_UNIT)[..., None])


def _dressed(rng: Generator, material: Material, saturation: float) -> Material:
    draw = rng.random()
    accent = material.accent
    if material.pattern == Pattern.OUTDOORS:
        kind = _Kind.LEAVES
        size = rng.uniform(1.5, 5)
        contrast = rng.uniform(0.1, 0.9)
    elif material.pattern in (Pattern.BLOTCHES, Pattern.BOOKS):
        kind, size = (_Kind.LEAVES, rng.uniform(0.6, 2.5)) if draw < 0.6 else (_Kind.ORNAMENT, rng.uniform(0.3, 1.5))
        contrast = rng.uniform(0.15, 0.8)
        accent = accent if material.pattern == Pattern.BOOKS else material.color
    elif material.pattern == Pattern.PLANKS:
        kind = _Kind.GRAIN
        size = rng.uniform(0.6, 2)
        contrast = rng.uniform(0.08, 0.3)
    elif draw < 0.65:
        kind = _Kind.CLOUD
        size = rng.uniform(1, 5)
        contrast = rng.uniform(0.01, 0.1)
    else:
        kind = _Kind(int(rng.integers(5)))
        size = rng.uniform(0.6, 3)
        contrast = rng.uniform(0.05, 0.3)
    if material.pattern in (Pattern.TILES, Pattern.STRIPES, Pattern.BRICKS):
        accent = _mix(material.color, accent, rng.uniform(0.15, 1))
    saturation = rng.uniform(1, 1.6) if rng.random() < 0.1 else saturation ** (0.3 if kind == _Kind.GRAIN else 1)
    shade = rng.uniform(0.1, 0.6) if rng.random() < 0.12 else 1
    color, accent = (_mix((0, 0, 0), _mix((sum(c) / 3,) * 3, c, saturation), shade) for c in (material.color, accent))
    texture = Texture(kind * _PER_KIND + int(rng.integers(_PER_KIND)), size, contrast)
    return material._replace(color=color, accent=accent, texture=texture)


def _mix(a: Vector, b: Vector, share: float) -> Vector:
    red, green, blue = (max(x + share * (y - x), 0.002) for x, y in zip(a, b, strict=True))
    return red, green, blue


@cache
def _bank() -> np.ndarray:
    """A row for each tile and a column for each blur. A tile repeats its first texels, so that it wraps."""
    rng = np.random.default_rng(0)
    rows = []
    for kind in np.repeat(list(_Kind), _PER_KIND):
        tile = np.broadcast_to(np.atleast_3d(_tile(rng, kind)), (_SIDE, _SIDE, 3))
        levels = (128 + _LEVELS_PER_UNIT * (tile - tile.mean((0, 1))) / tile.std()).clip(0, 255).astype(np.uint8)
        wrapped = np.pad(levels, ((16, 17), (16, 17), (0, 0)), "wrap")
        rows.append(np.hstack([cv2.GaussianBlur(wrapped, (0, 0), 0.4 * 2**k)[16:-16, 16:-16] for k in range(_BLURS)]))
    return np.vstack(rows)


def _tile(rng: Generator, kind: _Kind) -> np.ndarray:
    match kind:
        case _Kind.CLOUD:
            return _noise(rng, rng.uniform(0.5, 1.8))
        case _Kind.GRAIN:
            return _noise(rng, rng.uniform(0.7, 1.6), stretch=rng.uniform(5, 25))
        case _Kind.MARBLE:
            return np.abs(_noise(rng, 2, stretch=rng.uniform(1, 4))) ** 0.4 + 0.1 * _noise(rng, 1)
        case _Kind.PANELS:
            rows, columns = (np.arange(_SIDE) % rng.choice([8, 32, 64, 128]) < 1 for _ in range(2))
            return 0.05 * _noise(rng, 1) - (rows[:, None] | columns)
        case _Kind.ORNAMENT:
            side = int(rng.choice([16, 32, 64]))
            motif = _leaves(rng, side)
            return np.pad(motif + 2 * motif.mean(2, keepdims=True), ((0, _SIDE - side),) * 2 + ((0, 0),), "symmetric")
        case _:
            return _leaves(rng, _SIDE)


def _noise(rng: Generator, slope: float, stretch: float = 1) -> np.ndarray:
    """Periodic noise of unit variance, whose amplitude falls as frequency to the power of ``slope``."""
    frequency = np.hypot(stretch * np.fft.fftfreq(_SIDE)[:, None], np.fft.rfftfreq(_SIDE))
    frequency[0, 0] = np.inf
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(_SIDE, _SIDE))) / frequency**slope)
    return noise / noise.std()


def _leaves(rng: Generator, side: int) -> np.ndarray:
    canvas = np.zeros((side, side, 3), np.float32)
    count = side * side // 30
    boxy = rng.random()
    radii = np.sort(1.5 / np.sqrt(rng.uniform((3 / side) ** 2, 1, count)))[::-1, None] * rng.uniform(0.4, 2, (count, 2))
    colors = rng.normal(size=(count, 1)) + rng.uniform(0.1, 0.5) * rng.normal(size=(count, 3))
    centres = rng.integers(side, size=(count, 2)).tolist()
    for (x, y), (a, b), color in zip(centres, radii.astype(int).tolist(), colors, strict=True):
        if rng.random() < boxy:
            canvas[max(y - b, 0) : y + b + 1, max(x - a, 0) : x + a + 1] = color
        else:
            cv2.ellipse(canvas, (x, y), (a, b), rng.uniform(0, 180), 0, 360, color.tolist(), cv2.FILLED)
    return canvas

"""The eight-direction filter bank of Bamberger and Smith, as a tree of three pkva ladders.

Between ladders the bank only shears and splits its arrays. Those steps are run once on arrays of indices, and each
stretch of them becomes one cached permutation.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from depth360.spectral.filtering import periodic_filter
from depth360.tensors import cached_table

_TAPS = (0.0144, 0.0272, 0.0526, 0.0972, 0.193, 0.63, -0.63, -0.193, -0.0972, -0.0526, -0.0272, -0.0144)
_SQRT2 = math.sqrt(2)


def analyse(band: Tensor, twist: int) -> list[Tensor]:
    """Split a ...×m×n band-pass into four ...×m/4×n/2 and four ...×m/2×n/4 subbands.

    ``twist`` is the column shift at the first ladder's vertical wrap.
    """
    *stages, last = _stages(band.shape[-2], band.shape[-1], band.device)
    arrays = [band.unsqueeze(-3)]
    for depth, stage in enumerate(stages):
        arrays = _permute(arrays, stage.order, stage.after)
        pairs = zip(arrays[::2], arrays[1::2], strict=True)
        arrays = [y for p0, p1 in pairs for y in _ladder(p0, p1, 0 if depth else twist)]
    return [subband for group in _permute(arrays, last.order, last.after) for subband in group.unbind(-3)]


def synthesise(subbands: Sequence[Tensor], twist: int) -> Tensor:
    """Invert :func:`analyse`."""
    *stages, last = _stages(4 * subbands[0].shape[-2], 2 * subbands[0].shape[-1], subbands[0].device)
    arrays = _permute([subband.unsqueeze(-3) for subband in subbands], last.inverse, last.before)
    for depth, stage in reversed(list(enumerate(stages))):
        pairs = zip(arrays[::2], arrays[1::2], strict=True)
        arrays = [p for y0, y1 in pairs for p in _inverse_ladder(y0, y1, 0 if depth else twist)]
        arrays = _permute(arrays, stage.inverse, stage.before)
    return arrays[0].squeeze(-3)


def _ladder(p0: Tensor, p1: Tensor, twist: int) -> tuple[Tensor, Tensor]:
    y0 = (p0 - periodic_filter(p1, _TAPS, 6, twist=twist)) / _SQRT2
    return y0, -_SQRT2 * p1 - periodic_filter(y0, _TAPS, 5, twist=twist)


def _inverse_ladder(y0: Tensor, y1: Tensor, twist: int) -> tuple[Tensor, Tensor]:
    p1 = (y1 + periodic_filter(y0, _TAPS, 5, twist=twist)) / -_SQRT2
    return _SQRT2 * y0 + periodic_filter(p1, _TAPS, 6, twist=twist), p1


Shapes = list[tuple[int, ...]]


class _Stage(NamedTuple):
    """A permutation from arrays shaped ``before`` to arrays shaped ``after``; each shape is count×rows×columns."""

    before: Shapes
    after: Shapes
    order: Tensor
    inverse: Tensor


def _permute(arrays: Sequence[Tensor], order: Tensor, shapes: Shapes) -> list[Tensor]:
    flat = torch.cat([array.flatten(-3) for array in arrays], -1)
    parts = flat.gather(-1, order.expand_as(flat)).split([math.prod(shape) for shape in shapes], -1)
    return [part.unflatten(-1, shape) for part, shape in zip(parts, shapes, strict=True)]


@cached_table
def _stages(rows: int, columns: int, device: torch.device) -> list[_Stage]:
    """The permutations before each ladder and after the last. Ladders turn each (p0, p1) into (y0, y1) in place."""
    stages = []
    before: Shapes = [(1, rows, columns)]
    for rearrange in (_into_two, _into_four, _into_eight, _into_subbands):
        parts = np.split(np.arange(rows * columns), len(before))
        arrays = rearrange(*(part.reshape(shape) for part, shape in zip(parts, before, strict=True)))
        order = np.concatenate([array.ravel() for array in arrays])
        inverse = np.empty_like(order)
        inverse[order] = np.arange(order.size)
        after: Shapes = [array.shape for array in arrays]
        stages.append(_Stage(before, after, torch.from_numpy(order).to(device), torch.from_numpy(inverse).to(device)))
        before = after
    return stages


def _into_two(band: np.ndarray) -> list[np.ndarray]:
    return _split_rows(_shear_columns(band, -1), 1)


def _into_four(a0: np.ndarray, a1: np.ndarray) -> list[np.ndarray]:
    return _split_columns(_shear_rows(np.concatenate([a0, a1]), -1), 1)


def _into_eight(y0: np.ndarray, y1: np.ndarray) -> list[np.ndarray]:
    (b1, b3) = y0
    (b0, b2) = y1
    wide = zip(_split_rows(b0, 1), _split_rows(b1, -1), strict=True)
    tall = zip(_split_columns(b2, 1), _split_columns(b3, -1), strict=True)
    return [np.stack(pair) for pair in (*wide, *tall)]


def _into_subbands(*ladder_outputs: np.ndarray) -> list[np.ndarray]:
    (e1, e3), (e0, e2), (e5, e7), (e4, e6) = ladder_outputs
    wide = [_shear_rows(e0, -1), _shear_rows(e1, -1), _shear_rows(e2, 1), _shear_rows(e3, 1)]
    tall = [_shear_columns(e7, 1), _shear_columns(e6, 1), _shear_columns(e5, -1), _shear_columns(e4, -1)]
    return [np.stack(wide), np.stack(tall)]


def _shear_rows(x: np.ndarray, shear: int) -> np.ndarray:
    """``y[i, j] = x[i, j + shear·i]``, wrapping."""
    i, j = np.ogrid[: x.shape[-2], : x.shape[-1]]
    return x[..., i, (j + shear * i) % x.shape[-1]]


def _shear_columns(x: np.ndarray, shear: int) -> np.ndarray:
    return _shear_rows(x.mT, shear).mT


def _split_rows(x: np.ndarray, shear: int) -> list[np.ndarray]:
    """The two polyphase components of a parallelogram lattice."""
    even = x[..., ::2, :]
    odd = x[..., 1::2, :]
    return [_shear_rows(even, shear), _shear_rows(np.roll(odd, -1, -1) if shear > 0 else odd, shear)]


def _split_columns(x: np.ndarray, shear: int) -> list[np.ndarray]:
    return [half.mT for half in _split_rows(x.mT, shear)]

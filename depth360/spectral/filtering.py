"""Separable filtering of periodic arrays, with optional ×2 resampling."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from depth360.tensors import as_table, cached_table, no_autocast

Taps = tuple[float, ...]


def periodic_filter(x: Tensor, taps: Taps, origin: int, *, up: int = 1, down: int = 1, twist: int = 0) -> Tensor:
    """Compute ``y[i, j] = Σu Σv taps[u]·taps[v]·x[i + u − origin, j + v − origin]`` over the last two axes.

    A CPU sums shifted slices. That takes thirty operations, which a GPU would wait on and a compiler spend minutes
    over, so those get two matrix products. Both keep the input's precision; a convolution would drop to TF32.

    Args:
        x: ...×m×n. Indices wrap in both axes, as often as needed.
        taps: The one-dimensional filter.
        origin: The tap that lies on the output position.
        up: Spread ``x`` onto every ``up``-th row and column of zeros first.
        down: Keep every ``down``-th row and column of the result. At most one of ``up`` and ``down`` exceeds 1.
        twist: Columns by which the array shifts each time the row index wraps.
    """
    if x.is_cpu and not torch.compiler.is_compiling():
        return _PeriodicFilter.apply(x, taps, origin, up, down, twist)
    return filter_by_matrices(x, taps, origin, up, down, twist)


def filter_by_matrices(x: Tensor, taps: Taps, origin: int, up: int, down: int, twist: int) -> Tensor:
    rows, columns = x.shape[-2:]
    margin = len(taps) if twist else 0  # a twisted wrap is no product from the left, so it is written out
    with no_autocast(x):
        x = (_extend(x, -2, margin, twist) if twist else x) @ _matrix(
            columns, 0, taps, origin, up, down, x.device, x.dtype
        )
        return _matrix(rows, margin, taps, origin, up, down, x.device, x.dtype).T @ x


@cached_table
def _matrix(
    size: int, margin: int, taps: Taps, origin: int, up: int, down: int, device: torch.device, dtype: torch.dtype
) -> Tensor:
    """The filter along one axis, as inputs × outputs, for ``size`` inputs and a ``margin`` on either side."""
    matrix = np.zeros(((size + 2 * margin) * up, size * up // down), np.float64)
    outputs = np.arange(matrix.shape[1])
    for u, tap in enumerate(taps):
        matrix[(margin * up + outputs * down + u - origin) % len(matrix), outputs] += tap
    return as_table(matrix[::up], device, dtype)


class _PeriodicFilter(torch.autograd.Function):
    """The adjoint is the mirrored filter, so backward saves nothing and skips autograd's zero array per slice."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Taps, origin: int, up: int, down: int, twist: int) -> Tensor:
        ctx.adjoint = (taps[::-1], len(taps) - 1 - origin, down, up, twist)
        # The pass along columns is strided in memory, so it runs on the smaller array.
        for dim in (-1, -2) if up > 1 else (-2, -1):
            x = _filter_axis(x, dim, taps, origin, up, down, twist if dim == -2 else 0)
        return x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return _PeriodicFilter.apply(grad, *ctx.adjoint), None, None, None, None, None


def _filter_axis(x: Tensor, dim: int, taps: Taps, origin: int, up: int, down: int, twist: int) -> Tensor:
    size = x.shape[dim]
    margin = max(origin, len(taps) - 1 - origin)
    x = _extend(x, dim, margin, twist)

    phases = []
    for phase in range(up):
        first = (origin - phase) % up  # the taps between these would meet an inserted zero
        used = taps[first::up]
        span = x.narrow(dim, margin + (phase + first - origin) // up, size + len(used) - 1)
        phases.append(_correlate(span, dim, used, down))
    return phases[0] if up == 1 else torch.stack(phases, dim).flatten(dim - 1, dim)


def _correlate(x: Tensor, dim: int, taps: Taps, step: int) -> Tensor:
    """Weigh every ``step``-th whole window along ``dim`` by ``taps``."""
    first, *others = x.unfold(dim, len(taps), step).unbind(-1)
    total = first * taps[0]
    for shifted, tap in zip(others, taps[1:], strict=True):
        total.add_(shifted, alpha=tap)
    return total


def _extend(x: Tensor, dim: int, margin: int, twist: int) -> Tensor:
    """Continue ``x`` periodically by ``margin`` on both sides of ``dim``."""
    size = x.shape[dim]
    periods = -(-margin // size)
    pieces = []
    for period in range(-periods, periods + 1):
        start = max(-margin - period * size, 0)
        stop = min(size + margin - period * size, size)
        piece = x.narrow(dim, start, stop - start)
        pieces.append(piece.roll(-twist * period, -1) if twist * period else piece)
    return torch.cat(pieces, dim)

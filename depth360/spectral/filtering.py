"""Separable filtering of periodic arrays, with optional ×2 resampling."""

from typing import Any

import torch
from torch import Tensor

Taps = tuple[float, ...]


def periodic_filter(x: Tensor, taps: Taps, origin: int, *, up: int = 1, down: int = 1, twist: int = 0) -> Tensor:
    """Compute ``y[i, j] = Σu Σv taps[u]·taps[v]·x[i + u − origin, j + v − origin]`` over the last two axes.

    Sums of shifted slices keep the input's precision on every device; a convolution would drop to TF32 or bfloat16.

    Args:
        x: ...×m×n. Indices wrap in both axes, as often as needed.
        taps: The one-dimensional filter.
        origin: The tap that lies on the output position.
        up: Spread ``x`` onto every ``up``-th row and column of zeros first.
        down: Keep every ``down``-th row and column of the result. At most one of ``up`` and ``down`` exceeds 1.
        twist: Columns by which the array shifts each time the row index wraps.
    """
    return _PeriodicFilter.apply(x, taps, origin, up, down, twist)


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

    def shifted(start: int) -> Tensor:
        span = slice(start, start + size, down)
        return x[..., span] if dim == -1 else x[..., span, :]

    phases = []
    for phase in range(up):
        # Taps that would meet an inserted zero are skipped.
        used = [(margin + (phase + u - origin) // up, t) for u, t in enumerate(taps) if (phase + u - origin) % up == 0]
        total = shifted(used[0][0]) * used[0][1]
        for start, tap in used[1:]:
            total.add_(shifted(start), alpha=tap)
        phases.append(total)
    return phases[0] if up == 1 else torch.stack(phases, dim).flatten(dim - 1, dim)


def _extend(x: Tensor, dim: int, margin: int, twist: int) -> Tensor:
    """Continue ``x`` periodically by ``margin`` on both sides of ``dim``."""
    size = x.shape[dim]
    periods = -(-margin // size)
    pieces = []
    for period in range(-periods, periods + 1):
        start, stop = max(-margin - period * size, 0), min(size + margin - period * size, size)
        piece = x.narrow(dim, start, stop - start)
        pieces.append(piece.roll(-twist * period, -1) if twist * period else piece)
    return torch.cat(pieces, dim)

"""A room's floor, ceiling and walls, with their doors and windows."""

import numpy as np
from numpy.random import Generator

from depth360.data.rooms import materials
from depth360.data.rooms.plan import Opening, Room, Wall
from depth360.data.rooms.scene import Material, Piece

LINING = 0.06  # how far a wall stands into its room; a partition is two linings thick
_OVERLAP = 0.001  # neighbouring slabs overlap by this, so that no ray slips between them


def shell(rng: Generator, room: Room, view: Material) -> Piece:
    """Close ``room`` in, but for its doorways. ``view`` is painted on the window panes."""
    piece = Piece()
    finish = materials.wall_finish(rng)
    trim = materials.veneer(rng)
    x, z = ((low - _OVERLAP, high + _OVERLAP) for low, high in (room.bounds.x, room.bounds.z))
    piece.box(x, (-0.2, 0), z, materials.flooring(rng))
    ceiling = materials.white(rng) if rng.random() < 0.8 else materials.wall_finish(rng)
    piece.box(x, (room.top, room.top + 0.2), z, ceiling)
    if rng.random() < 0.2:
        drop = rng.uniform(0.1, 0.22)
        for beam in np.arange(x[0] + 0.6, x[1] - 0.3, rng.uniform(0.8, 1.6)).tolist():
            piece.box((beam, beam + 0.14), (room.ceiling - drop, room.ceiling), (z[0] + 0.01, z[1] - 0.01), trim)
    for wall in room.walls:
        paint = materials.wall_finish(rng) if rng.random() < 0.15 else finish
        piece.add(_wall(rng, wall, room.top, paint, trim, view), wall.pose)
    return piece


def _wall(rng: Generator, wall: Wall, ceiling: float, paint: Material, trim: Material, view: Material) -> Piece:
    piece = Piece()
    thickness = (-0.2 if wall.outer else 0.0, LINING)
    top = ceiling + 0.1
    start = -_OVERLAP
    curtain = materials.fabric(rng) if rng.random() < 0.5 else None
    for opening in sorted(wall.openings):
        left, right = opening.along
        piece.box((start, left), (-0.1, top), thickness, paint)
        piece.box((start + 0.01, left - 0.01), (0, 0.09), (LINING, LINING + 0.015), trim)
        piece.box((left - _OVERLAP, right + _OVERLAP), (opening.y[1], top), thickness, paint)
        if opening.is_window:
            piece.box((left - _OVERLAP, right + _OVERLAP), (-0.1, opening.y[0]), thickness, paint)
            _window(piece, rng, opening, trim, view, curtain)
        elif right - left < 1.1:
            _frame(piece, opening, (0.0, LINING + 0.02), trim)
        start = right
    piece.box((start, wall.length + _OVERLAP), (-0.1, top), thickness, paint)
    piece.box((start + 0.01, wall.length - 0.01), (0, 0.09), (LINING, LINING + 0.015), trim)
    return piece


def _frame(piece: Piece, opening: Opening, z: tuple[float, float], trim: Material) -> None:
    (left, right), (bottom, top) = opening
    piece.box((left - 0.05, left + 0.03), (bottom, top - 0.03), z, trim)
    piece.box((right - 0.03, right + 0.05), (bottom, top - 0.03), z, trim)
    piece.box((left - 0.05, right + 0.05), (top - 0.03, top + 0.05), z, trim)


def _window(
    piece: Piece, rng: Generator, opening: Opening, trim: Material, view: Material, curtain: Material | None
) -> None:
    (left, right), (bottom, top) = opening
    piece.box((left - 0.02, right + 0.02), (bottom - 0.02, top + 0.02), (-0.16, -0.14), view)
    _frame(piece, opening, (-0.14, -0.09), trim)
    piece.box((left - 0.05, right + 0.05), (bottom - 0.02, bottom + 0.02), (-0.14, LINING + 0.05), trim)
    for bar in np.linspace(left, right, round((right - left) / 0.6) + 1)[1:-1].tolist():
        piece.box((bar - 0.02, bar + 0.02), (bottom, top), (-0.14, -0.1), trim)
    if top - bottom > 1.3:
        piece.box((left, right), (top - 0.45, top - 0.41), (-0.14, -0.11), trim)
    if curtain:
        piece.box((left - 0.3, right + 0.3), (top + 0.1, top + 0.125), (LINING + 0.07, LINING + 0.095), trim)
        for edge, inwards in ((left, 1), (right, -1)):
            span = edge - 0.25 * inwards, edge + rng.uniform(0.02, 0.25) * inwards
            piece.box(span, (0.05, top + 0.1), (LINING + 0.06, LINING + 0.11), curtain)

"""Soft, crowded and untidy furniture, and which of it each kind of room holds. Pieces lie as in ``furniture``."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from depth360.data.rooms import furniture as basic
from depth360.data.rooms.furniture import Maker
from depth360.data.rooms.materials import color, fabric, metal, plain, veneer, white
from depth360.data.rooms.scene import Material, Pattern, Piece, Pose, Shape, Solid, Span


def _either[T](rng: Generator, *makers: Callable[[Generator], T]) -> T:
    return makers[rng.integers(len(makers))](rng)


def _soft(rng: Generator) -> Material:
    return (white(rng) if rng.random() < 0.3 else fabric(rng))._replace(bevel=rng.uniform(0.05, 0.12))


def _strew(piece: Piece, rng: Generator, x: Span, z: Span, top: float, count: int, largest: float = 0.15) -> None:
    """Stand odd things of any shape and heading on a surface."""
    draws = rng.uniform((x[0], z[0], 0, 0.2, 0.2, 0.2), (x[1], z[1], 3, 1, 1.3, 1), (count, 6)).tolist()
    for across, along, yaw, *size in draws:
        half = largest * size[0], largest * size[1], largest * size[2]
        paint = Material(color(rng, value=(0.1, 1)), color(rng), Pattern(int(rng.choice([0, 0, 5]))), 0.1)
        piece.solids.append(
            Solid(Shape(max(int(rng.integers(-2, 3)), 0)), (across, top + half[1], along), half, yaw, paint)
        )


def _cushion(piece: Piece, rng: Generator, x: float, y: float, z: float, half: float) -> None:
    """One that leans back against something behind z."""
    shape = Shape.BOX if rng.random() < 0.6 else Shape.ELLIPSOID
    piece.strut((x - half, x + half), (y, z + rng.uniform(0.15, 0.35)), (y + 0.4, z + 0.05), 0.15, _soft(rng), shape)


def _table_lamp(piece: Piece, rng: Generator, x: float, z: float, y: float) -> None:
    piece.post(x, z, rng.uniform(0.02, 0.08), (y, y + 0.28), metal(rng), Shape.ELLIPSOID)
    piece.post(x, z, rng.uniform(0.1, 0.17), (y + 0.26, y + 0.48), white(rng)._replace(glow=rng.uniform(0, 3)))


def made_bed(rng: Generator) -> Piece:
    piece = Piece()
    cover = _soft(rng)
    half = rng.uniform(0.5, 1.0)
    top = rng.uniform(0.45, 0.7)
    piece.box((-half - 0.08, half + 0.08), (0, rng.uniform(0.9, 1.5)), (0, 0.1), _either(rng, _soft, veneer))
    piece.box((-half, half), (0.03, 0.3), (0.1, 2.08), veneer(rng))
    piece.box((-half, half), (0.3, top - 0.03), (0.1, 2.1), white(rng)._replace(bevel=0.08))
    piece.box((-half - 0.05, half + 0.05), (rng.uniform(0.05, 0.3), top), (rng.uniform(0.3, 0.9), 2.15), cover)
    for x, z, yaw, reach in rng.uniform((-0.3, 1.1, -0.5, 0.1), (0.3, 1.7, 0.5, 0.3), (rng.integers(6), 4)).tolist():
        piece.solids.append(Solid(Shape.ELLIPSOID, (x * half, top, z), (0.7 * half, 0.05, reach), yaw, cover))
    if rng.random() < 0.6:
        start = rng.uniform(1.1, 1.6)
        piece.box((-half - 0.07, half + 0.07), (0.2, top + 0.03), (start, start + rng.uniform(0.3, 0.5)), _soft(rng))
    for row in range(rng.integers(1, 3)):
        for x in (-half / 2, half / 2) if half > 0.65 else (0,):
            _cushion(piece, rng, x, top, 0.12 + 0.2 * row, 0.33 - 0.1 * row)
    for x in (-half - 0.37, half + 0.37)[: rng.integers(3)]:
        piece.add(basic.cabinet(rng, 0.23, 0.52, 0.4), Pose(x, 0, 0))
        _table_lamp(piece, rng, x, 0.2, 0.52)
    return piece


def couch(rng: Generator) -> Piece:
    """An armchair, a sofa, or one with a chaise."""
    piece = Piece()
    cloth = _soft(rng)
    seats = int(rng.integers(1, 5))
    width = rng.uniform(0.55, 0.8)
    depth = rng.uniform(0.8, 1.05)
    back = rng.uniform(0.7, 1.0)
    half = seats * width / 2
    arm = rng.uniform(0.08, 0.25)
    chaise = seats > 2 and rng.random() < 0.6
    piece.box((-half, half), (0.05, back - 0.08), (0, 0.2), cloth)
    for seat in range(seats):
        x = (seat * width - half, (seat + 1) * width - half)
        front = depth + 0.7 * (chaise and seat == 0)
        piece.box(x, (0.05, 0.28), (0.2, front - 0.02), cloth)
        piece.box(x, (0.28, 0.45), (0.2, front), cloth)
        piece.strut(x, (0.43, 0.33), (back, 0.2), 0.2, cloth)
        if rng.random() < 0.6:
            _cushion(piece, rng, x[0] + width / 2, 0.45, 0.33, 0.21)
    for side in (-1, 1):
        x = side * half, side * (half + arm)
        piece.box(x, (0.05, 0.58), (0, depth), cloth)
        piece.strut(x, (0.58, 0.01), (0.58, depth - 0.01), arm, cloth, Shape.CYLINDER)
    return piece


def ottoman(rng: Generator) -> Piece:
    piece = Piece()
    (x, z) = rng.uniform(0.2, 0.55, 2).tolist()
    piece.box((-x, x), (0.02, rng.uniform(0.35, 0.5)), (-z, z), _soft(rng), Shape(int(rng.integers(3))))
    return piece


def swivel_chair(rng: Generator) -> Piece:
    piece = Piece()
    cloth = _soft(rng)
    frame = metal(rng)
    seat = rng.uniform(0.45, 0.55)
    piece.solids += [Solid(Shape.BOX, (0, 0.06, 0), (0.3, 0.02, 0.02), k * math.pi / 3, frame) for k in range(3)]
    piece.post(0, 0, 0.03, (0.06, seat), frame)
    piece.box((-0.24, 0.24), (seat - 0.08, seat), (-0.24, 0.24), cloth)
    piece.strut((-0.23, 0.23), (seat + 0.08, -0.22), (rng.uniform(0.9, 1.25), -0.32), 0.07, cloth)
    for x in (-0.27, 0.27):
        piece.box((x - 0.025, x + 0.025), (seat + 0.17, seat + 0.2), (-0.2, 0.12), frame)
    return piece


def workstation(rng: Generator) -> Piece:
    half = rng.uniform(0.6, 1.4)
    piece = basic.table(rng, half, (0, 0.75), 0.74)
    piece.add(basic.cabinet(rng, 0.2, 0.62, 0.55), Pose(half - 0.3, 0.05, 0))
    for x in rng.uniform(0.3 - half, half - 0.3, rng.integers(3)).tolist():
        piece.post(x, 0.17, 0.025, (0.74, 0.9), metal(rng))
        piece.strut((x - 0.27, x + 0.27), (0.86, 0.23), (1.2, 0.19), 0.03, plain((0.012,) * 3))
    _strew(piece, rng, (0.15 - half, half - 0.15), (0.22, 0.6), 0.74, int(rng.integers(9)))
    piece.add(swivel_chair(rng), Pose(rng.uniform(-0.4, 0.2), rng.uniform(0.8, 1.1), math.pi + rng.normal(0, 0.7)))
    return piece


def meeting_table(rng: Generator) -> Piece:
    half = rng.uniform(0.7, 1.9)
    depth = rng.uniform(0.4, 0.65)
    piece = basic.table(rng, half, (-depth, depth), 0.75)
    seat = _either(rng, swivel_chair, basic.chair)
    for x in np.linspace(0.35 - half, half - 0.35, round(half / 0.38)).tolist():
        for side, yaw in ((-1, 0.0), (1, math.pi)):
            piece.add(seat, Pose(x, side * (depth + rng.uniform(0, 0.2)), yaw + rng.normal(0, 0.2)))
    return piece


def rack(rng: Generator) -> Piece:
    piece = Piece()
    board = veneer(rng)
    half = rng.uniform(0.4, 1.3)
    pitch = rng.uniform(0.33, 0.5)
    levels = np.arange(rng.choice([0.08, 0.08, 1.2]), rng.uniform(1.7, 2.3), pitch).tolist()
    for x in (-half, 0, half):
        piece.box((x - 0.015, x + 0.015), (levels[0], levels[-1]), (0, 0.38), board)
    for y in levels:
        piece.box((-half, half), (y - 0.03, y), (0, 0.38), board)
        books = Material(color(rng), color(rng), Pattern.BOOKS, rng.uniform(0.04, 0.15))
        start, end = rng.uniform(-half, half, 2)
        piece.box((start, end), (y, y + 0.75 * pitch), (0.03, 0.3), books)
        _strew(piece, rng, (0.12 - half, half - 0.12), (0.18, 0.25), y, int(rng.integers(4)), 0.12)
    return piece


def heap(rng: Generator) -> Piece:
    piece = Piece()
    reach = rng.uniform(0.1, 0.6)
    _strew(piece, rng, (-reach, reach), (0.45, 0.5 + reach), 0, int(rng.integers(1, 7)), rng.uniform(0.15, 0.32))
    return piece


def island(rng: Generator) -> Piece:
    half = rng.uniform(0.6, 1.5)
    depth = rng.uniform(0.6, 1.0)
    stool = Piece()
    piece = basic.cabinet(rng, half, 0.87, depth)
    piece.box((-half - 0.03, half + 0.03), (0.87, 0.92), (-0.2, depth + 0.04), _either(rng, white, metal))
    _strew(piece, rng, (0.1 - half, half - 0.1), (0, depth - 0.1), 0.92, int(rng.integers(6)))
    stool.post(0, 0, 0.025, (0, 0.66), metal(rng))
    stool.post(0, 0, 0.18, (0.64, 0.71), _soft(rng))
    for x in np.linspace(0.3 - half, half - 0.3, rng.integers(4)).tolist():
        piece.add(stool, Pose(x, -0.4, 0))
    return piece


def appliance(rng: Generator) -> Piece:
    """A refrigerator, a washing machine or a filing cabinet."""
    piece = Piece()
    half = rng.uniform(0.22, 0.45)
    top = rng.choice([0.85, 1.35, 1.8])
    case = _either(rng, white, metal)._replace(bevel=0.02)
    for low, high in pairwise(np.linspace(0.02, top, rng.integers(2, 6)).tolist()):
        piece.box((-half, half), (low, high - 0.012), (0.02, 0.65), case)
        piece.box((-0.1, 0.1), (high - 0.1, high - 0.08), (0.65, 0.68), metal(rng))
    return piece


def bathtub(rng: Generator) -> Piece:
    piece = Piece()
    enamel = white(rng)._replace(bevel=0.03)
    piece.box((-0.85, 0.85), (0, 0.15), (0, 0.75), enamel)
    for x, z in (((-0.85, 0.85), (0, 0.08)), ((-0.85, 0.85), (0.67, 0.75))):
        piece.box(x, (0, 0.56), z, enamel)
    for x in ((-0.85, -0.75), (0.75, 0.85)):
        piece.box(x, (0, 0.56), (0, 0.75), enamel)
    return piece


def toilet(rng: Generator) -> Piece:
    piece = Piece()
    enamel = white(rng)._replace(bevel=0.04)
    piece.box((-0.2, 0.2), (0.35, 0.8), (0, 0.19), enamel)
    piece.box((-0.12, 0.12), (0, 0.3), (0.1, 0.55), enamel, Shape.CYLINDER)
    piece.box((-0.19, 0.19), (0.26, 0.43), (0.15, 0.7), enamel, Shape.CYLINDER)
    return piece


def leafy_plant(rng: Generator) -> Piece:
    piece = Piece()
    top = rng.uniform(0.8, 1.9)
    green = plain(color(rng, (0.2, 0.36), (0.5, 0.9), (0.25, 0.55)))
    piece.post(0, 0.42, rng.uniform(0.12, 0.2), (0, 0.35), _either(rng, white, metal))
    piece.post(0, 0.42, 0.015, (0.35, top - 0.1), green)
    for yaw, y, lift in rng.uniform((0, 0.45, -0.15), (2 * math.pi, top, 0.25), (22, 3)).tolist():
        leaf = Piece()
        leaf.strut((-0.06, 0.06), (y, 0.02), (y + lift, 0.33), 0.02, green, Shape.ELLIPSOID)
        piece.add(leaf, Pose(0, 0.42, yaw))
    return piece


def screen(rng: Generator) -> Piece:
    """A television or a whiteboard on the wall."""
    piece = Piece()
    half = rng.uniform(0.4, 1.1)
    y = rng.uniform(0.85, 1.1)
    face = Material(color(rng), color(rng), Pattern.BLOTCHES, 0.4, 0.5), plain((0.008,) * 3), white(rng)
    piece.box((-half, half), (y, y + 1.1 * half), (0, 0.05), metal(rng))
    piece.box((0.02 - half, half - 0.02), (y + 0.02, y + 1.1 * half - 0.02), (0, 0.053), face[rng.integers(3)])
    return piece


def leaning_board(rng: Generator) -> Piece:
    piece = Piece()
    half = rng.uniform(0.25, 0.6)
    piece.strut((-half, half), (0.02, rng.uniform(0.2, 0.5)), (rng.uniform(0.9, 1.9), 0.04), 0.03, veneer(rng))
    return piece


def drapes(rng: Generator) -> Piece:
    piece = Piece()
    cloth = fabric(rng)
    top = rng.uniform(2.1, 2.4)
    for x in np.cumsum(rng.uniform(0.07, 0.13, rng.integers(5, 22))).tolist():
        piece.post(x, 0.08, 0.07, (0.03, top), cloth)
    return piece


class Use(NamedTuple):
    """A kind of room. Its first pieces are placed while there is still space for them."""

    first: tuple[Maker, ...]
    against_walls: tuple[Maker, ...]
    free_standing: tuple[Maker, ...]
    on_walls: tuple[Maker, ...] = (basic.picture, basic.picture, basic.picture, basic.shelf, screen)


_ANYWHERE = basic.sideboard, basic.sideboard, leafy_plant, drapes, heap
BEDROOM = Use(
    (made_bed, basic.wardrobe), (*_ANYWHERE, basic.wardrobe, basic.desk, couch), (ottoman, basic.chair, made_bed)
)
LIVING_ROOM = Use(
    (couch, basic.sideboard),
    (*_ANYWHERE, couch, basic.bookcase, rack, basic.chimney_breast, basic.radiator),
    (couch, couch, basic.coffee_table, basic.round_table, basic.dining_set, ottoman, basic.floor_lamp),
)
KITCHEN = Use(
    (basic.kitchen, basic.kitchen, appliance),
    (*_ANYWHERE, basic.kitchen, appliance),
    (island, island, basic.dining_set, meeting_table, basic.round_table),
)
OFFICE = Use(
    (workstation,),
    (workstation, workstation, rack, rack, basic.bookcase, appliance, heap, heap, leaning_board, basic.wardrobe),
    (workstation, meeting_table, swivel_chair, swivel_chair, basic.chair, heap, basic.pillar),
)
BATHROOM = Use((bathtub, toilet, basic.sideboard), (basic.sideboard, appliance, heap), (heap,))
HALL = Use((), (*_ANYWHERE, basic.radiator, couch), (basic.pillar, basic.railing, basic.round_table))


def choose_use(rng: Generator, area: float) -> Use:
    uses = [BATHROOM, BATHROOM, BEDROOM, OFFICE, HALL, KITCHEN]
    if area > 9:
        uses = [LIVING_ROOM, LIVING_ROOM, KITCHEN, OFFICE, OFFICE, HALL] + [BEDROOM] * (4 if area < 35 else 0)
    return uses[rng.integers(len(uses))]

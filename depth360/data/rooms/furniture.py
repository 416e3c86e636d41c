"""Furniture at everyday sizes. A piece is centred on x = 0 and faces +z; those for walls have their back at z = 0."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from depth360.data.rooms import materials
from depth360.data.rooms.materials import color, fabric, metal, plain, veneer, white, wood
from depth360.data.rooms.scene import Material, Pattern, Piece, Pose, Shape, Span

Maker = Callable[[Generator], Piece]


def _legs(piece: Piece, x: Span, z: Span, top: float, radius: float, material: Material) -> None:
    for leg_x in (x[0] + 2 * radius, x[1] - 2 * radius):
        for leg_z in (z[0] + 2 * radius, z[1] - 2 * radius):
            piece.post(leg_x, leg_z, radius, (0, top), material)


def _clutter(piece: Piece, rng: Generator, x: Span, z: Span, top: float) -> None:
    for _ in range(rng.integers(4)):
        radius = rng.uniform(0.04, 0.11)
        shape = Shape(int(rng.integers(3)))
        place = rng.uniform(x[0] + radius, x[1] - radius), rng.uniform(z[0] + radius, z[1] - radius)
        piece.post(*place, radius, (top, top + rng.uniform(0.06, 0.35)), plain(color(rng)), shape)


def sofa(rng: Generator) -> Piece:
    piece = Piece()
    cloth = fabric(rng)
    seats = int(rng.integers(1, 4))
    half = seats * rng.uniform(0.3, 0.36)
    depth = rng.uniform(0.8, 1.0)
    _legs(piece, (-half, half), (0, depth), 0.1, 0.025, metal(rng))
    piece.box((-half, half), (0.1, 0.32), (0.01, depth - 0.03), cloth)
    piece.box((-half, half), (0.32, rng.uniform(0.75, 0.95)), (0.01, 0.22), cloth)
    for side in (-1, 1):
        piece.box((side * half, side * (half + 0.16)), (0.1, 0.62), (0, depth), cloth)
    for left in np.linspace(-half, half, seats + 1)[:-1]:
        piece.box((left + 0.015, left + 2 * half / seats - 0.015), (0.32, 0.45), (0.22, depth), cloth)
        if rng.random() < 0.6:
            piece.box((left + 0.08, left + 0.52), (0.42, 0.8), (0.18, 0.4), fabric(rng), Shape.ELLIPSOID)
    return piece


def bed(rng: Generator) -> Piece:
    piece = Piece()
    frame = veneer(rng)
    sheet = white(rng)
    half = rng.uniform(0.45, 0.95)
    top = rng.uniform(0.45, 0.62)
    piece.box((-half - 0.04, half + 0.04), (0, rng.uniform(0.85, 1.3)), (0, 0.07), frame)
    piece.box((-half - 0.03, half + 0.03), (0.06, 0.28), (0.07, 2.1), frame)
    piece.box((-half, half), (0.28, top), (0.07, 2.06), sheet)
    piece.box((-half - 0.02, half + 0.02), (0.3, top + 0.03), (rng.uniform(0.6, 1.2), 2.08), fabric(rng))
    for x in (-half / 2, half / 2) if half > 0.65 else (0,):
        piece.box((x - 0.33, x + 0.33), (top - 0.04, top + 0.16), (0.1, 0.55), sheet, Shape.ELLIPSOID)
    return piece


def cabinet(rng: Generator, half: float, top: float, depth: float) -> Piece:
    piece = Piece()
    front = veneer(rng)
    handle = metal(rng)
    piece.box((-half, half), (0, top), (0, depth), plain(front.accent))
    edges = np.linspace(-half, half, max(round(half / 0.25), 1) + 1)
    grip = min(top - 0.25, 1.0)
    for left, right in itertools.pairwise(edges):
        piece.box((left + 0.01, right - 0.01), (0.07, top - 0.02), (depth, depth + 0.02), front)
        piece.post(right - 0.06, depth + 0.035, 0.01, (grip, grip + 0.16), handle)
    return piece


def wardrobe(rng: Generator) -> Piece:
    return cabinet(rng, rng.uniform(0.4, 1.1), rng.uniform(1.8, 2.25), rng.uniform(0.5, 0.62))


def sideboard(rng: Generator) -> Piece:
    half = rng.uniform(0.25, 1.0)
    top = rng.uniform(0.45, 0.95)
    depth = rng.uniform(0.38, 0.5)
    piece = cabinet(rng, half, top, depth)
    if half > 0.55 and rng.random() < 0.5:
        piece.post(0, 0.2, 0.04, (top, top + 0.1), metal(rng))
        piece.box((-0.8 * half, 0.8 * half), (top + 0.1, top + 0.1 + 0.9 * half), (0.18, 0.22), plain((0.01,) * 3))
    else:
        _clutter(piece, rng, (-half, half), (0, depth), top)
    return piece


def kitchen(rng: Generator) -> Piece:
    half = rng.uniform(0.8, 1.6)
    piece = cabinet(rng, half, 0.86, 0.58)
    piece.box((-half - 0.01, half + 0.01), (0.86, 0.9), (0, 0.63), metal(rng))
    piece.box((-half, half), (0.9, 1.45), (0, 0.01), materials.tiles(rng)._replace(size=0.15))
    piece.box((-half, half), (1.45, 2.15), (0, 0.35), veneer(rng)._replace(size=0.5))
    _clutter(piece, rng, (-half, half), (0, 0.6), 0.9)
    return piece


def bookcase(rng: Generator) -> Piece:
    piece = Piece()
    board = veneer(rng)
    half = rng.uniform(0.35, 0.9)
    shelves = int(rng.integers(3, 7))
    for side in (-1, 1):
        piece.box((side * half, side * (half + 0.025)), (0, 0.36 * shelves + 0.08), (0, 0.32), board)
    for shelf in range(shelves + 1):
        y = 0.36 * shelf + 0.08
        piece.box((-half, half), (y - 0.025, y), (0, 0.31), board)
        if shelf < shelves and rng.random() < 0.85:
            books = Material(color(rng), color(rng), Pattern.BOOKS, 0.04)
            row = -half * rng.uniform(0.2, 1), half * rng.uniform(0.2, 1)
            piece.box(row, (y, y + rng.uniform(0.18, 0.3)), (0.03, 0.25), books)
    return piece


def table(rng: Generator, half: float, z: Span, top: float) -> Piece:
    piece = Piece()
    board = veneer(rng)
    piece.box((-half, half), (top - 0.04, top), z, board)
    _legs(piece, (-half, half), z, top - 0.04, rng.uniform(0.015, 0.035), board if rng.random() < 0.5 else metal(rng))
    _clutter(piece, rng, (-half, half), z, top)
    return piece


def chair(rng: Generator) -> Piece:
    piece = Piece()
    frame = wood(rng) if rng.random() < 0.6 else metal(rng)
    _legs(piece, (-0.22, 0.22), (-0.22, 0.22), 0.42, 0.016, frame)
    piece.box((-0.22, 0.22), (0.42, 0.47), (-0.22, 0.22), fabric(rng))
    piece.box((-0.22, 0.22), (rng.uniform(0.6, 0.82), 0.9), (-0.22, -0.19), frame)
    for x in np.linspace(-0.19, 0.19, rng.integers(2, 5)):
        piece.post(x, -0.205, 0.012, (0.47, 0.85), frame)
    return piece


def desk(rng: Generator) -> Piece:
    piece = table(rng, rng.uniform(0.55, 0.9), (0, 0.7), 0.74)
    piece.post(0, 0.17, 0.02, (0.74, 0.9), metal(rng))
    piece.box((-0.28, 0.28), (0.88, 1.22), (0.19, 0.22), plain((0.015,) * 3))
    piece.add(chair(rng), Pose(rng.uniform(-0.2, 0.2), 0.9, math.pi + rng.uniform(-0.6, 0.6)))
    return piece


def radiator(rng: Generator) -> Piece:
    piece = Piece()
    half = rng.uniform(0.3, 0.7)
    paint = white(rng)
    piece.box((-half, half), (0.15, 0.72), (0.03, 0.11), Material(paint.color, (0.3,) * 3, Pattern.STRIPES, 0.07))
    return piece


def chimney_breast(rng: Generator) -> Piece:
    piece = Piece()
    half = rng.uniform(0.55, 0.9)
    depth = rng.uniform(0.3, 0.6)
    piece.box((-half, half), (0, 5), (0, depth), materials.wall_finish(rng))
    piece.box((-0.4, 0.4), (0, 0.75), (depth, depth + 0.01), plain((0.01,) * 3))
    piece.box((-half, half), (1.05, 1.12), (depth, depth + 0.15), veneer(rng))
    return piece


def picture(rng: Generator) -> Piece:
    piece = Piece()
    half = rng.uniform(0.18, 0.65)
    tall = rng.uniform(0.18, 0.42)
    y = rng.uniform(1.45, 1.75)
    art = Material(color(rng), color(rng), Pattern.BLOTCHES, rng.uniform(0.15, 0.5))
    piece.box((-half, half), (y - tall, y + tall), (0, 0.03), veneer(rng))
    piece.box((0.04 - half, half - 0.04), (y - tall + 0.04, y + tall - 0.04), (0.03, 0.034), art)
    return piece


def shelf(rng: Generator) -> Piece:
    piece = Piece()
    half = rng.uniform(0.3, 0.8)
    y = rng.uniform(1.2, 1.8)
    piece.box((-half, half), (y - 0.03, y), (0, 0.25), veneer(rng))
    _clutter(piece, rng, (-half, half), (0, 0.25), y)
    return piece


def dining_set(rng: Generator) -> Piece:
    half = rng.uniform(0.45, 1.0)
    depth = rng.uniform(0.38, 0.5)
    seat = chair(rng)
    piece = table(rng, half, (-depth, depth), 0.75)
    for x in (-half / 2, half / 2) if half > 0.6 else (0,):
        for side, yaw in ((-1, 0.0), (1, math.pi)):
            piece.add(seat, Pose(x, side * (depth + rng.uniform(0, 0.2)), yaw + rng.uniform(-0.3, 0.3)))
    return piece


def coffee_table(rng: Generator) -> Piece:
    return table(rng, rng.uniform(0.3, 0.6), (-0.3, 0.3), rng.uniform(0.38, 0.5))


def round_table(rng: Generator) -> Piece:
    piece = Piece()
    stand = metal(rng)
    radius = rng.uniform(0.25, 0.55)
    top = rng.uniform(0.5, 0.78)
    piece.post(0, 0, radius / 2, (0, 0.03), stand)
    piece.post(0, 0, 0.03, (0.03, top - 0.03), stand)
    piece.post(0, 0, radius, (top - 0.03, top), veneer(rng))
    _clutter(piece, rng, (-0.6 * radius, 0.6 * radius), (-0.6 * radius, 0.6 * radius), top)
    return piece


def plant(rng: Generator) -> Piece:
    piece = Piece()
    top = rng.uniform(0.8, 1.8)
    leaves = Material(color(rng, (0.22, 0.38), (0.5, 0.8), (0.35, 0.6)), (0.01, 0.04, 0.01), Pattern.BLOTCHES, 0.06)
    piece.post(0, 0, rng.uniform(0.12, 0.2), (0, 0.32), plain(color(rng)))
    piece.post(0, 0, 0.015, (0.32, top - 0.1), wood(rng))
    for x, z, drop in rng.uniform((-0.17, -0.17, 0), (0.17, 0.17, 0.4 * top), (6, 3)).tolist():
        piece.post(x, z, rng.uniform(0.1, 0.2), (top - drop - 0.25, top - drop), leaves, Shape.ELLIPSOID)
    return piece


def floor_lamp(rng: Generator) -> Piece:
    piece = Piece()
    stand = metal(rng)
    top = rng.uniform(1.4, 1.85)
    piece.post(0, 0, 0.14, (0, 0.03), stand)
    piece.post(0, 0, 0.013, (0.03, top - 0.28), stand)
    piece.post(0, 0, rng.uniform(0.13, 0.22), (top - 0.28, top), white(rng)._replace(glow=rng.uniform(0, 0.8)))
    return piece


def railing(rng: Generator) -> Piece:
    piece = Piece()
    bars = metal(rng) if rng.random() < 0.5 else wood(rng)
    half = rng.uniform(0.4, 1.0)
    top = rng.uniform(0.9, 1.1) if rng.random() < 0.6 else rng.uniform(1.7, 2.2)
    piece.box((-half - 0.03, half + 0.03), (top, top + 0.04), (-0.03, 0.03), bars)
    for x in np.linspace(-half, half, round(half / 0.08)):
        piece.post(x, 0, 0.013, (0, top), bars)
    return piece


def pillar(rng: Generator) -> Piece:
    piece = Piece()
    piece.post(0, 0, rng.uniform(0.1, 0.28), (0, 5), white(rng), Shape(int(rng.integers(2))))
    return piece


AGAINST_WALLS: tuple[Maker, ...] = (
    *(sofa, sofa, bed, bed, wardrobe, sideboard, sideboard, kitchen, bookcase, desk, radiator, chimney_breast),
)
ON_WALLS: tuple[Maker, ...] = (picture, picture, picture, shelf)
FREE_STANDING: tuple[Maker, ...] = (
    *(dining_set, dining_set, dining_set, coffee_table, coffee_table, round_table, sofa, sofa, chair, chair),
    *(plant, plant, floor_lamp, floor_lamp, railing, pillar),
)

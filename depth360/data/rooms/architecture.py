"""What is built into a room beyond its box: shaped ceilings, cornices, doors, stairs and curved walls."""

import itertools
import math

import numpy as np
from numpy.random import Generator

from depth360.data.rooms import materials
from depth360.data.rooms.plan import Room
from depth360.data.rooms.scene import Material, Piece, Pose, Shape
from depth360.data.rooms.shell import LINING


def overhead(rng: Generator, room: Room) -> Piece:
    """A sloped, gabled or vaulted ceiling if the room has the height. Otherwise a cornice, a soffit or ducts."""
    piece = Piece()
    paint = materials.white(rng) if rng.random() < 0.7 else materials.wall_finish(rng)
    if room.rise:
        side = int(rng.integers(4))
        wall = room.walls[side]
        span = room.walls[side - 1].length
        piece.add(_roof(rng, wall.length, span, room.ceiling, room.rise, paint), wall.pose)
        return piece
    draw = rng.random()
    if draw < 0.45:
        reach, drop = (rng.uniform(0.3, 0.8), rng.uniform(0.1, 0.3)) if draw < 0.2 else rng.uniform(0.04, 0.12, 2)
        for wall in room.walls:
            border = Piece()
            border.box((0.01, wall.length - 0.01), (room.ceiling - drop, room.ceiling), (0.01, LINING + reach), paint)
            piece.add(border, wall.pose)
    elif draw < 0.6 and room.ceiling > 2.7:
        for side in rng.integers(4, size=rng.integers(2, 9)):
            wall = room.walls[side]
            duct = Piece()
            radius = rng.uniform(0.03, 0.2)
            y, x = room.ceiling - radius - rng.uniform(0, 0.2), rng.uniform(0.3, wall.length - 0.3)
            ends = (y, 0.01), (y, room.walls[side - 1].length - 0.01)
            duct.strut((x - radius, x + radius), *ends, 2 * radius, materials.metal(rng), Shape(int(rng.integers(2))))
            piece.add(duct, wall.pose)
    return piece


def _roof(rng: Generator, length: float, span: float, eaves: float, rise: float, paint: Material) -> Piece:
    angles = np.linspace(0, math.pi, 17)
    vault = [((1 - math.cos(angle)) / 2, math.sin(angle)) for angle in angles]
    shed = [(0.0, 0.0), (1, 1)]
    gable = [(0.0, 0.0), (0.5, 1), (1, 0)]
    tray = [(0.0, 0.0), (0.3, 1), (0.7, 1), (1, 0)]
    profile = [shed, gable, tray, vault][rng.integers(4)]
    corners = [(eaves + rise * up, 0.03 + (span - 0.06) * across) for across, up in profile]
    piece = Piece()
    timber = materials.veneer(rng)
    rafters = np.arange(0.5, length - 0.3, rng.uniform(0.8, 2.5)).tolist() if rng.random() < 0.4 else []
    for start, end in itertools.pairwise(corners):
        piece.strut((0.01, length - 0.01), start, end, 0.04, paint)
        for x in rafters:
            piece.strut((x, x + 0.12), start, end, 0.3, timber)
    return piece


def door_leaf(rng: Generator, width: float) -> Piece:
    """A panelled door that reaches from its hinge at x = 0."""
    piece = Piece()
    board = materials.veneer(rng)
    piece.box((0, width), (0.01, 2.02), (0, 0.04), board)
    if rng.random() < 0.6:
        for y in ((0.2, 0.9), (1.1, 1.85)):
            piece.box((0.13, width - 0.13), y, (0, 0.052), board._replace(color=materials.scaled(board.color, 0.85)))
    piece.box((width - 0.18, width - 0.05), (1.0, 1.03), (0, 0.09), materials.metal(rng))
    return piece


def closed_door(rng: Generator) -> Piece:
    piece = Piece()
    width = rng.uniform(0.72, 0.95)
    piece.box((-0.08, width + 0.08), (0, 2.11), (0, 0.015), materials.veneer(rng))
    piece.box((-0.012, width + 0.012), (0, 2.032), (0, 0.017), materials.plain((0.02,) * 3))
    piece.add(door_leaf(rng, width), Pose(0, 0, 0))
    return piece


def stairs(rng: Generator) -> Piece:
    """A flight that climbs along the wall."""
    flight = Piece()
    tread = materials.flooring(rng)
    side = materials.white(rng)
    width = rng.uniform(0.8, 1.2)
    steps = int(rng.integers(6, 15))
    rail = materials.veneer(rng)
    for step in range(steps):
        z = (0.26 * step, 0.26 * step + 0.26)
        top = 0.18 * step + 0.18
        flight.box((-width, 0), (0, top - 0.04), z, side)
        flight.box((-width - 0.02, 0), (top - 0.04, top), (z[0] - 0.03, z[1]), tread)
        flight.post(0.04 - width, z[0] + 0.13, 0.014, (top, top + 0.9), rail)
    flight.strut((0.01 - width, 0.07 - width), (1.0, 0), (1.0 + 0.18 * steps, 0.26 * steps), 0.05, rail)
    piece = Piece()
    piece.add(flight, Pose(0, 0, math.pi / 2))
    return piece


def partition(rng: Generator) -> Piece:
    """A wall, whole or half high, that juts into the room."""
    piece = Piece()
    half = rng.choice([0.06, rng.uniform(0.1, 1.0)])
    reach = rng.uniform(0.3, 2.2)
    top = rng.uniform(0.9, 1.4) if rng.random() < 0.25 else 8
    piece.box((-half, half), (0, top), (0, reach), materials.wall_finish(rng))
    piece.box((-half - 0.012, half + 0.012), (0, 0.09), (0, reach + 0.012), materials.veneer(rng))
    return piece


def rounded_corner(rng: Generator, radius: float, top: float) -> Piece:
    """A quarter circle of wall across the corner at x = z = 0."""
    piece = Piece()
    facet = Piece()
    count = 10
    half = radius * math.tan(math.pi / 4 / count) + 0.002
    facet.box((-half, half), (0, top), (-0.02, 0), materials.plain(materials.wall_finish(rng).color))
    for angle in ((np.arange(count) + 0.5) * math.pi / 2 / count).tolist():
        piece.add(facet, Pose(LINING + radius * (1 - math.sin(angle)), LINING + radius * (1 - math.cos(angle)), angle))
    return piece


BUILT_IN = (closed_door, closed_door, closed_door, partition, partition, stairs)

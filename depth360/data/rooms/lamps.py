"""Ceiling lamps of several kinds, and the light that they give."""

import math

import numpy as np
from numpy.random import Generator

from depth360.data.rooms import materials
from depth360.data.rooms.plan import Room
from depth360.data.rooms.scene import Light, Piece, Pose, Shape, Vector

_MOST_LIGHTS = 3  # that are shaded; further lamps only glow


def ceiling_lamps(rng: Generator, room: Room, camera: Vector, tint: Vector) -> tuple[Piece, list[Light]]:
    """A grid of downlights or panels, or one chandelier. None of their light comes from beside the camera."""
    x, _, z = room.bounds
    glow = materials.plain(tint, glow=rng.choice([0.3, 4, 12]))
    draw = rng.random()
    lamp = Piece()
    pitch = rng.uniform(1.5, 3.2)
    if draw < 0.4 and not room.rise:
        lamp.post(0, 0, rng.uniform(0.04, 0.1), (room.ceiling - 0.01, room.ceiling), glow)
    elif draw < 0.65:
        (a, b) = rng.uniform((0.06, 0.3), (0.3, 0.9)).tolist()
        y = room.ceiling - rng.choice([0.02, 0.08, 0.25])
        lamp.box((-a, a), (y, y + 0.02), (-b, b), glow)
    elif draw < 0.8:
        lamp.post(0, 0, rng.uniform(0.15, 0.35), (room.ceiling - 0.12, room.ceiling + 0.12), glow, Shape.ELLIPSOID)
        pitch *= 2
    else:
        lamp = _chandelier(rng, room, glow)
        pitch = 2 * pitch
    grid = (np.linspace(*span, 2 * max(round((span[1] - span[0]) / pitch), 1) + 1)[1::2].tolist() for span in (x, z))
    columns, rows = grid
    piece = Piece()
    places = [(across, along) for across in columns for along in rows]
    for place in places:
        piece.add(lamp, Pose(*place, 0))
    far = [place for place in places if math.dist(place, camera[::2]) >= 1]
    chosen = [far[k] for k in rng.permutation(len(far))[:_MOST_LIGHTS]]
    power = materials.scaled(tint, rng.uniform(0, 0.7))
    return piece, [Light((a, room.ceiling - 0.45, b), power, shadows=False) for a, b in chosen]


def _chandelier(rng: Generator, room: Room, glow: materials.Material) -> Piece:
    piece = Piece()
    arm = Piece()
    frame = materials.metal(rng)
    y = max(room.ceiling - rng.uniform(0.3, 0.9), 2.15)
    reach = rng.uniform(0.15, 0.5)
    piece.post(0, 0, 0.02, (y, room.top), frame)
    arm.box((-0.012, 0.012), (y, y + 0.024), (0, reach), frame)
    arm.post(0, reach, rng.uniform(0.04, 0.1), (y, y + 0.13), glow, Shape(int(rng.integers(1, 3))))
    for yaw in np.linspace(0, 2 * math.pi, rng.integers(3, 9), endpoint=False).tolist():
        piece.add(arm, Pose(0, 0, yaw))
    return piece

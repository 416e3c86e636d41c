"""Floor plans: a rectangle split into rooms, with doorways between them and windows to the outside."""

import itertools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from numpy.random import Generator

from depth360.data.rooms.scene import Bounds, Pose, Span

_NARROWEST_ROOM = 2.3


class Opening(NamedTuple):
    along: Span  # from the wall's start
    y: Span

    @property
    def is_window(self) -> bool:
        return self.y[0] > 0


@dataclass
class Wall:
    """One side of a room. In its pose's frame, x runs along it from 0 to ``length`` and +z points into the room."""

    pose: Pose
    length: float
    outer: bool = True
    openings: list[Opening] = field(default_factory=list)

    def along(self, x: float, z: float) -> float:
        """How far along the wall a point on the floor lies."""
        return (x - self.pose.x) * math.cos(self.pose.yaw) - (z - self.pose.z) * math.sin(self.pose.yaw)


class Room:
    """Its walls are upright as far as ``ceiling``. A shaped ceiling climbs ``rise`` more, to ``top``."""

    def __init__(self, x: Span, z: Span, ceiling: float, rise: float = 0.0) -> None:
        self.rise = rise
        self.top = ceiling + rise
        self.bounds = Bounds(x, (0, self.top), z)
        self.ceiling = ceiling
        self.area = (x[1] - x[0]) * (z[1] - z[0])
        corners = (x[0], z[0]), (x[0], z[1]), (x[1], z[1]), (x[1], z[0])
        self.walls = [
            Wall(Pose(*corner, k * math.pi / 2), math.dist(corner, corners[k - 1])) for k, corner in enumerate(corners)
        ]


def floor_plan(rng: Generator, varied: bool = False) -> list[Room]:
    """Rooms, of which every two that share enough wall are joined by a door, an arch or a wide gap.

    There are up to five. A ``varied`` plan has up to eleven, from closets and corridors to tall halls.
    """
    rooms = _varied_rooms(rng) if varied else _plain_rooms(rng)
    for first, second in itertools.permutations(rooms, 2):
        _join(rng, first, second)
    for room in rooms:
        for wall in room.walls:
            if wall.outer and rng.random() < 0.6:
                (_glaze if varied and rng.random() < 0.25 else _add_windows)(rng, wall, room.ceiling)
    return rooms


def _plain_rooms(rng: Generator) -> list[Room]:
    cells = [((0.0, rng.uniform(5.5, 11.5)), (0.0, rng.uniform(3.5, 9.0)))]
    for _ in range(rng.integers(1, 5)):
        _split(rng, cells, max(cells, key=lambda cell: max(high - low for low, high in cell)))
    usual = rng.uniform(2.4, 3.2)
    return [Room(x, z, usual + (rng.uniform(0.2, 1.2) if rng.random() < 0.15 else 0)) for x, z in cells]


def _varied_rooms(rng: Generator) -> list[Room]:
    width = rng.uniform(6, 19)
    depth = rng.uniform(4, 12)
    cells = [((0.0, width), (0.0, depth))]
    if depth > 6 and rng.random() < 0.4:
        near = rng.uniform(_NARROWEST_ROOM, depth - 3.7)
        corridor = near, near + rng.uniform(1.3, min(2.6, depth - near - _NARROWEST_ROOM))
        sides = [((0.0, width), (0.0, near)), ((0.0, width), (corridor[1], depth))]
        cells = sides
        fixed = [((0.0, width), corridor)]
    else:
        fixed = []
    for _ in range(rng.integers(1, 9)):
        _split(rng, cells, max(cells, key=lambda cell: max(high - low for low, high in cell) * rng.uniform(0.4, 1)))
    usual = rng.triangular(2.3, 2.65, 3.4)
    rooms = []
    for x, z in cells + fixed:
        span = min(x[1] - x[0], z[1] - z[0])
        ceiling = usual + (rng.uniform(0, 0.35) * span if rng.random() < 0.15 else 0)
        rooms.append(Room(x, z, ceiling, min(rng.uniform(0.1, 0.45) * span, 2.5) if rng.random() < 0.17 else 0))
    return rooms


def _split(rng: Generator, cells: list[tuple[Span, Span]], cell: tuple[Span, Span]) -> None:
    """Cut one of the cells across its longer side, if that leaves two rooms."""
    x, z = cell
    across_x = x[1] - x[0] > z[1] - z[0]
    low, high = x if across_x else z
    if high - low > 2 * _NARROWEST_ROOM:
        cut = rng.uniform(low + _NARROWEST_ROOM, high - _NARROWEST_ROOM)
        cells.remove(cell)
        cells += [(part, z) if across_x else (x, part) for part in ((low, cut), (cut, high))]


def _join(rng: Generator, first: Room, second: Room) -> None:
    """Open the wall between two rooms, if ``second`` begins where ``first`` ends in x or z."""
    a, b = first.bounds, second.bounds
    if a.x[1] == b.x[0]:
        walls = (first.walls[3], second.walls[1])
        spans = (a.z, b.z)
    elif a.z[1] == b.z[0]:
        walls = (first.walls[2], second.walls[0])
        spans = (a.x, b.x)
    else:
        return
    walls[0].outer = walls[1].outer = False
    low, high = max(spans[0][0], spans[1][0]) + 0.15, min(spans[0][1], spans[1][1]) - 0.15
    if high - low < 1:
        return
    draw = rng.random()
    ceiling = min(first.ceiling, second.ceiling)
    if draw < 0.6:
        width = rng.uniform(0.75, 1.0)
        top = rng.uniform(2.0, 2.1)
    elif draw < 0.82:
        width = min(rng.uniform(1.2, 2.2), high - low)
        top = rng.uniform(2.1, 2.3)
    else:
        width = high - low
        top = ceiling - 0.08
    start = low + rng.random() * (high - low - width)
    for wall in walls:
        # The wall runs along one axis, so the other coordinate does not matter.
        ends = wall.along(start, start), wall.along(start + width, start + width)
        wall.openings.append(Opening((min(ends), max(ends)), (0, top)))


def _add_windows(rng: Generator, wall: Wall, ceiling: float) -> None:
    if wall.length < _NARROWEST_ROOM:
        return
    count = max(1, int(wall.length / rng.uniform(2, 3.5)))
    bay = wall.length / count
    width = min(rng.uniform(0.8, 2.2), bay - 0.9)
    y = rng.uniform(0.75, 1.05) if rng.random() < 0.8 else 0.15, min(rng.uniform(2.0, 2.5), ceiling - 0.25)
    start = rng.uniform(0.4, bay - width - 0.4)
    wall.openings += [Opening((k * bay + start, k * bay + start + width), y) for k in range(count)]


def _glaze(rng: Generator, wall: Wall, ceiling: float) -> None:
    """One window over most of the wall."""
    left, right = rng.uniform(0.1, 0.3, 2) * wall.length
    wall.openings.append(Opening((left, wall.length - right), (0.05, ceiling - rng.uniform(0.15, 0.4))))

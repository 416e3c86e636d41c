"""A random furnished and lit house, with a camera in one of its rooms."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from depth360.data.rooms import furniture, materials
from depth360.data.rooms.plan import Room, floor_plan
from depth360.data.rooms.scene import Bounds, Light, Lighting, Piece, Pose, Scene, Shape, Vector
from depth360.data.rooms.shell import LINING, shell

CAMERA_HEIGHTS = 1.2, 1.8
_CAMERA_CLEARANCE = 0.4  # to any furniture, along the floor
_PLACING_ATTEMPTS = 20


def random_scene(rng: Generator) -> Scene:
    rooms = floor_plan(rng)
    areas = np.array([room.area for room in rooms])
    home = rooms[rng.choice(len(rooms), p=areas / areas.sum())]
    x, z = _spot(rng, home, margin=0.7)
    camera = x, rng.uniform(*CAMERA_HEIGHTS), z
    house, lighting, view = Piece(), [], materials.outdoors(rng)
    for room in rooms:
        interior = _Interior(rng, room, camera)
        lighting.append(interior.light())
        interior.furnish()
        house.solids += shell(rng, room, view).solids + interior.contents.solids
    return Scene(house.solids, lighting, camera, rng.uniform(-math.pi, math.pi), rng.uniform(0.16, 0.42))


def _spot(rng: Generator, room: Room, margin: float) -> tuple[float, float]:
    x, _, z = room.bounds
    return rng.uniform(x[0] + margin, x[1] - margin), rng.uniform(z[0] + margin, z[1] - margin)


class _Interior:
    """Fills one room, keeping its doorways, its windows and the camera clear."""

    def __init__(self, rng: Generator, room: Room, camera: Vector) -> None:
        self.rng, self.room, self.camera = rng, room, camera
        self.contents = Piece()
        x, _, z = room.bounds
        self.inside = Bounds((x[0] + LINING, x[1] - LINING), (-1, math.inf), (z[0] + LINING, z[1] - LINING))
        clearance = -_CAMERA_CLEARANCE, _CAMERA_CLEARANCE
        self.taken = [Bounds(clearance, (0, 9), clearance).at(Pose(camera[0], camera[2], 0))]
        for wall in room.walls:
            for (left, right), (bottom, top) in wall.openings:
                y = (bottom + 0.1, top) if bottom else (0, top)
                self.taken.append(Bounds((left - 0.1, right + 0.1), y, (0, 0.75)).at(wall.pose))

    def light(self) -> Lighting:
        """Hang a lamp at least a metre to the side of the camera, and let daylight in through one window."""
        rng, room = self.rng, self.room
        x, z = _spot(rng, room, 0.3)
        while math.dist((x, z), self.camera[::2]) < 1:
            x, z = _spot(rng, room, 0.3)
        y, radius = rng.uniform(2.1, room.ceiling - 0.25), rng.uniform(0.1, 0.25)
        tint = materials.color(rng, (0.06, 0.14), (0, 0.2), (1, 1))
        shape = Shape.CYLINDER if rng.random() < 0.5 else Shape.ELLIPSOID
        self.contents.post(x, z, radius, (y - 0.1, y + 0.1), materials.plain(tint, glow=2), shape)
        self.contents.post(x, z, 0.008, (y + 0.1, room.ceiling), materials.metal(rng))
        self.taken.append(Bounds((x - radius, x + radius), (y - 0.2, 9), (z - radius, z + radius)))
        lights = [Light((x, y, z), materials.scaled(tint, rng.uniform(0.7, 1.6)))]
        windows = [
            w.pose.apply((sum(o.along) / 2, o.y[1] - 0.3, 0.2)) for w in room.walls for o in w.openings if o.is_window
        ]
        if windows := [place for place in windows if math.dist(place[::2], self.camera[::2]) >= 1]:
            daylight = materials.scaled((0.9, 0.95, 1.0), rng.uniform(0.5, 2))
            lights.append(Light(windows[rng.integers(len(windows))], daylight))
        return Lighting(room.bounds, materials.scaled(tint, rng.uniform(0.3, 0.65)), lights)

    def furnish(self) -> None:
        rng, room = self.rng, self.room
        if rng.random() < 0.3:
            self._cut_corner()
        self._scatter(furniture.AGAINST_WALLS, round(rng.uniform(1.1, 1.8) * math.sqrt(room.area)), self._at_wall)
        self._scatter(furniture.FREE_STANDING, 1 + round(rng.uniform(0.08, 0.22) * room.area), self._in_the_open)
        self._scatter(furniture.ON_WALLS, int(rng.integers(2, 7)), self._at_wall)
        if rng.random() < 0.5:
            (x, z), half = _spot(rng, room, 1.1), rng.uniform(0.55, 1.0, 2)
            self.contents.box((x - half[0], x + half[0]), (0, 0.012), (z - half[1], z + half[1]), materials.fabric(rng))

    def _scatter(self, makers: Sequence[furniture.Maker], count: int, propose: Callable[[], Pose]) -> None:
        for choice in self.rng.integers(len(makers), size=count):
            piece = makers[choice](self.rng)
            extent = piece.bounds()
            for _ in range(_PLACING_ATTEMPTS):
                pose = propose()
                if self.inside.holds(bounds := extent.at(pose)) and self._take(bounds):
                    self.contents.add(piece, pose)
                    break

    def _take(self, bounds: Bounds) -> bool:
        free = not any(bounds.overlaps(other) for other in self.taken)
        if free:
            self.taken.append(bounds)
        return free

    def _at_wall(self) -> Pose:
        wall = self.room.walls[self.rng.integers(4)]
        return wall.pose.moved(self.rng.uniform(0, wall.length), LINING + 0.002)

    def _in_the_open(self) -> Pose:
        square = self.rng.random() < 0.6
        yaw = int(self.rng.integers(4)) * math.pi / 2 if square else self.rng.uniform(0, 2 * math.pi)
        return Pose(*_spot(self.rng, self.room, 0.3), yaw)

    def _cut_corner(self) -> None:
        """Put a slanting wall across one corner."""
        wall, (a, b) = self.room.walls[self.rng.integers(4)], self.rng.uniform(0.7, 1.6, 2).tolist()
        if self._take(Bounds((0, a), (0, 9), (0, b)).at(wall.pose)):
            slab = Piece()
            slab.box((0, math.hypot(a, b)), (0, self.room.ceiling), (0, 0.03), materials.wall_finish(self.rng))
            self.contents.add(slab, wall.pose.moved(0.01, b, math.atan2(b, a)))

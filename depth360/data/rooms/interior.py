"""Placing one room's lamps, furniture and fittings."""

import math
from collections.abc import Callable, Iterable, Sequence

from numpy.random import Generator

from depth360.data.rooms import architecture, furnishings, furniture, lamps, materials
from depth360.data.rooms.plan import Room
from depth360.data.rooms.realism import Realism
from depth360.data.rooms.scene import (
    Bounds,
    Light,
    Lighting,
    Piece,
    Pose,
    Shape,
    Vector,
)
from depth360.data.rooms.shell import LINING

_CAMERA_CLEARANCE = 0.4  # to any furniture, along the floor
_ATTEMPTS = 20  # at placing a piece


def spot(rng: Generator, room: Room, margin: float) -> tuple[float, float]:
    """A random (x, z), at least ``margin`` from the walls."""
    x, _, z = room.bounds
    margin = min(margin, (x[1] - x[0]) / 2.01, (z[1] - z[0]) / 2.01)
    return rng.uniform(x[0] + margin, x[1] - margin), rng.uniform(z[0] + margin, z[1] - margin)


class Interior:
    """Fills one room, keeping its doorways, its windows and the camera clear."""

    def __init__(self, rng: Generator, room: Room, camera: Vector, realism: Realism) -> None:
        self.rng = rng
        self.room = room
        self.camera = camera
        self.contents = Piece()
        x, _, z = room.bounds
        self.inside = Bounds((x[0] + LINING, x[1] - LINING), (-1, math.inf), (z[0] + LINING, z[1] - LINING))
        clearance = -_CAMERA_CLEARANCE, _CAMERA_CLEARANCE
        lowest = 0.85 if "furniture" in realism and rng.random() < 0.6 else 0  # a camera may stand on a bed or a table
        self.around_camera = Bounds(clearance, (lowest, 9), clearance).at(Pose(camera[0], camera[2], 0))
        self.snug = "furniture" in realism  # only a piece's solids must spare the camera, not the box around them all
        self.taken: list[Bounds] = []
        for wall in room.walls:
            for (left, right), (bottom, top) in wall.openings:
                y = (bottom + 0.1, top) if bottom else (0, top)
                self.taken.append(Bounds((left - 0.1, right + 0.1), y, (0, 0.75)).at(wall.pose))

    def light(self) -> Lighting:
        """Hang a lamp at least a metre to the side of the camera, and let daylight in through one window."""
        rng = self.rng
        room = self.room
        x, z = spot(rng, room, 0.3)
        while math.dist((x, z), self.camera[::2]) < 1:
            x, z = spot(rng, room, 0.3)
        y = rng.uniform(2.1, max(room.ceiling - 0.25, 2.1))
        radius = rng.uniform(0.1, 0.25)
        tint = materials.color(rng, (0.06, 0.14), (0, 0.2), (1, 1))
        shape = Shape.CYLINDER if rng.random() < 0.5 else Shape.ELLIPSOID
        self.contents.post(x, z, radius, (y - 0.1, y + 0.1), materials.plain(tint, glow=2), shape)
        self.contents.post(x, z, 0.008, (y + 0.1, room.top), materials.metal(rng))
        self.taken.append(Bounds((x - radius, x + radius), (y - 0.2, 9), (z - radius, z + radius)))
        lights = [Light((x, y, z), materials.scaled(tint, rng.uniform(0.7, 1.6))), *self._daylight()]
        return Lighting(room.bounds, materials.scaled(tint, rng.uniform(0.3, 0.65)), lights)

    def varied_light(self, shadows: bool) -> Lighting:
        """Any kind of ceiling lamps, and daylight. A room may be much darker or brighter than the next."""
        rng = self.rng
        room = self.room
        tint = materials.scaled(materials.color(rng, (0.06, 0.14), (0, 0.2), (1, 1)), rng.lognormal(0, 0.6))
        fixtures, lights = lamps.ceiling_lamps(rng, room, self.camera, tint)
        self.contents.solids += fixtures.solids
        lights = [light._replace(shadows=shadows) for light in lights[:1] + self._daylight()] + lights[1:]
        return Lighting(room.bounds, materials.scaled(tint, rng.uniform(0.15, 0.7)), lights)

    def _daylight(self) -> list[Light]:
        rng = self.rng
        room = self.room
        windows = [
            w.pose.apply((sum(o.along) / 2, o.y[1] - 0.3, 0.2)) for w in room.walls for o in w.openings if o.is_window
        ]
        if windows := [place for place in windows if math.dist(place[::2], self.camera[::2]) >= 1]:
            daylight = materials.scaled((0.9, 0.95, 1.0), rng.uniform(0.5, 2))
            return [Light(windows[rng.integers(len(windows))], daylight)]
        return []

    def build(self) -> None:
        """Shape the ceiling, hang open doors, and curve a wall."""
        rng = self.rng
        room = self.room
        self.contents.solids += architecture.overhead(rng, room).solids
        for wall in room.walls:
            for (left, right), (bottom, _) in wall.openings:
                hinge = wall.pose.moved(left, LINING + 0.02, -rng.uniform(1.2, 2.4))
                far = math.dist(hinge[:2], self.camera[::2]) > 1.3
                if far and not bottom and right - left < 1.1 and rng.random() < 0.3:
                    self.contents.add(architecture.door_leaf(rng, right - left), hinge)
        wall = room.walls[rng.integers(4)]
        radius = rng.uniform(0.8, 2.5)
        corner = Bounds((0.1, radius), (0, 9), (0.1, radius)).at(wall.pose)
        if rng.random() < 0.2 and self.inside.holds(corner) and self._take(corner):
            self.contents.add(architecture.rounded_corner(rng, radius, room.top), wall.pose)

    def fit_out(self) -> None:
        """Add closed doors, stairs and partitions wherever the furniture has left a wall free."""
        self._scatter(architecture.BUILT_IN, self.rng.poisson(0.55 * math.sqrt(self.room.area)), self._at_wall)

    def furnish_for_a_use(self) -> None:
        rng = self.rng
        room = self.room
        use = furnishings.choose_use(rng, room.area)
        crowding = rng.uniform(0.3, 1.6)
        here = all(low < place < high for place, (low, high) in zip(self.camera, room.bounds, strict=True))
        for maker in use.first:
            near = here and rng.random() < 0.6
            self._scatter([maker], 1, self._at_wall_near_camera if near else self._at_wall, 150 if here else _ATTEMPTS)
        self._scatter(use.free_standing, here * int(rng.integers(3)), self._near_camera, 60)
        self._scatter(use.free_standing, round(crowding * min(0.14 * room.area, 9)), self._in_the_open)
        self._scatter(use.against_walls, round(crowding * 1.3 * math.sqrt(room.area)), self._at_wall)
        self._scatter(use.on_walls, int(rng.integers(7)), self._at_wall)
        self._lay_rug()

    def furnish(self) -> None:
        rng = self.rng
        room = self.room
        if rng.random() < 0.3:
            self._cut_corner()
        self._scatter(furniture.AGAINST_WALLS, round(rng.uniform(1.1, 1.8) * math.sqrt(room.area)), self._at_wall)
        self._scatter(furniture.FREE_STANDING, 1 + round(rng.uniform(0.08, 0.22) * room.area), self._in_the_open)
        self._scatter(furniture.ON_WALLS, int(rng.integers(2, 7)), self._at_wall)
        self._lay_rug()

    def _lay_rug(self) -> None:
        rng = self.rng
        room = self.room
        if rng.random() < 0.5:
            (x, z) = spot(rng, room, 1.1)
            half = rng.uniform(0.55, 1.0, 2)
            self.contents.box((x - half[0], x + half[0]), (0, 0.012), (z - half[1], z + half[1]), materials.fabric(rng))

    def _scatter(
        self, makers: Sequence[furniture.Maker], count: int, propose: Callable[[], Pose], attempts: int = _ATTEMPTS
    ) -> None:
        for choice in self.rng.integers(len(makers), size=count).tolist():
            piece = makers[choice](self.rng)
            extent = piece.bounds()
            for _ in range(attempts):
                pose = propose()
                parts = (Piece([solid]).bounds().at(pose) for solid in piece.solids) if self.snug else None
                if self.inside.holds(bounds := extent.at(pose)) and self._take(bounds, parts):
                    self.contents.add(piece, pose)
                    break

    def _take(self, bounds: Bounds, parts: Iterable[Bounds] | None = None) -> bool:
        free = not any(map(bounds.overlaps, self.taken))
        if free and bounds.overlaps(self.around_camera):
            free = parts is not None and not any(map(self.around_camera.overlaps, parts))
        if free:
            self.taken.append(bounds)
        return free

    def _at_wall(self) -> Pose:
        wall = self.room.walls[self.rng.integers(4)]
        return wall.pose.moved(self.rng.uniform(0, wall.length), LINING + 0.002)

    def _at_wall_near_camera(self) -> Pose:
        return min((self._at_wall() for _ in range(3)), key=lambda pose: math.dist(pose[:2], self.camera[::2]))

    def _near_camera(self) -> Pose:
        x, z = self.rng.normal(self.camera[::2], 1).tolist()
        return Pose(x, z, self._in_the_open().yaw)

    def _in_the_open(self) -> Pose:
        square = self.rng.random() < 0.6
        yaw = int(self.rng.integers(4)) * math.pi / 2 if square else self.rng.uniform(0, 2 * math.pi)
        return Pose(*spot(self.rng, self.room, 0.3), yaw)

    def _cut_corner(self) -> None:
        """Put a slanting wall across one corner."""
        wall = self.room.walls[self.rng.integers(4)]
        (a, b) = self.rng.uniform(0.7, 1.6, 2).tolist()
        if self._take(Bounds((0, a), (0, 9), (0, b)).at(wall.pose)):
            slab = Piece()
            slab.box((0, math.hypot(a, b)), (0, self.room.top), (0, 0.03), materials.wall_finish(self.rng))
            self.contents.add(slab, wall.pose.moved(0.01, b, math.atan2(b, a)))

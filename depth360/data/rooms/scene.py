"""What a scene is made of. Lengths are metres, y is height above the floor, and yaw turns +z towards +x."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

Vector = tuple[float, float, float]
Span = tuple[float, float]


class Shape(IntEnum):
    BOX = 0
    CYLINDER = 1  # around its own y axis
    ELLIPSOID = 2


class Pattern(IntEnum):
    MOTTLED = 0
    PLANKS = 1
    TILES = 2
    BRICKS = 3
    STRIPES = 4
    BLOTCHES = 5
    BOOKS = 6
    OUTDOORS = 7


class Texture(NamedTuple):
    tile: int = 0
    size: float = 1.0  # metres across
    contrast: float = 0.0  # the standard deviation of the log albedo


class Material(NamedTuple):
    """Two linear RGB colours, mixed by a pattern that repeats every ``size`` metres."""

    color: Vector
    accent: Vector
    pattern: Pattern = Pattern.MOTTLED
    size: float = 0.5
    glow: float = 0.0  # emitted light
    bevel: float = 0.0  # a box is shaded as if its edges were rounded by this radius
    gloss: float = 0.0  # from 0 to 1
    texture: Texture = Texture()


class Pose(NamedTuple):
    """A place on the floor and a heading."""

    x: float
    z: float
    yaw: float

    def apply(self, point: Vector) -> Vector:
        x, y, z = point
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return self.x + x * cos + z * sin, y, self.z - x * sin + z * cos

    def moved(self, x: float, z: float, yaw: float = 0.0) -> Pose:
        """The pose that lies at (x, z, yaw) in this one's frame."""
        world = self.apply((x, 0, z))
        return Pose(world[0], world[2], self.yaw + yaw)


class Bounds(NamedTuple):
    """An axis-aligned box."""

    x: Span
    y: Span
    z: Span

    def at(self, pose: Pose) -> Bounds:
        """The bounds of this box once it stands at ``pose``."""
        xs, _, zs = zip(*(pose.apply((x, 0, z)) for x in self.x for z in self.z), strict=True)
        return Bounds((min(xs), max(xs)), self.y, (min(zs), max(zs)))

    def overlaps(self, other: Bounds) -> bool:
        (x, y, z) = self
        (a, b, c) = other
        return x[0] < a[1] and a[0] < x[1] and z[0] < c[1] and c[0] < z[1] and y[0] < b[1] and b[0] < y[1]

    def holds(self, other: Bounds) -> bool:
        return all(a[0] <= b[0] and b[1] <= a[1] for a, b in zip(self, other, strict=True))


class Solid(NamedTuple):
    shape: Shape
    centre: Vector
    half: Vector  # half its size along its own axes
    yaw: float
    material: Material
    pitch: float = 0.0  # leans its own +y towards +z, before the yaw


@dataclass
class Piece:
    """Solids that move together."""

    solids: list[Solid] = field(default_factory=list)

    def box(self, x: Span, y: Span, z: Span, material: Material, shape: Shape = Shape.BOX) -> None:
        """Add a solid that fills the given spans."""
        centre = (x[0] + x[1]) / 2, (y[0] + y[1]) / 2, (z[0] + z[1]) / 2
        half = abs(x[1] - x[0]) / 2, abs(y[1] - y[0]) / 2, abs(z[1] - z[0]) / 2
        if min(half) > 0:
            self.solids.append(Solid(shape, centre, half, 0.0, material))

    def post(
        self, x: float, z: float, radius: float, y: Span, material: Material, shape: Shape = Shape.CYLINDER
    ) -> None:
        """Add a solid of the given radius around an upright axis."""
        self.box((x - radius, x + radius), y, (z - radius, z + radius), material, shape)

    def strut(
        self, x: Span, start: Span, end: Span, thickness: float, material: Material, shape: Shape = Shape.BOX
    ) -> None:
        """Add a leaning solid whose own y axis runs from one (y, z) to another."""
        centre = (x[0] + x[1]) / 2, (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
        half = abs(x[1] - x[0]) / 2, math.dist(start, end) / 2, thickness / 2
        self.solids.append(Solid(shape, centre, half, 0.0, material, math.atan2(end[1] - start[1], end[0] - start[0])))

    def add(self, piece: Piece, pose: Pose) -> None:
        self.solids += [
            Solid(s.shape, pose.apply(s.centre), s.half, s.yaw + pose.yaw, s.material, s.pitch) for s in piece.solids
        ]

    def bounds(self) -> Bounds:
        _, centre, half, yaw, _, pitch = zip(*self.solids, strict=True)
        return _bounds(np.array(centre), upright_half(np.array(half), np.array(pitch)), np.array(yaw))


def upright_half(half: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """The n×3 half sizes of the upright boxes around n leaning solids."""
    (x, y, z) = half.T
    cos = np.abs(np.cos(pitch))
    sin = np.abs(np.sin(pitch))
    return np.stack([x, y * cos + z * sin, y * sin + z * cos], 1)


def with_materials(solids: Sequence[Solid], change: Callable[[Material], Material]) -> list[Solid]:
    """The solids with each distinct material changed once, in the order of first use."""
    changed = {material: change(material) for material in dict.fromkeys(solid.material for solid in solids)}
    return [solid._replace(material=changed[solid.material]) for solid in solids]


def _bounds(centre: np.ndarray, half: np.ndarray, yaw: np.ndarray) -> Bounds:
    cos, sin = np.abs(np.cos(yaw)), np.abs(np.sin(yaw))
    reach = np.stack([half[:, 0] * cos + half[:, 2] * sin, half[:, 1], half[:, 0] * sin + half[:, 2] * cos], 1)
    return Bounds(*zip((centre - reach).min(0).tolist(), (centre + reach).max(0).tolist(), strict=True))


class Light(NamedTuple):
    position: Vector
    color: Vector  # linear RGB, scaled by its power
    shadows: bool = True


class Lighting(NamedTuple):
    """One room's light."""

    room: Bounds
    ambient: Vector
    lights: list[Light]


class Optics(NamedTuple):
    """How light bounces around the camera's room, and how the camera records it."""

    room: Bounds
    occlusion: float  # the power to which ambient occlusion is raised
    glare: float  # the share of light that the lens spreads
    compression: float  # from 0, for a plain exposure, to 1, for one that evens out all large areas
    balance: Vector  # the gain of each colour


@dataclass(frozen=True)
class Scene:
    """A closed house and a level camera in it."""

    solids: list[Solid]
    lighting: list[Lighting]
    camera: Vector
    heading: float  # the yaw of the panorama's centre column
    exposure: float  # the linear brightness that the picture's median is brought to
    optics: Optics | None = None  # without it, surfaces are matte and shadows hard

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        """Every field of the solids and of their materials, as an array with a row per solid."""
        fields = dict(zip(Solid._fields, zip(*self.solids, strict=True), strict=True))
        fields |= zip(Material._fields, zip(*fields.pop("material"), strict=True), strict=True)
        return {name: np.array(values) for name, values in fields.items()}

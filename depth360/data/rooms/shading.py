"""Colour for a ray-cast scene: patterned surfaces, lamps and daylight with shadows, and ambient light."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import cv2
import numpy as np

from depth360.data.rooms import optics
from depth360.data.rooms.materials import accent_share
from depth360.data.rooms.raycast import cast, to_local, unpitch
from depth360.data.rooms.scene import Bounds, Scene, Shape, Vector
from depth360.data.rooms.textures import modulation
from depth360.geometry import sphere

_BLOCK_PIXELS = 2**15  # shaded at a time, so that the temporaries stay in the processor's cache
_SOFT_SHADOW_ROWS = 48  # so coarse a shadow map blurs the edges
_HALF_LIGHT_DISTANCE = 3.5  # metres; gentler than the inverse square, as in a room whose walls reflect


def shade(scene: Scene, depth: np.ndarray, hit: np.ndarray) -> np.ndarray:
    """Return H×2H×3 display RGB in [0, 1] for what :func:`cast` saw from the scene's camera."""
    height, width = depth.shape
    shadow_height = _SOFT_SHADOW_ROWS if scene.optics else min(max(height, 64), 768)
    shadow_map = cache(partial(cast, scene, heading=0.0, height=shadow_height))
    longitude = (sphere.longitudes(width) + scene.heading).astype(np.float32)
    latitude = sphere.latitudes(height).astype(np.float32)[:, None]
    table = {name: c.astype(np.float32) if c.dtype.kind == "f" else c for name, c in scene.columns.items()}
    camera = np.array(scene.camera, np.float32)
    offset = depth[..., None] * sphere.direction(longitude, latitude)
    radiance = np.empty_like(offset)
    normals = np.empty_like(offset)
    step = max(_BLOCK_PIXELS // width, 1)
    for rows in (slice(top, top + step) for top in range(0, height, step)):
        point = camera + offset[rows]
        solid = {name: column.take(hit[rows], 0) for name, column in table.items()}
        normals[rows], u, v = _surface(point, solid)
        share = accent_share(solid["pattern"], u / solid["size"], v / solid["size"], hit[rows])[..., None]
        albedo = solid["color"] + share * (solid["accent"] - solid["color"])
        if solid["texture"][..., 2].any():
            albedo *= modulation(solid["texture"], u, v, depth[rows] * np.float32(np.pi / height))
        radiance[rows] = albedo * (_light(scene, point, normals[rows], shadow_map) + solid["glow"][..., None])
    if scene.optics:
        unlit = scene.optics.occlusion * (table["glow"] == 0).astype(np.float32)
        radiance *= (optics.openness(offset, normals) ** unlit[hit])[..., None]
        mirrored = optics.reflections(radiance, offset, normals, scene.optics.room, camera, scene.heading)
        radiance = optics.record(radiance + table["gloss"][hit, None] * mirrored, scene.optics)
    radiance *= scene.exposure / np.median(radiance[..., 1])
    return cv2.pow(radiance / np.sqrt(1 + radiance * radiance), 1 / 2.2)


def _light(scene: Scene, point: np.ndarray, normal: np.ndarray, shadow_map: Callable[[Vector], Any]) -> np.ndarray:
    """The light that falls on h×w×3 points, each from the lights of its own room."""
    light = np.full_like(point, 0.4)  # what the window recesses get
    for lighting in scene.lighting:
        inside = np.nonzero(_margin(point, lighting.room.x, 0) + _margin(point, lighting.room.z, 2) > -np.inf)
        if inside[0].size:
            p, n = point[inside], normal[inside]
            total = _ambient(p, n, lighting.room)[:, None] * np.array(lighting.ambient, np.float32)
            for position, color, shadows in lighting.lights:
                reached = _direct(p - np.array(position, np.float32), n, shadow_map(position)[0] if shadows else None)
                total += reached[:, None] * np.array(color, np.float32)
            light[inside] = total
    return light


def _surface(point: np.ndarray, solid: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The unit normal and two surface coordinates in metres at h×w×3 points, each on its own solid."""
    local = _leaned(to_local(point - solid["centre"], solid["yaw"]), solid["pitch"])
    x, y, z = np.moveaxis(local / solid["half"], -1, 0)
    box = solid["shape"] == Shape.BOX
    ellipsoid = solid["shape"] == Shape.ELLIPSOID
    level = np.abs(y) > np.where(box, np.maximum(np.abs(x), np.abs(z)), np.sqrt(x * x + z * z))
    faces_x = np.abs(x) > np.abs(z)
    upright = ellipsoid | ~level
    parts = x * (upright & (faces_x | ~box)), y * (ellipsoid | level), z * (upright & ~(faces_x & box))
    normal = np.stack(parts, -1) / solid["half"]
    if (soft := box & (solid["bevel"] > 0)).any():
        core = (solid["half"][soft] - solid["bevel"][soft, None]).clip(0)
        normal[soft] = local[soft] - local[soft].clip(-core, core)
    normal = to_local(_leaned(normal, -solid["pitch"]), -solid["yaw"])
    normal /= np.sqrt(_dot(normal, normal))[..., None]
    # Patterns follow the house's axes, so they run on from one slab of a wall to the next.
    anchored = _leaned(to_local(point, solid["yaw"]), solid["pitch"])
    u = np.where(faces_x & ~level, anchored[..., 2], anchored[..., 0])
    return normal, u, np.where(level, anchored[..., 2], np.where(solid["glow"] > 0, local[..., 1], anchored[..., 1]))


def _leaned(vector: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    return np.stack(unpitch(vector[..., 0], vector[..., 1], vector[..., 2], pitch), -1) if pitch.any() else vector


def _margin(point: np.ndarray, span: tuple[float, float], axis: int) -> np.ndarray:
    """The distance to the nearer end of ``span`` along ``axis``; minus infinity outside it."""
    margin = np.minimum(point[..., axis] - span[0], span[1] - point[..., axis])
    return np.where(margin >= 0, margin, -np.inf)


def _ambient(point: np.ndarray, normal: np.ndarray, room: Bounds) -> np.ndarray:
    """Indirect light at n points: dimmer towards the room's edges, where a second surface is near."""
    x, y, z = (_margin(point, span, axis).clip(0) for axis, span in enumerate(room))
    second_nearest = np.maximum(np.minimum(x, y), np.minimum(np.maximum(x, y), z))
    return (1 - 0.45 * np.exp(-second_nearest / 0.35)) * (1 + 0.12 * normal[:, 0] - 0.15 * normal[:, 1])


def _direct(offset: np.ndarray, normal: np.ndarray, shadow_map: np.ndarray | None) -> np.ndarray:
    """How much of a light reaches n points at ``offset`` from it, given any depth panorama seen from the light."""
    distance = np.sqrt(_dot(offset, offset))
    facing = (-_dot(offset, normal) / distance).clip(0)
    lit = 1 if shadow_map is None else _unshadowed(offset, normal, distance, shadow_map)
    return lit * facing / (1 + (distance / _HALF_LIGHT_DISTANCE) ** 2)


def _unshadowed(offset: np.ndarray, normal: np.ndarray, distance: np.ndarray, shadow_map: np.ndarray) -> np.ndarray:
    height, width = shadow_map.shape
    # Lifting the point by a texel or two keeps a surface from shadowing itself.
    lifted = offset + normal * (distance * (1.6 * np.pi / height) + 0.005)[:, None]
    column, row = sphere.pixel_position(lifted, height)
    reach = np.sqrt(_dot(lifted, lifted))
    left = np.floor(column)
    top = np.floor(row)
    lit = np.zeros_like(distance)
    for i in (top, top + 1):
        for j in (left, left + 1):
            clear = shadow_map[i.clip(0, height - 1).astype(int), j.astype(int) % width] > reach
            lit += clear * (1 - np.abs(row - i)) * (1 - np.abs(column - j))
    return lit


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1] + a[..., 2] * b[..., 2]

"""Point clouds: right-handed and in metres, with x to the right, y at the panorama's centre and z up."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from depth360.data import files
from depth360.errors import InputError
from depth360.geometry import sphere
from depth360.metrics.protocol import FLOOR


@dataclass(frozen=True)
class CloudFilter:
    """Which pixels become points.

    Args:
        edge_angle: Drop both ends of every step between pixels that runs within this many degrees of the ray. Such
            steps are the blur across a depth edge, or else a surface seen almost edge-on.
        nadir: Drop what lies within this many degrees of straight down.
        keep: H×2H booleans, false for further pixels to drop.
        voxel: Keep one point in each cube with sides of this many metres; 0 keeps all.
    """

    edge_angle: float = 8.0
    nadir: float = 0.0
    keep: np.ndarray | None = None
    voxel: float = 0.0

    def __post_init__(self) -> None:
        if not (0 <= self.edge_angle < 90 and 0 <= self.nadir < 180 and (self.voxel == 0 or 1e-4 <= self.voxel <= 100)):
            raise InputError("Give an edge_angle of 0 to 89°, a nadir of 0 to 179°, and a voxel of 0.0001 to 100 m.")


def point_cloud(depth: np.ndarray, rgb: np.ndarray, rules: CloudFilter) -> tuple[np.ndarray, np.ndarray]:
    """n×3 float32 points and their n×3 colours, for H×2H depth along the ray and H×2H×3 colour."""
    height = len(depth)
    keep = (depth > np.float32(FLOOR)) & ~_on_edges(depth, rules.edge_angle)
    keep &= (sphere.latitudes(height) > math.radians(rules.nadir - 90))[:, None]
    if rules.keep is not None:
        keep &= rules.keep
    longitude = sphere.longitudes(2 * height)
    latitude = sphere.latitudes(height)[:, None]
    rays = sphere.direction(longitude.astype(np.float32), latitude.astype(np.float32))
    # The rays' own axes are left-handed; a viewer would show them mirrored.
    points = (rays * depth[..., None])[keep][:, [0, 2, 1]]
    colors = rgb[keep]
    if rules.voxel and len(points):
        cells = np.floor(points / rules.voxel)
        order = np.lexsort(cells.T)
        first = order[np.r_[True, np.diff(cells[order], axis=0).any(1)]]
        points = points[first]
        colors = colors[first]
    return points, colors


def as_ply(points: np.ndarray, colors: np.ndarray) -> bytes:
    import trimesh

    if not len(points):
        raise InputError("No point is left for its cloud. Lower --edge_angle or --nadir, or check --mask.")
    return trimesh.exchange.ply.export_ply(trimesh.PointCloud(points, colors))


def read_mask(path: Path, height: int) -> np.ndarray:
    """H×2H booleans from a panorama-shaped picture that is white where points are wanted and black elsewhere."""
    grey = cv2.cvtColor(files.decode_color(files.read_bytes(path), path, height), cv2.COLOR_RGB2GRAY)
    if not (keep := grey >= 128).any():
        raise InputError(f"{path}: masks everything. Paint white what the cloud should keep, and black the rest.")
    return keep


def _on_edges(depth: np.ndarray, angle: float) -> np.ndarray:
    def steep(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.abs(a - b) * math.tan(math.radians(angle)) > np.minimum(a, b) * (math.pi / len(depth))

    # Columns count as one row's angle apart, or near the poles any noise would be an edge.
    across = steep(depth, np.roll(depth, 1, 1))
    down = steep(depth[1:], depth[:-1])
    edges = across | np.roll(across, -1, 1)
    edges[1:] |= down
    edges[:-1] |= down
    return edges

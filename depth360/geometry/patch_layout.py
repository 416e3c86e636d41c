"""Where tangent patches lie on the sphere, and what each one sees. All in float64."""

import math
from dataclasses import dataclass

import numpy as np

from depth360.errors import InputError
from depth360.geometry import sphere

MIN_PATCHES = 9
MAX_PATCHES = 1024


def patches_per_row(count: int) -> list[int]:
    """Share ``count`` patches among rows, north to south, by each row's circumference.

    This reproduces OmniFusion's counts for 10, 18, 26 and 46 patches.
    """
    rows = round(math.sqrt(math.pi * count / 4))
    circumference = np.cos(sphere.latitudes(rows))
    counts = np.full(rows, 3)
    for _ in range(count - 3 * rows):
        claim = circumference / (counts + 0.5)
        counts[np.argmax(claim > claim.max() - 1e-9)] += 1  # ties go north
    return counts.tolist()


@dataclass(frozen=True)
class PatchLayout:
    """``count`` square gnomonic views with a field of view of ``fov`` degrees, ordered by row, then longitude."""

    count: int
    fov: float

    def __post_init__(self) -> None:
        if not MIN_PATCHES <= self.count <= MAX_PATCHES:
            raise InputError(f"patches is {self.count}; choose from {MIN_PATCHES} to {MAX_PATCHES}.")
        if not 0 < self.fov < 180:
            raise InputError(f"fov is {self.fov}; give degrees above 0 and below 180.")

    @property
    def extent(self) -> float:
        """Half the side of a patch, on the plane that touches the unit sphere."""
        return math.tan(math.radians(self.fov) / 2)

    def fov_for(self, extent: float) -> float:
        """The field of view, in degrees, that gives this :attr:`extent`."""
        return 2 * math.degrees(math.atan(extent))

    def pixel_centres(self, size: int) -> np.ndarray:
        """Where a patch's columns lie, between −1 and 1."""
        return (2 * np.arange(size) + 1) / size - 1

    def panorama_rays(self, height: int) -> np.ndarray:
        """The unit ray through every pixel of the panorama, H×2H×3."""
        return sphere.pixel_directions(height)

    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """Longitude and latitude of the N patch centres, in radians."""
        counts = patches_per_row(self.count)
        return np.concatenate([sphere.longitudes(k) for k in counts]), np.repeat(sphere.latitudes(len(counts)), counts)

    def frames(self) -> np.ndarray:
        """N×3×3: each patch's east, north and forward axes, as rows."""
        return sphere.tangent_frames(*self.centres())

    def rays(self, size: int) -> np.ndarray:
        """The unit ray through every pixel centre of every patch, N×size×size×3."""
        steps = self.extent * self.pixel_centres(size)
        x, y = np.meshgrid(steps, -steps)
        plane = np.stack([x, y, np.ones_like(x)], -1)
        return (plane / np.linalg.norm(plane, axis=-1, keepdims=True)) @ self.frames()[:, None]

    def views(self, height: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each patch, the flat indices of the pixels it sees and their 2×n (east, north) places in [−1, 1].

        Raises:
            InputError: If some pixel of an H×2H panorama is seen by no patch.
        """
        rays = np.ascontiguousarray(self.panorama_rays(height).reshape(-1, 3).T)
        extent_needed = np.full(rays.shape[1], np.inf)
        views = []
        for frame in self.frames():
            local = frame @ rays
            with np.errstate(divide="ignore"):
                reach = np.abs(local[:2]).max(0) / np.maximum(local[2], 0)
            np.minimum(extent_needed, reach, out=extent_needed)
            seen = np.flatnonzero(reach <= self.extent)
            views.append((seen, local[:2, seen] / (local[2, seen] * self.extent)))
        if (unseen := np.mean(extent_needed > self.extent)) > 0:
            needed = math.ceil(10 * self.fov_for(extent_needed.max())) / 10
            raise InputError(
                f"{self.count} patches with a field of view of {self.fov:g}° leave {100 * unseen:.2g}% of the pixels "
                f"of a {height}×{2 * height} panorama unseen. Raise fov to at least {needed:g}, or use more patches."
            )
        return views


@dataclass(frozen=True)
class CubeFaces(PatchLayout):
    """Up, the four sides and down. The faces overlap by a hair, so that rounding loses no pixel on an edge."""

    count: int = 6
    fov: float = 90 + 1e-9

    def __post_init__(self) -> None:
        pass

    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        return np.radians([0, -180, -90, 0, 90, 0]), np.radians([90, 0, 0, 0, 0, -90])

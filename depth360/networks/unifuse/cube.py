"""UniFuse's cube: front, right, back, left, up and down, with each face's outermost pixel centres on its edges."""

import numpy as np
import torch
from torch import Tensor

from depth360.geometry import sphere
from depth360.geometry.sampling import sample_points
from depth360.geometry.tangent import sample_sphere, sphere_grid
from depth360.tensors import as_table, cached_table

FACES = 6
_UP = 4
_DOWN = 5


def cut_faces(panorama: Tensor, side: int) -> Tensor:
    """Sample B×C×H×2H into (B·6)×C×side×side, in at least float32."""
    dtype = torch.promote_types(panorama.dtype, torch.float32)
    faces = sample_sphere(panorama, _face_grid(side, panorama.shape[-2], panorama.device, dtype))
    return faces.unflatten(2, (FACES, side)).transpose(1, 2).flatten(0, 1)


def project_faces(faces: Tensor, height: int) -> Tensor:
    """Sample (B·6)×C×f×f features onto a B×C×height×2·height panorama, each pixel from one face."""
    _, channels, side, _ = faces.shape
    places = _places_in_stack(side, height, faces.device, torch.promote_types(faces.dtype, torch.float32))
    stack = faces.permute(0, 2, 3, 1).reshape(-1, FACES * side, side, 1, channels)
    samples = sample_points(stack, *places).to(faces.dtype)
    return samples.reshape(-1, height, 2 * height, channels).permute(0, 3, 1, 2)


def face_places(height: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel of an h×2h map: its place rightwards and downwards on its face, in [−1, 1], and that face."""
    longitude = sphere.longitudes(2 * height)
    slope = np.tan(sphere.latitudes(height))[:, None]
    side = np.floor(longitude / (np.pi / 2) + 0.5).astype(int) % 4
    turned = longitude - side * np.pi / 2
    rows = np.arange(height)[:, None]
    polar = np.minimum(rows, height - 1 - rows) < _polar_rows(turned, height)
    face = np.where(polar, np.where(slope > 0, _UP, _DOWN), side)
    polar_slope = np.where(polar, slope, 1)
    right = np.where(polar, np.sin(longitude) / np.abs(polar_slope), np.tan(turned))
    down = np.where(polar, np.cos(longitude) / polar_slope, -slope / np.cos(turned))
    return right.clip(-1, 1), down.clip(-1, 1), face


def _polar_rows(turned: np.ndarray, height: int) -> np.ndarray:
    """How many rows at each pole belong to the up or down face, in columns ``turned`` from their side face's centre."""
    if height % 4 == 0:  # the authors' boundary, which is close to the true one and exists only at these heights
        quarter = height // 2
        column = (np.arange(2 * height) - 3 * height // 4) % quarter
        turned = np.pi / 4 * (2 * column / (quarter - 1) - 1)
        return height // 2 - np.round(height / np.pi * np.arctan(np.cos(turned)))
    return height / 2 - 0.5 - height / np.pi * np.arctan(np.cos(turned))


@cached_table
def _face_grid(side: int, height: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    a, b = np.meshgrid(np.linspace(-1, 1, side), np.linspace(-1, 1, side))
    one = np.ones_like(a)
    rays = (a, -b, one), (one, -b, -a), (-a, -b, -one), (-one, -b, a), (a, one, b), (a, -one, -b)
    return sphere_grid(np.concatenate([np.stack(ray, -1) for ray in rays]), height, device, dtype)


@cached_table
def _places_in_stack(side: int, height: int, device: torch.device, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Rows and columns, 1×(h·2h)×1×1, in the faces stacked into one tall map."""
    right, down, face = (values.reshape(1, -1, 1, 1) for values in face_places(height))
    rows = face * side + (down + 1) * (side - 1) / 2
    return as_table(rows, device, dtype), as_table((right + 1) * (side - 1) / 2, device, dtype)

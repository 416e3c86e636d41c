"""The geometry of OmniFusion's release, which its weights need. Nothing in it wraps."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from depth360.geometry import sphere
from depth360.geometry.patch_layout import PatchLayout
from depth360.geometry.tangent import MergeTable, build_merge_table, merge_by_table
from depth360.tensors import as_table, at_least_float32, cached_table

_TIE = 1e-4  # pixels; the release's float32 rounds places this near to a patch's last pixel onto it


class OmniFusionLayout(PatchLayout):
    """The same centres, with the outermost pixels of the patches and of the panorama lying on their edges."""

    @property
    def extent(self) -> float:
        """The release takes the angle for its tangent."""
        return math.radians(self.fov) / 2

    def fov_for(self, extent: float) -> float:
        return 2 * math.degrees(extent)

    def pixel_centres(self, size: int) -> np.ndarray:
        return np.linspace(-1, 1, size)

    def panorama_rays(self, height: int) -> np.ndarray:
        latitudes = np.linspace(np.pi / 2, -np.pi / 2, height)
        return sphere.direction(np.linspace(-np.pi, np.pi, 2 * height), latitudes[:, None])

    def cut(self, panorama: Tensor, size: int) -> Tensor:
        """Sample B×C×H×2H into B×N×C×size×size, in at least float32."""
        x = at_least_float32(panorama)
        grid = _cut_grid(self, size, x.device, x.dtype).expand(x.shape[0], -1, -1, -1)
        patches = F.grid_sample(x, grid, padding_mode="border", align_corners=True)
        return patches.unflatten(2, (self.count, size)).transpose(1, 2)

    def merge(self, patches: Tensor, height: int, confidence: Tensor | None) -> Tensor:
        """Average B×N×C×P×P into B×C×H×2H. It scales by P where the cut scales by P − 1, so it is no inverse."""
        x = at_least_float32(patches)
        return merge_by_table(x, _merge_table(self, x.shape[-1], height, x.device, x.dtype), height, confidence)


@cached_table
def _cut_grid(layout: OmniFusionLayout, size: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    longitude, latitude = sphere.angles(layout.rays(size).reshape(1, -1, size, 3))
    return as_table(np.stack([longitude / np.pi, -2 * latitude / np.pi], -1), device, dtype)


@cached_table
def _merge_table(
    layout: OmniFusionLayout, size: int, height: int, device: torch.device, dtype: torch.dtype
) -> MergeTable:
    flip = np.array([[1], [-1]])  # rows run south
    views = []
    for seen, places in layout.views(height):
        position = (1 + flip * places) * size / 2  # column and row, where whole numbers are pixel centres
        # Past the last pixel both taps read it, with opposite factors, and the release drops negative weights.
        # In the corner the two negative factors multiply to a second positive one.
        beyond = position - (size - 1)
        past = beyond > -_TIE
        weight = np.where(past, beyond.clip(0), 1).prod(0) * (1 + past.all(0))
        views.append((seen, flip * ((2 * position.clip(max=size - 1) + 1) / size - 1), weight))
    return build_merge_table(views, size, device, dtype)

"""The geometric embedding, which tells the shared encoder where each patch pixel lies."""

from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.geometry import sphere
from depth360.geometry.patch_layout import PatchLayout
from depth360.tensors import cached_table

EmbeddingKind = Literal["spherical", "xyz", "none"]
_HIDDEN = 16


class GeometricEmbedding(nn.Module):
    """Two 1×1 convolutions, each with BatchNorm and ReLU, on the coordinates of every patch pixel.

    The first iteration has no depth and takes ρ = 1, so later ones have their own BatchNorm (``spherical``) or their
    own network (``xyz``).

    Args:
        kind: ``spherical`` embeds (λ/π, 2φ/π, ρ) and the patch centre's two angles; ``xyz`` embeds the point ρ·d.
        layout: The patches.
        size: The embedding's side in pixels.
        channels: Its channel count.
        iterated: Build the layers for iterations after the first.
    """

    def __init__(self, kind: EmbeddingKind, layout: PatchLayout, size: int, channels: int, iterated: bool) -> None:
        super().__init__()
        self.kind = kind
        self.layout = layout
        self.size = size
        self.iterated = iterated
        widths = [(3 if kind == "xyz" else 5, _HIDDEN), (_HIDDEN, channels)]
        self.convs = nn.ModuleList(nn.Conv2d(*pair, 1, bias=False) for pair in widths)
        self.norms = nn.ModuleList(nn.BatchNorm2d(outputs) for _, outputs in widths)
        self.later_convs = nn.ModuleList(nn.Conv2d(*p, 1, bias=False) for p in widths if iterated and kind == "xyz")
        self.later_norms = nn.ModuleList(nn.BatchNorm2d(outputs) for _, outputs in widths if iterated)

    def forward(self, depth: Tensor | None) -> Tensor:
        """Embed the previous depth in metres, B×N×1×size×size, into B×N×C×size×size; without one, 1×N×C×size×size."""
        weight = next(self.parameters())
        x = _coordinates(self.kind, self.layout, self.size, weight.device, weight.dtype)
        convs = self.convs
        norms = self.norms
        if depth is not None:
            convs = self.later_convs or self.convs
            norms = self.later_norms
            x = x.expand(depth.shape[0], -1, -1, -1, -1)
            x = x * depth if self.kind == "xyz" else torch.cat([x[:, :, :2], depth, x[:, :, 3:]], 2)
        x = x.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        for conv, norm in zip(convs, norms, strict=True):
            x = F.relu_(norm(conv(x)))
        return x.unflatten(0, (-1, self.layout.count))

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        """Accept weights trained with more iterations, so that one checkpoint can be scored with any number."""
        if not self.iterated:
            for key in [key for key in state_dict if key.startswith(f"{prefix}later_")]:
                del state_dict[key]
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


@cached_table
def _coordinates(kind: str, layout: PatchLayout, size: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """The embedding's input for ρ = 1, 1×N×(3 or 5)×size×size."""
    rays = layout.rays(size)
    if kind == "xyz":
        channels = np.moveaxis(rays, -1, 1)
    else:
        longitude, latitude = sphere.angles(rays)
        centre_longitude, centre_latitude = (angle[:, None, None] for angle in layout.centres())
        planes = longitude / np.pi, 2 * latitude / np.pi, 1.0, centre_longitude / np.pi, 2 * centre_latitude / np.pi
        channels = np.stack(np.broadcast_arrays(*planes), 1)
    return torch.from_numpy(channels[None]).to(device, dtype)

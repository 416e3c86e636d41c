"""A timm vision transformer as an encoder of panoramas."""

from pathlib import Path

import torch
from torch import Tensor, nn

from depth360.errors import InputError
from depth360.geometry.resize import resize_panorama
from depth360.networks.layers import PointwiseLinear, wrap_columns
from depth360.networks.timm_models import create_model, register_statistics
from depth360.tensors import no_autocast

TAPS = 4
_MAX_ROWS = 128  # of tokens; attention's cost grows with their fourth power


class VitEncoder(nn.Module):
    """Resizes a panorama to whole patches, and returns the tokens of four evenly spaced blocks.

    A ViT's position embedding has a left and a right edge. So a circular encoder also sees a few patches from across
    the seam on each side, and the two versions of those columns are cross-faded. Arguments are as in ``PanoDPT``.

    Attributes:
        rows: The rows of tokens. There are twice as many columns.
        channels: A token's width.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self, name: str, pretrained: bool, weights: Path | None, height: int, circular: bool, trained_blocks: int | None
    ) -> None:
        super().__init__()
        self.patch = _patch_size(name)
        self.rows = round(height / self.patch)
        if not 2 <= self.rows <= _MAX_ROWS:
            raise InputError(f"encoder_height is {height}; choose from {2 * self.patch} to {_MAX_ROWS * self.patch}.")
        self.margin = max(self.rows // 8, 1) if circular else 0
        size = self.rows * self.patch, 2 * (self.rows + self.margin) * self.patch
        self.body = create_model(name, pretrained, weights, img_size=size, num_classes=0)
        self.body.prune_intermediate_layers(prune_head=True)
        self.channels = self.body.embed_dim
        blocks = len(self.body.blocks)
        self.taps = [(k * blocks - 1) // TAPS for k in range(1, TAPS + 1)]
        for layer in self.body.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = PointwiseLinear
        if trained_blocks is not None:
            if not 0 <= trained_blocks <= blocks:
                raise InputError(f"trained_blocks is {trained_blocks}; {name} has {blocks}. Give 0 to {blocks}.")
            self.body.requires_grad_(False).blocks[blocks - trained_blocks :].requires_grad_(True)
        register_statistics(self, self.body)

    def forward(self, rgb: Tensor) -> list[Tensor]:
        """Four B×channels×rows×2·rows maps, shallowest first, for B×3×H×2H RGB in [0, 1]."""
        with no_autocast(rgb):
            x = (resize_panorama(rgb, self.rows * self.patch) - self.mean) / self.std
        x = wrap_columns(x, self.margin * self.patch) if self.margin else x
        blocks = sorted(set(self.taps))
        tokens = self.body.forward_intermediates(x, blocks, norm=True, output_fmt="NLC", intermediates_only=True)
        maps = [self._closed(t.unflatten(1, (self.rows, -1))).permute(0, 3, 1, 2) for t in tokens]
        return [maps[blocks.index(tap)] for tap in self.taps]

    def _closed(self, x: Tensor) -> Tensor:
        """Join the ends of B×rows×(2·rows + 2·margin)×C into a ring."""
        if not (m := self.margin):
            return x
        share = (torch.arange(2 * m, device=x.device).to(x.dtype)[:, None] + 0.5) / (2 * m)
        seam = x[:, :, -2 * m :] * (1 - share) + x[:, :, : 2 * m] * share
        return torch.cat([seam[:, :, m:], x[:, :, 2 * m : -2 * m], seam[:, :, :m]], 2)


def _patch_size(name: str) -> int:
    with torch.device("meta"):
        outline = create_model(name, False, None)
    patch = getattr(getattr(outline, "patch_embed", None), "patch_size", None)
    if type(outline).__name__ not in ("VisionTransformer", "VisionTransformerDistilled", "Eva") or not patch:
        raise InputError(
            f"Encoder {name!r} is not a plain vision transformer. Choose one that is, such as "
            "vit_small_patch14_dinov2.lvd142m or vit_base_patch14_dinov2.lvd142m."
        )
    return patch[0]

"""PanoFormer, assembled."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from depth360.figures.picture import Picture, principal_colors
from depth360.networks.base import (
    DepthNetwork,
    DepthOutput,
    check_multiple,
    check_panoramas,
    check_positive,
    check_share,
)
from depth360.networks.layers import upsampled_head, wrap_columns, wrapped_conv
from depth360.networks.panoformer.blocks import Block
from depth360.tensors import at_least_float32, channels_last, no_autocast

_FEWEST_ROWS = 4  # in the middle stage; with fewer, a row's neighbours are barely on its tangent plane


@dataclass
class PanoFormerOutput(DepthOutput):
    """The depth, which may be negative, and two of the features behind it."""

    bottleneck: Tensor  # B×C×h×2h, from the middle stage
    feature: Tensor  # B×C×H/2×H: what the head reads


class PanoFormer(DepthNetwork):
    """A U-shaped transformer whose attention reads each pixel's neighbours on the sphere. Nothing is pretrained.

    Args:
        width: The channels of the first stage, and of every attention head. They double at each level.
        levels: How often the map is halved after the first stage, which is at half size.
        blocks: Transformer blocks in each stage.
        stochastic_depth: The chance of skipping a branch in the middle stage. It falls to 0 towards both ends.
        masked_poles: The share of rows at each pole where the normalised input is set to 0. The authors' weights for
            Stanford2D3D expect 0.15.
    """

    deterministic_on_cuda = False
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        width: int = 32,
        levels: int = 4,
        blocks: int = 2,
        stochastic_depth: float = 0.1,
        masked_poles: float = 0.0,
    ) -> None:
        super().__init__()
        check_positive(width=width, levels=levels, blocks=blocks)
        check_share("stochastic_depth", stochastic_depth)
        check_share("masked_poles", masked_poles, 0.5)
        self.masked_poles = masked_poles
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1), persistent=False)
        widths = [width << level for level in range(levels)]
        drops = np.linspace(0, stochastic_depth, levels * blocks).reshape(levels, blocks).tolist()

        self.stem = wrapped_conv(3, width, (2, 2))
        self.falling = nn.ModuleList(_Stage(c, width, drop) for c, drop in zip(widths, drops, strict=True))
        self.downs = nn.ModuleList(nn.Conv2d(c, 2 * c, 4, stride=2, padding=(1, 0)) for c in widths)
        self.middle = _Stage(2 * widths[-1], width, [stochastic_depth] * blocks)
        self.ups = nn.ModuleList(nn.ConvTranspose2d(2 * min(2 * c, widths[-1]), c, 2, stride=2) for c in widths[::-1])
        self.rising = nn.ModuleList(
            _Stage(2 * c, width, drop[::-1]) for c, drop in zip(widths[::-1], drops[::-1], strict=True)
        )
        self.head = nn.Conv2d(2 * width, 1, 3)
        channels_last(self)

    def check_height(self, height: int) -> None:
        stride = 2 << len(self.downs)
        check_multiple("PanoFormer's input height", height, "data.height", stride, _FEWEST_ROWS * stride)

    def pictures(self, rgb: Tensor, truth: Tensor, output: PanoFormerOutput) -> list[Picture]:
        maps = {"Middle stage": output.bottleneck, "Last stage": output.feature}
        return [Picture(f"{name}, principal components", principal_colors(x[0]), "rgb") for name, x in maps.items()]

    def recomputable(self) -> list[nn.Module]:
        return [part for part in self.modules() if isinstance(part, Block)]

    def forward(self, rgb: Tensor) -> PanoFormerOutput:
        """Predict depth for float RGB in [0, 1], B×3×H×2H. By default H is a multiple of 32, from 128."""
        check_panoramas(rgb)
        self.check_height(rgb.shape[-2])
        x = (rgb - self.mean) / self.std
        if rows := int(self.masked_poles * rgb.shape[-2]):
            x = F.pad(x[:, :, rows:-rows], (0, 0, rows, rows))
        x = F.gelu(self.stem(wrap_columns(x.contiguous(memory_format=torch.channels_last))))
        skips = []
        for stage, down in zip(self.falling, self.downs, strict=True):
            skips.append(stage(x))
            x = down(wrap_columns(skips[-1]))
        x = bottleneck = self.middle(x)
        for up, stage in zip(self.ups, self.rising, strict=True):
            x = stage(torch.cat([up(x), skips.pop()], 1))
        with no_autocast(x):
            depth = upsampled_head(at_least_float32(x), self.head.weight, self.head.bias, wrapped=False)
        return PanoFormerOutput(depth, bottleneck, x)


class _Stage(nn.Sequential):
    """Blocks on a B×C×h×2h map, one for each rate of stochastic depth."""

    def __init__(self, channels: int, head_channels: int, drops: Iterable[float]) -> None:
        super().__init__(*(Block(channels, channels // head_channels, drop) for drop in drops))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

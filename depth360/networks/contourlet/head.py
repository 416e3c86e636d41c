"""The contourlet network's full-resolution heads, computed from the half-resolution feature D4, wrapped."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.networks.base import INITIAL_DEPTH
from depth360.networks.layers import unwrap, upsample, upsampled_head, wrap_columns, wrapped_conv
from depth360.tensors import at_least_float32, no_autocast

_DILATIONS = (3, 6, 9)


class SpatialHead(nn.Module):
    """Spatial depth S, in metres: a 3×3 convolution of the upsampled feature."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, 1, 3)
        assert self.conv.bias is not None
        nn.init.constant_(self.conv.bias, INITIAL_DEPTH)

    def forward(self, feature: Tensor) -> Tensor:
        with no_autocast(feature):
            return upsampled_head(at_least_float32(feature), self.conv.weight, self.conv.bias)


class AsppHead(nn.Module):
    """Spatial depth S, in metres, through atrous spatial pyramid pooling of the upsampled feature.

    Its dilations of 6, 12 and 18 are even, so it equals dilations of 3, 6 and 9 before the upsampling.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.pooled = nn.Conv2d(channels, channels, 1)
        atrous = (wrapped_conv(channels, channels, dilation=dilation) for dilation in _DILATIONS)
        self.branches = nn.ModuleList([nn.Conv2d(channels, channels, 1), *atrous])
        self.project = nn.Conv2d(5 * channels, channels, 1)
        self.conv = nn.Conv2d(channels, 1, 1)
        assert self.conv.bias is not None
        nn.init.constant_(self.conv.bias, INITIAL_DEPTH)

    def forward(self, feature: Tensor) -> Tensor:
        feature = unwrap(feature)
        pooled = self.pooled(feature.mean((2, 3), keepdim=True)).expand_as(feature)
        inputs = [feature, *(wrap_columns(feature, dilation) for dilation in _DILATIONS)]
        branches = torch.cat([pooled, *(branch(x) for branch, x in zip(self.branches, inputs, strict=True))], 1)
        mixed = F.leaky_relu(self.project(F.leaky_relu(branches, 0.2)), 0.2)
        with no_autocast(feature):
            return upsample(self.conv(at_least_float32(mixed)))


class AttentionFusion(nn.Module):
    """Blends contourlet depth R0 with spatial depth S by ``softmax(attend([upsample(D4), lift(R0)]))``.

    Neither full-resolution feature is built. A two-way softmax is the sigmoid of the logit difference, and the two
    stacked convolutions of R0 compose into one.
    """

    def __init__(self, channels: int, refine: bool) -> None:
        super().__init__()
        self.lift = nn.Conv2d(1, channels, 3)
        self.attend = nn.Conv2d(2 * channels, 2, 3)
        self.refine = nn.Sequential(wrapped_conv(1, 16), nn.LeakyReLU(0.2), wrapped_conv(16, 1)) if refine else None

    def forward(self, feature: Tensor, contourlet: Tensor, spatial: Tensor) -> tuple[Tensor, Tensor]:
        """Return the depth and the weight of the contourlet depth in it, both B×1×H×2H."""
        assert self.attend.bias is not None
        with no_autocast(feature):
            for_feature, for_lifted = (self.attend.weight[:1] - self.attend.weight[1:]).chunk(2, 1)
            logit = upsampled_head(at_least_float32(feature), for_feature, self.attend.bias[:1] - self.attend.bias[1:])
            weight = torch.sigmoid(logit + self._conv_of_lifted(contourlet, for_lifted[0]))
            depth = torch.lerp(spatial, contourlet, weight)
        return depth if self.refine is None else depth + self.refine(wrap_columns(depth, 2)), weight

    def _conv_of_lifted(self, contourlet: Tensor, outer: Tensor) -> Tensor:
        """Convolve ``lift(contourlet)`` with the C×3×3 kernel ``outer``.

        Each row of ``outer`` gets its own composed 3×5 kernel, as the zero rows between the convolutions would be
        lost in a single 5×5 one.
        """
        products = torch.einsum("crs,cij->srij", outer, self.lift.weight[:, 0])
        kernels = torch.stack([F.pad(product, (s, 2 - s)) for s, product in enumerate(products)]).sum(0)
        bias = torch.einsum("crs,c->r", outer, self.lift.bias)
        rows = F.pad(F.conv2d(wrap_columns(contourlet, 2), kernels[:, None], bias, padding=(1, 0)), (0, 0, 1, 1))
        return rows[:, :1, :-2] + rows[:, 1:2, 1:-1] + rows[:, 2:, 2:]

"""The contourlet network's encoder, decoder and coefficient blocks."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.networks.base import INITIAL_DEPTH
from depth360.networks.layers import UpsampledJoin, wrapped_conv
from depth360.spectral.contourlet import ContourletTransform
from depth360.spectral.haar import HaarTransform
from depth360.tensors import at_least_float32, no_autocast

HEAD_CHANNELS = 128


class SpatialSpectralFusion(nn.Module):
    """SSFM: mixes the magnitude of the image's band-pass into an encoder feature.

    It starts as the identity on the feature, which leaves a pretrained encoder intact.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        # The cue's share is added apart, since C+1 channels would need a copy and miss the fast kernels.
        self.mix = nn.Conv2d(channels, channels, 1)
        self.cue_weight = nn.Parameter(torch.zeros(channels, 1, 1))
        assert self.mix.bias is not None
        nn.init.eye_(self.mix.weight[..., 0, 0])
        nn.init.zeros_(self.mix.bias)

    def forward(self, feature: Tensor, band: Tensor) -> Tensor:
        """Edit a B×C×h×w feature with a B×1×2h×2w band-pass."""
        cue = F.interpolate(band, feature.shape[-2:], mode="bilinear", align_corners=True).abs()
        mixed = self.mix(feature)
        return F.leaky_relu_(mixed.addcmul_(cue.to(mixed.dtype), self.cue_weight.to(mixed.dtype)), 0.01)


class SelfAttention(nn.Module):
    """MHSA over all positions of B×C×h×w, with a residual and unit length per pixel afterwards."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.qkv = nn.Conv2d(channels, 3 * channels, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(2).mT
        q, k, v = self.qkv(x).flatten(2).mT.unflatten(-1, (3, -1, HEAD_CHANNELS)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return F.normalize(tokens + attended, dim=-1).unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)


class Up(UpsampledJoin):
    """One step of the decoder: :class:`UpsampledJoin` and LeakyReLU."""

    def forward(self, x: Tensor, skip: Tensor | None) -> Tensor:
        """``x`` and the result are wrapped; ``skip`` is not."""
        return F.leaky_relu_(super().forward(x, skip), 0.2)


class CoefficientGenerator(nn.Module):
    """CGM: predicts the coefficients of depth from the decoder, and inverts them level by level."""

    def __init__(self, widths: Sequence[int], transform: ContourletTransform | HaarTransform) -> None:
        super().__init__()
        self.low = wrapped_conv(widths[0], 1)
        assert self.low.bias is not None
        nn.init.constant_(self.low.bias, INITIAL_DEPTH)
        self.inverse = transform.inverse
        # One convolution for each shape of subband: how many there are, and their stride.
        shapes = [(3, (1, 1))] if isinstance(transform, HaarTransform) else [(4, (2, 1)), (4, (1, 2))]
        self.subbands = nn.ModuleList(
            nn.ModuleList(wrapped_conv(width, count, stride=stride) for count, stride in shapes) for width in widths
        )

    def forward(self, decoded: Sequence[Tensor], masks: Sequence[Sequence[Tensor]]) -> list[Tensor]:
        """Rebuild depth from wrapped decoder features at strides 16 to 2 and the masks of levels 0 to 3 (or none).

        Returns:
            R0 to R4, where R_l is B×1×H/2^l×W/2^l and holds 2^l times the depth in metres.
        """
        with no_autocast(decoded[0]):
            scales = [16 * self.low(at_least_float32(decoded[0]))]
        for level, feature, convs in zip((3, 2, 1, 0), decoded, self.subbands, strict=True):
            subbands = [subband for conv in convs.children() for subband in (conv(feature) * 2**level).split(1, 1)]
            if masks:
                subbands = [subband * mask for subband, mask in zip(subbands, masks[level], strict=True)]
            scales.insert(0, self.inverse(scales[0], subbands))
        return scales

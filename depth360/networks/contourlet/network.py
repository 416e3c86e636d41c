"""The contourlet network, assembled."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import torch
from torch import Tensor, nn

from depth360.errors import InputError, check_choice
from depth360.figures.picture import Picture
from depth360.geometry.patch_layout import CubeFaces
from depth360.geometry.tangent import cut_patches, merge_patches
from depth360.networks.base import DepthNetwork, DepthOutput, check_multiple, check_panoramas
from depth360.networks.circular import make_circular
from depth360.networks.contourlet.blocks import (
    HEAD_CHANNELS,
    CoefficientGenerator,
    SelfAttention,
    SpatialSpectralFusion,
    Up,
)
from depth360.networks.contourlet.head import AsppHead, AttentionFusion, SpatialHead
from depth360.networks.encoder import Encoder
from depth360.networks.layers import unwrap, wrap_columns, wrapped_conv
from depth360.networks.spherical import make_spherical
from depth360.spectral import pyramid
from depth360.spectral.contourlet import ContourletTransform, Wrap
from depth360.spectral.haar import HaarTransform
from depth360.spectral.masks import MASKS, MaskKind
from depth360.tensors import at_least_float32, channels_last

Fusion = Literal["attention", "aspp", "none"]
Transform = Literal["contourlet", "haar"]
Cue = Literal["panorama", "cube"]


@dataclass
class ContourletOutput(DepthOutput):
    """The depth, which may be negative, and its parts. Parts that are switched off are empty or None."""

    scales: list[Tensor]  # R0 to R4: B×1×H/2^l×W/2^l, holding 2^l times the depth; R0 is the contourlet depth
    spatial: Tensor | None  # S, B×1×H×W
    attention: Tensor | None  # the weight of R0 in the blend, B×1×H×W; S has the rest
    masks: list[list[Tensor]]  # for each level, booleans shaped like its subbands
    features: list[Tensor]  # D1 to D4, at strides 16 to 2
    reduce: Callable[[Tensor], Tensor] = pyramid.reduce  # the low-pass that leads from each scale to the next


class ContourletNet(DepthNetwork):
    """The Neural Contourlet Network: an encoder-decoder that predicts the contourlet coefficients of depth.

    Args:
        encoder: A convolutional timm model. The decoder's widths follow from its last stage.
        pretrained: Download timm's weights for the encoder.
        encoder_weights: A local file of encoder weights, used instead of downloading.
        ssfm: Feed the image's band-passes into the encoder at strides 4, 8 and 16.
        mhsa: Apply self-attention in the decoder at strides 32 and 16.
        cgm: Predict depth through its contourlet coefficients. Without it, the output is the spatial depth.
        mask: Which of the image's coefficients let a predicted coefficient through: the authors' released ``peak``,
            VisuShrink (``visu``), the paper's Algorithm 1 (``paper``), or all (``none``).
        fusion: Blend contourlet and spatial depth by ``attention``, do so with the paper's ASPP and refinement
            (``aspp``), or return the contourlet depth alone (``none``).
        transform: The ``contourlet`` transform, or the ``haar`` wavelet in its place everywhere.
        wrap: The contourlet transform's boundary rule; ``toolbox`` is the authors'.
        cue: Take SSFM's band-passes on the ``panorama``, or on six ``cube`` faces of half its height.
        spherical_encoder: Let the encoder's convolutions sample the plane tangent to the sphere (Spherical-ResNet).
        circular_encoder: Pad the encoder's layers from across the seam, as the decoder's are, and not with zeros.
    """

    def __init__(
        self,
        encoder: str = "resnet50.a1_in1k",
        pretrained: bool = True,
        encoder_weights: Path | None = None,
        ssfm: bool = True,
        mhsa: bool = True,
        cgm: bool = True,
        mask: MaskKind = "peak",
        fusion: Fusion = "attention",
        transform: Transform = "contourlet",
        wrap: Wrap = "lattice",
        cue: Cue = "panorama",
        spherical_encoder: bool = False,
        circular_encoder: bool = False,
    ) -> None:
        super().__init__()
        check_choice("mask", mask, get_args(MaskKind))
        check_choice("fusion", fusion, get_args(Fusion))
        if not cgm and fusion != "none":
            raise InputError(f"fusion={fusion} blends in the depth that cgm makes. Set fusion to none, or cgm to true.")
        check_choice("transform", transform, get_args(Transform))
        check_choice("cue", cue, get_args(Cue))
        self.transform = HaarTransform() if transform == "haar" else ContourletTransform(wrap)
        self.faces = CubeFaces() if ssfm and cue == "cube" else None
        self.mask = MASKS.get(mask) if cgm else None
        self.encoder = Encoder(encoder, pretrained, encoder_weights)
        if spherical_encoder:
            make_spherical(self.encoder)
            self.deterministic_on_cuda = False
        if circular_encoder:
            make_circular(self.encoder)
        channels = self.encoder.channels
        self.ssfm = nn.ModuleList(SpatialSpectralFusion(channels[stride]) for stride in (4, 8, 16) if ssfm)

        widths = [math.ceil(channels[32] / 2**k) for k in range(1, 6)]
        widths[:2] = [math.ceil(width / HEAD_CHANNELS) * HEAD_CHANNELS for width in widths[:2]]
        self.bottleneck = wrapped_conv(channels[32], widths[0])
        self.mhsa = nn.ModuleList(SelfAttention(width) for width in widths[:2] if mhsa)
        self.ups = nn.ModuleList(Up(widths[k], channels.get(16 >> k, 0), widths[k + 1]) for k in range(4))

        self.cgm = CoefficientGenerator(widths[1:], self.transform) if cgm else None
        self.fusion = None if fusion == "none" else AttentionFusion(widths[-1], refine=fusion == "aspp")
        head = AsppHead if fusion == "aspp" else SpatialHead
        self.spatial = None if cgm and fusion == "none" else head(widths[-1])
        channels_last(self)

    def check_height(self, height: int) -> None:
        check_multiple("The contourlet network's input height", height, "data.height")

    def pictures(self, rgb: Tensor, truth: Tensor, output: ContourletOutput) -> list[Picture]:
        from depth360.networks.contourlet.pictures import contourlet_pictures  # which imports this file

        return contourlet_pictures(self, rgb, output)

    def recomputable(self) -> list[nn.Module]:
        return [*self.encoder.recomputable(), *self.ups]

    def forward(self, rgb: Tensor) -> ContourletOutput:
        """Predict depth for float RGB in [0, 1], B×3×H×2H, with H a multiple of 32."""
        check_panoramas(rgb)
        self.check_height(rgb.shape[-2])
        bands, masks = self._spectral_branch(rgb)
        edits = {4 << k: partial(block, band=bands[k + 1]) for k, block in enumerate(self.ssfm)}
        decoded = self._decode(self.encoder(rgb, edits))

        scales = [] if self.cgm is None else self.cgm(decoded, masks)
        spatial = None if self.spatial is None else self.spatial(decoded[-1])
        if self.fusion is None:
            depth = scales[0] if spatial is None else spatial
            attention = None
        else:
            depth, attention = self.fusion(decoded[-1], scales[0], spatial)
        features = [unwrap(feature) for feature in decoded]
        return ContourletOutput(depth, scales, spatial, attention, masks, features, self.transform.reduce)

    @torch.no_grad()
    def _spectral_branch(self, rgb: Tensor) -> tuple[list[Tensor], list[list[Tensor]]]:
        """The grey image's band-pass at each of four levels, and the masks of its subbands."""
        bands = []
        masks = []
        low = grey = at_least_float32(rgb).mean(1, keepdim=True)
        for _ in range(4 if self.ssfm or self.mask else 0):
            low, band = self.transform.split(low)
            bands.append(band)
            if self.mask:
                subbands = self.transform.directions(band)
                alike = [torch.cat(subbands[k : k + 4], 1) for k in range(0, len(subbands), 4)]  # fours share a shape
                masks.append([mask for group in alike for mask in self.mask(group).split(1, 1)])
        if self.faces:
            low = cut_patches(grey, self.faces, grey.shape[-2] // 2)
            for level in range(4):
                low, band = self.transform.split(low)
                bands[level] = merge_patches(band, self.faces, bands[level].shape[-2])
        return bands, masks

    def _decode(self, features: dict[int, Tensor]) -> list[Tensor]:
        """D1 to D4, at strides 16 to 2, wrapped."""
        x = self.bottleneck(wrap_columns(features[32]))
        x = wrap_columns(self.mhsa[0](x) if self.mhsa else x)
        decoded = []
        for k, up in enumerate(self.ups):
            x = up(x, features.get(16 >> k))
            if self.mhsa and k == 0:
                x = wrap_columns(self.mhsa[1](unwrap(x)))
            decoded.append(x)
        return decoded

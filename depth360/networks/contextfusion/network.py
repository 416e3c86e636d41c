"""ContextFusion, assembled."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from torch import Tensor, nn

from depth360.errors import InputError, check_choice
from depth360.figures.picture import Picture
from depth360.geometry.patch_layout import PatchLayout
from depth360.geometry.tangent import cut_patches, merge_patches
from depth360.networks.base import DepthNetwork, DepthOutput, check_multiple, check_panoramas
from depth360.networks.contextfusion.decoder import PatchDecoder
from depth360.networks.contextfusion.embedding import EmbeddingKind, GeometricEmbedding
from depth360.networks.contextfusion.omnifusion import OmniFusionLayout
from depth360.networks.contextfusion.transformer import PatchTransformer
from depth360.networks.encoder import Encoder, resized
from depth360.tensors import channels_last

Geometry = Literal["aligned", "omnifusion"]


@dataclass
class ContextFusionOutput(DepthOutput):
    """The last iteration's depth, and its parts."""

    iterations: list[Tensor]  # every iteration's depth, B×1×H×2H
    patch_depth: Tensor  # B×N×1×P×P, from the last iteration
    confidence: Tensor | None  # likewise
    encoded: dict[int, Tensor]  # likewise, (B·N)×C×P/s×P/s for each stride s: what the decoder reads

    def stages(self) -> dict[str, Tensor]:
        return {f"iteration{k}": depth for k, depth in enumerate(self.iterations, 1)}


class ContextFusion(DepthNetwork):
    """Predicts depth on tangent patches with shared weights, merges them, and repeats with the result as a cue.

    Args:
        encoder: A convolutional timm model. The decoder's widths follow from its stages.
        pretrained: Download timm's weights for the encoder.
        encoder_weights: A local file of encoder weights, used instead of downloading.
        patches: The number of tangent patches, 9 or more.
        patch_size: Their side in pixels, a multiple of 32. Half the panorama's height is usual.
        fov: Their field of view in degrees, from edge to edge. Together they must see every pixel.
        embedding: What the encoder is told of each pixel's place: its angles and depth (``spherical``), its 3-D
            point as in OmniFusion's code (``xyz``), or nothing (``none``).
        transformer: Let the patches of a panorama attend to each other.
        transformer_blocks: The transformer's depth.
        confidence: Weight the merge by a predicted confidence.
        feather: Also fade each patch's weight towards its border.
        iterations: Passes over the patches. Each one after the first embeds the previous depth.
        normalise: Give the encoder the normalised colour that it was pretrained on. OmniFusion's release does not.
        geometry: Cut and merge as each other's inverse, across the seam and the poles (``aligned``), or exactly as
            OmniFusion's release does (``omnifusion``), whose patches are narrower than ``fov`` says.
    """

    def __init__(
        self,
        encoder: str = "resnet34.a1_in1k",
        pretrained: bool = True,
        encoder_weights: Path | None = None,
        patches: int = 18,
        patch_size: int = 256,
        fov: float = 80.0,
        embedding: EmbeddingKind = "spherical",
        transformer: bool = True,
        transformer_blocks: int = 6,
        confidence: bool = True,
        feather: bool = False,
        iterations: int = 2,
        normalise: bool = True,
        geometry: Geometry = "aligned",
    ) -> None:
        super().__init__()
        check_choice("embedding", embedding, get_args(EmbeddingKind))
        check_choice("geometry", geometry, get_args(Geometry))
        if feather and geometry == "omnifusion":
            raise InputError("OmniFusion's merge has its own weights. Set feather to false, or geometry to aligned.")
        check_multiple("ContextFusion's patch size", patch_size, "patch_size")
        if min(iterations, transformer_blocks) < 1:
            raise InputError(
                f"iterations ({iterations}) and transformer_blocks ({transformer_blocks}) must be 1 or more."
            )
        if iterations > 1 and embedding == "none":
            raise InputError(
                "Iterations pass depth on through the embedding. Set iterations to 1, or choose an embedding."
            )
        self.deterministic_on_cuda = False
        self.layout = (OmniFusionLayout if geometry == "omnifusion" else PatchLayout)(patches, fov)
        self.patch_size = patch_size
        self.feather = feather
        self.iterations = iterations
        self.encoder = Encoder(encoder, pretrained, encoder_weights)
        if not normalise:
            self.encoder.mean.zero_()
            self.encoder.std.fill_(1)
        channels = self.encoder.channels
        self.embedding = None
        if embedding != "none":
            self.embedding = GeometricEmbedding(embedding, self.layout, patch_size // 4, channels[4], iterations > 1)
        self.transformer = None
        if transformer:
            self.transformer = PatchTransformer(patches, channels[32], patch_size // 32, transformer_blocks)
        self.decoder = PatchDecoder(channels, confidence)
        channels_last(self)

    def check_height(self, height: int) -> None:
        self.layout.views(height)

    def pictures(self, rgb: Tensor, truth: Tensor, output: ContextFusionOutput) -> list[Picture]:
        from depth360.networks.contextfusion.pictures import contextfusion_pictures  # which imports this file

        return contextfusion_pictures(self, rgb, truth, output)

    def recomputable(self) -> list[nn.Module]:
        return [*self.encoder.recomputable(), self.decoder]

    def forward(self, rgb: Tensor) -> ContextFusionOutput:
        """Predict depth for float RGB in [0, 1], B×3×H×2H."""
        check_panoramas(rgb)
        stem = self.encoder.stem(self.cut(rgb, self.patch_size).flatten(0, 1))
        depths: list[Tensor] = []
        for _ in range(self.iterations):
            features: dict[int, Tensor] = {}  # frees the last iteration's
            edits = {}
            if self.embedding is not None:
                previous = self.cut(depths[-1], self.embedding.size) if depths else None
                edits[4] = partial(self._add_embedding, embedding=self.embedding(previous))
            features = self.encoder.finish(stem, edits)
            if self.transformer is not None:
                features[32] = self.transformer(features[32])
            patch_depth, confidence = self.decoder(features)
            patch_depth = self._by_panorama(patch_depth)
            confidence = None if confidence is None else self._by_panorama(confidence)
            depths.append(self.merge(patch_depth, rgb.shape[-2], confidence))
        return ContextFusionOutput(depths[-1], depths, patch_depth, confidence, features)

    def cut(self, panorama: Tensor, size: int) -> Tensor:
        """Sample B×C×H×2H into B×N×C×size×size patches."""
        if isinstance(self.layout, OmniFusionLayout):
            return self.layout.cut(panorama, size)
        return cut_patches(panorama, self.layout, size)

    def merge(self, patches: Tensor, height: int, confidence: Tensor | None) -> Tensor:
        """Average B×N×C×P×P patches, weighted by any B×N×1×P×P confidence, into B×C×H×2H."""
        if isinstance(self.layout, OmniFusionLayout):
            return self.layout.merge(patches, height, confidence)
        return merge_patches(patches, self.layout, height, confidence, self.feather)

    def _by_panorama(self, x: Tensor) -> Tensor:
        return x.unflatten(0, (-1, self.layout.count))

    def _add_embedding(self, feature: Tensor, embedding: Tensor) -> Tensor:
        embedding = resized(embedding.flatten(0, 1), feature.shape[-2:])
        return (self._by_panorama(feature) + self._by_panorama(embedding)).flatten(0, 1)

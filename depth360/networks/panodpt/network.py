"""PanoDPT, assembled."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from depth360.errors import InputError
from depth360.figures.picture import Picture
from depth360.geometry.resize import resize_panorama
from depth360.networks.base import DepthNetwork, DepthOutput, check_panoramas
from depth360.networks.panodpt.decoder import HEAD_CHANNELS, Decoder
from depth360.networks.panodpt.head import Head
from depth360.networks.panodpt.vit import VitEncoder
from depth360.spectral.contourlet import ContourletTransform
from depth360.tensors import at_least_float32, channels_last, no_autocast


@dataclass
class PanoDPTOutput(DepthOutput):
    """The depth, which is positive, and what it was made from."""

    tokens: list[Tensor]  # from four of the encoder's blocks, shallowest first: B×C×rows×2·rows
    feature: Tensor  # the decoder's, B×(width/4)×4·rows×8·rows


class PanoDPT(DepthNetwork):
    """A vision transformer under a DPT-style decoder (Ranftl et al., 2021) that predicts metric depth.

    Args:
        encoder: A plain vision transformer from timm.
        pretrained: Download timm's weights for the encoder.
        encoder_weights: A local file of encoder weights, used instead of downloading.
        encoder_height: The encoder sees the panorama at this height, to the nearest whole patch, whatever its own.
        trained_blocks: Train only this many of the encoder's last blocks. By default the whole encoder trains.
        circular_encoder: Let the encoder see across the seam.
        width: The decoder's channels among the tokens, a multiple of 32. They halve twice as its maps grow.
        context_blocks: Blocks of attention along columns and rows in the decoder.
        image_cue: Show the head the image at full size.
        contourlet_cue: Show the head the magnitude of the image's two finest contourlet band-passes.
    """

    def __init__(
        self,
        encoder: str = "vit_small_patch14_dinov2.lvd142m",
        pretrained: bool = True,
        encoder_weights: Path | None = None,
        encoder_height: int = 336,
        trained_blocks: int | None = None,
        circular_encoder: bool = True,
        width: int = 128,
        context_blocks: int = 2,
        image_cue: bool = True,
        contourlet_cue: bool = False,
    ) -> None:
        super().__init__()
        if width < HEAD_CHANNELS or width % HEAD_CHANNELS or context_blocks < 0:
            raise InputError(
                f"width ({width}) must be a multiple of {HEAD_CHANNELS}, context_blocks ({context_blocks}) 0 or more."
            )
        self.encoder = VitEncoder(
            encoder, pretrained, encoder_weights, encoder_height, circular_encoder, trained_blocks
        )
        self.decoder = Decoder(self.encoder.channels, self.encoder.rows, width, context_blocks)
        self.image_cue = image_cue
        self.transform = ContourletTransform() if contourlet_cue else None
        self.head = Head(width // 4, 3 * image_cue + 2 * contourlet_cue)
        channels_last(self)

    def pictures(self, rgb: Tensor, truth: Tensor, output: PanoDPTOutput) -> list[Picture]:
        from depth360.networks.panodpt.pictures import panodpt_pictures  # which imports this file

        return panodpt_pictures(output)

    def recomputable(self) -> list[nn.Module]:
        return [*self.encoder.body.blocks, *self.decoder.context, self.head.refine]

    def forward(self, rgb: Tensor) -> PanoDPTOutput:
        """Predict depth for float RGB in [0, 1], B×3×H×2H, of any height."""
        check_panoramas(rgb)
        height = -(-rgb.shape[2] // 8) * 8  # what two levels of the transform need
        tokens = self.encoder(rgb)
        feature = self.decoder(tokens)
        depth = self.head(feature, self._cue(rgb, height), height)
        with no_autocast(depth):
            return PanoDPTOutput(resize_panorama(depth, rgb.shape[2]), tokens, feature)

    def _cue(self, rgb: Tensor, height: int) -> Tensor | None:
        if not self.image_cue and self.transform is None:
            return None
        with no_autocast(rgb):
            rgb = resize_panorama(at_least_float32(rgb), height)
            cues = [4 * rgb - 2] if self.image_cue else []
            if self.transform is not None:
                low = rgb.mean(1, keepdim=True)
                for gain in (32, 16):  # each level doubles the low-pass
                    low, band = self.transform.split(low)
                    cues.append(resize_panorama(gain * band.abs(), height))
        return torch.cat(cues, 1).contiguous(memory_format=torch.channels_last)

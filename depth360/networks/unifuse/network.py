"""UniFuse, assembled."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.utils import make_grid

from depth360.errors import InputError
from depth360.figures.picture import Picture, principal_colors
from depth360.networks.base import DepthNetwork, DepthOutput, check_multiple, check_panoramas, check_positive
from depth360.networks.encoder import Encoder
from depth360.networks.layers import HeadConv
from depth360.networks.unifuse.blocks import CubeFusion, DecoderStep
from depth360.networks.unifuse.cube import FACES, cut_faces
from depth360.tensors import channels_last

STEP_STRIDES = (16, 8, 4, 2, 1)  # where each decoder step ends


@dataclass
class UniFuseOutput(DepthOutput):
    """The depth, between 0 and the network's ``max_depth``, and its parts."""

    faces: Tensor | None  # (B·6)×3×F×F: what the cube's encoder saw
    skips: dict[int, Tensor]  # B×C×H/s×2H/s for each stride s: what the decoder reads


class UniFuse(DepthNetwork):
    """A U-Net on the panorama, whose skips are fused with the features of a second encoder on its cube faces.

    Args:
        encoder: A convolutional timm model, of which the panorama and the cube each get one.
        pretrained: Download timm's weights for the encoders.
        encoder_weights: A local file of encoder weights, used instead of downloading.
        cube: Build the cube's branch. Without it this is the authors' baseline, Equi.
        round_faces: Round the faces to 8 bits, as the authors' data loader does and their weights expect.
        max_depth: The depth is this many metres times a sigmoid.
        width: The decoder's channels at full size. They double at each coarser stride.
    """

    def __init__(
        self,
        encoder: str = "resnet18.tv_in1k",
        pretrained: bool = True,
        encoder_weights: Path | None = None,
        cube: bool = True,
        round_faces: bool = False,
        max_depth: float = 10.0,
        width: int = 16,
    ) -> None:
        super().__init__()
        check_positive(max_depth=max_depth, width=width)
        if round_faces and not cube:
            raise InputError("round_faces needs the cube's faces. Set it to false, or cube to true.")
        self.round_faces = round_faces
        self.output_limit = max_depth
        self.encoder = _Encoders(
            Encoder(encoder, pretrained, encoder_weights),
            Encoder(encoder, pretrained, encoder_weights) if cube else None,
        )
        channels = self.encoder.panorama.channels
        self.fusions = nn.ModuleDict({str(stride): CubeFusion(count) for stride, count in channels.items() if cube})
        self.steps = nn.ModuleList(
            DecoderStep(channels[32] if stride == 16 else 2 * stride * width, channels.get(stride, 0), stride * width)
            for stride in STEP_STRIDES
        )
        self.head = HeadConv(width, 1)
        self.deterministic_on_cuda = not cube
        channels_last(self)

    def check_height(self, height: int) -> None:
        check_multiple("UniFuse's input height", height, "data.height")

    def pictures(self, rgb: Tensor, truth: Tensor, output: UniFuseOutput) -> list[Picture]:
        pictures = []
        if output.faces is not None:
            mosaic = make_grid(output.faces[:FACES], 3, padding=output.faces.shape[-1] // 32, pad_value=torch.nan)
            pictures.append(Picture("Cube faces", mosaic, "rgb"))
        for stride in (4, 16):
            colors = principal_colors(output.skips[stride][0])
            pictures.append(Picture(f"Skip at stride {stride}, principal components", colors, "rgb"))
        return pictures

    def recomputable(self) -> list[nn.Module]:
        cube = [] if self.encoder.cube is None else self.encoder.cube.recomputable()
        return [*self.encoder.panorama.recomputable(), *cube, *self.fusions.values(), *self.steps]

    def forward(self, rgb: Tensor) -> UniFuseOutput:
        """Predict depth for float RGB in [0, 1], B×3×H×2H, with H a multiple of 32."""
        check_panoramas(rgb)
        self.check_height(rgb.shape[-2])
        skips = self.encoder.panorama(rgb, {})
        faces = None
        if self.encoder.cube is not None:
            faces = cut_faces(rgb, 32 * math.ceil(rgb.shape[-2] / 64))  # half the height, or the next that will halve
            if self.round_faces:
                faces = (255 * faces).round() / 255
            for stride, feature in self.encoder.cube(faces, {}).items():
                skips[stride] = self.fusions[str(stride)](skips[stride], feature)
        x = skips[32]
        for stride, step in zip(STEP_STRIDES, self.steps, strict=True):
            x = step(x, skips.get(stride))
        return UniFuseOutput(self.output_limit * torch.sigmoid(self.head(x)), faces, skips)


class _Encoders(nn.Module):
    """Both under one name, so that ``freeze_encoder`` and ``encoder_lr`` reach both."""

    def __init__(self, panorama: Encoder, cube: Encoder | None) -> None:
        super().__init__()
        self.panorama = panorama
        self.cube = cube

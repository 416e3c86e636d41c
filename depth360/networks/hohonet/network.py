"""HoHoNet, assembled."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from depth360.errors import InputError
from depth360.figures.picture import Picture
from depth360.networks.base import (
    DepthNetwork,
    DepthOutput,
    check_multiple,
    check_panoramas,
    check_positive,
    check_share,
)
from depth360.networks.circular import make_circular
from depth360.networks.encoder import Encoder
from depth360.networks.hohonet.columns import (
    CosineHead,
    HeightCompression,
    WidenedConv,
    sinusoidal_positions,
    with_norm_and_relu,
)
from depth360.networks.layers import PointwiseLinear
from depth360.networks.transformer import TransformerBlock
from depth360.tensors import channels_last

_STRIDES = (4, 8, 16, 32)
_HEADS = 8
_FEW_COSINES = 8


@dataclass
class HoHoNetOutput(DepthOutput):
    """The depth, which may be negative, and what it is made of."""

    coefficients: Tensor  # B×K×2H, in metres: each column's cosines, from the constant one up


class HoHoNet(DepthNetwork):
    """Compresses an upright panorama to one row of features, attends along it, and predicts each column as cosines.

    Args:
        encoder: A convolutional timm model, or ``hardnet68``. Its convolutions are made to wrap across the seam.
        pretrained: Download timm's weights for the encoder.
        encoder_weights: A local file of encoder weights, used instead of downloading.
        height: The panoramas' height, a multiple of 32. The weights fit no other.
        width: The channels of the row of features, a multiple of 8.
        coefficients: The number of cosines in each column of depth.
        dropout: Its rate in the transformer block.
        wrap_pools: Let the encoder's poolings wrap too. The authors' do not.
    """

    positions: Tensor

    def __init__(
        self,
        encoder: str = "resnet50.tv_in1k",
        pretrained: bool = True,
        encoder_weights: Path | None = None,
        height: int = 512,
        width: int = 1024,
        coefficients: int = 64,
        dropout: float = 0.1,
        wrap_pools: bool = False,
    ) -> None:
        super().__init__()
        check_multiple("HoHoNet's height", height, "height")
        check_multiple("HoHoNet's width", width, "width", step=_HEADS, least=_HEADS)
        check_positive(coefficients=coefficients)
        check_share("dropout", dropout)
        self.height = height
        self.encoder = Encoder(encoder, pretrained, encoder_weights)
        make_circular(self.encoder, wrap_pools)
        columns = [HeightCompression(self.encoder.channels[s], height // s, s // 4) for s in _STRIDES]
        self.columns = nn.ModuleList(columns)
        self.fuse = with_norm_and_relu(nn.Conv2d(sum(part.outputs for part in columns), width, 1, bias=False))
        positions = torch.from_numpy(sinusoidal_positions(height // 2, width)).float()
        self.register_buffer("positions", positions, persistent=False)
        self.transformer = TransformerBlock(
            width, _HEADS, 2 * width, nn.ReLU(), qkv_bias=True, dropout=dropout, linear=PointwiseLinear
        )
        # As nn.MultiheadAttention starts, which the authors use.
        nn.init.xavier_uniform_(self.transformer.qkv.weight)
        nn.init.zeros_(self.transformer.qkv.bias)
        nn.init.zeros_(self.transformer.project.bias)
        self.widen = with_norm_and_relu(WidenedConv(width, width // 4, 1, 4))
        self.head = CosineHead(width // 4, coefficients, height)
        channels_last(self)

    def check_height(self, height: int) -> None:
        if height != self.height:
            raise InputError(
                f"This HoHoNet's weights fit panoramas of height {self.height} only; got {height}. Use that height, "
                "or train one whose model.network.height equals data.height."
            )

    def pictures(self, rgb: Tensor, truth: Tensor, output: HoHoNetOutput) -> list[Picture]:
        coefficients = output.coefficients[:1]
        smooth = self.head.basis[:_FEW_COSINES].T @ coefficients[:, :_FEW_COSINES].to(self.head.basis) + self.head.bias
        return [
            Picture("Cosine coefficients, lowest first", coefficients, "signed"),
            Picture(f"Depth from the lowest {_FEW_COSINES} cosines", smooth, "depth"),
        ]

    def recomputable(self) -> list[nn.Module]:
        return [*self.encoder.recomputable(), *self.columns]

    def forward(self, rgb: Tensor) -> HoHoNetOutput:
        """Predict depth for float RGB in [0, 1], B×3×height×2·height."""
        check_panoramas(rgb)
        self.check_height(rgb.shape[-2])
        features = self.encoder(rgb, {})
        columns = [compress(features[stride]) for stride, compress in zip(_STRIDES, self.columns, strict=True)]
        tokens = self.fuse(torch.cat(columns, 1)).squeeze(2).transpose(1, 2)
        attended = self.transformer(tokens + self.positions)
        return HoHoNetOutput(*self.head(self.widen(attended[:, None].permute(0, 3, 1, 2))))

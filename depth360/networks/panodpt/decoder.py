"""PanoDPT's decoder, from tokens to a feature map. Nothing in it depends on longitude."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.geometry.resize import resize_panorama
from depth360.networks.layers import PointwiseLinear, wrap_columns, wrapped_conv

HEAD_CHANNELS = 32


class Residual(nn.Module):
    """DPT's residual unit: two 3×3 convolutions, circular in width."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = wrapped_conv(channels, channels)
        self.second = wrapped_conv(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(F.relu_(self.first(F.relu_(wrap_columns(x, 2)))))


class LineAttention(nn.Module):
    """Self-attention within each line of B×lines×length×C, with a residual."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels)
        self.qkv = PointwiseLinear(channels, 3 * channels)
        self.mix = PointwiseLinear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm(x)).flatten(0, 1).unflatten(-1, (3, -1, HEAD_CHANNELS)).permute(2, 0, 3, 1, 4)
        return x + self.mix(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(x.shape))


class Context(nn.Module):
    """Attention along each column, where a wall's foot tells its distance, then around each row, then a convolution."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.columns = LineAttention(channels)
        self.rows = LineAttention(channels)
        self.local = Residual(channels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.rows(self.columns(x.permute(0, 3, 2, 1)).transpose(1, 2))
        return self.local(x.permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last))


class Fusion(nn.Module):
    """Doubles a map's size, halves its width, and adds a tap's tokens, each reassembled into ``scale``² pixels."""

    def __init__(self, token_channels: int, channels: int, scale: int) -> None:
        super().__init__()
        self.scale = scale
        self.narrow = nn.Conv2d(2 * channels, channels, 1)
        self.reassemble = nn.Conv2d(token_channels, channels * scale**2, 1)
        self.refine = Residual(channels)

    def forward(self, x: Tensor, tokens: Tensor) -> Tensor:
        skip = F.pixel_shuffle(self.reassemble(tokens), self.scale)
        return self.refine(resize_panorama(self.narrow(x), skip.shape[2]) + skip)


class Decoder(nn.Module):
    """Turns four B×token_channels×rows×2·rows maps into one of B×(width/4)×4·rows×8·rows."""

    def __init__(self, token_channels: int, rows: int, width: int, context_blocks: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(4 * token_channels, width, 1)
        frequency = 4 * torch.pi * torch.rand(width, 1, 1)
        phase = 2 * torch.pi * torch.rand(width, 1, 1)
        self.latitude = nn.Parameter(torch.cos(frequency * torch.linspace(0, 1, rows)[:, None] + phase) / 2)
        self.context = nn.ModuleList([Residual(width), *(Context(width) for _ in range(context_blocks))])
        self.fusions = nn.ModuleList(Fusion(token_channels, width // scale, scale) for scale in (2, 4))

    def forward(self, taps: Sequence[Tensor]) -> Tensor:
        x = self.project(torch.cat(list(taps), 1)) + self.latitude
        for block in self.context:
            x = block(x)
        for fusion, tokens in zip(self.fusions, (taps[1], taps[0]), strict=True):
            x = fusion(x, tokens)
        return x

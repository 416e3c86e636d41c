"""The decoder from a patch's features to its depth and confidence."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.networks.base import INITIAL_DEPTH
from depth360.networks.layers import HeadConv

_SKIP_STRIDES = (16, 8, 4, 2)
_CHUNK_PIXELS = 2**16


class PatchDecoder(nn.Module):
    """A U-Net decoder whose widths follow the encoder's ``channels`` at each stride."""

    def __init__(self, channels: Mapping[int, int], confidence: bool) -> None:
        super().__init__()
        finest = channels.get(2, channels[4])
        raised = channels[16], channels[8], channels[4], finest
        joined = channels[8], channels[4], channels[4], max(finest // 2, 16)
        self.raises = nn.ModuleList(map(_conv_norm_relu, (channels[32], *joined), raised, strict=False))
        self.joins = nn.ModuleList(
            _conv_norm_relu(inputs + channels.get(stride, 0), outputs)
            for inputs, stride, outputs in zip(raised, _SKIP_STRIDES, joined, strict=True)
        )
        self.last = _conv_norm_relu(joined[-1], joined[-1])
        self.heads = HeadConv(joined[-1], 2 if confidence else 1)
        nn.init.constant_(self.heads.bias[:1], INITIAL_DEPTH)  # from 0, a third of the ReLU's pixels stay dead

    def forward(self, features: Mapping[int, Tensor]) -> tuple[Tensor, Tensor | None]:
        """Return depth in metres and confidence in (0, 1), each n×1×P×P."""
        deepest = features[32]
        if self.training or not deepest.is_cpu or torch.compiler.is_compiling():
            heads = self.heads(self.decode(features))
        else:  # a few patches at a time stay in the processor's cache, and BatchNorm no longer ties them together
            count = max(_CHUNK_PIXELS // (32 * deepest.shape[-1]) ** 2, 1)
            starts = range(0, len(deepest), count)
            chunks = ({stride: x[start : start + count] for stride, x in features.items()} for start in starts)
            heads = torch.cat([self.heads(self.decode(chunk)) for chunk in chunks])
        return F.relu(heads[:, :1]), torch.sigmoid(heads[:, 1:]) if heads.shape[1] > 1 else None

    def decode(self, features: Mapping[int, Tensor]) -> Tensor:
        """The n×C×P×P feature that the heads read."""
        x = features[32]
        for stride, raise_, join in zip(_SKIP_STRIDES, self.raises, self.joins, strict=True):
            x = raise_(_double(x))
            x = join(torch.cat([x, features[stride]], 1) if stride in features else x)
        return self.last(_double(x))


def _double(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="bilinear")


def _conv_norm_relu(inputs: int, outputs: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

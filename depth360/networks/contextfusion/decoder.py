"""The decoder from a patch's features to its depth and confidence."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.networks.base import INITIAL_DEPTH
from depth360.tensors import at_least_float32, no_autocast

_SKIP_STRIDES = (16, 8, 4, 2)


class PatchDecoder(nn.Module):
    """A U-Net decoder whose widths follow the encoder's ``channels`` at each stride."""

    def __init__(self, channels: Mapping[int, int], confidence: bool) -> None:
        super().__init__()
        finest = channels.get(2, channels[4])
        raised = channels[16], channels[8], channels[4], finest
        joined = channels[8], channels[4], channels[4], max(finest // 2, 16)
        self.raises = nn.ModuleList(map(_conv_norm_relu, (channels[32], *joined), raised))
        self.joins = nn.ModuleList(
            _conv_norm_relu(inputs + channels.get(stride, 0), outputs)
            for inputs, stride, outputs in zip(raised, _SKIP_STRIDES, joined, strict=True)
        )
        self.last = _conv_norm_relu(joined[-1], joined[-1])
        self.heads = nn.Conv2d(joined[-1], 2 if confidence else 1, 3, padding=1)
        assert self.heads.bias is not None
        nn.init.constant_(self.heads.bias[:1], INITIAL_DEPTH)  # from 0, a third of the ReLU's pixels stay dead

    def forward(self, features: Mapping[int, Tensor]) -> tuple[Tensor, Tensor | None, Tensor]:
        """Return depth in metres and confidence in (0, 1), each n×1×P×P, and the n×C×P×P feature they come from."""
        x = features[32]
        for stride, raise_, join in zip(_SKIP_STRIDES, self.raises, self.joins, strict=True):
            x = raise_(_double(x))
            x = join(torch.cat([x, features[stride]], 1) if stride in features else x)
        x = self.last(_double(x))
        with no_autocast(x):
            heads = self.heads(at_least_float32(x))
        return F.relu(heads[:, :1]), torch.sigmoid(heads[:, 1:]) if heads.shape[1] > 1 else None, x


def _double(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="bilinear")


def _conv_norm_relu(inputs: int, outputs: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

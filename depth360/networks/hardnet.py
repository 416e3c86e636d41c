"""HarDNet-68 (Chao et al., ICCV 2019), which timm lacks. Importing this file makes it the timm model ``hardnet68``."""

from collections import OrderedDict
from typing import Any

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models import build_model_with_cfg, generate_default_cfgs, register_model
from torch import Tensor, nn

NAME = "hardnet68"
# Each block's layers and growth rate, the channels after it, and whether that ends a stage.
_BLOCKS = (8, 14, 128, True), (16, 16, 256, False), (16, 20, 320, True), (16, 40, 640, True), (4, 160, 1024, True)
_GROWTH_FACTOR = 1.7

default_cfgs = generate_default_cfgs({NAME: {"mean": IMAGENET_DEFAULT_MEAN, "std": IMAGENET_DEFAULT_STD}})


class HarmonicBlock(nn.Module):
    """Layer l reads the outputs of layers l − 1, l − 2, l − 4, … for each power of two that divides l.

    The result joins the outputs of the odd layers and of the last, and has ``outputs`` channels.
    """

    def __init__(self, inputs: int, layers: int, growth: int) -> None:
        super().__init__()
        self.links = [[n - 2**p for p in range(n.bit_length()) if n % 2**p == 0] for n in range(1, layers + 1)]
        widths = [inputs] + [2 * (int(growth * _GROWTH_FACTOR ** (len(link) - 1) + 1) // 2) for link in self.links]
        self.layers = nn.ModuleList(
            _unit(sum(widths[source] for source in link), width, 3)
            for link, width in zip(self.links, widths[1:], strict=True)
        )
        self.outputs = sum(widths[1::2]) + widths[-1]

    def forward(self, x: Tensor) -> Tensor:
        maps = [x]
        for link, layer in zip(self.links, self.layers, strict=True):
            maps.append(layer(torch.cat([maps[source] for source in link], 1) if len(link) > 1 else maps[-1]))
        return torch.cat([*maps[1::2], maps[-1]], 1)


class HarDNet(nn.Module):
    """The network without its classifier, with its authors' names for the weights."""

    def __init__(self, **_classifier_options: Any) -> None:
        super().__init__()
        self.base = nn.Sequential(_unit(3, 32, 3, stride=2), _unit(32, 64, 3))
        self.feature_info = [{"num_chs": 64, "reduction": 2, "module": "base.1"}]
        channels = 64
        starts_stage = True
        for layers, growth, outputs, ends_stage in _BLOCKS:
            stride = 2 ** (len(self.feature_info) + 1)
            if starts_stage:
                self.base.append(nn.MaxPool2d(3, 2, 1) if stride == 4 else nn.MaxPool2d(2))
            block = HarmonicBlock(channels, layers, growth)
            self.base.extend([block, _unit(block.outputs, outputs, 1)])
            if ends_stage:
                last = f"base.{len(self.base) - 1}"
                self.feature_info.append({"num_chs": outputs, "reduction": stride, "module": last})
            channels = outputs
            starts_stage = ends_stage

    def forward(self, x: Tensor) -> Tensor:
        return self.base(x)


@register_model
def hardnet68(pretrained: bool = False, **options: Any) -> nn.Module:
    return build_model_with_cfg(
        HarDNet,
        NAME,
        pretrained,
        pretrained_filter_fn=_without_classifier,
        feature_cfg={"flatten_sequential": True},
        **options,
    )


def _without_classifier(state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {key: value for key, value in state.items() if not key.startswith("base.16.")}


def _unit(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, norm=nn.BatchNorm2d(outputs), act=nn.ReLU6(inplace=True)))

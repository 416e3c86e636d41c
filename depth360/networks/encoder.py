"""Convolutional timm encoders whose features can be edited on their way to the next stage."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from timm.models import FeatureDictNet
from torch import Tensor, nn

from depth360.errors import InputError
from depth360.networks.timm_models import create_model, register_statistics

Edits = Mapping[int, Callable[[Tensor], Tensor]]


class Stem(NamedTuple):
    """The work that no edit affects, which several passes over one image can share."""

    x: Tensor
    features: dict[int, Tensor]
    size: tuple[int, int]


class Encoder(nn.Module):
    """A timm network as a feature pyramid, keyed by stride.

    Args:
        name: Any convolutional timm model with stages at strides 4 to 32, with or without a pretrained tag.
        pretrained: Download timm's weights for it.
        weights: A local state dict (safetensors or PyTorch) of the timm model, used instead of downloading.

    Attributes:
        channels: The channel count at each stride from 4 to 32, and at 2 where the encoder has such a stage.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, pretrained: bool = True, weights: Path | None = None) -> None:
        super().__init__()
        self.body = _create(name, pretrained, weights)
        stages = self.body.feature_info.get_dicts()
        self._strides = [stage["reduction"] for stage in stages]
        self.channels: dict[int, int] = {s["reduction"]: s["num_chs"] for s in stages if 2 <= s["reduction"] <= 32}
        if not {4, 8, 16, 32} <= self.channels.keys() or self.body.pretrained_cfg.get("fixed_input_size"):
            raise InputError(
                f"Encoder {name!r} is not a convolutional network with stages at strides 4, 8, 16 and 32 that takes "
                "any input size. Choose one that is, such as resnet50, convnext_tiny or efficientnet_b0."
            )
        self._channels_last = getattr(self.body, "output_fmt", None) == "NHWC"
        # timm's wrappers flatten or nest the modules that its stage list names.
        paths = {path.removeprefix("body.").replace(".", "_"): path for path, _ in self.body.named_modules()}
        taps = {stage["reduction"]: paths.get(stage["module"].replace(".", "_")) for stage in stages}
        self._taps = {stride: path for stride, path in taps.items() if path and stride in self.channels}
        self._chain = _chain(self.body, self._taps)
        register_statistics(self, self.body)

    def forward(self, rgb: Tensor, edits: Edits) -> dict[int, Tensor]:
        """Features of B×3×h×w RGB in [0, 1], each B×channels[s]×h/s×w/s.

        ``edits[s]``, for s of 4 or more, replaces the feature at stride s, both in the result and for the next stage.
        """
        return self.finish(self.stem(rgb), edits)

    def stem(self, rgb: Tensor) -> Stem:
        """Normalise and run up to stride 4."""
        x = ((rgb - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        features: dict[int, Tensor] = {}
        if self._chain:
            for stride in (2, 4):
                x = self._stage(x, stride)
                if stride == 2 and stride in self.channels:
                    features[2] = self._feature(x).clone() if self._starts_in_place(4) else self._feature(x)
        return Stem(x, features, (rgb.shape[-2], rgb.shape[-1]))

    def finish(self, stem: Stem, edits: Edits) -> dict[int, Tensor]:
        """Run the rest of :meth:`forward`, leaving ``stem`` fit for another pass."""
        features = dict(stem.features)
        if self._chain:
            x = stem.x
            for stride in (4, 8, 16, 32):
                if stride > 4:
                    x = self._stage(x.clone() if self._starts_in_place(stride) else x, stride)
                if stride in edits:
                    x = self._edited(x, edits[stride])
                features[stride] = self._feature(x)
        else:
            features = self._run_hooked(stem.x, edits)
        return {s: resized(f, (stem.size[0] // s, stem.size[1] // s)) for s, f in features.items()}

    def recomputable(self) -> list[nn.Module]:
        """The stages that are made of blocks and leave their input alone."""
        parts = [self.body.get_submodule(name) for names in self._chain.values() for name in names]
        blocks = [part for part in parts if any(isinstance(layer, nn.Conv2d) for layer in list(part.modules())[1:])]
        first_layers = [next(layer for layer in part.modules() if not list(layer.children())) for part in blocks]
        return [part for part, first in zip(blocks, first_layers, strict=True) if not getattr(first, "inplace", False)]

    def _stage(self, x: Any, stride: int) -> Any:
        for name in self._chain.get(stride, ()):
            x = self.body.get_submodule(name)(x)
        return x

    def _starts_in_place(self, stride: int) -> bool:
        return getattr(self.body.get_submodule(self._chain[stride][0]), "inplace", False)

    def _feature(self, x: Any) -> Tensor:
        """The B×C×h×w feature in a stage's output, which for dual-path networks is a tuple."""
        if isinstance(x, tuple | list):
            return torch.cat(list(x), 1) if self.body.concat else x[0]
        return x.permute(0, 3, 1, 2) if self._channels_last else x

    def _edited(self, x: Any, edit: Callable[[Tensor], Tensor]) -> Any:
        """A stage's output, with ``edit`` applied to the feature in it."""
        feature = edit(self._feature(x))
        if isinstance(x, tuple | list):
            return type(x)(feature.split([part.shape[1] for part in x], 1) if self.body.concat else [feature, *x[1:]])
        return feature.permute(0, 2, 3, 1) if self._channels_last else feature

    def _run_hooked(self, x: Tensor, edits: Edits) -> dict[int, Tensor]:
        """Run an encoder that is no plain chain of modules (Xception, NASNet, HRNet) in one piece."""
        edited: dict[int, Tensor] = {}

        def hook(stride: int, _module: nn.Module, _inputs: Any, output: Any) -> Any:
            if not isinstance(output, Tensor) or output.shape[1] != self.channels[stride]:
                return output
            edited[stride] = edits[stride](output)
            return edited[stride].clone()

        with ExitStack() as hooks:
            for stride in edits.keys() & self._taps.keys():
                tap = self.body.get_submodule(self._taps[stride])
                hooks.enter_context(tap.register_forward_hook(partial(hook, stride)))
            features = dict(zip(self._strides, self.body(x), strict=True))
        # HRNet's features branch off its trunk, so its edits reach only the result.
        late = {s: edit(features[s]) for s, edit in edits.items() if s not in edited}
        return {s: features[s] for s in self.channels} | edited | late


def resized(x: Tensor, size: tuple[int, ...]) -> Tensor:
    """Stretch B×C×h×w to ``size`` if it differs, as it does after unpadded convolutions (Inception)."""
    return x if x.shape[-2:] == size else F.interpolate(x, size, mode="bilinear")


def _create(name: str, pretrained: bool, weights: Path | None) -> Any:
    body = create_model(name, pretrained, weights, features_only=True)
    load = pretrained or weights is not None
    for module in body.modules():
        # timm starts residual branches switched off; the papers' torchvision ResNets do not.
        if not load and isinstance(module, nn.BatchNorm2d) and module.affine and not module.weight.any():
            nn.init.ones_(module.weight)
        # On a CPU, torch 2.14 corrupts memory in the backward pass of these (RepVGG has one) if input is channels-last.
        if isinstance(module, nn.Conv2d) and module.in_channels < 16 and module.kernel_size == (1, 1) != module.stride:
            module.register_forward_pre_hook(_channels_first)
    return body


def _channels_first(_module: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0].contiguous()


def _chain(body: nn.Module, taps: dict[int, str]) -> dict[int, list[str]]:
    """The names of the modules that lead up to each stride, or nothing if ``body`` is not a chain of them."""
    if isinstance(body, FeatureDictNet):
        names = list(body)
    elif type(body).__name__ in ("EfficientNetFeatures", "MobileNetV3Features"):
        blocks = [f"blocks.{name}" for name, _ in body.get_submodule("blocks").named_children()]
        names = [name for name, _ in body.named_children() if name != "blocks"] + blocks
    else:
        return {}
    chain = {}
    start = 0
    for stride, tap in taps.items():
        stop = names.index(tap) + 1
        chain[stride] = names[start:stop]
        start = stop
    return chain

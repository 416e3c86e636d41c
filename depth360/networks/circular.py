"""Circular padding for a convolutional encoder, so that it sees across the panorama's seam."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from depth360.errors import InputError
from depth360.networks.encoder import Encoder
from depth360.networks.layers import wrap_columns


def make_circular(encoder: Encoder, pools: bool = True) -> None:
    """Let every convolution, and with ``pools`` every pooling, take its side padding from across the seam.

    No weight changes its name.
    """
    layer: Any
    wrapped_pools = []
    for layer in encoder.modules():
        if isinstance(layer, nn.Conv2d | nn.MaxPool2d | nn.AvgPool2d) and not isinstance(layer.padding, str):
            rows, columns = (layer.padding,) * 2 if isinstance(layer.padding, int) else layer.padding
            if columns:
                layer.padding = rows, 0
                hook = layer.register_forward_pre_hook(partial(_wrap, columns))
                if not isinstance(layer, nn.Conv2d):
                    wrapped_pools.append((layer, (rows, columns), hook))
    if not _turns_with_its_input(encoder):
        raise InputError(
            "Padding across the seam (circular_encoder, or HoHoNet) needs an encoder whose layers do their own "
            "padding, and this one pads in another way. Choose one such as resnet50, convnext_tiny or efficientnet_b0."
        )
    if not pools:  # the check above needed them wrapped
        for layer, padding, hook in wrapped_pools:
            layer.padding = padding
            hook.remove()


def _wrap(margin: int, _layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return wrap_columns(inputs[0], margin)


@torch.no_grad()
def _turns_with_its_input(encoder: Encoder) -> bool:
    rgb = torch.rand(1, 3, 64, 128, generator=torch.Generator().manual_seed(0))
    features = encoder.eval()(torch.cat([rgb, rgb.roll(32, -1)]), {})
    encoder.train()
    return all((f[0].roll(32 // s, -1) - f[1]).abs().max() <= 1e-3 * f.abs().max() for s, f in features.items())

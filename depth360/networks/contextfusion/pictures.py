"""What happens inside ContextFusion."""

import math

import torch
from torch import Tensor
from torchvision.utils import make_grid

from depth360.figures.picture import Picture, principal_colors
from depth360.networks.contextfusion.network import ContextFusion, ContextFusionOutput


def contextfusion_pictures(
    network: ContextFusion, rgb: Tensor, truth: Tensor, output: ContextFusionOutput
) -> list[Picture]:
    """Pictures of the first panorama in a batch, whose truth is NaN where it does not count."""
    confidence = None if output.confidence is None else output.confidence[:1]
    features = network.decoder.decode({s: x[: network.layout.count].to(rgb.dtype) for s, x in output.encoded.items()})
    colors = principal_colors(features.transpose(0, 1)).transpose(0, 1)  # first, so only three channels are merged
    merged = network.merge(colors[None], rgb.shape[-2], confidence)
    pictures = [
        Picture("Tangent patches", _mosaic(network.cut(rgb, network.patch_size)), "rgb"),
        Picture("Patch depths", _mosaic(output.patch_depth), "depth"),
        *([] if confidence is None else [Picture("Patch confidences", _mosaic(confidence), "weight")]),
        Picture("Merged features, principal components", merged[0], "rgb"),
    ]
    for k, depth in enumerate(output.iterations, 1):
        pictures.append(Picture(f"Iteration {k}", depth[0], "depth"))
        pictures.append(Picture(f"Error of iteration {k}", (depth - truth)[0].abs(), "error"))
    return pictures


def _mosaic(patches: Tensor) -> Tensor:
    """The first panorama's patches, north to south, from B×N×C×P×P."""
    _, count, channels, size, _ = patches.shape
    grid = make_grid(patches[0].float(), math.ceil(math.sqrt(2 * count)), padding=size // 32, pad_value=torch.nan)
    return grid[:channels]

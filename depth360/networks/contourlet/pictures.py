"""What happens inside the contourlet network."""

from collections.abc import Sequence

import torch
from torch import Tensor

from depth360.figures.picture import Picture, principal_colors
from depth360.networks.contourlet.network import ContourletNet, ContourletOutput


def contourlet_pictures(network: ContourletNet, rgb: Tensor, output: ContourletOutput) -> list[Picture]:
    """Pictures of the first panorama in a batch. Parts that are switched off have none."""
    pictures = []
    low = rgb.mean(1, keepdim=True)
    for level in range(4 if network.ssfm or network.mask else 0):
        low, subbands = network.transform(low)
        pictures.append(Picture(f"Subbands of the image, level {level}", _mosaic(subbands), "signed"))
    pictures += [Picture(f"Masks, level {level}", _mosaic(masks), "weight") for level, masks in enumerate(output.masks)]
    for level, scale in enumerate(output.scales[1:], 1):
        pictures.append(Picture(f"Contourlet depth at 1/{2**level} size", scale[0] / 2**level, "depth"))
    if output.attention is not None and output.spatial is not None:
        pictures += [
            Picture("Contourlet depth", output.scales[0][0], "depth"),
            Picture("Attention to it", output.attention[0], "weight"),
            Picture("Spatial depth", output.spatial[0], "depth"),
            Picture("Attention to it", 1 - output.attention[0], "weight"),
        ]
    for k, feature in enumerate(output.features, 1):
        pictures.append(Picture(f"Decoder feature D{k}, principal components", principal_colors(feature[0]), "rgb"))
    return pictures


def _mosaic(subbands: Sequence[Tensor]) -> Tensor:
    """Subbands 0–3 down the left half of their level's size, and 4–7 two by two in the right half; or Haar's three."""
    if len(subbands) == 3:
        return torch.cat([torch.cat([0 * subbands[0], subbands[0]], -1), torch.cat(list(subbands[1:]), -1)], -2)[0]
    tall = torch.cat([torch.cat(list(subbands[4:6]), -1), torch.cat(list(subbands[6:]), -1)], -2)
    return torch.cat([torch.cat(list(subbands[:4]), -2), tall], -1)[0]

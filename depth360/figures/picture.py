"""One picture of a sheet."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor


class Picture(NamedTuple):
    """A C×h×w image and how to colour it. NaN is drawn grey.

    ``rgb`` has three channels in [0, 1]. The other kinds have one: ``depth`` and ``error`` in metres, ``weight`` in
    [0, 1], and ``signed`` in any unit, with 0 drawn white.
    """

    title: str
    image: Tensor
    kind: Literal["rgb", "depth", "error", "weight", "signed"]


def principal_colors(feature: Tensor) -> Tensor:
    """Show a C×... feature map as RGB, by its three leading principal components."""
    values = feature.flatten(1).float()
    centred = values - values.mean(1, keepdim=True)
    axes = torch.linalg.eigh((centred @ centred.T).nan_to_num().cpu()).eigenvectors.flip(1)[:, [0, 1, 2 % len(feature)]]
    components = axes.T.to(centred) @ centred
    spread = components.square().mean(1, keepdim=True).sqrt().clamp(min=1e-12)
    return (0.5 + components / (5 * spread)).clamp(0, 1).unflatten(1, feature.shape[1:])

"""Convolutions that sample the plane tangent to the sphere, so that a kernel covers the same area everywhere."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.errors import InputError
from depth360.geometry import sphere
from depth360.geometry.tangent import sample_sphere, sphere_grid
from depth360.tensors import cached_table


class SphericalConv(nn.Module):
    """A size-keeping convolution of B×C×h×2h, with its weights, but with taps one row's angle apart on that plane."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = conv.weight
        self.bias = conv.bias
        self.groups = conv.groups
        self.size = conv.kernel_size[0]
        self.stride = conv.stride[0]
        self.dilation = conv.dilation[0]

    def forward(self, x: Tensor) -> Tensor:
        dtype = torch.promote_types(x.dtype, torch.float32)
        taps = sample_sphere(x, _tap_grid(x.shape[-2], self.size, self.stride, self.dilation, x.device, dtype))
        return F.conv2d(taps.to(x.dtype), self.weight, self.bias, stride=self.size, groups=self.groups)


def make_spherical(encoder: nn.Module) -> None:
    """Replace every convolution wider than one pixel."""
    for name, conv in list(encoder.named_modules()):
        if isinstance(conv, nn.Conv2d) and conv.kernel_size != (1, 1):
            size = conv.kernel_size[0]
            dilation = conv.dilation[0]
            centred = size % 2 and conv.kernel_size[1] == size and conv.padding == (dilation * (size // 2),) * 2
            if type(conv) is not nn.Conv2d or not centred:
                raise InputError(
                    f"spherical_encoder needs plain, centred convolutions, and {name} is none. Choose a ResNet."
                )
            encoder.set_submodule(name, SphericalConv(conv))


@cached_table
def _tap_grid(height: int, size: int, stride: int, dilation: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Each output pixel's size×size taps, laid out side by side."""
    east, north, centre = np.moveaxis(
        sphere.tangent_frames(sphere.longitudes(2 * height)[::stride], sphere.latitudes(height)[::stride, None]), -2, 0
    )[:, :, None, :, None]
    steps = (np.arange(size) - size // 2) * dilation * np.pi / height
    rays = centre + steps[:, None] * east - steps[:, None, None, None] * north
    return sphere_grid(rays.reshape(len(rays) * size, -1, 3), height, device, dtype)

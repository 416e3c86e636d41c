"""PanoDPT's head: log depth at the image's size, as a residual on the depth of an empty room."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.geometry import sphere
from depth360.geometry.resize import resize_panorama
from depth360.networks.layers import wrap_columns, wrapped_conv
from depth360.networks.panodpt.decoder import Residual
from depth360.tensors import as_table, at_least_float32, cached_table, no_autocast

_WALLS, _FLOOR, _CEILING = 2.4, 1.5, 1.25  # metres from the camera in the prior's round room
_LOG_RANGE = -4.0, 6.0  # 2 cm to 400 m


class Head(nn.Module):
    """Refines the decoder's feature with the image's own detail, at half the image's size."""

    def __init__(self, channels: int, cue_channels: int) -> None:
        super().__init__()
        self.cue = None
        if cue_channels:
            self.cue = nn.Sequential(
                nn.Conv2d(cue_channels, channels, 4, stride=2, padding=(1, 0)),
                nn.ReLU(),
                nn.Conv2d(channels, channels, 1),
            )
        self.refine = Residual(channels)
        self.out = wrapped_conv(channels, 4)
        for parameter in self.out.parameters():
            nn.init.zeros_(parameter)

    def forward(self, feature: Tensor, cue: Tensor | None, height: int) -> Tensor:
        """B×1×height×2·height metres, from a feature of any size and a cue of that size. ``height`` is even."""
        x = resize_panorama(feature, height // 2)
        if self.cue is not None and cue is not None:
            x = x + self.cue(wrap_columns(cue))
        x = wrap_columns(self.refine(x))
        with no_autocast(x):
            residual = F.pixel_shuffle(self.out(at_least_float32(x)).contiguous(), 2)
            return (residual + _log_prior(height, x.device, residual.dtype)).clamp(*_LOG_RANGE).exp()


@cached_table
def _log_prior(height: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """height×1: the log distance along each row's rays to the wall, the floor or the ceiling."""
    latitude = sphere.latitudes(height)[:, None]
    level = np.where(latitude > 0, _CEILING, _FLOOR) / np.abs(np.sin(latitude))
    return as_table(np.log(np.minimum(_WALLS / np.cos(latitude), level)), device, dtype)

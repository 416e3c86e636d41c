"""UniFuse's fusion and decoder steps. Every convolution pads with zeros."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depth360.networks.layers import UpsampledJoin
from depth360.networks.unifuse.cube import project_faces

_SQUEEZE = 16


class CubeFusion(nn.Module):
    """CEE, the cube-enhanced equirectangular fusion.

    A residual repairs the cube feature's seams, and squeeze-and-excitation weighs it against the panorama's.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        both = 2 * channels
        squeezed = max(both // _SQUEEZE, 1)
        self.residual = nn.Sequential(
            nn.Conv2d(both, channels, 1, bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels, channels, 3, padding=1, bias=False),
            nn.BatchNorm2d(channels),
        )
        self.gate = nn.Sequential(
            nn.Linear(both, squeezed, bias=False), nn.ReLU(), nn.Linear(squeezed, both, bias=False), nn.Sigmoid()
        )
        self.mix = nn.Conv2d(both, channels, 1, bias=False)

    def forward(self, panorama: Tensor, faces: Tensor) -> Tensor:
        """Fuse a B×C×h×2h feature with (B·6)×C×f×f features of the faces, into B×C×h×2h."""
        cube = project_faces(faces, panorama.shape[-2])
        joined = torch.cat([panorama, cube], 1)
        if torch.is_grad_enabled():
            joined = torch.cat([panorama, cube + self.residual(joined)], 1)
            gated = joined * self._gate(joined)
        else:  # no gradient needs the earlier values, so one map does for all three
            joined[:, cube.shape[1] :] += self.residual(joined)
            gated = joined.mul_(self._gate(joined))
        return F.relu_(self.mix(gated))

    def _gate(self, joined: Tensor) -> Tensor:
        return self.gate(joined.mean((2, 3)))[..., None, None]


class DecoderStep(nn.Module):
    """A 3×3 convolution, nearest ×2, concatenation with any skip, and another convolution. ELU follows both."""

    def __init__(self, inputs: int, skip: int, outputs: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(inputs, outputs, 3, padding=1)
        self.join = UpsampledJoin(outputs, skip, outputs, wrapped=False)

    def forward(self, x: Tensor, skip: Tensor | None) -> Tensor:
        return F.elu_(self.join(F.elu_(self.reduce(x)), skip))

"""The Neural Contourlet Network, joined to its loss."""

from typing import Any

from torch import Tensor

from depth360.figures.contourlet import contourlet_pictures
from depth360.figures.sheet import Picture
from depth360.losses.contourlet import ContourletLoss
from depth360.networks.contourlet import ContourletNet, ContourletOutput
from lightning_modules.base import DepthModule


class ContourletModule(DepthModule):
    """The Neural Contourlet Network.

    Args:
        network: The network and its ablation switches.
        loss: The loss and its settings.
    """

    network: ContourletNet

    def __init__(self, network: ContourletNet, loss: ContourletLoss, **kwargs: Any) -> None:
        super().__init__(network, **kwargs)
        self.loss = loss

    def loss_terms(self, output: ContourletOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        return self.loss(output, truth, mask)

    def pictures(self, rgb: Tensor, truth: Tensor, output: ContourletOutput) -> list[Picture]:
        return contourlet_pictures(self.network, rgb, output)

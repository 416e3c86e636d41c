"""The Neural Contourlet Network, joined to its loss."""

from typing import Any

from torch import Tensor

from depth360.losses.contourlet import ContourletLoss
from depth360.networks.contourlet import ContourletNet, ContourletOutput
from lightning_modules.base import DepthModule


class ContourletModule(DepthModule):
    """The Neural Contourlet Network.

    Args:
        network: The network and its ablation switches.
        loss: The loss and its settings.
    """

    def __init__(self, network: ContourletNet, loss: ContourletLoss, **kwargs: Any) -> None:
        super().__init__(network, **kwargs)
        self.loss = loss

    def loss_terms(self, output: ContourletOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        return self.loss(output, truth, mask)

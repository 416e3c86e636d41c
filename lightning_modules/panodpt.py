"""PanoDPT, joined to its loss."""

from typing import Any

from torch import Tensor

from depth360.figures.panodpt import panodpt_pictures
from depth360.figures.sheet import Picture
from depth360.losses.panodpt import PanoDPTLoss
from depth360.networks.panodpt import PanoDPT, PanoDPTOutput
from lightning_modules.base import DepthModule


class PanoDPTModule(DepthModule):
    """PanoDPT.

    Args:
        network: The network and its ablation switches.
        loss: The loss and its settings.
    """

    def __init__(self, network: PanoDPT, loss: PanoDPTLoss, **kwargs: Any) -> None:
        super().__init__(network, **kwargs)
        self.loss = loss

    def loss_terms(self, output: PanoDPTOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        return self.loss(output, truth, mask)

    def pictures(self, rgb: Tensor, truth: Tensor, output: PanoDPTOutput) -> list[Picture]:
        return panodpt_pictures(output)

"""ContextFusion, joined to its loss."""

from typing import Any

from torch import Tensor

from depth360.figures.contextfusion import contextfusion_pictures
from depth360.figures.sheet import Picture
from depth360.losses.contextfusion import ContextFusionLoss
from depth360.networks.contextfusion import ContextFusion, ContextFusionOutput
from lightning_modules.base import DepthModule


class ContextFusionModule(DepthModule):
    """ContextFusion.

    Args:
        network: The network and its ablation switches.
        loss: The loss and its settings.
    """

    network: ContextFusion

    def __init__(self, network: ContextFusion, loss: ContextFusionLoss, **kwargs: Any) -> None:
        super().__init__(network, **kwargs)
        self.loss = loss

    def loss_terms(self, output: ContextFusionOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        return self.loss(output, truth, mask)

    def pictures(self, rgb: Tensor, truth: Tensor, output: ContextFusionOutput) -> list[Picture]:
        return contextfusion_pictures(self.network, rgb, truth, output)

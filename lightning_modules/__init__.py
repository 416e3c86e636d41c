"""One LightningModule per architecture, and the command line that runs them."""

from lightning_modules.base import DepthModule
from lightning_modules.contextfusion import ContextFusionModule
from lightning_modules.contourlet import ContourletModule
from lightning_modules.panodpt import PanoDPTModule
from lightning_modules.row_prior import RowPriorModule

__all__ = ["ContextFusionModule", "ContourletModule", "DepthModule", "PanoDPTModule", "RowPriorModule"]

"""The Neural Contourlet Network (Shen et al., IEEE TCSVT 2022)."""

from depth360.networks.contourlet.loss import ContourletLoss
from depth360.networks.contourlet.network import ContourletNet, ContourletOutput

__all__ = ["ContourletLoss", "ContourletNet", "ContourletOutput"]

SMALL = {"encoder": "test_resnet", "pretrained": False}

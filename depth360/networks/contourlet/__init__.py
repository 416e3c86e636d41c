"""The Neural Contourlet Network (Shen et al., IEEE TCSVT 2022)."""

from depth360.networks.contourlet.network import ContourletNet, ContourletOutput

__all__ = ["ContourletNet", "ContourletOutput"]

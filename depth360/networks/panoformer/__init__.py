"""PanoFormer (Shen et al., ECCV 2022)."""

from depth360.networks.panoformer.loss import PanoFormerLoss
from depth360.networks.panoformer.network import PanoFormer, PanoFormerOutput

__all__ = ["PanoFormer", "PanoFormerLoss", "PanoFormerOutput"]

SMALL = {"width": 4, "levels": 1, "blocks": 1}

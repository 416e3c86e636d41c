"""ContextFusion (Wang, Gao and Wang, 2025), whose method is that of OmniFusion (Li et al., CVPR 2022)."""

from depth360.networks.contextfusion.loss import ContextFusionLoss
from depth360.networks.contextfusion.network import ContextFusion, ContextFusionOutput

__all__ = ["ContextFusion", "ContextFusionLoss", "ContextFusionOutput"]

SMALL = {
    "encoder": "test_resnet",
    "pretrained": False,
    "patches": 9,
    "fov": 130,
    "patch_size": 32,
    "transformer_blocks": 1,
}

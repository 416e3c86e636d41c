"""ContextFusion (Wang, Gao and Wang, 2025), whose method is that of OmniFusion (Li et al., CVPR 2022)."""

from depth360.networks.contextfusion.network import ContextFusion, ContextFusionOutput

__all__ = ["ContextFusion", "ContextFusionOutput"]

"""UniFuse and its Equi baseline (Jiang et al., IEEE RA-L 2021)."""

from depth360.networks.unifuse.loss import UniFuseLoss
from depth360.networks.unifuse.network import UniFuse, UniFuseOutput

__all__ = ["UniFuse", "UniFuseLoss", "UniFuseOutput"]

SMALL = {"encoder": "test_resnet", "pretrained": False, "width": 2}

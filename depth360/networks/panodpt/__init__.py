"""PanoDPT: a vision transformer under a DPT-style decoder, made for the sphere."""

from depth360.networks.panodpt.loss import PanoDPTLoss
from depth360.networks.panodpt.network import PanoDPT, PanoDPTOutput

__all__ = ["PanoDPT", "PanoDPTLoss", "PanoDPTOutput"]

SMALL = {"encoder": "test_vit", "pretrained": False, "encoder_height": 64, "width": 32, "context_blocks": 1}

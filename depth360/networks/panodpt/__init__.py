"""PanoDPT: a vision transformer under a DPT-style decoder, made for the sphere."""

from depth360.networks.panodpt.network import PanoDPT, PanoDPTOutput

__all__ = ["PanoDPT", "PanoDPTOutput"]

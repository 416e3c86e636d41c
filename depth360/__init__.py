"""Monocular 360° depth estimation in plain PyTorch.

Public names load on first use, so importing the package does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from depth360.inference.loading import load
    from depth360.inference.optimized import optimize
    from depth360.inference.prediction import predict
    from depth360.memory import keep_freed_memory
    from depth360.metrics.boundary import boundary_score
    from depth360.metrics.protocol import Protocol
    from depth360.metrics.scoring import score
    from depth360.networks.contextfusion import ContextFusion
    from depth360.networks.contourlet import ContourletNet
    from depth360.networks.panodpt import PanoDPT
    from depth360.spectral.contourlet import ContourletTransform

__version__ = "0.3.0"
__all__ = [
    "ContextFusion",
    "ContourletNet",
    "ContourletTransform",
    "PanoDPT",
    "Protocol",
    "boundary_score",
    "keep_freed_memory",
    "load",
    "optimize",
    "predict",
    "score",
]

_MODULES = {
    "ContextFusion": "networks.contextfusion",
    "ContourletNet": "networks.contourlet",
    "ContourletTransform": "spectral.contourlet",
    "PanoDPT": "networks.panodpt",
    "Protocol": "metrics.protocol",
    "boundary_score": "metrics.boundary",
    "keep_freed_memory": "memory",
    "load": "inference.loading",
    "optimize": "inference.optimized",
    "predict": "inference.prediction",
    "score": "metrics.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'depth360' has no attribute {name!r}")
    return getattr(import_module(f"depth360.{_MODULES[name]}"), name)

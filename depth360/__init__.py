"""Monocular 360° depth estimation in plain PyTorch.

Public names load on first use, so importing the package does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from depth360.networks import NETWORKS

if TYPE_CHECKING:
    from depth360.engine.data import dataset as dataset
    from depth360.experiments.records import results as results
    from depth360.inference.loading import load as load
    from depth360.inference.optimized import optimize as optimize
    from depth360.inference.prediction import predict as predict
    from depth360.memory import keep_freed_memory as keep_freed_memory
    from depth360.metrics.boundary import boundary_score as boundary_score
    from depth360.metrics.catalogue import DepthMetric as DepthMetric
    from depth360.metrics.protocol import Protocol as Protocol
    from depth360.metrics.scoring import score as score
    from depth360.networks.base import DepthNetwork as DepthNetwork
    from depth360.networks.base import DepthOutput as DepthOutput
    from depth360.networks.contextfusion import ContextFusion as ContextFusion
    from depth360.networks.contourlet import ContourletNet as ContourletNet
    from depth360.networks.hohonet import HoHoNet as HoHoNet
    from depth360.networks.loss import BerHuLoss as BerHuLoss
    from depth360.networks.panodpt import PanoDPT as PanoDPT
    from depth360.networks.panoformer import PanoFormer as PanoFormer
    from depth360.networks.row_prior import RowPrior as RowPrior
    from depth360.networks.unifuse import UniFuse as UniFuse
    from depth360.spectral.contourlet import ContourletTransform as ContourletTransform

__version__ = "0.3.0"

_MODULES = {
    **{network: f"networks.{folder}" for folder, network in NETWORKS.items()},
    "BerHuLoss": "networks.loss",
    "ContourletTransform": "spectral.contourlet",
    "DepthMetric": "metrics.catalogue",
    "DepthNetwork": "networks.base",
    "DepthOutput": "networks.base",
    "Protocol": "metrics.protocol",
    "boundary_score": "metrics.boundary",
    "dataset": "engine.data",
    "keep_freed_memory": "memory",
    "load": "inference.loading",
    "optimize": "inference.optimized",
    "predict": "inference.prediction",
    "results": "experiments.records",
    "score": "metrics.scoring",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'depth360' has no attribute {name!r}")
    return getattr(import_module(f"depth360.{_MODULES[name]}"), name)

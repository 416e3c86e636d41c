"""The LightningModules. DepthModule serves every network whose training step is the usual one."""

if __name__ != "depth360.lightning_modules":  # a clone's top level is on the path
    raise ImportError("'lightning_modules' is now 'depth360.lightning_modules'.")

from depth360.lightning_modules.base import DepthModule
from depth360.lightning_modules.row_prior import RowPriorModule

__all__ = ["DepthModule", "RowPriorModule"]

"""What the command line adds to every Trainer. Those named here work under any Trainer."""

from depth360.callbacks.boundary import BoundaryMetrics
from depth360.callbacks.convergence import Convergence
from depth360.callbacks.figures import Figures
from depth360.callbacks.loss_monitor import LossMonitor

__all__ = ["BoundaryMetrics", "Convergence", "Figures", "LossMonitor"]

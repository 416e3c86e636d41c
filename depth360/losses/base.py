"""The type of a loss."""

from abc import ABCMeta, abstractmethod
from typing import Any

from torch import Tensor, nn

from depth360.errors import InputError


class DepthLoss(nn.Module, metaclass=ABCMeta):
    """Maps a network's output, B×1×H×2H truth in metres and its mask to a scalar, or to named terms to be summed.

    Any ``nn.Module`` counts as one. The class exists so that help lists the losses, and not every layer of PyTorch.
    """

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return issubclass(other, nn.Module) if cls is DepthLoss else NotImplemented


class AdaptiveBerHuLoss(DepthLoss):
    """The settings of the losses whose BerHu threshold follows the batch's errors.

    Args:
        threshold_fraction: BerHu turns quadratic at this fraction of the batch's largest error.
        latitude_weighted: Weight each pixel by its area on the sphere.
    """

    def __init__(self, threshold_fraction: float = 0.2, latitude_weighted: bool = False) -> None:
        super().__init__()
        if threshold_fraction <= 0:
            raise InputError(f"threshold_fraction is {threshold_fraction}; give a positive number.")
        self.threshold_fraction = threshold_fraction
        self.latitude_weighted = latitude_weighted

    @abstractmethod
    def forward(self, output: Any, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Return named terms, whose sum is the loss."""

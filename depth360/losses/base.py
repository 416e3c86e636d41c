"""The type of a loss."""

from abc import ABCMeta

from torch import nn


class DepthLoss(nn.Module, metaclass=ABCMeta):
    """Maps a network's output, B×1×H×2H truth in metres and its mask to a scalar, or to named terms to be summed.

    Any ``nn.Module`` counts as one. The class exists so that help lists the losses, and not every layer of PyTorch.
    """

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return issubclass(other, nn.Module) if cls is DepthLoss else NotImplemented

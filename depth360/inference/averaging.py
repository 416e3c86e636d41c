"""Test-time averaging over views that leave depth true."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from depth360.errors import InputError

_MAX_YAWS = 64


@dataclass(frozen=True)
class Averaging:
    """The mean depth of ``yaws`` evenly spaced turns about the vertical and, if ``flip``, of their mirror images."""

    flip: bool = False
    yaws: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.yaws <= _MAX_YAWS:
            raise InputError(f"yaws is {self.yaws}; choose from 1 to {_MAX_YAWS}.")

    @property
    def views(self) -> int:
        return self.yaws * (1 + self.flip)

    def __call__(self, model: Callable[[Tensor], Tensor], rgb: Tensor) -> Tensor:
        """Run ``model``, from B×3×H×2H to B×1×H×2H, on one view at a time."""
        if self.views == 1:
            return model(rgb)
        total = torch.zeros(())
        for turn in range(self.yaws):
            shift = turn * rgb.shape[-1] // self.yaws
            view = rgb.roll(shift, -1)
            depth = model(view) + model(view.flip(-1)).flip(-1) if self.flip else model(view)
            total = total + depth.roll(-shift, -1)
        return total / self.views


SINGLE_VIEW = Averaging()

"""What every depth network takes and returns."""

import math
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from depth360.errors import InputError
from depth360.figures.picture import Picture

INITIAL_DEPTH = 2.0  # metres; where the bias of each depth head starts


@dataclass
class DepthOutput:
    """A network's result. Subclasses add what their loss and figures need."""

    depth: Tensor  # B×1×H×2H, metres along the ray

    def stages(self) -> dict[str, Tensor]:
        """Named intermediate depths, shaped like ``depth``, that are scored beside it."""
        return {}


class DepthNetwork(nn.Module):
    """Maps float RGB in [0, 1], B×3×H×2H, to a :class:`DepthOutput`.

    A submodule named ``encoder`` can be frozen or given its own learning rate in training.
    """

    output_limit = math.inf  # metres; the farthest that it can predict
    deterministic_on_cuda = True  # whether every operation in its backward pass has a deterministic form there

    def check_height(self, height: int) -> None:
        """Raise :class:`InputError` if the network cannot take panoramas of this height."""

    def pictures(self, rgb: Tensor, truth: Tensor, output: Any) -> list[Picture]:
        """Pictures of the network's inside for a batch of one. ``truth`` is NaN where it does not count."""
        return []

    def recomputable(self) -> list[nn.Module]:
        """The parts that activation checkpointing runs again. None of them may change its input."""
        return []


def check_panoramas(rgb: Tensor) -> None:
    """Refuse anything but a floating-point B×3×H×2H batch."""
    if rgb.ndim != 4 or rgb.shape[1] != 3 or rgb.shape[3] != 2 * rgb.shape[2] or not rgb.is_floating_point():
        raise InputError(
            f"Expected float RGB in [0, 1] of shape B×3×H×2H; got {rgb.dtype} of shape {tuple(rgb.shape)}."
        )


def check_multiple(name: str, side: int, remedy: str, step: int = 32, least: int = 32) -> None:
    """Refuse a side that is no multiple of ``step``, by default one that does not halve five times."""
    if side < least or side % step:
        below = max(side // step * step, least)
        rule = f"a multiple of {step}" + (f", and at least {least}" if least > step else "")
        raise InputError(f"{name} must be {rule}; got {side}. Set {remedy} to {below} or {below + step}.")


def check_positive(**arguments: float) -> None:
    """Refuse the first of a constructor's arguments that is not above 0."""
    for name, value in arguments.items():
        if not value > 0:
            raise InputError(f"{name} is {value}; give a positive number.")


def check_share(name: str, value: float, limit: float = 1.0) -> None:
    """Refuse a share or a probability outside [0, ``limit``)."""
    if not 0 <= value < limit:
        raise InputError(f"{name} is {value}; give a value from 0 to below {limit:g}.")

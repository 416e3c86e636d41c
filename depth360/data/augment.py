"""Augmentation that leaves depth true: turns about the vertical axis, mirroring and colour changes."""

import os
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_args

import cv2
import numpy as np

from depth360.errors import InputError, check_choice

Yaw = Literal["any", "quarter", "none"]


@dataclass(frozen=True)
class Augmentation:
    """Random changes to training panoramas.

    Args:
        yaw: Roll by ``any`` whole number of columns, by ``quarter`` turns, or not at all.
        flip: Mirror half of the panoramas left to right.
        color: The largest relative change of brightness, contrast and saturation; hue moves a quarter as far.
    """

    yaw: Yaw = "any"
    flip: bool = True
    color: float = 0.2

    def __post_init__(self) -> None:
        check_choice("augmentation.yaw", self.yaw, get_args(Yaw))
        if not 0 <= self.color <= 1:
            raise InputError(f"augmentation.color is {self.color}; give a value from 0 to 1.")

    def __call__(self, rgb: np.ndarray, depth: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Augment H×2H×3 uint8 RGB and H×2H depth, drawing from ``rng`` alone."""
        width = depth.shape[1]
        steps = {"any": width, "quarter": 4, "none": 1}[self.yaw]
        shift = int(rng.integers(steps)) * width // steps
        rgb, depth = np.roll(rgb, shift, 1), np.roll(depth, shift, 1)
        if self.flip and rng.random() < 0.5:
            rgb, depth = cv2.flip(rgb, 1), cv2.flip(depth, 1)
        if self.color:
            jitter = _color_jitter(self.color)
            jitter.set_random_seed(int(rng.integers(2**31)))
            rgb = jitter(image=rgb)["image"]
        return rgb, depth


@cache
def _color_jitter(strength: float) -> Any:
    os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")  # or the import looks online for a newer version
    import albumentations

    return albumentations.ColorJitter(strength, strength, strength, strength / 4, p=1)

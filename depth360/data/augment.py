"""Augmentation that leaves depth true: turns of the camera, mirroring, and the faults of real photos."""

import os
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal, get_args

import cv2
import numpy as np

from depth360.errors import InputError, check_choice
from depth360.geometry import sphere

Yaw = Literal["any", "quarter", "none"]
_WIDEST_BLANK = 0.18  # of the height, at each pole; Stanford2D3D lacks about 0.15


@dataclass(frozen=True)
class Augmentation:
    """Random changes to training panoramas.

    Args:
        yaw: Roll by ``any`` whole number of columns, by ``quarter`` turns, or not at all.
        flip: Mirror half of the panoramas left to right.
        color: The largest relative change of brightness, contrast and saturation; hue moves a quarter as far.
        tilt: Lean half of the cameras by up to this many degrees. Depth is resampled to the nearest pixel.
        noise: The share of panoramas that pass through a random camera, which may blur or sharpen them, and add
            sensor noise and JPEG artefacts.
        blank_poles: The share of panoramas whose poles are blacked out or smeared, as scanners and tripod patches
            leave them. The depth there stays, so that a network learns to fill them in.
    """

    yaw: Yaw = "any"
    flip: bool = True
    color: float = 0.2
    tilt: float = 0.0
    noise: float = 0.0
    blank_poles: float = 0.0

    def __post_init__(self) -> None:
        check_choice("augmentation.yaw", self.yaw, get_args(Yaw))
        for name, most in (("color", 1), ("tilt", 90), ("noise", 1), ("blank_poles", 1)):
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"augmentation.{name} is {getattr(self, name)}; give a value from 0 to {most}.")

    def __call__(self, rgb: np.ndarray, depth: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Augment H×2H×3 uint8 RGB and H×2H depth, drawing from ``rng`` alone."""
        width = depth.shape[1]
        steps = {"any": width, "quarter": 4, "none": 1}[self.yaw]
        shift = int(rng.integers(steps)) * width // steps
        rgb, depth = np.roll(rgb, shift, 1), np.roll(depth, shift, 1)
        if self.flip and rng.random() < 0.5:
            rgb, depth = cv2.flip(rgb, 1), cv2.flip(depth, 1)
        if self.tilt and rng.random() < 0.5:
            rgb, depth = tilted(rgb, depth, np.radians(self.tilt) * rng.random(), 2 * np.pi * rng.random())
        if self.color:
            rgb = _apply(_color_jitter(self.color), rgb, rng)
        if self.noise and rng.random() < self.noise:
            rgb = _apply(_camera_faults(), rgb, rng)
        if self.blank_poles and rng.random() < self.blank_poles:
            rgb = _with_blank_poles(rgb, rng)
        return rgb, depth


def tilted(rgb: np.ndarray, depth: np.ndarray, angle: float, longitude: float) -> tuple[np.ndarray, np.ndarray]:
    """What the camera sees once turned by ``angle`` about the level axis that points to ``longitude``, in radians."""
    height = len(depth)
    turn = cv2.Rodrigues(angle * sphere.direction(np.array(longitude), np.array(0.0)))[0]
    column, row = sphere.pixel_position(cv2.transform(_rays(height), turn), height)
    maps = column, row.clip(0, height - 1)
    rgb = cv2.remap(rgb, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return rgb, cv2.remap(depth, *maps, cv2.INTER_NEAREST, borderMode=cv2.BORDER_WRAP)


@lru_cache(maxsize=1)
def _rays(height: int) -> np.ndarray:
    return sphere.pixel_directions(height).astype(np.float32)


def _with_blank_poles(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rgb = rgb.copy()
    black = rng.random() < 0.5
    for from_pole in (rgb, rgb[::-1]):
        rows = round(rng.uniform(0.03, _WIDEST_BLANK) * len(rgb))
        rim = cv2.blur(from_pole[rows][None], (len(rgb) // 8 + 1, 1))
        from_pole[:rows] = 0 if black else rim.mean(1) + np.linspace(0, 1, rows)[:, None, None] * (rim - rim.mean(1))
    return rgb


def _apply(transform: Any, rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    transform.set_random_seed(int(rng.integers(2**31)))
    return transform(image=rgb)["image"]


@cache
def _color_jitter(strength: float) -> Any:
    return _albumentations().ColorJitter(strength, strength, strength, strength / 4, p=1)


@cache
def _camera_faults() -> Any:
    """The parts share one seed, so noise and compression come together, on half of the calls."""
    a = _albumentations()
    focus = a.OneOf([a.GaussianBlur(sigma_limit=(0.3, 1.0)), a.Sharpen(alpha=(0.1, 0.5), lightness=(1, 1))], p=0.8)
    return a.Compose([focus, a.GaussNoise(std_range=(0.003, 0.03)), a.ImageCompression(quality_range=(40, 95))])


def _albumentations() -> Any:
    os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")  # or the import looks online for a newer version
    import albumentations

    return albumentations

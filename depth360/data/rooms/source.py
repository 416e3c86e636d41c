"""Generated rooms as a source of panoramas."""

from typing import get_args

import cv2
import numpy as np

from depth360.data.rooms.house import random_scene
from depth360.data.rooms.raycast import cast
from depth360.data.rooms.realism import FEATURES, Realism
from depth360.data.rooms.scene import Scene
from depth360.data.rooms.shading import shade
from depth360.data.source import Panorama, Source, Split
from depth360.errors import InputError, check_choice

VERSION = 1  # raise it with any change to what is rendered: it keys the cache and the fingerprint
_SUPERSAMPLE_BELOW = 512


class Rooms(Source):
    """``count`` panoramas, each of its own house. A house depends on the seed, the split and its index alone.

    ``realism`` and ``supersample`` are as in ``RoomsDataModule``.
    """

    def __init__(
        self, split: Split, count: int, seed: int = 0, realism: Realism = (), supersample: bool = True
    ) -> None:
        if seed < 0:
            raise InputError(f"The rooms' seed is {seed}; give 0 or more.")
        for feature in realism:
            check_choice("Each of data.realism", feature, FEATURES)
        self.split = split
        self.seed = seed
        self.realism = realism
        self.supersample = supersample
        self.key = " ".join([f"rooms {VERSION} {seed}", *sorted(set(realism)), *["aliased"] * (not supersample)])
        self.ids = [f"{split}_{index:06d}" for index in range(count)]

    def stamp(self, index: int) -> str:
        return self.ids[index]

    def scene(self, index: int) -> Scene:
        return random_scene(np.random.default_rng([self.seed, get_args(Split).index(self.split), index]), self.realism)

    def read(self, index: int, height: int) -> Panorama:
        scene = self.scene(index)
        depth, hit = cast(scene, scene.camera, scene.heading, height)
        if self.supersample and height < _SUPERSAMPLE_BELOW:
            fine = shade(scene, *cast(scene, scene.camera, scene.heading, 2 * height))
            rgb = cv2.resize(fine, (2 * height, height), interpolation=cv2.INTER_AREA)
        else:
            rgb = shade(scene, depth, hit)
        return Panorama((255 * rgb + 0.5).astype(np.uint8), depth, f"{self.key} {self.ids[index]}")

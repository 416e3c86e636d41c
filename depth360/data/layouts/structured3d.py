"""Structured3D (Zheng et al., 2020)."""

from pathlib import Path
from types import MappingProxyType
from typing import Literal, get_args

from depth360.data.layouts.base import Layout
from depth360.data.source import Split
from depth360.errors import check_choice

Furniture = Literal["full", "simple", "empty"]
Lighting = Literal["rawlight", "coldlight", "warmlight"]

_INVALID_SCENES = (1155, 1192, 1714, 1816, 1852, 3398)


class Structured3D(Layout):
    """Ids are ``scene/room``."""

    depth_scale = 1 / 1000
    # The dataset states no counts. These are the lengths of SFSS-MMSI's lists.
    official = MappingProxyType({"train": 18361, "val": 1776, "test": 1697})

    def __init__(self, root: Path, furniture: Furniture = "full", lighting: Lighting = "rawlight") -> None:
        super().__init__(root)
        check_choice("data.furniture", furniture, get_args(Furniture))
        check_choice("data.lighting", lighting, get_args(Lighting))
        self.tree = f"scene_*/2D_rendering/ROOM/panorama/{furniture}/{{rgb_{lighting}.png,depth.png}}"
        folder = rf"(scene_\d+)/2D_rendering/([^/]+)/panorama/{furniture}"
        self.arrangements = [(rf"{folder}/rgb_{lighting}\.png", rf"{folder}/depth\.png")]
        self.unrelated = "|".join(["perspective", *(other for other in get_args(Furniture) if other != furniture)])

    def split_of(self, name: str) -> Split | None:
        number = self.scene_of(name)[len("scene_") :]
        if not number.isdecimal() or int(number) in _INVALID_SCENES or int(number) >= 3500:
            return None
        return "train" if int(number) < 3000 else "val" if int(number) < 3250 else "test"

    def scene_of(self, name: str) -> str:
        return next((part for part in name.split("/") if part.lower().startswith("scene_")), name)

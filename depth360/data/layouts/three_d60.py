"""3D60, also called 360D (Zioulis et al., 2018 and 2019)."""

import re
from pathlib import Path
from typing import Literal, get_args

from depth360.data.layouts.base import Layout
from depth360.data.pairs import Pair
from depth360.errors import check_choice

Subset3D60 = Literal["matterport3d", "stanford2d3d", "suncg"]

# The official lists spell the folders in all these ways.
_FOLDERS = {
    "matterport3d": "Matterport3D|Matterport|Matteport3D",
    "stanford2d3d": "Stanford2D3D|Stanford",
    "suncg": "SunCG",
}
_SUBSETS = {folder.lower(): subset for subset, folders in _FOLDERS.items() for folder in folders.split("|")}
_STEM = rf"({'|'.join(_FOLDERS.values())})/((?:area[^/]+/)?[^/]+)"


class ThreeD60(Layout):
    """The central viewpoint. Ids are ``subset/stem``, followed by ``@degrees`` for a turned copy."""

    tree = "{Matterport3D,Stanford2D3D/area*,SunCG}/STEM_{color,depth}_0_Left_Down_0.0.{png,exr}"
    arrangements = ((rf"{_STEM}_color_0_Left_Down_(\d+)\.0\.png", rf"{_STEM}_depth_0_Left_Down_(\d+)\.0\.exr"),)

    def __init__(self, root: Path, subset: Subset3D60 | None = None) -> None:
        super().__init__(root)
        check_choice("data.subset", subset, (None, *get_args(Subset3D60)))
        self.subset = subset

    def sample_id(self, match: re.Match[str]) -> str:
        folder, stem, degrees = match.groups()
        return f"{_SUBSETS[folder.lower()]}/{stem}" + (f"@{degrees}" if int(degrees) else "")

    def includes(self, name: str) -> bool:
        return self.subset in (None, _SUBSETS.get(name.partition("/")[0].lower()))

    def scene_of(self, name: str) -> str:
        """The building, since names do not tell rooms apart."""
        subset, _, stem = name.partition("@")[0].partition("/")
        return f"{subset}/{stem.partition('/')[0].rstrip('ab') if '/' in stem else stem.rpartition('_')[2]}"

    def lookup(self, name: str) -> Pair | str | None:
        """The download holds no turned copies, so they are rolled from the unturned files."""
        unturned, _, degrees = name.partition("@")
        entry = self.found.get(name) or self.found.get(unturned)
        return entry._replace(id=name, yaw=int(degrees)) if isinstance(entry, Pair) and entry.id != name else entry

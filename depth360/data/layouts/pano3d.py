"""Pano3D (Albanis et al., 2021): renders of Matterport3D and GibsonV2."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args

from depth360.data.layouts.base import Layout
from depth360.data.layouts.matterport3d import HOUSES
from depth360.data.layouts.walk import RIVALS, Found, walk
from depth360.data.pairs import Pair
from depth360.data.source import AbsentSplitError, Split
from depth360.errors import InputError, check_choice

Pano3DSubset = Literal["matterport3d", "gibson_tiny", "gibson_medium", "gibson_fullplus"]

_TINY = """
    Allensville Beechwood Benevolence Coffeen Collierville Corozal Cosmos Darden Forkland Hanson Hiteman Ihlen
    Klickitat Lakeville Leonardo Lindenwood Markleeville Marstons McDade Merom Mifflinburg Muleshoe Newfields
    Noxapater Onaga Pinesdale Pomaria Ranchester Shelbyville Stockman Tolstoy Uvalda Wainscott Wiconisco Woodbine
"""
_COUNTS: dict[str, dict[Split, int]] = {
    "matterport3d": {"train": 5636, "val": 744, "test": 1527},
    "gibson_tiny": {"test": 2740},
    "gibson_medium": {"test": 6137},
    "gibson_fullplus": {"test": 3284},
}


class Pano3D(Layout):
    """Ids are ``building/index``."""

    tree = "PART/BUILDING/N_spherical_1_{emission_center_0.png,depth_center_0.exr}"
    arrangements = (
        (r"([^/]+)/(\d+)_spherical_1_emission_center_0\.png", r"([^/]+)/(\d+)_spherical_1_depth_center_0\.exr"),
    )
    unrelated = ".*_filmic.*"

    def __init__(self, root: Path, subset: Pano3DSubset = "matterport3d", part: str | None = None) -> None:
        super().__init__(root)
        check_choice("data.subset", subset, get_args(Pano3DSubset))
        if part is not None and not (root / part).is_dir():
            raise InputError(f"data.part is {part}, but {root} has no such folder.")
        self.subset = subset
        self.part = part
        self.official = _COUNTS[subset]
        self.buildings: dict[str, Split] = {}
        if subset == "matterport3d":
            self.buildings = {house: split for house, split in HOUSES.items() if house != "gYvKGZ5eRqb"}
        elif subset == "gibson_tiny":
            self.buildings = dict.fromkeys(_TINY.split(), "test")

    def split_of(self, name: str) -> Split | None:
        return self.buildings.get(self.scene_of(name))

    def paths(self) -> Iterable[str]:
        if self.part is None:
            return super().paths()
        # A filmic part holds recoloured images only.
        colors = (path for path in walk(self.root, self.part) if path.lower().endswith(".png"))
        depths = (path for path in walk(self.root, self.part.replace("_filmic", "")) if path.lower().endswith(".exr"))
        return [*colors, *depths]

    def built_in(self, split: Split) -> Found:
        if not self.buildings:
            name = self.subset.replace("gibson", "GV2")
            raise AbsentSplitError(f"{self.subset} is defined by Pano3D's {name}_v1.yaml. Give it as data.test_list.")
        return {name: self._unambiguous(entry) for name, entry in super().built_in(split).items()}

    def lookup(self, name: str) -> Pair | str | None:
        entry = super().lookup(name)
        return entry and self._unambiguous(entry)

    def _unambiguous(self, entry: Pair | str) -> Pair | str:
        if self.part is None and isinstance(entry, str) and RIVALS in entry:
            raise InputError(f"{entry.partition(RIVALS)[0]} show the same panorama. Choose one folder with data.part.")
        return entry

"""Stanford2D3D (Armeni et al., 2017)."""

from pathlib import Path

from depth360.data.layouts.base import Layout
from depth360.data.source import Split
from depth360.errors import check_choice

# area: (panoramas, the fold that tests on it)
_AREAS = {"1": (190, 3), "2": (299, 2), "3": (85, 3), "4": (258, 2), "5a": (143, 1), "5b": (230, 1), "6": (208, 3)}


def _path(folder: str, kind: str) -> str:
    return rf"(area_[1-6][ab]?)/{folder}/camera_+([^/_]+)_+([^/]+?)_+frame_+equirectangular_+domain_+{kind}\.png"


class Stanford2D3D(Layout):
    """Ids are ``area/camera/room``."""

    tree = "area_*/pano/{rgb,depth}/camera_*_equirectangular_domain_{rgb,depth}.png, with or without pano/"
    arrangements = tuple(
        (_path(color, "rgb"), _path(depth, "depth"))
        for color, depth in (("pano/rgb", "pano/depth"), ("rgb", "depth"), ("rgb_", "depth"))
    )
    unrelated = "data|raw|3d|pose|normal|global_xyz|semantic.*"
    depth_scale = 1 / 512

    def __init__(self, root: Path, fold: int = 1) -> None:
        super().__init__(root)
        check_choice("data.fold", fold, (1, 2, 3))
        self.fold = fold
        tested = sum(count for count, tested_in in _AREAS.values() if tested_in == fold)
        self.official = {"train": sum(count for count, _ in _AREAS.values()) - tested, "test": tested}

    def split_of(self, name: str) -> Split | None:
        area = _AREAS.get(name.partition("/")[0].lower().removeprefix("area_"))
        return None if area is None else "test" if area[1] == self.fold else "train"

    def scene_of(self, name: str) -> str:
        # Areas 5a and 5b are two scans of one floor.
        return f"{name.partition('/')[0].rstrip('ab')}/{name.rpartition('/')[2]}"

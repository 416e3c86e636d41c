"""Matterport3D (Chang et al., 2017), stitched into panoramas."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Literal, get_args

from depth360.data.layouts.base import Layout
from depth360.data.pairs import Pair
from depth360.data.source import Split
from depth360.errors import InputError
from depth360.storage import read_json

Mode = Literal["unifuse", "exact"]
MODES: tuple[Mode, ...] = get_args(Mode)
RECORD = "stitching.json"  # data stitch writes one for each house

_TRAIN = """
    17DRP5sb8fy 1LXtFkjw3qL 1pXnuDYAj8r 29hnd4uzFmX 2n8kARJN3HM 5LpN3gDmAk7 5q7pvUzZiYa 759xd9YjKW5 7y3sRwLe3Va
    82sE5b5pLXE 8WUmhLawc2A B6ByNegPMKs D7G3Y4RVNrH D7N2EKCX4Sj E9uDoFAP3SH EDJbREhghzL GdvgFV5R1Z5 HxpKQynjfin
    JF19kD82Mey JeFG25nYj2p JmbYfDe2QKZ PX4nDJXEHrG Pm6F8kyY3z2 PuKPg4mmafe S9hNv5qa7GM SN83YJsR3w2 ULsKaCPVFJR
    Uxmj2M2itWa V2XKFyX4ASd VFuaQ6m2Qom VLzqgDo317F VVfe2KiqLaN Vvot9Ly1tCj VzqfbhrpDEA XcA2TqTSSAj YmJkqBEsHnH
    ZMojNkEp431 aayBHfsNo7d ac26ZMwG7aT b8cTxDM8gDG cV4RVeZvu5T dhjEzFoUFzH e9zR4mvMWw7 gTV8FGcVJC9 gZ6f7yhEvPG
    i5noydFURQK jh4fc5c5qoQ kEZ7cmS4wCh mJXqzFtmKg4 p5wJjkQkbXX pRbA3pwrgk9 qoiz87JEwZ2 r1Q1Z4BcV1o r47D5H71a5s
    rPc6DW4iMge s8pcmisQ38h sKLMLpTHeUy sT4fr6TAbpF uNb9QFRL6hY ur6pFq6Qu1A vyrNrziPKCB
"""
_VAL = """
    2azQ1b91cZZ 8194nk5LbLH EU6Fwq7SyZv QUCTc6BB5sX TbHJrupSAjP X7HyMhZNoso Z6MFQCViBuw oLBMNvg9in8 pLe4wQe7qrG
    x8F5xyUWy9e zsNo4HB9uLZ
"""
_TEST = """
    2t7WUuJeko7 5ZKStnWn8Zo ARNzJeq3xxb RPmz2sHmrrY UwV83HsGsw3 Vt2qJdWjCF2 WYY7iVyf5p8 YFuZgdQ5vWj YVUC4YcDtcY
    fzynW3qQPVF gYvKGZ5eRqb gxdoqLR6rwA jtcxE69GiFV pa4otMbVnkk q9vSo1VnCiC rqfALeAoiTq wc2JMjhGNzB yqstnuAEVhm
"""
_SPLITS: dict[Split, str] = {"train": _TRAIN, "val": _VAL, "test": _TEST}
HOUSES = {house: split for split, houses in _SPLITS.items() for house in houses.split()}


class Matterport3D(Layout):
    """UniFuse's or BiFuse's stitching. Ids are ``house/viewpoint``."""

    tree = "HOUSE/pano_skybox_color/ID.jpg and HOUSE/pano_depth/ID.png, or HOUSE/ID/{color.jpg,depth.npy}"
    arrangements = (
        (r"([^/]+)/pano_skybox_color/([^/]+)\.(?:jpe?g|png)", r"([^/]+)/pano_depth/([^/]+)\.png"),
        (r"([^/]+)/([^/]+)/color\.(?:jpe?g|png)", r"([^/]+)/([^/]+)/depth\.npy"),
    )
    unrelated = "pano_color|undistorted_.*|matterport_.*(images|poses|intrinsics|mesh)|.*_segmentations|poisson_meshes"
    depth_scale = 1 / 4000
    nearest = 0.01  # BiFuse's code for a hole
    official = MappingProxyType({"train": 7829, "val": 957, "test": 2014})

    def split_of(self, name: str) -> Split | None:
        return HOUSES.get(self.scene_of(name))

    def variant(self, pairs: Sequence[Pair]) -> str:
        houses = {(self.root / pair.depth).parents[1] for pair in pairs}
        modes = {recorded_mode(house) or "unknown" for house in houses}
        return "" if modes <= {"unknown"} else f"{' and '.join(sorted(modes))} stitching"


def recorded_mode(house: Path) -> Mode | None:
    """The mode in which the panoramas in this folder were stitched, or None if there is no record."""
    path = house / RECORD
    if not path.exists():
        return None
    match read_json(path):
        case {"mode": mode} if mode in MODES:
            return mode
    raise InputError(f"{path} names no mode of stitching ({' or '.join(MODES)}). Restore it, or use another folder.")

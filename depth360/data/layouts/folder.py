"""A user's own pairs."""

from collections.abc import Iterator
from pathlib import Path

from depth360.data.files import COLOR_SUFFIXES, DEPTH_SUFFIXES
from depth360.data.layouts.base import Layout
from depth360.data.layouts.walk import Found, match_by_id, walk
from depth360.data.source import Split


class Folder(Layout):
    """``root/{train,val,test}/{rgb,depth}/``, paired by stem. A subfolder of ``rgb`` and ``depth`` is a scene."""

    tree = "{train,val,test}/rgb/NAME.{png,jpg} and {train,val,test}/depth/NAME.{png,exr,npy}"
    strict = independent_splits = True

    def __init__(self, root: Path, depth_scale: float | None) -> None:
        super().__init__(root)
        self.depth_scale = depth_scale
        self.official = {"train": 0, "val": 0, "test": 0} if any(walk(root, "val")) else {"train": 0, "test": 0}

    def scene_of(self, name: str) -> str:
        folder = name.rpartition("/")[0]
        # A listed path may lie in a folder named after its kind, not its scene.
        return name if folder.rpartition("/")[2].lower() in ("", "rgb", "color", "images") else folder

    def built_in(self, split: Split) -> Found:
        def stems(below: str, suffixes: tuple[str, ...]) -> Iterator[tuple[str, str]]:
            for path in walk(self.root, below):
                if path.lower().endswith(suffixes):
                    yield path[len(below) + 1 :].rpartition(".")[0], path

        return match_by_id(self.root, stems(f"{split}/rgb", COLOR_SUFFIXES), stems(f"{split}/depth", DEPTH_SUFFIXES))

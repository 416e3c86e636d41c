"""A user's own pairs."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import get_args

from depth360.data.depth_files import DEPTH_SUFFIXES, holds_integers
from depth360.data.files import COLOR_SUFFIXES
from depth360.data.layouts.base import Layout
from depth360.data.layouts.walk import File, Found, walk
from depth360.data.pairs import Pair
from depth360.data.source import Split

_READ = {f"{split}/{kind}" for split in get_args(Split) for kind in ("rgb", "depth")}
_NO_SAMPLES = (".txt", ".md", ".json", ".xml", ".xmp", ".yaml", ".yml", ".csv", ".log", ".py", ".sh", ".md5", ".sha256")


class Folder(Layout):
    """``root/{train,val,test}/{rgb,depth}/``, paired by stem. A subfolder of ``rgb`` and ``depth`` is a scene."""

    tree = "{train,val,test}/rgb/NAME.{png,jpg,tif,webp} and {train,val,test}/depth/NAME.{png,exr,tif,pfm,npy,npz}"
    strict = independent_splits = True

    def __init__(self, root: Path, depth_scale: float | None, float_scale: float | None = None) -> None:
        super().__init__(root)
        self.depth_scale = depth_scale
        self._float_scale = float_scale
        self.official = {"train": 0, "val": 0, "test": 0} if any(walk(root, "val")) else {"train": 0, "test": 0}

    def scene_of(self, name: str) -> str:
        folder = name.rpartition("/")[0]
        # A listed path may lie in a folder named after its kind, not its scene.
        return name if folder.rpartition("/")[2].lower() in ("", "rgb", "color", "images") else folder

    def float_scale(self, pairs: Sequence[Pair], channel: str | None) -> float:
        """By default ``depth_scale``, unless the dataset has integer files for which that is meant."""
        if self._float_scale or not self.depth_scale:
            return self._float_scale or 1.0
        in_tree = (path for split in get_args(Split) for path in walk(self.root, f"{split}/depth"))
        paths = chain((pair.depth for pair in pairs), in_tree)
        return 1.0 if any(holds_integers(self.root / path, channel) for path in paths) else self.depth_scale

    def built_in(self, split: Split) -> Found:
        self.unread.update(file.path for folder in self._misnamed_folders() for file in self._files(folder, ()))
        return self.pair_up(self._files(f"{split}/rgb", COLOR_SUFFIXES), self._files(f"{split}/depth", DEPTH_SUFFIXES))

    def _files(self, below: str, suffixes: tuple[str, ...]) -> Iterator[File]:
        for path in walk(self.root, below):
            if not path.lower().endswith(_NO_SAMPLES):
                stem = path[len(below) + 1 :].removesuffix(PurePosixPath(path).suffix)
                yield File(stem, path, path.lower().endswith(suffixes))

    def _misnamed_folders(self) -> list[str]:
        """Folders such as ``valid/rgb`` or ``val/Depth``, whose samples would otherwise drop out unseen."""
        found = (path for kind in ("rgb", "depth") for path in self.root.glob(f"[!.]*/{kind}", case_sensitive=False))
        read = [path for name in _READ if (path := self.root / name).is_dir()]
        return [path.relative_to(self.root).as_posix() for path in found if not any(map(path.samefile, read))]

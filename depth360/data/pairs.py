"""A source of panoramas made of colour and depth files."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from depth360.data import files
from depth360.data.source import Panorama, Source
from depth360.errors import InputError


class Pair(NamedTuple):
    id: str
    rgb: str  # relative to the dataset's root or absolute, as is the next
    depth: str
    yaw: int = 0  # degrees by which to roll both to the right


class FilePairs(Source):
    """Pairs of files under ``root``.

    Args:
        root: The dataset's folder.
        pairs: The samples.
        depth_scale: Metres per unit in integer depth files.
        nearest: Depths of at most this many metres mean "missing".
    """

    def __init__(self, root: Path, pairs: Sequence[Pair], depth_scale: float | None, nearest: float = 0.0) -> None:
        self.root = root
        self.pairs = pairs
        self.depth_scale = depth_scale
        self.nearest = nearest
        self.key = f"files {root.resolve()} {depth_scale} {nearest}"
        self.ids = [pair.id for pair in pairs]

    def stamp(self, index: int) -> str:
        pair = self.pairs[index]
        return f"{self._file_stamp(pair.rgb)} {self._file_stamp(pair.depth)} {pair.yaw}"

    def read(self, index: int, height: int) -> Panorama:
        pair = self.pairs[index]
        rgb_path = self.root / pair.rgb
        depth_path = self.root / pair.depth
        digest = hashlib.sha256(repr((self.depth_scale, self.nearest, pair.yaw)).encode())
        faults = []
        try:
            digest.update(data := files.read_bytes(rgb_path))
            rgb = files.decode_color(data, rgb_path, height)
        except InputError as error:
            faults.append(str(error))
        try:
            digest.update(data := files.read_bytes(depth_path))
            depth = files.resize_depth(files.decode_depth(data, depth_path, self.depth_scale), height)
        except InputError as error:
            faults.append(str(error))
        if faults:
            raise InputError("\n".join(faults))
        shift = 2 * height * pair.yaw // 360
        depth = files.without_holes(depth, self.nearest)
        return Panorama(np.roll(rgb, shift, 1), np.roll(depth, shift, 1), digest.hexdigest()[:24])

    def color_name(self, index: int) -> str:
        pair = self.pairs[index]
        stem = pair.rgb.rpartition(".")[0]
        return f"{stem.removesuffix('_0.0')}_{pair.yaw}.0" if pair.yaw else stem  # as 3D60's lists name turned copies

    def color_bytes(self, index: int) -> bytes:
        return files.read_bytes(self.root / self.pairs[index].rgb)

    def _file_stamp(self, name: str) -> str:
        try:
            status = os.stat(os.path.join(self.root, name))  # noqa: PTH116, PTH118 (pathlib takes far longer)
        except OSError:
            return name  # reading it will report why
        # The change time catches a file replaced by a tool that restores modification times.
        return f"{name} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

"""A source of panoramas made of colour and depth files."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from depth360.data import files
from depth360.data.depth_files import DepthEncoding, decode_depth, measured, without_holes
from depth360.data.depth_resize import is_sparse, resize_depth, resize_sparse_depth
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
        encoding: What the depth files' values mean.
        nearest: Depths of at most this many metres mean "missing".
        keep_sparse: Whether depth made of points or scan lines is resized so that they survive.
    """

    def __init__(
        self, root: Path, pairs: Sequence[Pair], encoding: DepthEncoding, nearest: float = 0.0, keep_sparse: bool = True
    ) -> None:
        self.root = root
        self.pairs = pairs
        self.encoding = encoding
        self.nearest = nearest
        self.keep_sparse = keep_sparse
        self.key = f"files {root.resolve()} {encoding} {nearest} {keep_sparse}"
        self.ids = [pair.id for pair in pairs]

    def stamp(self, index: int) -> str:
        pair = self.pairs[index]
        return f"{self._file_stamp(pair.rgb)} {self._file_stamp(pair.depth)} {pair.yaw}"

    def read(self, index: int, height: int) -> Panorama:
        pair = self.pairs[index]
        rgb_path = self.root / pair.rgb
        depth_path = self.root / pair.depth
        digest = hashlib.sha256(repr((self.encoding.scale, self.nearest, pair.yaw)).encode())
        faults = []
        try:
            digest.update(data := files.read_bytes(rgb_path))
            rgb = files.decode_color(data, rgb_path, height)
        except InputError as error:
            faults.append(str(error))
        try:
            digest.update(data := files.read_bytes(depth_path))
            depth, reading = decode_depth(data, depth_path, self.encoding)
        except InputError as error:
            faults.append(str(error))
        if faults:
            raise InputError("\n".join(faults))
        sparse = self.keep_sparse and is_sparse(measured(depth, self.nearest))
        digest.update((reading + " sparse" * sparse).encode())
        if sparse:
            depth = resize_sparse_depth(without_holes(depth, self.nearest), height)
        else:
            depth = without_holes(resize_depth(depth, height), self.nearest)
        shift = 2 * height * pair.yaw // 360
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

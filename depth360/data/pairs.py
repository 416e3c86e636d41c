"""A source of panoramas made of colour and depth files."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from depth360.data import files
from depth360.data.source import Panorama, Source
from depth360.errors import InputError


class Pair(NamedTuple):
    id: str
    rgb: str
    depth: str


class FilePairs(Source):
    """Pairs of files under ``root``.

    Args:
        root: The dataset's folder.
        pairs: The samples, with paths relative to ``root`` or absolute.
        unpaired: The id of each sample that lacks a file, and a message.
        depth_scale: Metres per unit in integer depth files.
    """

    def __init__(
        self, root: Path, pairs: Sequence[Pair], unpaired: Sequence[tuple[str, str]], depth_scale: float | None
    ) -> None:
        self.root, self.pairs, self.unpaired, self.depth_scale = root, pairs, unpaired, depth_scale
        self.key = f"files {root.resolve()} {depth_scale}"
        self.ids = [pair.id for pair in pairs]

    def stamp(self, index: int) -> str:
        return " ".join(self._file_stamp(name) for name in self.pairs[index][1:3])

    def read(self, index: int, height: int) -> Panorama:
        pair = self.pairs[index]
        rgb_path, depth_path = self.root / pair.rgb, self.root / pair.depth
        digest, faults = hashlib.sha256(), []
        try:
            digest.update(data := files.read_bytes(rgb_path))
            rgb = files.resize_color(files.decode_color(data, rgb_path), height)
        except InputError as error:
            faults.append(str(error))
        try:
            digest.update(data := files.read_bytes(depth_path))
            depth = files.resize_depth(files.decode_depth(data, depth_path, self.depth_scale), height)
        except InputError as error:
            faults.append(str(error))
        if faults:
            raise InputError("\n".join(faults))
        digest.update(repr(self.depth_scale).encode())
        return Panorama(rgb, files.without_holes(depth), digest.hexdigest()[:16])

    def _file_stamp(self, name: str) -> str:
        try:
            status = os.stat(os.path.join(self.root, name))  # noqa: PTH116, PTH118 (three times as fast as pathlib)
        except OSError:
            return name  # reading it will report why
        # The change time catches a file replaced by a tool that restores modification times.
        return f"{name} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

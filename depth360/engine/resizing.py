"""A dataset that is reduced to the working height as another project's loader reduces it."""

import hashlib
import io
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from depth360.data import files
from depth360.data.source import Panorama, Source
from depth360.errors import InputError
from depth360.networks.reader import Resize

_METHODS = {
    "area": cv2.INTER_AREA,
    "bicubic": cv2.INTER_CUBIC,
    "bilinear": cv2.INTER_LINEAR,
    "nearest": cv2.INTER_NEAREST,
}


class Resized(Source):
    """The panoramas of ``source``, with ``color`` and ``depth`` reduced by these methods of OpenCV.

    A reduced panorama gets a digest of its own, so its scores are never taken for those on the usual data.
    """

    def __init__(self, source: Source, color: Resize, depth: Resize) -> None:
        self.source = source
        self.color = color
        self.depth = depth
        self.key = f"{source.key} resized {color} {depth}"
        self.ids = source.ids
        self.unpaired = source.unpaired
        self.scenes = source.scenes
        self.expected = source.expected
        self.found = source.found
        self.unread = source.unread
        self.variant = source.variant

    def read(self, index: int, height: int) -> Panorama:
        stored_height = self._stored_height(index)
        if stored_height <= height:
            return self.source.read(index, height)
        whole = self.source.read(index, stored_height)
        depth = _resize(whole.depth, height, self.depth)
        # A hole is stored as 128 m in Stanford2D3D, so a pixel that blends one in falls outside any protocol's range.
        depth[_resize((whole.depth == 0).astype(np.float32), height, self.depth) != 0] = 0
        digest = hashlib.sha256(f"{whole.digest} {self.color} {self.depth}".encode()).hexdigest()[:24]
        return whole._replace(rgb=_resize(whole.rgb, height, self.color), depth=depth, digest=digest)

    def stamp(self, index: int) -> str:
        return self.source.stamp(index)

    def color_name(self, index: int) -> str:
        return self.source.color_name(index)

    def color_bytes(self, index: int) -> bytes | None:
        return self.source.color_bytes(index)

    def _stored_height(self, index: int) -> int:
        """The colour file's height, or 0 if it does not open. The source then says why."""
        with suppress(InputError), files.naming(Path(self.ids[index])):
            return min(files.read_header(io.BytesIO(self.color_bytes(index) or b"")).size)
        return 0


def _resize(image: np.ndarray, height: int, method: Resize) -> np.ndarray:
    return cv2.resize(image, (2 * height, height), interpolation=_METHODS[method])

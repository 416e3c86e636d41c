"""Decoding the download's skybox faces and depth views, and refusing those that would give a wrong panorama."""

import io

import numpy as np
from PIL import Image

from depth360.data.stitching.cameras import Camera
from depth360.data.stitching.download import File
from depth360.errors import InputError

_LARGEST_SIDE = 4096
_MOST_OFF_CENTRE = 0.15  # the principal point's distance from the middle, as a share of the view's side
_REMEDY = "Use the file from the official download."


def decode_face(file: File) -> np.ndarray:
    """S×S×3 uint8 RGB."""
    image = _decode(file)
    if image.width != image.height:
        raise InputError(f"{file} is {image.height}×{image.width}, but a skybox face is square. {_REMEDY}")
    return np.asarray(image.convert("RGB"))


def decode_view(file: File, camera: Camera) -> np.ndarray:
    """h×w uint16 z-depth in 1/4000 m."""
    image = _decode(file)
    if image.mode != "I;16":
        raise InputError(f"{file} is not a 16-bit grey image. {_REMEDY}")
    if np.abs(camera.intrinsics[:2, 2] / image.size - 0.5).max() > _MOST_OFF_CENTRE:
        raise InputError(f"{file} is {image.height}×{image.width}, which does not fit its intrinsics. {_REMEDY}")
    return np.asarray(image)


def _decode(file: File) -> Image.Image:
    data = file.read()
    try:
        header = Image.open(io.BytesIO(data), formats=("JPEG", "PNG"))
        if max(header.size) <= _LARGEST_SIDE:
            header.verify()  # a PNG's checksums, which decoding skips
            image = Image.open(io.BytesIO(data))
            image.load()
            return image
    except (OSError, SyntaxError, ValueError, IndexError, Image.DecompressionBombError) as error:
        raise InputError(f"{file} is damaged or cut short. Download it again.") from error
    raise InputError(f"{file} is over {_LARGEST_SIDE} pixels wide or high, which is unsupported. {_REMEDY}")

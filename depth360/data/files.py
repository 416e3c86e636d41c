"""Decoding and resizing colour and depth files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
from PIL import Image

from depth360.errors import InputError

COLOR_SUFFIXES = (".png", ".jpg", ".jpeg")
DEPTH_SUFFIXES = (".png", ".exr", ".npy")
MAX_FILE_HEIGHT = 8192
MAX_DEPTH = 1000.0  # metres; anything farther is a dataset's code for "missing"


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into a message that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, ValueError, EOFError, RuntimeError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or "damaged, or not in the format its suffix names"
        raise InputError(f"{path}: cannot be read ({cause}). Replace it with a sound copy.") from error


def read_bytes(path: Path) -> bytes:
    with _naming(path):
        return path.read_bytes()


def decode_color(data: bytes, path: Path) -> np.ndarray:
    """Decode the PNG or JPEG read from ``path``, of any bit depth and colour mode, to h×2h×3 uint8 RGB."""
    with _naming(path):
        return _check_size(_decode_image(data, cv2.IMREAD_COLOR_RGB))


def decode_depth(data: bytes, path: Path, scale: float | None, predicted: bool = False) -> np.ndarray:
    """Decode the PNG, EXR or NPY read from ``path`` to h×2h float32 metres.

    Floats are metres; integers are multiplied by ``scale``, in metres per unit. Unless the depth is ``predicted``, the
    integer 65535 becomes 0; :func:`without_holes` clears the other codes for "missing".
    """
    with _naming(path):
        match path.suffix.lower():
            case ".npy":
                values = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False).squeeze()
            case ".exr":
                values = _decode_exr(data)
            case _:
                values = _decode_image(data, cv2.IMREAD_UNCHANGED)
        if values.dtype.kind not in "iuf" or values.dtype.itemsize == 1:
            raise InputError(
                f"holds {values.dtype} values, too coarse for depth. Export 16-bit PNG, or float metres as EXR or NPY."
            )
        values = _check_size(_one_channel(values))
        if values.dtype.kind == "f":
            with np.errstate(over="ignore"):
                return values.astype(np.float32, copy=False)
        if scale is None:
            option = "--pred_scale" if predicted else "data.depth_scale"
            raise InputError(f"holds integers of unknown unit. Give {option} in metres per unit: 0.001 for mm.")
        metres = values.astype(np.float32) * np.float32(scale)
        if not predicted:
            metres[values == 65535] = 0  # "missing" or "too far" in every dataset
        return metres


def without_holes(depth: np.ndarray, nearest: float = 0.0) -> np.ndarray:
    """Set depths outside (``nearest``, 1000] m to 0, NaN among them."""
    return np.where((depth > np.float32(nearest)) & (depth <= MAX_DEPTH), depth, np.float32(0))


def resize_color(rgb: np.ndarray, height: int) -> np.ndarray:
    method = cv2.INTER_AREA if height < len(rgb) else cv2.INTER_LINEAR
    return cv2.resize(rgb, (2 * height, height), interpolation=method)


def resize_depth(depth: np.ndarray, height: int) -> np.ndarray:
    """Take the value under each new pixel's centre, so that no hole or edge is blended into a made-up depth."""
    rows = (2 * np.arange(height) + 1) * depth.shape[0] // (2 * height)
    columns = (2 * np.arange(2 * height) + 1) * depth.shape[1] // (4 * height)
    return depth.take(rows, 0).take(columns, 1)


def _decode_image(data: bytes, flags: int) -> np.ndarray:
    too_large = InputError(f"is too large. Reduce it to {MAX_FILE_HEIGHT}×{2 * MAX_FILE_HEIGHT} or less.")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            size = Image.open(io.BytesIO(data), formats=("PNG", "JPEG")).size  # reads only the header
    except Image.DecompressionBombError:
        raise too_large from None
    if max(size) > 2 * MAX_FILE_HEIGHT + 2:
        raise too_large
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise ValueError("undecodable")
    return image


def _decode_exr(data: bytes) -> np.ndarray:
    file = OpenEXR.File(io.BytesIO(data), separate_channels=True)
    if not file.parts:
        raise ValueError("truncated")
    channels = {name: channel.pixels for name, channel in file.channels().items() if name != "A"}
    if len(channels) == 1 or channels.keys() == {"R", "G", "B"}:
        return next(iter(channels.values())) if len(channels) == 1 else channels["R"]
    if "Z" in channels:
        return channels["Z"]
    raise InputError(f"has the channels {', '.join(channels)}. Save depth alone, or in a channel named Z.")


def _one_channel(values: np.ndarray) -> np.ndarray:
    if values.ndim == 2:
        return values
    repeated = values.ndim == 3 and values.shape[2] in (3, 4)
    if repeated and all(np.array_equal(values[..., 0], values[..., k], equal_nan=True) for k in (1, 2)):
        return values[..., 0]
    raise InputError(f"has shape {values.shape}. Save depth as one channel, not as a colour picture.")


def _check_size(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    if abs(width - 2 * height) > 2 or not image.size:
        raise InputError(f"is {height}×{width}. A full equirectangular panorama is twice as wide as it is high.")
    return image

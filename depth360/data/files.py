"""Decoding and resizing colour and depth files."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import cv2
import numpy as np
import OpenEXR
from PIL import Image

from depth360.errors import InputError

COLOR_SUFFIXES = (".png", ".jpg", ".jpeg")
DEPTH_SUFFIXES = (".png", ".exr", ".npy")
MAX_FILE_HEIGHT = 12288
MAX_DEPTH = 1000.0  # metres; from here on, a value is a renderer's far plane or a code for "missing"
PREDICTED = "depth360 prediction "  # starts the comment in every picture that predict writes
_PILLOW_LIMIT = threading.Lock()
_SLACK = 4  # pixels by which the width may miss twice the height
_JPEG_REDUCTIONS = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into a message that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, ValueError, EOFError, RuntimeError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or "damaged, or not in the format its suffix names"
        raise InputError(f"{path}: cannot be read ({cause}). Replace it with a sound copy.") from error


def read_bytes(path: Path) -> bytes:
    with naming(path):
        return path.read_bytes()


def read_header(file: IO[bytes]) -> Image.Image:
    """An image's size and metadata, without its pixels. Our size limit takes the place of Pillow's lower one."""
    with _PILLOW_LIMIT:
        usual = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = None
        try:
            header = Image.open(file, formats=("JPEG", "PNG", "TIFF", "WEBP"))
        finally:
            Image.MAX_IMAGE_PIXELS = usual
    if max(header.size) > 2 * MAX_FILE_HEIGHT + _SLACK:
        raise InputError(f"is too large. Reduce it to {MAX_FILE_HEIGHT}×{2 * MAX_FILE_HEIGHT} or less.")
    return header


def predicted_from(path: Path) -> str | None:
    """If predict wrote this PNG or JPEG, the comment that it left there."""
    with suppress(InputError), naming(path), path.open("rb") as file:
        comment = read_header(file).info.get("comment", "")
        text = comment.decode("latin-1") if isinstance(comment, bytes) else comment
        return text if text.startswith(PREDICTED) else None
    return None


def decode_color(data: bytes, path: Path, height: int) -> np.ndarray:
    """Decode the image read from ``path``, of any bit depth, colour mode and EXIF turn, to height×2·height×3 RGB."""
    with naming(path):
        header = read_header(io.BytesIO(data))
        short, long = sorted(header.size)
        check_size(*((short, long) if abs(long - 2 * short) <= _SLACK else header.size[::-1]))
        # A JPEG decodes several times faster at a fraction of its size. An uneven fraction would shift it.
        fits = [flag for k, flag in _JPEG_REDUCTIONS.items() if short >= k * height and not (short % k or long % k)]
        image = _decode_image(data, fits[0] if fits and header.format in ("JPEG", "MPO") else cv2.IMREAD_COLOR)
        if image.shape[0] > image.shape[1]:
            check_size(long, short)
        return cv2.cvtColor(resize_color(image, height), cv2.COLOR_BGR2RGB)


def decode_depth(data: bytes, path: Path, scale: float | None, predicted: bool = False) -> np.ndarray:
    """Decode the PNG, EXR or NPY read from ``path`` to h×2h float32 metres.

    Floats are metres; integers are multiplied by ``scale``, in metres per unit. Unless the depth is ``predicted``, the
    integer 65535 becomes 0; :func:`without_holes` clears the other codes for "missing".
    """
    with naming(path):
        match path.suffix.lower():
            case ".npy":
                values = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False).squeeze()
            case ".exr":
                values = _decode_exr(data)
            case _:
                read_header(io.BytesIO(data))
                values = _decode_image(data, cv2.IMREAD_UNCHANGED)
        if values.dtype.kind not in "iuf" or values.dtype.itemsize == 1:
            raise InputError(
                f"holds {values.dtype} values, too coarse for depth. Export 16-bit PNG, or float metres as EXR or NPY."
            )
        values = _one_channel(values)
        check_size(*values.shape)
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
    """Set depths outside (``nearest``, 1000) m to 0, NaN among them."""
    return np.where((depth > np.float32(nearest)) & (depth < MAX_DEPTH), depth, np.float32(0))


def check_size(height: int, width: int) -> None:
    if abs(width - 2 * height) > _SLACK or not height * width:
        raise InputError(f"is {height}×{width}. A full equirectangular panorama is twice as wide as it is high.")


def resize_color(rgb: np.ndarray, height: int) -> np.ndarray:
    method = cv2.INTER_AREA if height < len(rgb) else cv2.INTER_LINEAR
    return cv2.resize(rgb, (2 * height, height), interpolation=method)


def resize_depth(depth: np.ndarray, height: int) -> np.ndarray:
    """Take the value under each new pixel's centre, so that no hole or edge is blended into a made-up depth."""
    rows = (2 * np.arange(height) + 1) * depth.shape[0] // (2 * height)
    columns = (2 * np.arange(2 * height) + 1) * depth.shape[1] // (4 * height)
    return depth.take(rows, 0).take(columns, 1)


def _decode_image(data: bytes, flags: int) -> np.ndarray:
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

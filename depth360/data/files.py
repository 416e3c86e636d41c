"""Reading files with clear errors, and decoding and resizing colour."""

import io
import struct
import threading
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin

from depth360.errors import InputError

TIFF_SUFFIXES = (".tif", ".tiff")
COLOR_SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", *TIFF_SUFFIXES)
UNSUPPORTED_COLOR = (".heic", ".heif", ".avif", ".jxl", ".dng", ".insp", ".gpr", ".bmp", ".hdr")
MAX_FILE_HEIGHT = 12288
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
    except (OSError, ValueError, EOFError, RuntimeError, BadZipFile, struct.error, zlib.error, cv2.error) as error:
        cause = getattr(error, "strerror", None) or "damaged, or not in the format its suffix names"
        raise InputError(f"{path}: cannot be read ({cause}). Replace it with a sound copy.") from error


def read_bytes(path: Path) -> bytes:
    with naming(path):
        return path.read_bytes()


def read_header(file: IO[bytes]) -> Image.Image:
    """An image's size and metadata, without its pixels. Our size limit takes the place of Pillow's lower one."""
    if (sample_type := tiff_sample_type(tiff_tags(file))) not in ("uint1", "uint4", "uint8", "uint16"):
        raise InputError(f"is a TIFF of {sample_type} values, which is unsupported for colour. Export 8 or 16 bits.")
    with _PILLOW_LIMIT:
        usual = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = None
        try:
            header = Image.open(file, formats=("JPEG", "PNG", "TIFF", "WEBP"))
        finally:
            Image.MAX_IMAGE_PIXELS = usual
    check_limit(*header.size)
    return header


def tiff_tags(file: IO[bytes]) -> dict[int, Any]:
    """The tags of a TIFF's first page, even one whose pixels Pillow cannot open. Any other file has none."""
    start = file.read(16)
    tags = {}
    if start.startswith(tuple(TiffImagePlugin.PREFIXES)):
        directory = TiffImagePlugin.ImageFileDirectory_v2(start if start[2:3] == b"+" else start[:8])  # + is BigTIFF
        file.seek(directory.next)
        with warnings.catch_warnings(action="ignore"):  # Pillow only warns of a truncated directory
            directory.load(file)
        if not (tags := dict(directory)):
            raise ValueError("truncated")
    file.seek(0)
    return tags


def tiff_sample_type(tags: dict[int, Any]) -> str:
    """The type of a TIFF's values, such as ``float32``."""
    kind = {2: "int", 3: "float"}.get(tags.get(TiffImagePlugin.SAMPLEFORMAT, (1,))[0], "uint")
    return f"{kind}{tags.get(TiffImagePlugin.BITSPERSAMPLE, (8,))[0]}"


def check_color_type(path: Path) -> None:
    if path.suffix.lower() in (*UNSUPPORTED_COLOR, ".exr"):
        raise InputError("is in a format that is unsupported for colour. Export it as a stitched JPEG, PNG or TIFF.")


def check_limit(*sides: int) -> None:
    if max(sides, default=0) > 2 * MAX_FILE_HEIGHT + _SLACK:
        raise InputError(f"is too large. Reduce it to {MAX_FILE_HEIGHT}×{2 * MAX_FILE_HEIGHT} or less.")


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
        check_color_type(path)
        header = read_header(io.BytesIO(data))
        short, long = sorted(header.size)
        check_size(*((short, long) if abs(long - 2 * short) <= _SLACK else header.size[::-1]))
        # A JPEG decodes several times faster at a fraction of its size. An uneven fraction would shift it.
        fits = [flag for k, flag in _JPEG_REDUCTIONS.items() if short >= k * height and not (short % k or long % k)]
        image = decode_image(data, fits[0] if fits and header.format in ("JPEG", "MPO") else cv2.IMREAD_COLOR)
        if image.shape[0] > image.shape[1]:
            check_size(long, short)
        return cv2.cvtColor(resize_color(image, height), cv2.COLOR_BGR2RGB)


def check_size(height: int, width: int) -> None:
    if abs(width - 2 * height) > _SLACK or not height * width:
        raise InputError(f"is {height}×{width}. A full equirectangular panorama is twice as wide as it is high.")


def resize_color(rgb: np.ndarray, height: int) -> np.ndarray:
    method = cv2.INTER_AREA if height < len(rgb) else cv2.INTER_LINEAR
    return cv2.resize(rgb, (2 * height, height), interpolation=method)


def decode_image(data: bytes, flags: int) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise ValueError("undecodable")
    return image

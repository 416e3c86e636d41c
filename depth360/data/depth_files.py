"""Decoding depth files to metres along the ray."""

import io
import math
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, NamedTuple
from zipfile import ZipFile

import cv2
import numpy as np
import OpenEXR
from PIL import ExifTags, TiffImagePlugin

from depth360.data import files
from depth360.data.channels import depth_array, depth_channel
from depth360.errors import InputError
from depth360.geometry.sphere import cube_face_cosines

DepthKind = Literal["ray", "cube_face"]
DEPTH_SUFFIXES = (".png", ".exr", ".npy", ".npz", ".pfm", *files.TIFF_SUFFIXES)
DEPTH_FORMATS = "16-bit PNG, EXR, TIFF, PFM, NPY or NPZ"
MAX_DEPTH = 1000.0  # metres; from here on, a value is a renderer's far plane or a code for "missing"
_LARGEST_16_BITS = {"float16": 65504}  # 65535 in any other type
_TIFF_TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64")
_UPRIGHT = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR  # unlike IMREAD_UNCHANGED, it follows the EXIF orientation


@dataclass(frozen=True)
class DepthEncoding:
    """What the values in depth files mean.

    Attributes:
        scale: Metres per unit in integer files.
        float_scale: The same in float files.
        channel: The channel or array that holds depth. By default it is found by name.
        kind: Whether depth is measured along the ray, or along the axis of each face of a cube.
        predicted: Whether the files are a model's, in which no value is a code for "missing".
    """

    scale: float | None = None
    float_scale: float = 1.0
    channel: str | None = None
    kind: DepthKind = "ray"
    predicted: bool = False

    def option(self, name: str) -> str:
        """The setting for ``scale`` or ``channel``, as the user gives it."""
        return f"--pred_{name}" if self.predicted else f"data.depth_{name}"


class DepthMap(NamedTuple):
    metres: np.ndarray  # h×2h float32
    reading: str  # each step beyond a plain reading, so that a fingerprint can tell two readings of one file apart


def decode_depth(data: bytes, path: Path, encoding: DepthEncoding) -> DepthMap:
    """Decode the file read from ``path``.

    The largest 16-bit value becomes 0 unless the depth is predicted. :func:`without_holes` clears the other codes for
    "missing".
    """
    with files.naming(path):
        values, steps = _values(data, path.suffix.lower(), encoding)
        if values.dtype.kind not in "iuf" or values.dtype.itemsize == 1:
            raise InputError(f"holds {values.dtype} values, too coarse for depth. Export it as {DEPTH_FORMATS}.")
        files.check_size(*values.shape)
        is_float = values.dtype.kind == "f"
        if (scale := encoding.float_scale if is_float else encoding.scale) is None:
            option = encoding.option("scale")
            raise InputError(f"holds integers of unknown unit. Give {option} in metres per unit: 0.001 for mm.")
    with np.errstate(over="ignore"):
        metres = values.astype(np.float32, copy=False)
    if not is_float or scale != 1:
        metres = metres * np.float32(scale)
        steps += [f"scale {scale}"] * is_float
        if not encoding.predicted:  # "missing" or "too far" in every dataset
            metres[values == _LARGEST_16_BITS.get(values.dtype.name, 65535)] = 0
    if encoding.kind == "cube_face":
        with np.errstate(over="ignore"):
            metres = metres / cube_face_cosines(*metres.shape)
        steps.append(encoding.kind)
    return DepthMap(metres, ", ".join(steps))


def measured(depth: np.ndarray, nearest: float = 0.0) -> np.ndarray:
    """Where depth lies in (``nearest``, 1000) m, and so is neither NaN nor a code for "missing"."""
    return (depth > np.float32(nearest)) & (depth < MAX_DEPTH)


def without_holes(depth: np.ndarray, nearest: float = 0.0) -> np.ndarray:
    """Set all but the :func:`measured` depths to 0."""
    return np.where(measured(depth, nearest), depth, np.float32(0))


def holds_integers(path: Path, channel: str | None = None) -> bool:
    """Whether a depth file holds integers, from its header alone. One that cannot be read does not."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".npz", *files.TIFF_SUFFIXES):
        return suffix == ".png"
    try:
        with files.naming(path), path.open("rb") as file:
            if suffix in files.TIFF_SUFFIXES:
                return "int" in files.tiff_sample_type(files.tiff_tags(file))
            return _npy_type(_npz_member(file, channel, "") if suffix == ".npz" else file).kind in "iu"
    except InputError:
        return False  # decoding it will report why


def _values(data: bytes, suffix: str, encoding: DepthEncoding) -> tuple[np.ndarray, list[str]]:
    """The h×w stored values, upright, and the steps taken to find them."""
    file = io.BytesIO(data)
    chosen = encoding.channel
    option = encoding.option("channel")
    steps = [f"channel {chosen}"] if chosen else []
    if suffix == ".exr":
        channels = _exr_channels(file)
        name = depth_channel({name: pixels for name, (_, pixels) in channels.items()}, chosen, option)
        part, pixels = channels[name]
        return pixels, steps + [f"part {part}"] * (part > 0)
    if suffix == ".npy":
        values = _read_npy(file)
    elif suffix == ".npz":
        values = _read_npy(_npz_member(file, chosen, option))
        chosen = None
    elif suffix in DEPTH_SUFFIXES:
        orientation = _check_picture(file, suffix)
        values = files.decode_image(data, cv2.IMREAD_UNCHANGED if orientation == 1 else _UPRIGHT)
        values = values[..., [2, 1, 0, 3][: values.shape[2]]] if values.shape[2:] in ((3,), (4,)) else values
        steps += [f"orientation {orientation}"] * (orientation != 1)
    else:
        raise InputError(f"is in a format that is unsupported for depth. Export it as {DEPTH_FORMATS}.")
    if values.shape[2:] not in ((), (3,), (4,)) or values.ndim < 2:
        raise InputError(f"has shape {values.shape}. Save depth as one channel, with rows first.")
    planes = dict(zip("RGBA", np.moveaxis(values, 2, 0), strict=False)) if values.ndim == 3 else {"Y": values}
    return planes[depth_channel(planes, chosen, option)], steps


def _exr_channels(file: IO[bytes]) -> dict[str, tuple[int, np.ndarray]]:
    """Every channel of every part, with that part's number. A part's name comes first where it adds anything."""
    for part in OpenEXR.File(file, header_only=True).parts:
        low, high = part.header["dataWindow"]
        files.check_limit(*(high - low + 1))
    file.seek(0)
    if not (parts := OpenEXR.File(file, separate_channels=True).parts):
        raise ValueError("truncated")
    names = [name for part in parts for name in part.channels]
    channels = {}
    for number, part in enumerate(parts):
        for name, channel in part.channels.items():
            clear = len(parts) == 1 or (names.count(name) == 1 and (name == "Z" or "." in name))
            channels[name if clear else f"{part.name()}.{name}"] = number, channel.pixels
    return channels


def _check_picture(file: IO[bytes], suffix: str) -> int:
    """Refuse a PNG or TIFF by its header, or return its EXIF orientation, where 1 is upright."""
    if suffix == ".pfm":
        return 1  # it is not compressed, so a large one cannot hide in a small file
    if not (tags := files.tiff_tags(file)):
        header = files.read_header(file)
        return header.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in header.info else 1
    files.check_limit(tags.get(TiffImagePlugin.IMAGEWIDTH, 0), tags.get(TiffImagePlugin.IMAGELENGTH, 0))
    if (sample_type := files.tiff_sample_type(tags)) not in _TIFF_TYPES:
        raise InputError(f"is a TIFF of {sample_type} values, which is unsupported. Export float32 or uint16.")
    return tags.get(ExifTags.Base.Orientation, 1)


def _npz_member(file: IO[bytes], chosen: str | None, option: str) -> IO[bytes]:
    archive = ZipFile(file)
    members = {member.removesuffix(".npy"): member for member in archive.namelist()}
    return archive.open(members[depth_array(members, chosen, option)])


def _npy_type(file: IO[bytes]) -> np.dtype:
    """The type of an array's values. One that is too large is refused."""
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    files.check_limit(*shape, math.isqrt(math.prod(shape) // 2))  # at most four channels of the largest size
    file.seek(0)
    return dtype


def _read_npy(file: IO[bytes]) -> np.ndarray:
    _npy_type(file)
    return np.lib.format.read_array(file, allow_pickle=False).squeeze()

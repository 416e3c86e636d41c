"""Reading users' own 360° photos."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from depth360.data import files
from depth360.errors import InputError

_GPANO = re.compile(rb"""GPano:(\w+)\s*(?:=\s*["']|>)\s*([\w.]+)""")  # XMP allows attributes and elements


class Photo(NamedTuple):
    rgb: np.ndarray  # H×2H×3 uint8, at the height that was asked for
    size: tuple[int, int]  # the original's rows and columns, once upright


def read_photo(path: Path, height: int) -> Photo:
    """Decode a full panorama exactly as a dataset's would be, or raise :class:`InputError` with the reason."""
    with files.naming(path):
        files.check_color_type(path)
        with path.open("rb") as file:
            header = files.read_header(file)
            _check_whole_sphere(header.info.get("xmp") or b"")
    return Photo(files.decode_color(files.read_bytes(path), path, height), (min(header.size), max(header.size)))


def photo_from_array(image: np.ndarray, height: int) -> Photo:
    """The same for h×2h pixels, grey or with 3 or 4 channels last: uint8, uint16 or floats in [0, 1]."""
    is_float = image.dtype.kind == "f"
    known_type = image.dtype in (np.uint8, np.uint16) or (is_float and bool(((image > -0.01) & (image < 1.01)).all()))
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not known_type:
        raise InputError(
            f"Expected H×2H×3 RGB as uint8, uint16 or floats in [0, 1]; got {image.dtype} of shape {image.shape}."
        )
    with files.naming(Path("The image")):
        files.check_size(*image.shape[:2])
    if image.dtype != np.uint8:
        image = (255 * image.clip(0, 1) + 0.5 if is_float else image >> 8).astype(np.uint8)
    rgb = np.broadcast_to(np.atleast_3d(image)[..., :3], (*image.shape[:2], 3))
    return Photo(files.resize_color(np.ascontiguousarray(rgb), height), (image.shape[0], image.shape[1]))


def _check_whole_sphere(xmp: bytes | str) -> None:
    found = _GPANO.findall(xmp.encode() if isinstance(xmp, str) else xmp)
    tags = {name.decode(): value.decode() for name, value in found}
    if (projection := tags.get("ProjectionType", "equirectangular")).lower() != "equirectangular":
        raise InputError(f"has the projection {projection}, says its GPano metadata. Export it as equirectangular.")
    for side in ("Width", "Height"):
        kept = tags.get(f"CroppedAreaImage{side}Pixels")
        whole = tags.get(f"FullPano{side}Pixels")
        if kept and whole and float(kept) < float(whole) - 4:
            raise InputError(
                f"is cropped to {kept} of {whole} pixels in {side.lower()}, says its GPano metadata. Use a panorama "
                "of the whole sphere."
            )

"""Depth for photos."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

from depth360.errors import InputError
from depth360.inference.averaging import Averaging
from depth360.inference.loading import load
from depth360.inference.optimized import DepthModel
from depth360.inference.photos import photo_from_array, read_photo
from depth360.metrics.protocol import FLOOR
from depth360.tensors import as_rgb_batch

_JUMP = 0.05  # neighbouring depths that differ by more than this share are not blended
_BLOCK_ROWS = 64


def predict(
    image: str | PathLike[str] | np.ndarray | Image.Image,
    model: str | Path | DepthModel,
    *,
    full_size: bool = False,
    flip: bool = False,
    yaws: int = 1,
) -> np.ndarray:
    """The depth of one panorama: H×2H float32 metres along the ray, at least 1 mm.

    Args:
        image: A file, a Pillow image, or an h×2h×3 RGB array of uint8, uint16 or floats in [0, 1].
        model: A checkpoint or, to open it only once, what :func:`load` returned.
        full_size: Return the image's own size in place of the model's.
        flip: Average with the mirrored panorama.
        yaws: Average over this many evenly spaced turns.
    """
    averaging = Averaging(flip, yaws)
    model = model if isinstance(model, torch.nn.Module) else load(model, "auto")
    if not isinstance(model, DepthModel) or model.height is None:
        raise InputError("Give a checkpoint, a model from load, or one from optimize(network, height).")
    if isinstance(image, Image.Image):
        image = ImageOps.exif_transpose(image)
        image = np.asarray(image, np.uint16) if image.mode.startswith("I;16") else np.asarray(image.convert("RGB"))
    if isinstance(image, str | PathLike):
        photo = read_photo(Path(image).expanduser(), model.height)
    else:
        photo = photo_from_array(np.asarray(image), model.height)
    depth = checked(predict_batch(model, [photo.rgb], averaging)[0])
    return resize_keeping_edges(depth, photo.size) if full_size else depth


@torch.inference_mode()
def predict_batch(model: DepthModel, images: Sequence[np.ndarray], averaging: Averaging) -> np.ndarray:
    """B×H×2H depth for H×2H×3 uint8 images, before :func:`checked`."""
    weight = next(model.parameters())
    rgb = as_rgb_batch(torch.from_numpy(np.stack(images)).to(weight.device))
    try:
        return averaging(model, rgb.to(weight.dtype))[:, 0].float().cpu().numpy()
    except torch.OutOfMemoryError as error:
        raise InputError(f"{len(images)} photos at once do not fit on the GPU. Lower --batch_size.") from error


def checked(depth: np.ndarray) -> np.ndarray:
    """Refuse a depth that is not finite, and floor it as scoring does."""
    if not np.isfinite(depth).all():
        raise InputError("The prediction is NaN or infinite. Use another checkpoint.")
    return np.maximum(depth, np.float32(FLOOR))


def resize_keeping_edges(depth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize positive depth: linearly along surfaces and across the seam, but to the nearer pixel at a jump."""

    def neighbours(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
        place = (np.arange(new) + 0.5) * old / new - 0.5
        return np.floor(place).astype(np.intp), (place % 1).astype(np.float32)

    def blend(a: np.ndarray, b: np.ndarray, share: np.ndarray) -> np.ndarray:
        step = b - a
        return np.where(np.abs(step) > _JUMP * np.minimum(a, b), np.where(share < 0.5, a, b), a + share * step)

    left, across = neighbours(depth.shape[1], size[1])
    wide = blend(depth.take(left, 1, mode="wrap"), depth.take(left + 1, 1, mode="wrap"), across)
    top, down = neighbours(depth.shape[0], size[0])
    result = np.empty(size, np.float32)
    for rows in (slice(start, start + _BLOCK_ROWS) for start in range(0, size[0], _BLOCK_ROWS)):
        above, below = (wide.take(top[rows] + k, 0, mode="clip") for k in (0, 1))
        result[rows] = blend(above, below, down[rows, None])
    return result

"""The files that predict writes for a photo."""

import json
import math
from dataclasses import asdict, dataclass

import cv2
import numpy as np
import OpenEXR
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from depth360.data.depth_resize import resize_depth
from depth360.data.files import resize_color
from depth360.errors import InputError
from depth360.inference.cloud import CloudFilter, as_ply, point_cloud
from depth360.inference.naming import BASES, Task
from depth360.inference.photos import Photo
from depth360.inference.prediction import resize_keeping_edges
from depth360.storage import replacing

_PNG_MAX = 65535
_PREVIEW_HEIGHT = 384
_MARGIN = 40


@dataclass(frozen=True)
class Outputs:
    """What to write beside the NPY, the PNG and the preview, and how.

    Args:
        origin: Text for the PNG, on the checkpoint and the averaging.
        png_scale: Metres per unit in the PNG.
        exr: Also write an EXR.
        full_size: Write depth at the photo's size. Clouds keep the model's.
        cloud: Also write a PLY, with this filter.
    """

    origin: str
    png_scale: float = 0.001
    exr: bool = False
    full_size: bool = False
    cloud: CloudFilter | None = None

    def __post_init__(self) -> None:
        if not 1e-6 <= self.png_scale <= 1:
            raise InputError(f"--png_scale is {self.png_scale}; give metres per unit, such as 0.001 for millimetres.")

    def suffixes(self) -> list[str]:
        return [".png", ".npy", ".preview.jpg", *[".exr"] * self.exr, *[".ply"] * bool(self.cloud)]

    def write(self, task: Task, photo: Photo, depth: np.ndarray) -> bool:
        """Write the results for H×2H depth. Returns whether some of it lies past the PNG's range."""
        sized = resize_keeping_edges(depth, photo.size) if self.full_size else depth
        self._write_png(task, sized)  # first, since its mark is what claims the name
        with replacing(task.file(".npy")) as file:
            np.save(file, sized)
        if self.exr:
            with replacing(task.file(".exr")) as file:
                OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION}, {"Y": sized}).write(file)
        with replacing(task.file(".preview.jpg")) as file:
            Image.fromarray(preview(photo.rgb, depth)).save(file, "JPEG", quality=90, comment=task.mark)
        if self.cloud:
            ply = as_ply(*point_cloud(depth, photo.rgb, self.cloud))
            with replacing(task.file(".ply")) as file:
                file.write(ply)
        return bool(depth.max() / self.png_scale > _PNG_MAX - 0.5)

    def _write_png(self, task: Task, depth: np.ndarray) -> None:
        units = depth / np.float32(self.png_scale)
        np.rint(units, out=units).clip(1, _PNG_MAX, out=units)
        text = PngInfo()
        for key, value in {"comment": task.mark, "metres_per_unit": self.png_scale, "Source": self.origin}.items():
            text.add_text(key, str(value))
        text.add_text(BASES, json.dumps({suffix: asdict(basis) for suffix, basis in task.bases.items()}))
        with replacing(task.file(".png")) as file:
            Image.fromarray(units.astype(np.uint16)).save(file, "PNG", pnginfo=text, compress_level=1)


def preview(rgb: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The photo above its coloured depth and a scale bar. Matplotlib would take longer than a GPU's prediction."""
    depth = resize_depth(depth, _PREVIEW_HEIGHT)
    width = 2 * _PREVIEW_HEIGHT
    typical = max(float(np.percentile(depth[::4, ::4], 99.5)), 1.0)
    step = next(s for power in range(40) for s in (10**power, 2 * 10**power, 5 * 10**power) if typical <= 10 * s)
    ticks = math.ceil(typical / step)

    def colored(shares: np.ndarray) -> np.ndarray:
        return cv2.applyColorMap((255 * shares.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]

    legend = np.full((56, width, 3), 255, np.uint8)
    legend[10:26, _MARGIN:-_MARGIN] = colored(np.linspace(0, 1, width - 2 * _MARGIN)[None])
    for tick, x in enumerate(np.linspace(_MARGIN, width - _MARGIN - 1, ticks + 1).astype(int).tolist()):
        label = f"{tick * step}{'+' * (tick == ticks)} m"
        font = (cv2.FONT_HERSHEY_SIMPLEX, 0.5)
        legend[26:31, x] = 0
        cv2.putText(
            legend, label, (x - cv2.getTextSize(label, *font, 1)[0][0] // 2, 47), *font, (0, 0, 0), 1, cv2.LINE_AA
        )
    return np.concatenate([resize_color(rgb, _PREVIEW_HEIGHT), colored(depth / (ticks * step)), legend])

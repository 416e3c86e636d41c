"""The reader of UniFuse's and Equi's checkpoints (github.com/alibaba/UniFuse-Unidirectional-Fusion)."""

import re
from dataclasses import replace

import numpy as np
from torch import Tensor

from depth360.geometry.sphere import MAX_HEIGHT
from depth360.metrics.protocol import PROTOCOLS
from depth360.metrics.published import DATASETS, paper_row
from depth360.networks.reader import AuthorsEvaluation, Reader, Variant, renamed
from depth360.networks.unifuse.cube import face_places

_INPAINTED = "The published score needs the black poles inpainted on the cube's faces, by code that was not released."
EVALUATIONS = {
    "matterport3d": AuthorsEvaluation(PROTOCOLS["unifuse"], "bicubic", "nearest"),
    "stanford2d3d": AuthorsEvaluation(PROTOCOLS["unifuse"], "bicubic", "nearest", caveats=(_INPAINTED,)),
    "3d60": AuthorsEvaluation(PROTOCOLS["unifuse"], "bilinear", "nearest"),
    "panosuncg": AuthorsEvaluation(PROTOCOLS["unifuse"], "bilinear", "nearest"),
}

_STRIDES = (32, 16, 8, 4, 2)
_RESNETS = {(2, False): 18, (6, False): 34, (6, True): 50, (23, True): 101}  # by layer3's blocks, and bottlenecks
# From our keys to theirs, once a decoder's module has their number.
_RULES = (
    (r"^encoder\.panorama\.body\.", "equi_encoder."),
    (r"^encoder\.cube\.body\.", "cube_encoder."),
    (r"\.residual\.0\.", ".res_conv1."),
    (r"\.residual\.1\.", ".res_bn1."),
    (r"\.residual\.3\.", ".res_conv2."),
    (r"\.residual\.4\.", ".res_bn2."),
    (r"\.gate\.", ".selayer.fc."),
    (r"\.mix\.", ".conv."),
    (r"\.(raised|skipped)\.", "."),
)


class UniFuseReader(Reader):
    """Its files are flat state dicts, followed by plain values such as ``height`` and ``dataset``."""

    family = "UniFuse"
    mark = r"equi_decoder\..*"

    @property
    def _has_cube(self) -> bool:
        return any(key.startswith("cube_encoder.") for key in self.entries)

    def variant(self) -> Variant:
        blocks = sum(bool(re.fullmatch(r"equi_encoder\.layer3\.\d+\.conv1\.weight", key)) for key in self.entries)
        layers = _RESNETS.get((blocks, "equi_encoder.layer1.0.conv3.weight" in self.entries))
        if layers is None:
            encoder = "MobileNetV2" if self.entries.get("layers") == 2 else "no ResNet-18, -34, -50 or -101"
            raise self.unsupported(f"its encoder is {encoder}")
        height = self._height()
        if self._has_cube:
            self._check_cube(height)
        arguments = {
            "encoder": f"resnet{layers}.tv_in1k",
            "pretrained": False,
            "cube": self._has_cube,
            "round_faces": self._has_cube,
            "max_depth": float(self.take("max_depth")),
        }
        dataset = self.entries.get("dataset")
        name = f"{'UniFuse' if self._has_cube else 'Equi'}, ResNet-{layers}"
        evaluations = dict(EVALUATIONS)
        if self._has_cube and (layers, height) == (18, 512):
            evaluations |= {on: replace(EVALUATIONS[on], published=(paper_row(self.family, on),)) for on in DATASETS}
        return Variant(name, arguments, height, evaluations, dataset if isinstance(dataset, str) else None)

    def weight(self, key: str, like: Tensor) -> Tensor:
        value = self.take(renamed(key, [*self._numbering(), *_RULES]))
        if key.endswith(".raised.weight"):  # one kernel of theirs reads the upsampled map and then the skip
            finest = key.startswith(f"steps.{len(_STRIDES) - 1}.")
            return (value if finest else value[:, : len(like)]).transpose(0, 1)
        return value[:, len(like) :] if key.endswith(".skipped.weight") else value

    def _numbering(self) -> list[tuple[str, str]]:
        """Rules for the decoder, whose modules they number in running order."""
        modules = []
        for step, stride in enumerate(_STRIDES):
            modules += [(f"fusions.{stride}", "")] * self._has_cube
            modules += [(f"steps.{step - 1}.join", ".conv.conv")] * (step > 0)
            modules += [(f"steps.{step}.reduce", ".conv.conv")]
        modules += [(f"steps.{len(_STRIDES) - 1}.join", ".conv.conv"), ("head", ".conv")]
        return [(rf"^{ours}\.", f"equi_decoder.{n}{inner}.") for n, (ours, inner) in enumerate(modules)]

    def _height(self) -> int:
        height = self.entries.get("height")
        if height is None and self._has_cube:
            height = _STRIDES[0] * self.take("projectors.0.sample_grid").shape[2]
        elif height is None:
            height = 512
            self.notes.append(f"It does not state its height, so {height} is assumed.")
        if not isinstance(height, int) or not 0 < height <= MAX_HEIGHT or height % 32:
            raise self.unsupported(f"its height is {height!r}")
        if (width := self.entries.get("width", 2 * height)) != 2 * height:
            raise self.unsupported(f"it was trained at {height}×{width}, which is not 1:2")
        return height

    def _check_cube(self, height: int) -> None:
        if "equi_decoder.0.res_conv1.weight" not in self.entries:
            raise self.unsupported(f"its fusion is {self.entries.get('fusion', 'cat or biproj')}, not cee")
        if "equi_decoder.0.selayer.fc.0.weight" not in self.entries:
            raise self.unsupported("its fusion is cee without squeeze-and-excitation (se_in_fusion)")
        for n, stride in enumerate(_STRIDES):
            right, down, face = face_places(height // stride)
            self.check_table(f"projectors.{n}.sample_grid", np.stack([right, down, face / 2.5 - 1], -1)[None, None])


READER = UniFuseReader

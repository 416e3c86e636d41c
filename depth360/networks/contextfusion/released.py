"""The reader of OmniFusion's checkpoints (github.com/yuyanli0831/OmniFusion), whose layers are ContextFusion's."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor

from depth360.metrics.protocol import PROTOCOLS
from depth360.metrics.published import Published, paper_row
from depth360.networks.contextfusion.transformer import WIDTH
from depth360.networks.reader import AuthorsEvaluation, Reader, Variant, renamed

_BATCHES = "The authors align medians over batches of two, and drop an odd last panorama; here each is aligned alone."
_UNCONFIRMED = "The authors also have a 3D60 script whose network has the same keys but no embedding in its first pass."
_USERS_ROW = Published(0.0954, 0.3718, 0.8998, "a user's run of the released file under the authors' script")
_STANFORD = AuthorsEvaluation(PROTOCOLS["omnifusion"], "area", "area", caveats=(_BATCHES,))
_3D60 = replace(_STANFORD, caveats=(_BATCHES, _UNCONFIRMED))
_PUBLISHED_SIZE = 256

_PATCHES = 18
_UNTRAINED_HEAD = 288**-0.5  # PyTorch starts a 3×3 kernel on 32 channels within this bound
# From our keys to theirs.
_RULES = (
    (r"^encoder\.body\.", ""),
    (r"^embedding\.later_", "mlp_points2."),
    (r"^embedding\.", "mlp_points1."),
    (r"\.convs\.1\.", ".3."),
    (r"\.norms\.1\.", ".4."),
    (r"\.convs\.0\.", ".0."),
    (r"\.norms\.0\.", ".1."),
    (r"^transformer\.reduce\.", "down1."),
    (r"^transformer\.positions", "transformer.pos_emb"),
    (r"^transformer\.norm\.", "transformer.encoder_norm."),
    (r"^transformer\.blocks\.", "transformer.layer."),
    (r"\.attention_norm\.", ".norm1."),
    (r"\.mlp_norm\.", ".norm2."),
    (r"\.project\.", ".attn.proj."),
    (r"\.mlp\.0\.", ".mlp.fc1."),
    (r"\.mlp\.2\.", ".mlp.fc2."),
    (r"^decoder\.raises\.(\d)", r"de_conv\1_0"),
    (r"^decoder\.joins\.(\d)", r"de_conv\1_1"),
    (r"^decoder\.last", "de_conv4_0"),
    (r"^(de_conv\w+)\.0\.", r"\1.conv."),
    (r"^(de_conv\w+)\.1\.", r"\1.bn."),
)


class OmniFusionReader(Reader):
    """Its files are bare state dicts. Patches lie along a fifth axis, so most kernels end in an axis of length 1."""

    family = "OmniFusion"
    mark = r"mlp_points1?\.0\.weight"
    spare: ClassVar[Mapping[str, str]] = {
        r"weight_pred\.(weight|bias)": "confidence is off, as in the authors' test script",
    }

    def variant(self) -> Variant:
        if "mlp_points.0.weight" in self.entries:
            raise self.unsupported("it is the single-pass model, with another embedding than the iterative one")
        if (patches := self.take("transformer.pos_emb").shape[1]) != _PATCHES:
            raise self.unsupported(f"it has {patches} patches, and only the layout of {_PATCHES} is reproduced")
        reduced = self.take("down1.weight").shape[0]
        side = math.isqrt(WIDTH // reduced)
        if reduced * side**2 != WIDTH:
            raise self.unsupported(f"the {reduced} outputs of down1 fit no patch size")
        arguments = {
            "encoder": "resnet34.tv_in1k",
            "pretrained": False,
            "patches": patches,
            "patch_size": 32 * side,
            "fov": 80.0,
            "embedding": "xyz",
            "confidence": False,
            "iterations": 2,
            "normalise": False,
            "geometry": "omnifusion",
        }
        rows = (_USERS_ROW, paper_row(self.family, "stanford2d3d")) if 32 * side == _PUBLISHED_SIZE else ()
        evaluations = {"stanford2d3d": replace(_STANFORD, published=rows), "3d60": _3D60}
        return Variant(f"OmniFusion, patches of {32 * side}", arguments, 64 * side, evaluations)

    def weight(self, key: str, like: Tensor) -> Tensor:
        if key.startswith("decoder.heads."):
            return self._heads(key.rpartition(".")[2], confidence=len(like) == 2)
        theirs = renamed(key, _RULES)
        if theirs.endswith(".qkv.weight"):
            return torch.cat([self.take(theirs.replace("qkv", f"attn.{part}")) for part in ("q", "kv")])
        value = self._take_flat(theirs)
        if theirs == "conv1.weight":  # it reads blue, green, red
            return value.flip(1)
        if re.fullmatch(r"mlp_points\d\.0\.weight", theirs):  # it reads (x, z, −y)
            return torch.stack([value[:, 0], -value[:, 2], value[:, 1]], 1)
        return value[0] if theirs == "transformer.pos_emb" else value

    def _heads(self, kind: str, confidence: bool) -> Tensor:
        heads = [self._take_flat(f"{name}.{kind}") for name in ("pred", "weight_pred")[: 1 + confidence]]
        if confidence and kind == "weight" and heads[1].abs().max() <= _UNTRAINED_HEAD:
            self.notes.append("Its confidence head looks untrained, so leave confidence off.")
        return torch.cat(heads)

    def _take_flat(self, key: str) -> Tensor:
        value = self.take(key)
        return value.squeeze(4) if value.ndim == 5 else value


READER = OmniFusionReader

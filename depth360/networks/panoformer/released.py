"""The reader of PanoFormer's checkpoints (github.com/zhijieshen-bjtu/PanoFormer)."""

from collections.abc import Mapping
from typing import ClassVar

from torch import Tensor

from depth360.metrics.protocol import Protocol
from depth360.networks.reader import AuthorsEvaluation, Reader, Variant, renamed

_POLES = 0.15
EVALUATIONS = {
    "stanford2d3d": AuthorsEvaluation(
        Protocol("panoformer_valid_pixels", pole_crop=_POLES, clip=(0.1, 16.0)),
        "bicubic",
        "nearest",
        arguments={"masked_poles": _POLES},
        caveats=(
            "The authors count masked pixels, at least 29.7% of each panorama, as perfect, and average batches of two.",
            "They blank the input wherever truth is missing; here only the poles are blanked.",
        ),
    )
}

# From our keys to theirs.
_RULES = (
    (r"^stem\.", "input_proj.proj.0."),
    (r"^falling\.(\d)\.", r"encoderlayer_\1.blocks."),
    (r"^downs\.(\d)\.", r"dowsample_\1.conv.0."),
    (r"^middle\.", "conv.blocks."),
    (r"^ups\.(\d)\.", r"upsample_\1.deconv.0."),
    (r"^rising\.(\d)\.", r"decoderlayer_\1.blocks."),
    (r"^head\.", "output_proj.proj.0."),
    (r"\.attention_norm\.", ".norm1."),
    (r"\.attention\.query\.", ".dattn.q_proj."),
    (r"\.attention\.value\.", ".dattn.k_proj."),
    (r"\.attention\.offsets\.", ".dattn.offset_proj."),
    (r"\.attention\.logits\.", ".dattn.A_proj."),
    (r"\.attention\.project\.", ".dattn.wm_proj."),
    (r"\.mlp_norm\.", ".norm2."),
    (r"\.mlp\.expand\.", ".mlp.linear1.0."),
    (r"\.mlp\.local\.", ".mlp.dwconv.0."),
    (r"\.mlp\.project\.", ".mlp.linear2.0."),
)


class PanoFormerReader(Reader):
    """Its files are flat state dicts. Any plain values after them describe another network, and are ignored."""

    family = "PanoFormer"
    mark = r".*\.dattn\..*"
    # The released files may be from another version of the authors' code. A third block would change the depth, though.
    spare: ClassVar[Mapping[str, str]] = {
        r"(?!.*\.blocks\.[2-9]).*": "the authors' network has no such layer, and their loader skips it too"
    }

    def variant(self) -> Variant:
        self.notes.append(
            "The authors' weights_pretrain has the same keys, but may come from a network with other strides. "
            "Use that file only as a start for training."
        )
        return Variant("PanoFormer", {"masked_poles": 0.0}, 512, EVALUATIONS)

    def weight(self, key: str, like: Tensor) -> Tensor:
        return self.take(renamed(key, _RULES))


READER = PanoFormerReader

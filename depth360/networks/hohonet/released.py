"""The reader of HoHoNet's depth checkpoints (github.com/sunset1995/HoHoNet)."""

from dataclasses import replace

import numpy as np
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor

from depth360.geometry.sphere import MAX_HEIGHT
from depth360.metrics.protocol import PROTOCOLS
from depth360.metrics.published import Published, paper_row
from depth360.networks import hardnet
from depth360.networks.hohonet.columns import cosine_basis, sinusoidal_positions
from depth360.networks.reader import AuthorsEvaluation, Reader, Variant, renamed

_STITCHING = "The authors use BiFuse's stitching of Matterport3D, so expect other scores on UniFuse's."
_OWN_LISTS = "The authors use split lists of their own, and reduce colour by nearest neighbour to 512 and then by area."
EVALUATIONS = {
    "matterport3d": AuthorsEvaluation(PROTOCOLS["hohonet"], "area", "nearest", caveats=(_STITCHING,)),
    "stanford2d3d": AuthorsEvaluation(PROTOCOLS["hohonet"], "nearest", "nearest"),
}
_TO_100M = replace(PROTOCOLS["hohonet"], name="hohonet_100m", clip=(0.01, 100.0))
EVALUATIONS_AT_256 = {"stanford2d3d": AuthorsEvaluation(_TO_100M, "area", "nearest", caveats=(_OWN_LISTS,))}
_GUIDE = "the authors' reproduction guide"
# By whether the encoder is HarDNet, the height and the dataset.
_PUBLISHED = {
    (False, 512, "matterport3d"): (paper_row("HoHoNet", "matterport3d"),),
    (False, 512, "stanford2d3d"): (paper_row("HoHoNet", "stanford2d3d"),),
    (True, 512, "matterport3d"): (Published(0.1482, 0.4968, 0.8830, _GUIDE),),
    (False, 256, "stanford2d3d"): (
        Published(0.1040, 0.3940, 0.8955, f"{_GUIDE}, for depthS"),
        Published(0.1114, 0.4083, 0.8671, f"{_GUIDE}, for depthS_SGD"),
    ),
}

_WIDTH = 1024
_BLOCK = "horizon_refine.transen.layers.0."
# From our keys to theirs, apart from the wrapping convolutions' extra ".1".
_RULES = (
    (r"^encoder\.body\.base_", "encoder.base."),
    (r"^encoder\.body\.", "encoder.encoder."),
    (r"^columns\.(\d)\.reduce\.", r"decoder.ghc_lst.\1."),
    (r"^columns\.(\d)\.widen\.0\.", r"decoder.ghc_lst.\1.4."),
    (r"^columns\.(\d)\.widen\.1\.", r"decoder.ghc_lst.\1.5."),
    (r"^columns\.(\d)\.collapse\.", r"decoder.ghc_lst.\1.7."),
    (r"^fuse\.", "decoder.fuse."),
    (r"^transformer\.attention_norm\.", _BLOCK + "norm1."),
    (r"^transformer\.qkv\.", _BLOCK + "self_attn.in_proj_"),
    (r"^transformer\.project\.", _BLOCK + "self_attn.out_proj."),
    (r"^transformer\.mlp_norm\.", _BLOCK + "norm2."),
    (r"^transformer\.mlp\.0\.", _BLOCK + "linear1."),
    (r"^transformer\.mlp\.2\.", _BLOCK + "linear2."),
    (r"^widen\.0\.", "emb_shared_latent.1."),
    (r"^widen\.1\.", "emb_shared_latent.2."),
    (r"^head\.hidden\.", "modalities.0.estimator."),
    (r"^head\.coefficients\.", "modalities.0.estimator.3."),
    (r"^head\.", "modalities.0."),
)


class HoHoNetReader(Reader):
    """Its files are bare state dicts. The layout and segmentation models beside them are refused."""

    family = "HoHoNet"
    mark = r"(modalities|horizon_refine)\..*"

    def variant(self) -> Variant:
        if "modalities.0.basis" not in self.entries:
            raise self.unsupported("it has no cosine basis for depth, so it may be a model of layout or segmentation")
        coefficients = self.take("modalities.0.basis").shape[0]
        height = self.entries["modalities.0.basis"].shape[1]
        if not 0 < height <= MAX_HEIGHT or height % 32:
            raise self.unsupported(f"its modalities.0.basis has {height} rows")
        self.check_table("modalities.0.basis", cosine_basis(coefficients, height))
        self.check_table("horizon_refine.pos", sinusoidal_positions(height // 2, _WIDTH).T[None])
        self.check_table("x_mean", np.reshape(IMAGENET_DEFAULT_MEAN, (1, 3, 1, 1)))
        self.check_table("x_std", np.reshape(IMAGENET_DEFAULT_STD, (1, 3, 1, 1)))
        is_hardnet = any(key.startswith("encoder.base.") for key in self.entries)
        arguments = {
            "encoder": hardnet.NAME if is_hardnet else "resnet50.tv_in1k",
            "pretrained": False,
            "height": height,
            "coefficients": coefficients,
            "wrap_pools": False,
        }
        name = f"HoHoNet, {'HarDNet-68' if is_hardnet else 'ResNet-50'}"
        evaluations = {
            dataset: replace(evaluation, published=_PUBLISHED.get((is_hardnet, height, dataset), ()))
            for dataset, evaluation in (EVALUATIONS_AT_256 if height == 256 else EVALUATIONS).items()
        }
        return Variant(name, arguments, height, evaluations)

    def weight(self, key: str, like: Tensor) -> Tensor:
        theirs = renamed(key, _RULES)
        if like.ndim == 4 and like.shape[3] > 1:
            theirs = theirs.removesuffix("weight") + "1.weight"
        value = self.take(theirs)
        return value.unsqueeze(2) if value.ndim == 3 else value  # their head's convolutions are one-dimensional


READER = HoHoNetReader

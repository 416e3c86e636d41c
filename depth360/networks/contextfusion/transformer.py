"""The transformer through which the patches of one panorama share context."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH = 512
HEADS = 4


class PatchTransformer(nn.Module):
    """Turns each patch's deepest feature into one token, and adds the attended token back at every position.

    Args:
        patches: N, the tokens per panorama.
        channels: C, the feature's channel count.
        side: The feature's side in pixels.
        blocks: The number of transformer blocks.
    """

    def __init__(self, patches: int, channels: int, side: int, blocks: int) -> None:
        super().__init__()
        reduced = math.ceil(WIDTH / side**2)
        self.reduce = nn.Conv2d(channels, reduced, 1)
        self.to_token = _linear_unless_equal(reduced * side**2, WIDTH)
        self.positions = nn.Parameter(nn.init.trunc_normal_(torch.empty(patches, WIDTH), std=0.02))
        self.blocks = nn.Sequential(*(_Block() for _ in range(blocks)))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)
        self.from_token = _linear_unless_equal(WIDTH, channels)

    def forward(self, feature: Tensor) -> Tensor:
        """Map (B·N)×C×side×side to the same shape."""
        tokens = self.to_token(self.reduce(feature).flatten(1)).unflatten(0, (-1, len(self.positions)))
        context = self.from_token(self.norm(self.blocks(tokens + self.positions)))
        return feature + context.flatten(0, 1)[..., None, None].to(feature.dtype)


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.project = nn.Linear(WIDTH, WIDTH)
        self.mlp_norm = nn.LayerNorm(WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.attention_norm(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.project(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.mlp(self.mlp_norm(x))


def _linear_unless_equal(inputs: int, outputs: int) -> nn.Module:
    return nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)

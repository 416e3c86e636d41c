"""The transformer through which the patches of one panorama share context."""

import math

import torch
from torch import Tensor, nn

from depth360.networks.transformer import TransformerBlock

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
        self.blocks = nn.Sequential(*(TransformerBlock(WIDTH, HEADS, 4 * WIDTH, nn.GELU()) for _ in range(blocks)))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-6)
        self.from_token = _linear_unless_equal(WIDTH, channels)

    def forward(self, feature: Tensor) -> Tensor:
        """Map (B·N)×C×side×side to the same shape."""
        tokens = self.to_token(self.reduce(feature).flatten(1)).unflatten(0, (-1, len(self.positions)))
        context = self.from_token(self.norm(self.blocks(tokens + self.positions)))
        return feature + context.flatten(0, 1)[..., None, None].to(feature.dtype)


def _linear_unless_equal(inputs: int, outputs: int) -> nn.Module:
    return nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)

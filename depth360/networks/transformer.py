"""A pre-norm transformer block."""

import torch.nn.functional as F
from torch import Tensor, nn


class TransformerBlock(nn.Module):
    """Self-attention and an MLP on B×N×width tokens, each added to its input.

    Args:
        width: The tokens' channel count.
        heads: Attention heads, each over consecutive channels.
        hidden: The MLP's width.
        activation: The MLP's activation.
        qkv_bias: Queries, keys and values have biases.
        dropout: Its rate on the attention weights, after the activation, and on both branches' outputs.
        linear: The class of the linear layers.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        hidden: int,
        activation: nn.Module,
        qkv_bias: bool = False,
        dropout: float = 0.0,
        linear: type[nn.Linear] = nn.Linear,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = nn.Dropout(dropout)
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = linear(width, 3 * width, bias=qkv_bias)
        self.project = linear(width, width)
        self.mlp_norm = nn.LayerNorm(width)
        activation = nn.Sequential(activation, nn.Dropout(dropout))
        self.mlp = nn.Sequential(linear(width, hidden), activation, linear(hidden, width))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v, dropout_p=self.dropout.p if self.training else 0.0)
        x = x + self.dropout(self.project(attended.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.mlp(self.mlp_norm(x)))

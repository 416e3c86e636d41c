"""Winograd's F(4×4, 3×3) convolution (Lavin and Gray, CVPR 2016): a quarter of the multiplications.

In float32 its error is about 5e-6 of the output's spread. It pays only for wide layers, where transforming the maps is
cheap beside multiplying them.
"""

import math
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

PRODUCTS = 36  # for each tile of 4×4 outputs
_CHUNK_VALUES = 2**21  # transformed at a time, so that they stay in the processor's cache

_POINTS = torch.tensor([0, 1, -1, 2, -2], dtype=torch.float64)


def _evaluation(terms: int) -> Tensor:
    """6×terms: a polynomial's values at the five points and at infinity."""
    return torch.cat([_POINTS[:, None] ** torch.arange(terms), torch.eye(terms)[-1:]])


# Toom-Cook multiplication, transposed. Scaling the interpolation to whole numbers keeps it exact in float32.
_SCALE = torch.tensor([4, -6, -6, 24, 24, 1.0])[:, None]
_KERNEL, _INPUT, _OUTPUT = (
    torch.kron(matrix.contiguous(), matrix.contiguous()).float()
    for matrix in (_evaluation(3) / _SCALE, (_evaluation(6).inverse().T * _SCALE).round(), _evaluation(4).T)
)


def transform_kernel(weight: Tensor) -> Tensor:
    """O×C×3×3 as the (36·O)×C×1×1 kernel of a convolution with 36 groups."""
    return (_KERNEL @ weight.flatten(0, 1).flatten(1).T).view(-1, weight.shape[1], 1, 1)


def convolve(
    x: Tensor, multiply: Callable[[Tensor], Tensor], bias: Tensor | None, padding: tuple[int, int], outputs: int
) -> Tensor:
    """Convolve B×C×h×w, where ``multiply`` applies the grouped kernel of :func:`transform_kernel` to 1×(36·C)×1×n."""
    height, width = (side + 2 * margin - 2 for side, margin in zip(x.shape[2:], padding, strict=True))
    margins = 0, 0, padding[1], padding[1] + -width % 4, padding[0], padding[0] + -height % 4
    tiles = F.pad(x.permute(0, 2, 3, 1), margins).unfold(1, 6, 4).unfold(2, 6, 4).movedim(3, -1)
    count, rows, columns = tiles.shape[:3]
    result = x.new_empty(count, rows, 4, columns, 4, outputs)
    rows_at_once = max(_CHUNK_VALUES // tiles[0, 0].numel(), 1)
    split = partial(_chunks, images=_evened(max(rows_at_once // rows, 1), count), rows=_evened(rows_at_once, rows))
    for chunk, target in zip(split(tiles), split(result.transpose(2, 3)), strict=True):
        spread = (_INPUT @ chunk.reshape(-1, PRODUCTS, x.shape[1])).view(1, 1, -1, PRODUCTS * x.shape[1])
        products = multiply(spread.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).reshape(-1, PRODUCTS, outputs)
        torch.add((_OUTPUT @ products).view(target.shape), 0 if bias is None else bias, out=target)
    return result.view(count, 4 * rows, 4 * columns, outputs)[:, :height, :width].permute(0, 3, 1, 2)


def _evened(most: int, total: int) -> int:
    """The size of the fewest chunks of at most ``most`` that make up ``total``, as equal as they can be."""
    return math.ceil(total / math.ceil(total / most))


def _chunks(x: Tensor, images: int, rows: int) -> list[Tensor]:
    return [chunk for group in x.split(images) for chunk in group.split(rows, 1)]

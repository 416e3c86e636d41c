"""The pieces that the losses are made of."""

import torch
import torch.nn.functional as F
from torch import Tensor

from depth360.tensors import at_least_float32


def masked_error(prediction: Tensor, truth: Tensor, mask: Tensor) -> Tensor:
    """``prediction − truth`` in at least float32, and exactly 0, without gradient, where ``mask`` is false."""
    return (at_least_float32(prediction) - truth).where(mask, 0)


def masked_mean(values: Tensor, mask: Tensor, dim: tuple[int, ...] | None = None) -> Tensor:
    """The mean of ``values`` where ``mask`` is true, or 0 if it is true nowhere. A float mask holds weights."""
    total = (values * mask).where(mask > 0, 0) if mask.is_floating_point() else values.where(mask, 0)
    weight = mask.expand_as(values).sum(dim)
    return total.sum(dim) / weight.where(weight > 0, 1)


def pixel_weights(mask: Tensor, by_latitude: bool) -> Tensor:
    """A B×1×h×W mask as it is, or times the cosine of latitude. It may lack rows at both poles, as Sobel's does."""
    if not by_latitude:
        return mask
    rows, width = mask.shape[-2:]
    return mask * torch.cos((torch.arange(rows, device=mask.device) + 0.5 - rows / 2) * (2 * torch.pi / width))[:, None]


def berhu(error: Tensor, threshold: Tensor | float) -> Tensor:
    """The reverse Huber penalty of each element: ``|e|`` up to ``threshold``, and ``(e² + t²)/2t`` beyond."""
    size = error.abs()
    return size + F.relu(size - threshold).square() / (2 * threshold)


def adaptive_berhu(error: Tensor, fraction: float) -> Tensor:
    """:func:`berhu` whose threshold is ``fraction`` of the largest error in the whole batch, without gradient."""
    return berhu(error, (fraction * error.detach().abs().max()).clamp(min=1e-6))


def sobel(x: Tensor, diagonals: bool) -> Tensor:
    """The Sobel responses of B×1×H×W, downwards and rightwards, then along both diagonals: B×(2 or 4)×(H−2)×W."""
    left, right = x.roll(1, -1), x.roll(-1, -1)
    above = slice(None, -2)
    level = slice(1, -1)
    below = slice(2, None)
    down = x[..., below, :] - x[..., above, :]
    across = right[..., level, :] - left[..., level, :]
    falling = right[..., below, :] - left[..., above, :]
    rising = right[..., above, :] - left[..., below, :]
    responses = [2 * down + falling - rising, 2 * across + falling + rising]
    if diagonals:
        responses += [2 * falling + across + down, 2 * rising + across - down]
    return torch.cat(responses, 1)


def whole_neighbourhood(mask: Tensor) -> Tensor:
    """Where all nine pixels under a :func:`sobel` response are valid: B×1×H×W to B×1×(H−2)×W."""
    mask = mask & mask.roll(1, -1) & mask.roll(-1, -1)
    return mask[..., :-2, :] & mask[..., 1:-1, :] & mask[..., 2:, :]

"""The direct depth metrics of single images."""

import math

import numpy as np
import torch
from torch import Tensor

from depth360.errors import InputError
from depth360.metrics.protocol import Protocol, get_protocol
from depth360.tensors import at_least_float32

_DELTAS = {"d105": 1.05, "d110": 1.1, "d1": 1.25, "d2": 1.25**2, "d3": 1.25**3}
METRICS = ("mae", "absrel", "sqrel", "rmse", "rmse_ln", "rmse_log10", "silog", "log10", *_DELTAS)


def valid_truth(truth: Tensor, protocol: Protocol) -> Tensor:
    """Where ``truth``, in metres, counts under ``protocol``. NaN does not."""
    return (truth > protocol.min_depth) & (truth <= protocol.max_depth)


def direct_metrics(prediction: Tensor, truth: Tensor, mask: Tensor, protocol: Protocol) -> tuple[Tensor, Tensor]:
    """Score each image of a batch, on its device.

    Args:
        prediction: B×1×H×W metres.
        truth: B×1×H×W metres.
        mask: B×1×H×W, true where the truth was measured. The protocol narrows it.
        protocol: How to score.

    Returns:
        B×len(METRICS) scores, and the B counts of pixels behind them. The scores of an image are NaN if it has no
        such pixel, or if its prediction is not finite on one.
    """
    valid = (mask & valid_truth(truth, protocol)).flatten(1)
    pixels = valid.sum(1)
    # Both maps are 1 outside the mask, where every error is then 0.
    g = at_least_float32(truth).flatten(1).where(valid, 1)
    p = at_least_float32(prediction).flatten(1).where(valid, 1)
    finite = p.isfinite().all(1, keepdim=True)
    p = p.clamp(min=protocol.floor)

    def mean(values: Tensor) -> Tensor:
        return values.sum(1) / pixels

    error, quotient = (p - g).abs(), p / g
    relative, log_error, ratio = error / g, quotient.log(), torch.maximum(quotient, g / p)
    rmse_ln = mean(log_error.square()).sqrt()
    scores = {
        "mae": mean(error),
        "absrel": mean(relative),
        "sqrel": mean(error * relative),
        "rmse": mean(error.square()).sqrt(),
        "rmse_ln": rmse_ln,
        "rmse_log10": rmse_ln / math.log(10),
        # Centring first avoids the cancellation in mean(e²) − mean(e)².
        "silog": mean((log_error - mean(log_error)[:, None]).where(valid, 0).square()).sqrt(),
        "log10": mean(log_error.abs()) / math.log(10),
        **{name: 1 - mean(ratio >= limit) for name, limit in _DELTAS.items()},
    }
    return torch.stack([scores[name] for name in METRICS], 1).where(finite, torch.nan), pixels


def score(
    pred: Tensor | np.ndarray, truth: Tensor | np.ndarray, protocol: str | Protocol = "standard"
) -> dict[str, float]:
    """Score one H×2H depth map against its truth, both in metres; the truth is 0 where it is missing."""
    rules = get_protocol(protocol)
    p, g = (x.detach() if isinstance(x, Tensor) else torch.from_numpy(np.array(x)) for x in (pred, truth))
    if p.ndim != 2 or p.shape != g.shape:
        raise InputError(f"score takes two H×2H maps of one size; got {tuple(p.shape)} and {tuple(g.shape)}.")
    p, g = p[None, None], at_least_float32(g).to(p.device)[None, None]
    values, pixels = direct_metrics(p, g, g > 0, rules)
    if not pixels.item():
        raise InputError(f"No truth lies in ({rules.min_depth:g}, {rules.max_depth:g}] m. Check that it is in metres.")
    if values.isnan().any():
        raise InputError("The prediction is NaN or infinite where the truth is valid.")
    return dict(zip(METRICS, values[0].tolist(), strict=True))

"""Scoring images under a protocol."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from depth360.errors import InputError
from depth360.metrics import direct, geometry
from depth360.metrics.catalogue import DepthMetric
from depth360.metrics.protocol import Protocol, get_protocol
from depth360.metrics.table import BOOKKEEPING
from depth360.tensors import at_least_float32


def image_metrics(
    prediction: Tensor, truth: Tensor, mask: Tensor, protocol: Protocol, own: Sequence[DepthMetric] = ()
) -> dict[str, Tensor]:
    """Score each image of a batch, on its device and without waiting for it.

    Args:
        prediction: B×1×H×W metres.
        truth: B×1×H×W metres.
        mask: B×1×H×W, true where the truth was measured. The protocol narrows it.
        protocol: How to score.
        own: The user's metrics, which are added.

    Returns:
        B values for each metric, NaN where an image has no pixel for it, and for each of :data:`BOOKKEEPING`.
    """
    valid = (mask & protocol.valid(truth))[:, 0]
    p, g = protocol.prepare(prediction[:, 0], truth[:, 0], valid)
    weights = torch.ones(p.shape[-2], device=p.device, dtype=p.dtype)
    if protocol.latitude_weighted:
        weights = torch.sin(math.pi * (weights.cumsum(0) - 0.5) / len(weights))
    scores = direct.direct_metrics(p, g, valid, weights) | direct.icosahedral_deltas(p, g, valid)
    if protocol.geometry:
        for metric in (geometry.normal_metrics, geometry.seam_error, geometry.error_by_latitude):
            scores |= metric(p, g, valid, weights)
    for extra in own:
        values = extra(p[:, None], g[:, None], valid[:, None])
        if not isinstance(values, Tensor) or values.shape != p.shape[:1]:
            raise InputError(
                f"The metric {extra.name} must return a tensor with one score for each of {len(p)} panoramas."
            )
        scores[extra.name] = values.float().where(scores["weight"] > 0, torch.nan)
    # Clipping and the floor would hide an infinite prediction, and squares can overflow.
    raw = at_least_float32(prediction[:, 0]).where(valid, 1)
    pixels = {"measured": mask[:, 0], "counted": valid, "zero": raw == 0, "negative": raw < 0}
    counts = {name: chosen.sum((1, 2), dtype=torch.int32) for name, chosen in pixels.items()}
    return scores | counts | {"finite": raw.sum((1, 2)).isfinite() & ~scores["rmse"].isinf()}


def metric_names(protocol: str | Protocol = "standard") -> list[str]:
    """The scores that :func:`image_metrics` gives under a protocol, in its order."""
    sample = torch.ones(1, 1, 2, 4)
    return [
        name for name in image_metrics(sample, sample, sample > 0, get_protocol(protocol)) if name not in BOOKKEEPING
    ]


def as_map_pair(pred: Tensor | np.ndarray, truth: Tensor | np.ndarray) -> tuple[Tensor, Tensor]:
    """Two H×W maps as floating-point tensors on one device."""
    p, g = (x.detach() if isinstance(x, Tensor) else torch.from_numpy(np.array(x)) for x in (pred, truth))
    if p.ndim != 2 or p.shape != g.shape:
        raise InputError(f"Expected two H×2H maps of one size; got {tuple(p.shape)} and {tuple(g.shape)}.")
    return at_least_float32(p), at_least_float32(g).to(p.device)


def score(
    pred: Tensor | np.ndarray, truth: Tensor | np.ndarray, protocol: str | Protocol = "standard"
) -> dict[str, float]:
    """Score one H×2H depth map against its truth, both in metres; the truth is 0 where it is missing.

    A metric that has no pixel to go on, such as the error in a band of latitude without truth, is left out.
    """
    rules = get_protocol(protocol)
    p, g = (x[None, None] for x in as_map_pair(pred, truth))
    scores = {name: value.item() for name, value in image_metrics(p, g, g > 0, rules).items()}
    if not scores["weight"]:
        raise InputError(f"No truth counts ({rules.describe()}). Check that it is in metres.")
    if not scores["finite"]:
        raise InputError("The prediction is NaN or infinite where the truth is valid.")
    if rules.fits_scale_and_shift and rules.agreement(p[0], g[0], rules.valid(g[0])) < 0:
        raise InputError(
            "The prediction falls where the truth rises, so the fit has a negative scale. If it is disparity, score "
            'its inverse under a protocol with align="disparity".'
        )
    return {name: value for name, value in scores.items() if name not in BOOKKEEPING and not math.isnan(value)}

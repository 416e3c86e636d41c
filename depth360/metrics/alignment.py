"""Fitting a relative prediction to its truth, for each image alone.

The functions take B×H×W maps and where the truth counts. Outside that, the maps may hold anything.
"""

import torch
from torch import Tensor


def fit_median(prediction: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """Scale a positive prediction so that its lower median is the truth's."""
    return prediction * (_median(truth, valid) / _median(prediction, valid))


def fit_scale_shift(prediction: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """The a·prediction + b that is nearest to the truth by least squares."""
    centred = prediction - _mean(prediction, valid)
    truth_mean = _mean(truth, valid)
    variance = _mean(centred.square(), valid)
    scale = _mean(centred * (truth - truth_mean), valid) / variance
    return truth_mean + scale.where(_varies(prediction, variance, valid), 0) * centred


def correlation(prediction: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """B correlation coefficients, whose signs are those of the least-squares scales. A constant map gives 0."""
    p = prediction - _mean(prediction, valid)
    g = truth - _mean(truth, valid)
    p_variance = _mean(p.square(), valid)
    g_variance = _mean(g.square(), valid)
    coefficient = _mean(p * g, valid) / (p_variance.sqrt() * g_variance.sqrt())
    return coefficient.where(_varies(prediction, p_variance, valid) & _varies(truth, g_variance, valid), 0).flatten()


def farthest(truth: Tensor, valid: Tensor) -> Tensor:
    """B×1×1 metres: each image's largest truth."""
    return truth.where(valid, 0).amax((1, 2), keepdim=True)


def _varies(x: Tensor, variance: Tensor, valid: Tensor) -> Tensor:
    """A constant map has only rounding noise left to scale."""
    return variance > 1e-11 * _mean(x * x, valid)


def _median(x: Tensor, valid: Tensor) -> Tensor:
    return x.where(valid, torch.nan).flatten(1).nanmedian(1).values[:, None, None]


def _mean(x: Tensor, valid: Tensor) -> Tensor:
    return x.where(valid, 0).sum((1, 2), keepdim=True) / valid.sum((1, 2), keepdim=True)

"""Pano3D's boundary metrics (Albanis et al., 2021), for one image at a time."""

import cv2
import numpy as np
from torch import Tensor

from depth360.errors import InputError
from depth360.metrics.edges import EdgeFinder
from depth360.metrics.protocol import STANDARD, Protocol
from depth360.metrics.scoring import as_map_pair

THRESHOLDS = {"025": 0.25, "050": 0.5, "100": 1.0}  # on the Sobel magnitude in metres
BOUNDARY = ("dbe_acc", "dbe_comp", *(f"{kind}_{name}" for kind in ("prec", "rec") for name in THRESHOLDS))
MAX_DISTANCE = 10.0  # pixels


def boundary_score(
    pred: Tensor | np.ndarray, truth: Tensor | np.ndarray, protocol: Protocol = STANDARD
) -> dict[str, float]:
    """Score the depth edges of one H×2H map against those of its truth, both in metres; truth is 0 where missing.

    The ``protocol`` says which truth counts.

    Returns:
        ``dbe_acc`` and ``dbe_comp`` in pixels, and precision and recall at three Sobel thresholds. A score is NaN
        if the truth has no edge of its kind.
    """
    # No arithmetic in PyTorch: on a worker thread it would start a second OpenMP team, and slow the network by a fifth.
    prediction, target = (np.ascontiguousarray(x.cpu().numpy(), np.float32) for x in as_map_pair(pred, truth))
    valid = protocol.valid(target)
    if not (np.isfinite(prediction) | ~valid).all():
        raise InputError("The prediction is NaN or infinite where the truth is valid.")
    scores = dict.fromkeys(BOUNDARY, np.nan)
    if not valid.any():
        return scores
    finder = EdgeFinder(valid)
    if (true_edges := finder.canny(target)).any():
        scores["dbe_acc"], scores["dbe_comp"] = _boundary_errors(finder.canny(prediction), true_edges)
    predicted_strength = finder.sobel(prediction)
    true_strength = finder.sobel(target)
    for name, threshold in THRESHOLDS.items():
        predicted = predicted_strength > threshold
        true = true_strength > threshold
        if true.any():
            shared = int(np.count_nonzero(predicted & true))
            scores[f"prec_{name}"] = shared / max(int(np.count_nonzero(predicted)), 1)
            scores[f"rec_{name}"] = shared / int(np.count_nonzero(true))
    return scores


def _boundary_errors(predicted: np.ndarray, true: np.ndarray) -> tuple[float, float]:
    """The depth boundary errors of iBims-1. As in the benchmark, distances are planar and do not cross the seam."""
    to_true = _distances(true)[predicted]
    if not (near := to_true[to_true < MAX_DISTANCE]).size:
        return MAX_DISTANCE, MAX_DISTANCE
    both_ways = np.concatenate([to_true, _distances(predicted)[true]])
    return float(near.mean(dtype=float)), float(np.minimum(both_ways, MAX_DISTANCE).mean(dtype=float))


def _distances(edges: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~edges).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)

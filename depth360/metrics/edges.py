"""Depth edges for the boundary metrics.

The Canny detector gives scikit-image's result on float32 input, pixel for pixel. Step edges make exact ties, so it
rounds where SciPy does: each one-dimensional filter sums in float64 and stores float32. It is faster because OpenCV
filters, and because only pixels above the low threshold are examined.
"""

import math

import cv2
import numpy as np

SIGMA, LOW, HIGH = math.sqrt(2), 0.15, 0.3  # iBims-1's settings, on depth scaled to [0, 1]

_GAUSSIAN = cv2.getGaussianKernel(2 * int(4 * SIGMA + 0.5) + 1, SIGMA, cv2.CV_64F)
_ONE = np.ones(1)
_SQUARE = np.ones((3, 3), np.uint8)


class EdgeFinder:
    """Finds edges in H×W float32 depth maps that share the boolean mask ``valid``, which must not be empty."""

    def __init__(self, valid: np.ndarray) -> None:
        self.valid = valid
        self._coverage = _blur(valid.astype(np.float32)) + np.finfo(np.float32).eps
        self._interior = cv2.erode(valid.view(np.uint8), _SQUARE, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)) > 0
        self._wrapped_interior = cv2.erode(_wrap(valid.view(np.uint8)), _SQUARE)[:, 1:-1] > 0

    def sobel(self, depth: np.ndarray) -> np.ndarray:
        """The unnormalised Sobel magnitude in metres; 0 next to invalid pixels. Columns wrap and rows repeat."""
        wrapped = _wrap(np.where(self.valid, depth, np.float32(0)))
        across, down = (cv2.Sobel(wrapped, -1, *axis, borderType=cv2.BORDER_REPLICATE) for axis in ((1, 0), (0, 1)))
        return cv2.magnitude(across, down)[:, 1:-1] * self._wrapped_interior

    def canny(self, depth: np.ndarray) -> np.ndarray:
        """Boolean edges of ``depth`` scaled to [0, 1] by its valid range. A constant map has none."""
        low, high = map(np.float32, cv2.minMaxLoc(depth, self.valid.view(np.uint8))[:2])
        edges = np.zeros(depth.shape, bool)
        if low == high:
            return edges
        smooth = _blur((np.where(self.valid, depth, low) - low) / (high - low)) / self._coverage
        padded = cv2.copyMakeBorder(smooth, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        down = _filter(padded[2:, 1:-1] - padded[:-2, 1:-1], np.array([1.0, 2, 1]), _ONE, cv2.BORDER_REPLICATE)
        across = _filter(padded[1:-1, 2:] - padded[1:-1, :-2], _ONE, np.array([1.0, 2, 1]), cv2.BORDER_REPLICATE)
        magnitude = np.sqrt(down * down + across * across).ravel()

        at = np.flatnonzero((magnitude >= LOW) & self._interior.ravel())
        at = at[_is_ridge(magnitude, at, down.ravel()[at], across.ravel()[at], depth.shape[1])]
        edges.ravel()[at] = True
        chain = cv2.connectedComponents(edges.view(np.uint8), connectivity=8)[1].ravel()[at]
        edges.ravel()[at] = np.isin(chain, chain[magnitude[at] >= HIGH])
        return edges


def _is_ridge(magnitude: np.ndarray, at: np.ndarray, down: np.ndarray, across: np.ndarray, width: int) -> np.ndarray:
    """Whether the flat ``magnitude`` at ``at`` is no less than its interpolated neighbours along the gradient."""
    row_step = np.where(down < 0, -width, width)
    column_step = np.where(across < 0, -1, 1)
    straight = np.where(np.abs(down) > np.abs(across), row_step, column_step)
    slant = np.minimum(np.abs(down), np.abs(across)) / np.maximum(np.abs(down), np.abs(across))
    ahead, behind = (
        magnitude[at + way * (row_step + column_step)] * slant
        + magnitude[at + way * straight] * (1 - slant.astype(float))
        for way in (1, -1)
    )
    return np.maximum(ahead, behind) <= magnitude[at]


def _blur(x: np.ndarray) -> np.ndarray:
    return _filter(_filter(x, _ONE, _GAUSSIAN, cv2.BORDER_CONSTANT), _GAUSSIAN, _ONE, cv2.BORDER_CONSTANT)


def _filter(x: np.ndarray, along_rows: np.ndarray, along_columns: np.ndarray, border: int) -> np.ndarray:
    return cv2.sepFilter2D(x.astype(float), -1, along_rows, along_columns, borderType=border).astype(np.float32)


def _wrap(x: np.ndarray) -> np.ndarray:
    return cv2.copyMakeBorder(x, 0, 0, 1, 1, cv2.BORDER_WRAP)

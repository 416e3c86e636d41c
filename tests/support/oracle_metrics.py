"""The boundary metrics as plain scikit-image and SciPy."""

import numpy as np
from scipy import ndimage
from skimage import feature


def canny(depth, valid):
    low, high = depth[valid].min(), depth[valid].max()
    if low == high:
        return np.zeros_like(valid)
    return feature.canny((depth - low) / (high - low), np.sqrt(2), 0.15, 0.3, mask=valid)


def sobel(depth, valid):
    modes = ("nearest", "wrap")
    magnitude = np.hypot(ndimage.sobel(depth, 0, mode=modes), ndimage.sobel(depth, 1, mode=modes))
    return np.where(ndimage.minimum_filter(valid, 3, mode=modes), magnitude, 0)


def boundary_score(pred, truth):
    valid, scores = (truth > 0) & (truth <= 10), {}
    p, g = canny(pred, valid), canny(truth, valid)
    to_g, to_p = ndimage.distance_transform_edt(~g), ndimage.distance_transform_edt(~p)
    near = p & (to_g < 10)
    both = (np.minimum(to_g[p], 10).sum() + np.minimum(to_p[g], 10).sum()) / max(p.sum() + g.sum(), 1)
    errors = (to_g[near].mean(), both) if near.any() else (10, 10)
    scores["dbe_acc"], scores["dbe_comp"] = errors if g.any() else (np.nan, np.nan)
    strengths = sobel(pred, valid), sobel(truth, valid)
    for name, threshold in (("025", 0.25), ("050", 0.5), ("100", 1)):
        p, g = (strength > threshold for strength in strengths)
        scores[f"prec_{name}"] = (p & g).sum() / max(p.sum(), 1) if g.any() else np.nan
        scores[f"rec_{name}"] = (p & g).sum() / g.sum() if g.any() else np.nan
    return scores

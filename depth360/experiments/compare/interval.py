"""The uncertainty of a difference between two rows, from their seeds and from the scenes they were tested on."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from depth360.experiments.compare.per_image import read_columns

MIN_SCENES = 5  # with fewer, each panorama stands for a scene
_ROOTS = ("rmse", "rmse_ln", "rmse_log10", "silog")


class Sample(NamedTuple):
    """One row's scores."""

    means: np.ndarray  # the dataset's score for each of S seeds
    scenes: np.ndarray  # S×G: how far each scene pulls that score, times G


def scene_effects(values: np.ndarray, scenes: np.ndarray, weights: np.ndarray, power: int = 1) -> np.ndarray:
    """:attr:`Sample.scenes` for S×n scores (NaN where left out), each panorama's scene from 0 up, and n weights.

    A ``power`` of 2 is for the root of a pooled mean square, which is linearised.
    """
    weights = np.where(np.isnan(values), 0, weights)
    weights = weights / weights.sum(1, keepdims=True)
    values = np.nan_to_num(values) ** power
    mean = (weights * values).sum(1, keepdims=True)
    pulls = weights * (values - mean) / (power * np.maximum(mean, 1e-30) ** (1 - 1 / power))
    count = scenes.max() + 1
    return count * np.array([np.bincount(scenes, pull, count) for pull in pulls])


def half_width(row: Sample, baseline: Sample) -> float:
    """Half the 95% interval of the difference of two rows' means, over new seeds and new scenes.

    Seeds are independent between rows, and scenes are shared. The variance is Welch's over seeds plus the paired one
    over scenes, less the seed-by-scene noise that both contain; Satterthwaite's rule gives the degrees of freedom.
    A row with one seed adds nothing for seeds.
    """
    count = row.scenes.shape[1]
    parts = []
    shared = 0.0
    for means, scenes in (row, baseline):
        if (seeds := len(means)) > 1:
            parts.append((means.var(ddof=1) / seeds, seeds - 1))
            shared += (scenes - scenes.mean(0)).var(1, ddof=1).sum() / (seeds - 1) / seeds / count
    paired = (row.scenes.mean(0) - baseline.scenes.mean(0)).var(ddof=1) / count
    parts.append((max(paired - shared, 0), count - 1))
    if not (variance := sum(part for part, _ in parts)):
        return 0.0
    return float(stdtrit(variance**2 / sum(part**2 / freedom for part, freedom in parts), 0.975) * variance**0.5)


def read_sample(folders: Sequence[Path], means: Sequence[float], protocol: str, metric: str, pooled: bool) -> Sample:
    """One row's sample, from the per_image.csv in each of its seeds' folders."""
    column = metric if protocol == "standard" else f"{protocol}/{metric}"
    pooled = pooled and not metric.startswith(("ico_", "normal_", "seam", "absrel_"))  # these stay per image
    names = ["id", "scene", column, *[f"{protocol}/weight"] * pooled]
    tables = np.array([read_columns(folder, names) for folder in folders])
    ids, scenes = tables[0, :2]
    if len(set(scenes) - {""}) < MIN_SCENES:
        scenes = np.full_like(ids, "")
    unturned = [scene or name.partition("@")[0] for name, scene in zip(ids, scenes, strict=True)]
    numbers = np.where(tables[:, 2:] == "", "nan", tables[:, 2:]).astype(float)
    weights, power = (numbers[0, 1], 2 if metric in _ROOTS else 1) if pooled else (np.ones(len(ids)), 1)
    return Sample(
        np.array(means), scene_effects(numbers[:, 0], np.unique(unturned, return_inverse=True)[1], weights, power)
    )

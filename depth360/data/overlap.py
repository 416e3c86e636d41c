"""Finding pictures that two splits share, whatever their files are called."""

import itertools
from collections.abc import Mapping

import numpy as np

from depth360.data.cache import CachedSplit
from depth360.data.source import Split
from depth360.errors import some

ALLOW = "For an overfitting check, give --data.allow_overlap true; the scores are then marked."


def among(split: CachedSplit, pictures: np.ndarray) -> list[str]:
    """The ids of the panoramas whose picture is one of these, from :meth:`CachedSplit.pictures`."""
    return list(itertools.compress(split.ids, np.isin(split.pictures(), pictures).any(1)))


def overlaps[Name: str](splits: Mapping[Name, CachedSplit]) -> list[str]:
    """A message for each pair of splits that share pictures."""
    return [
        f"{len(same)} panoramas are in both {first} and {second}: {some(same)}. Remove them from one."
        for (first, earlier), (second, later) in itertools.combinations(splits.items(), 2)
        if (same := among(later, earlier.pictures()))
    ]


def overlaps_between(datasets: Mapping[str, Mapping[Split, CachedSplit]]) -> list[str]:
    """The same for the splits of different datasets."""
    pairs = itertools.combinations(datasets.items(), 2)
    return [
        message
        for (first, its_splits), (second, other_splits) in pairs
        for one, other in itertools.product(its_splits, other_splits)
        if one != other
        for message in overlaps({f"{first} {one}": its_splits[one], f"{second} {other}": other_splits[other]})
    ]

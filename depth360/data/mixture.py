"""Several datasets as one: their splits joined, and training panoramas drawn by weight."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from depth360.data.augment import Augmentation
from depth360.data.cache import CachedSplit, short_hash
from depth360.data.dataset import PanoramaDataset


@dataclass(frozen=True)
class JoinedSplit(CachedSplit):
    """The same split of each dataset, one after the other. Depth beyond a dataset's own range reads as missing."""

    parts: Mapping[str, CachedSplit]
    max_depths: Mapping[str, float]

    @classmethod
    def of(cls, parts: Mapping[str, CachedSplit], max_depths: Mapping[str, float]) -> JoinedSplit:
        first = next(iter(parts.values()))
        named = parts.items()
        return cls(
            first.file,
            first.height,
            ids=[f"{name}/{one}" for name, part in named for one in part.ids],
            entries=[entry for part in parts.values() for entry in part.entries],
            faults=[(f"{name}/{one}", message) for name, part in named for one, message in part.faults],
            scene_of={f"{name}/{k}": f"{name}/{scene}" for name, part in named for k, scene in part.scene_of.items()},
            expected=0,
            found=0,
            unread=(),
            variant="",
            parts=parts,
            max_depths=max_depths,
        )

    @property
    def partial(self) -> bool:
        return any(part.partial for part in self.parts.values())

    def places(self) -> dict[str, range]:
        """Each dataset's indices."""
        ends = accumulate(map(len, self.parts.values()))
        return {name: range(end - len(part), end) for (name, part), end in zip(self.parts.items(), ends, strict=True)}

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        name, place = next((name, place) for name, place in self.places().items() if index in place)
        rgb, depth = self.parts[name][index - place.start]
        return rgb, np.where(depth <= self.max_depths[name], depth, np.float32(0))

    def share_within(self, nearest: float, farthest: float) -> float:
        shares = [part.share_within(nearest, min(farthest, self.max_depths[name])) for name, part in self.parts.items()]
        return float(np.average(shares, weights=[len(part) for part in self.parts.values()]))

    def fingerprint(self) -> str:
        """Identifies each dataset's name, content and range, and their order, on which the draws depend."""
        parts = [(name, part.fingerprint(), float(self.max_depths[name])) for name, part in self.parts.items()]
        return short_hash(json.dumps(parts))


def apportion(total: int, weights: Sequence[float]) -> list[int]:
    """Whole numbers in proportion to ``weights`` that add up to ``total``, by largest remainders."""
    exact = total * np.array(weights) / sum(weights)
    counts = exact.astype(int)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return counts.tolist()


class MixedDataset(PanoramaDataset):
    """An epoch of draws from a joined split, of which each dataset has a fixed number.

    A dataset is gone through in shuffled passes that run on from epoch to epoch, so none of its panoramas is used
    twice before all were used once. What an ``(epoch, draw)`` key gives depends on the seed and that key alone.

    Args:
        split: The training split.
        draws: Each dataset's panoramas per epoch.
        augmentations: Each dataset's.
        seed: Of the training.
    """

    def __init__(
        self, split: JoinedSplit, draws: Sequence[int], augmentations: Sequence[Augmentation], seed: int
    ) -> None:
        super().__init__(split, seed=seed)
        self._places = list(split.places().values())
        self._draws = draws
        self._augmentations = augmentations

    def __len__(self) -> int:
        return sum(self._draws)

    def __getitem__(self, key: int | tuple[int, int]) -> dict[str, Any]:
        epoch, draw = key if isinstance(key, tuple) else (0, key)
        part = int(np.searchsorted(np.cumsum(self._draws), draw, side="right"))
        place = self._places[part]
        passes, position = divmod(epoch * self._draws[part] + draw - sum(self._draws[:part]), len(place))
        index = place[_shuffled(len(place), self.seed, part, passes)[position]]
        return self.sample(index, self._augmentations[part], (epoch, draw))


@lru_cache(256)
def _shuffled(count: int, *entropy: int) -> np.ndarray:
    return np.random.default_rng([count, *entropy]).permutation(count)

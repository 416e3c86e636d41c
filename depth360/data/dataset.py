"""Cached panoramas as a PyTorch dataset."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, TypedDict

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, DistributedSampler, default_collate

from depth360.data.augment import Augmentation
from depth360.data.cache import CachedSplit
from depth360.tensors import as_rgb_batch


class Batch(TypedDict):
    rgb: Tensor  # B×3×H×2H float in [0, 1]
    depth: Tensor  # B×1×H×2H metres along the ray
    mask: Tensor  # B×1×H×2H, true where the depth was measured
    index: Tensor  # B positions in the split


class PanoramaDataset(Dataset[dict[str, Any]]):
    """Yields compact samples, which :func:`expand_batch` turns into a :class:`Batch` once they are on the device.

    An ``(epoch, index)`` key is augmented, by draws that depend on the seed and the key alone. So no two samples
    repeat a draw, and workers, processes and restarts change nothing. A plain index is not augmented.
    """

    def __init__(self, split: CachedSplit, augmentation: Augmentation | None = None, seed: int = 0) -> None:
        self.split = split
        self.augmentation = augmentation
        self.seed = seed

    def __len__(self) -> int:
        return len(self.split)

    def __getitem__(self, key: int | tuple[int, int]) -> dict[str, Any]:
        return self.sample(key[1], self.augmentation, key) if isinstance(key, tuple) else self.sample(key)

    def sample(self, index: int, augmentation: Augmentation | None = None, key: tuple[int, ...] = ()) -> dict[str, Any]:
        rgb, depth = self.split[index]
        if augmentation:
            rgb, depth = augmentation(rgb, depth, np.random.default_rng([self.seed, *key]))
        else:
            rgb, depth = rgb.copy(), depth.copy()
        return {"rgb": torch.from_numpy(rgb), "depth": torch.from_numpy(depth), "index": index}


class Panoramas(Dataset[dict[str, Any]]):
    """A split as items that are ready to use: the entries of a :class:`Batch` for one panorama, and its ``id``."""

    def __init__(self, split: CachedSplit) -> None:
        self._compact = PanoramaDataset(split)
        self.ids = split.ids

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> dict[str, Any]:
        index = range(len(self))[index]
        batch: Any = expand_batch(default_collate([self._compact[index]]))
        return {key: value[0] for key, value in batch.items()} | {"id": self.ids[index]}


def expand_batch(samples: dict[str, Tensor]) -> Batch:
    """Convert collated B×H×2H×3 uint8 colour and B×H×2H depth. The colour stays channels-last in memory."""
    depth = samples["depth"].unsqueeze(1)
    return Batch(rgb=as_rgb_batch(samples["rgb"]), depth=depth, mask=depth > 0, index=samples["index"])


class EpochSampler(DistributedSampler[tuple[int, int]]):
    """One process's share of a shuffled epoch, as ``(epoch, index)`` keys.

    Attributes:
        resume_at: An epoch, and how many of its keys were used before the run was interrupted. They are skipped.
            The length stays that of a whole epoch, since Lightning counts on from the stored batch.
    """

    resume_at = (0, 0)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        indices: Iterator[Any] = super().__iter__()
        epoch, used = self.resume_at
        return ((self.epoch, index) for index in islice(indices, used if epoch == self.epoch else 0, None))

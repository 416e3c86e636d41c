"""Training on several datasets at once."""

import inspect
import math
import re
from contextlib import suppress
from typing import Any

from depth360.data.augment import Augmentation
from depth360.data.cache import CachedSplit
from depth360.data.dataset import PanoramaDataset
from depth360.data.mixture import JoinedSplit, MixedDataset, apportion
from depth360.data.source import AbsentSplitError, Split
from depth360.datamodules.base import PanoramaDataModule
from depth360.errors import InputError, check_choice
from depth360.metrics.protocol import INDOOR_RANGE
from depth360.metrics.table import Part

# The settings that the mixture gives to all its datasets.
_COMMON = ("height", "batch_size", "effective_batch_size", "num_workers", "cache_dir", "allow_overlap")
_MAX_EPOCH_SIZE = 10_000_000


class MixtureDataModule(PanoramaDataModule):
    """Trains on several datasets, each with its own root, unit and range, and scores each apart.

    Args:
        datasets: Each under a name of letters, digits and underscores. One may have an augmentation of its own.
        weights: For each name, its share of the training panoramas, relative to the others. Validation's overall
            scores weigh the datasets in the same way. By default, in proportion to their training splits.
        epoch_size: Panoramas drawn per epoch. By default as many as the training splits hold together.
        only: Use just the dataset of this name, as when testing on one of them.
    """

    def __init__(
        self,
        datasets: dict[str, PanoramaDataModule],
        weights: dict[str, float] | None = None,
        epoch_size: int | None = None,
        only: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(max_depth=INDOOR_RANGE, **kwargs)
        _check(datasets, weights, epoch_size)
        check_choice("data.only", only, (None, *datasets))
        kinds = [data.name for data in datasets.values()]
        for name, data in datasets.items():
            self._adopt(name, data)
            if data.name == "folder" or kinds.count(data.name) > 1:  # its own name would not tell it from others
                data.rename(name)
        self.datasets = {only: datasets[only]} if only else datasets
        self.weights = weights
        self.epoch_size = epoch_size
        self.max_depth = max(data.max_depth for data in self.datasets.values())
        self.generated = any(data.generated for data in self.datasets.values())
        self.disjoint_splits = all(data.disjoint_splits for data in self.datasets.values())

    def apart(self) -> dict[str, PanoramaDataModule]:
        return self.datasets

    def load(self, *splits: Split) -> None:
        for split in splits:
            parts = {}
            for name, data in self.datasets.items():
                try:
                    data.load(split)
                    parts[name] = data.splits[split]
                except InputError as error:
                    if split != "test" or not isinstance(error, AbsentSplitError):
                        raise InputError(f"In the mixture's dataset {name}: {error}") from error
            self.splits[split] = self._joined(split, parts)

    def cache(self, split: Split) -> CachedSplit:
        parts = {}
        for name, data in self.datasets.items():
            with suppress(AbsentSplitError):
                parts[name] = data.cache(split)
        return self._joined(split, parts)

    def describe(self, split: Split) -> dict[str, Any]:
        weights = self._weights() if split == "train" else {}
        parts = {name: data.describe(split) for name, data in self.datasets.items() if split in data.splits}
        for name, weight in weights.items():
            parts[name]["share"] = weight / sum(weights.values())
        return super().describe(split) | {"datasets": parts}

    def warnings(self, split: Split) -> list[str]:
        return [f"{name}: {text}" for name, data in self.datasets.items() for text in data.warnings(split)]

    def parts(self, split: Split) -> list[Part]:
        joined = self.splits[split]
        assert isinstance(joined, JoinedSplit)
        weights = self._weights()
        return [Part(name, place, weights[name]) for name, place in joined.places().items()]

    def training_set(self, seed: int = 0) -> PanoramaDataset:
        joined = self.splits["train"]
        assert isinstance(joined, JoinedSplit)
        draws = apportion(self.epoch_size or len(joined), list(self._weights().values()))
        if unused := [name for name, count in zip(self.datasets, draws, strict=True) if not count]:
            raise InputError(
                f"An epoch of {sum(draws)} panoramas would hold none of {', '.join(unused)}. Raise its weight, or "
                "data.epoch_size."
            )
        return MixedDataset(joined, draws, [data.augmentation for data in self.datasets.values()], seed)

    def _weights(self) -> dict[str, float]:
        if self.weights:
            return {name: self.weights[name] for name in self.datasets}
        if "train" not in self.splits:
            self.load("train")
        return {name: len(data.splits["train"]) for name, data in self.datasets.items()}

    def _joined(self, split: Split, parts: dict[str, CachedSplit]) -> JoinedSplit:
        if not parts:
            raise AbsentSplitError(f"No dataset of the mixture has a {split} split. Add one that has.")
        return JoinedSplit.of(parts, {name: self.datasets[name].max_depth for name in parts})

    def _adopt(self, name: str, data: PanoramaDataModule) -> None:
        for setting in _COMMON:
            if getattr(data, setting) not in (_default(type(data), setting), getattr(self, setting)):
                raise InputError(f"The mixture's dataset {name} has a {setting} of its own. Give data.{setting}.")
            setattr(data, setting, getattr(self, setting))
        if data.augmentation == Augmentation():
            data.augmentation = self.augmentation


def _check(datasets: dict[str, PanoramaDataModule], weights: dict[str, float] | None, epoch_size: int | None) -> None:
    if not datasets:
        raise InputError("data.datasets is empty. Give each dataset a name, a class_path and its init_args.")
    for name, data in datasets.items():
        if not re.fullmatch(r"\w+", str(name)):
            raise InputError(f"The mixture has a dataset named {name!r}; use only letters, digits and underscores.")
        if isinstance(data, MixtureDataModule):
            raise InputError(f"The mixture's dataset {name} is a mixture too. List its datasets beside the others.")
    if weights is not None and weights.keys() != datasets.keys():
        raise InputError(
            f"data.weights names {', '.join(weights) or 'nothing'}. Give a weight to each of {', '.join(datasets)}."
        )
    if wrong := [name for name, weight in (weights or {}).items() if not 0 < weight < math.inf]:
        raise InputError(f"data.weights.{wrong[0]} must be above 0. To leave a dataset out, remove it.")
    if epoch_size is not None and not 1 <= epoch_size <= _MAX_EPOCH_SIZE:
        raise InputError(f"data.epoch_size is {epoch_size}; choose from 1 to {_MAX_EPOCH_SIZE:,}.")


def _default(kind: type, setting: str) -> Any:
    """A constructor argument's default, from the nearest class that names it."""
    arguments = (inspect.signature(base.__init__).parameters for base in kind.__mro__)  # type: ignore[misc]
    return next(named[setting].default for named in arguments if setting in named)

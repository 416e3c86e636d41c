"""Loaders and samplers for any source of panoramas."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from lightning import LightningDataModule
from torch.utils.data import DataLoader, DistributedSampler, Sampler

from depth360.data.augment import Augmentation
from depth360.data.cache import CachedSplit, SplitCache, open_caches
from depth360.data.check import range_fault, warnings_about
from depth360.data.dataset import Batch, EpochSampler, PanoramaDataset, expand_batch
from depth360.data.depth_files import MAX_DEPTH
from depth360.data.overlap import ALLOW, among, overlaps
from depth360.data.source import AbsentSplitError, Source, Split
from depth360.data.workers import worker_options
from depth360.errors import InputError, some
from depth360.geometry.sphere import MAX_HEIGHT
from depth360.machine import loader_workers
from depth360.metrics.protocol import INDOOR_RANGE
from depth360.metrics.table import Part

_SPLITS: dict[str, tuple[Split, ...]] = {"fit": ("train", "val"), "validate": ("val",), "test": ("test",)}


class PanoramaDataModule(LightningDataModule):
    """Serves a dataset from a cache at the working height. A subclass supplies :meth:`source`.

    Args:
        height: Panoramas are resized to height × 2·height.
        batch_size: Panoramas per batch on each device.
        effective_batch_size: Panoramas per optimiser step, however many devices there are. They share it out, and
            accumulate gradients if a share is more than batch_size. By default, batch_size for each device.
        num_workers: Loader processes per device. By default up to 8, leaving two cores for training.
        augmentation: Random changes to training panoramas.
        cache_dir: Where to keep the cache. By default $DEPTH360_CACHE, or the user's cache folder.
        max_depth: The dataset's range in metres. Truth beyond it is left out of the loss, and of the standard
            protocol, which chooses best.ckpt.
        allow_overlap: Accept splits that share pictures, as in an overfitting check. The scores are marked.
    """

    generated = False  # whether results are labelled as being on generated scenes
    skip_damaged = False
    disjoint_splits = False  # whether the splits cannot share a picture, so that fit need not read the test split

    def __init__(
        self,
        height: int = 256,
        batch_size: int = 4,
        effective_batch_size: int | None = None,
        num_workers: int | None = None,
        augmentation: Augmentation = Augmentation(),  # noqa: B008 (it is immutable)
        cache_dir: Path | None = None,
        max_depth: float = INDOOR_RANGE,
        allow_overlap: bool = False,
    ) -> None:
        super().__init__()
        if not 8 <= height <= MAX_HEIGHT:
            raise InputError(f"data.height is {height}; choose from 8 to {MAX_HEIGHT}.")
        if batch_size < 1 or (num_workers or 0) < 0:
            raise InputError("data.batch_size must be 1 or more, and data.num_workers 0 or more.")
        if not 0 < max_depth <= MAX_DEPTH:
            raise InputError(f"data.max_depth is {max_depth}; give metres, above 0 and up to {MAX_DEPTH:g}.")
        self.max_depth = max_depth
        self.allow_overlap = allow_overlap
        self.height = height
        self.batch_size = batch_size
        self.num_workers = num_workers
        self.effective_batch_size = effective_batch_size
        self.train_batch_size = batch_size
        self.augmentation = augmentation
        self.cache_dir = cache_dir
        self.name: str = type(self).__name__.removesuffix("DataModule").lower()  # what results call the dataset
        self.splits: dict[Split, CachedSplit] = {}
        self.resume_at = (0, 0)  # the epoch and batch at which a continued run goes on

    def source(self, split: Split) -> Source:
        """The panoramas of one split. It is asked only for the splits that a command uses."""
        raise NotImplementedError

    def rename(self, name: str) -> None:
        self.name = name

    def apart(self) -> dict[str, PanoramaDataModule]:
        """The datasets that are checked and tested one by one: this one, unless it is a mixture."""
        return {self.name: self}

    def parts(self, split: Split) -> list[Part]:
        """Of a mixture, the datasets that a loaded split is made of."""
        return []

    def setup(self, stage: str) -> None:
        wanted = _SPLITS[stage]
        if stage == "fit" and self.trainer and not self.trainer.limit_val_batches:
            wanted = ("train",)
        if any(split not in self.splits for split in wanted):
            self.load(*wanted)
            if stage == "fit":
                self.check_overlap()
        if stage == "fit" and (trainer := self.trainer):
            trainer.accumulate_grad_batches = self.share_batch(trainer.world_size, trainer.accumulate_grad_batches)

    def load(self, *splits: Split) -> None:
        """Make the splits ready to serve."""
        self.accept(self.cache_all({split: self.source(split) for split in splits if split not in self.splits}))

    def cache(self, split: Split) -> CachedSplit:
        """Bring one split's cache up to date. Faulty samples are listed in the result."""
        return self.cache_all({split: self.source(split)})[split]

    def cache_all(self, sources: Mapping[Split, Source]) -> dict[Split, CachedSplit]:
        """The same for several splits, whose space is checked before any is decoded."""
        caches = [SplitCache(source, self.height, self.cache_dir, self.name, key) for key, source in sources.items()]
        return dict(zip(sources, open_caches(caches), strict=True))

    def check_overlap(self, trained_on: np.ndarray | None = None) -> None:
        """Refuse to train if the loaded splits share pictures with each other or with the test split.

        ``trained_on`` are the pictures behind the weights to fine-tune, which the test split must not hold either.
        """
        if self.allow_overlap or self.disjoint_splits:
            return
        splits = dict(self.splits)
        if "test" not in splits:
            with suppress(AbsentSplitError):
                splits["test"] = self.cache("test")
        if faults := overlaps(splits):
            raise InputError("\n".join([f"The splits of {self.name} share pictures.", *faults, ALLOW]))
        if trained_on is not None and "test" in splits and (seen := among(splits["test"], trained_on)):
            raise InputError(
                f"The weights in init_from were trained on {len(seen)} test panoramas: {some(seen)}. Remove those, or "
                f"start from other weights. {ALLOW}"
            )

    def accept(self, splits: dict[Split, CachedSplit]) -> None:
        """Serve these splits, unless a file is at fault or the depth does not suit the range."""
        faults = [message for cached in splits.values() for _, message in cached.faults]
        if faults and (not self.skip_damaged or not all(splits.values())):
            remedy = "Fix them" + ("" if self.skip_damaged else ", or leave them out with --data.skip_damaged true")
            raise InputError(
                "\n".join([f"Samples of {self.name} that cannot be used ({len(faults)}):", *faults, f"{remedy}."])
            )
        for split, cached in splits.items():
            if not cached:
                raise InputError(f"The {split} split of {self.name} is empty. Give it at least one panorama.")
            if fault := range_fault(split, cached, self.max_depth):
                raise InputError(fault)
        self.splits |= splits

    def warnings(self, split: Split) -> list[str]:
        """Doubts about a loaded split, from the quickest of data check's checks."""
        return [] if self.generated else warnings_about(split, self.splits[split], self.max_depth)

    def describe(self, split: Split) -> dict[str, Any]:
        """What a result records about the data."""
        cached = self.splits[split]
        return {
            "name": self.name,
            "generated": self.generated,
            "split": split,
            "height": self.height,
            "max_depth": self.max_depth,
            "panoramas": len(cached),
            "fingerprint": cached.fingerprint(),
            "partial": cached.partial,
            "skipped": [name for name, _ in cached.faults],
        } | ({"variant": cached.variant} if cached.variant else {})

    def share_batch(self, processes: int, accumulated: int) -> int:
        """Set ``train_batch_size`` so as to keep the effective batch size, and return the batches to accumulate."""
        if (total := self.effective_batch_size) is None:
            return accumulated
        remedy = "Change it, which departs from the recipe, or set it to null to give each device data.batch_size."
        if total < self.batch_size:
            raise InputError(
                f"data.effective_batch_size ({total}) is below data.batch_size ({self.batch_size}). {remedy}"
            )
        share, left_over = divmod(total, processes * accumulated)
        if left_over:
            among = f"{processes} devices" + f" × {accumulated} accumulated batches" * (accumulated > 1)
            raise InputError(f"data.effective_batch_size ({total}) cannot be shared evenly among {among}. {remedy}")
        self.train_batch_size = max(size for size in range(1, self.batch_size + 1) if share % size == 0)
        return total // (processes * self.train_batch_size)

    def training_set(self, seed: int = 0) -> PanoramaDataset:
        """The panoramas of one epoch."""
        return PanoramaDataset(self.splits["train"], self.augmentation, seed)

    def train_dataloader(self) -> DataLoader[Any]:
        seed = int(os.environ.get("PL_GLOBAL_SEED", 0))
        dataset = self.training_set(seed)
        # Adding the epoch to a small seed, as the sampler does, would give seeds 0 and 1 the same orders.
        sampler = EpochSampler(dataset, *self._world(), seed=seed << 20)
        if self.trainer:
            # On resuming, workers start before Lightning sets the epoch.
            sampler.set_epoch(self.trainer.fit_loop.epoch_progress.current.processed)  # type: ignore[attr-defined]
            sampler.resume_at = self.resume_at[0], self.resume_at[1] * self.train_batch_size
        return self._loader(dataset, sampler, self.train_batch_size)

    def val_dataloader(self) -> DataLoader[Any] | list[Any]:
        return self.ordered_loader("val") if "val" in self.splits else []

    def test_dataloader(self) -> DataLoader[Any]:
        return self.ordered_loader("test")

    def ordered_loader(self, split: Split, sharded: bool = True) -> DataLoader[Any]:
        """A split without augmentation. Shards are padded with repeats, which the metrics drop."""
        dataset = PanoramaDataset(self.splits[split])
        sampler: Sampler[int] = DistributedSampler(dataset, *(self._world() if sharded else (1, 0)), shuffle=False)
        return self._loader(dataset, sampler, self.batch_size)

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Batch:
        return expand_batch(batch)

    def _world(self) -> tuple[int, int]:
        return (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)

    def workers(self, processes: int) -> int:
        """The loader workers of each of this machine's training ``processes``."""
        return loader_workers(processes) if self.num_workers is None else self.num_workers

    def _loader(self, dataset: PanoramaDataset, sampler: Sampler[Any], batch_size: int) -> DataLoader[Any]:
        workers = self.workers(self.trainer.num_devices if self.trainer else 1)
        return DataLoader(
            dataset,
            batch_size,
            sampler=sampler,
            persistent_workers=workers > 0,
            pin_memory=self.trainer is not None and self.trainer.strategy.root_device.type == "cuda",
            **worker_options(workers),
        )

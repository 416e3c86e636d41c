"""A memory-mapped cache of decoded panoramas at one height.

A cache is a file of fixed-size slots and a log with one line per sample read. Both only grow, under a lock, and a line
is written once its slot is on disk. So a killed build loses a few slots at most, a changed file costs one new slot, a
file copied over with the same content costs none, and jobs that are already reading are never disturbed.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from depth360.data.cache_folders import LOCK, LOG, SLOTS, default_cache_dir, mark_in_use
from depth360.data.source import Panorama, Source
from depth360.data.workers import refuse_unguarded_script, worker_options
from depth360.errors import InputError
from depth360.machine import available_cpus
from depth360.storage import describe_size, file_lock, take_lock

_FORMAT = 3  # raise it with any change to the slots or to how files are decoded
_MAKE_ROOM = (
    "Free some space (`depth360 data cache` lists the caches), lower data.height, or set data.cache_dir or "
    "DEPTH360_CACHE to another folder."
)
_SLOTS_PER_SYNC = 32
_SAMPLED_PANORAMAS = 256
_SAMPLED_ROWS = 32


class Entry(NamedTuple):
    """One line of the log."""

    stamp: str
    name: str
    slot: int
    digest: str
    color_file: int  # a hash of the colour file alone,
    color_pixels: int  # and one of its pixels at this height
    valid: float  # the share of pixels with a depth
    nearest: float  # metres, as are the next two; 0 without any depth
    median: float
    farthest: float


@dataclass(frozen=True)
class CachedSplit:
    """The readable panoramas of a source. It holds no open file, so it is cheap to send to a worker."""

    file: Path
    height: int
    ids: list[str]
    entries: list[Entry]
    faults: list[tuple[str, str]]  # the id of each unpaired or unreadable sample, and a message naming its file
    scene_of: Mapping[str, str]
    expected: int  # as in Source
    found: int
    unread: Sequence[str]
    variant: str

    @property
    def partial(self) -> bool:
        """Whether the copy of the dataset is incomplete, or samples had to be left out."""
        return self.found < self.expected or bool(self.faults)

    def scenes(self) -> set[str]:
        return {self.scene_of[name] for name in self.ids if name in self.scene_of}

    def spread(self, count: int) -> list[int]:
        """The indices of up to ``count`` panoramas, spread evenly over the split."""
        return np.unique(np.arange(count) * len(self) // count).tolist() if self else []

    def typical_depth(self) -> float:
        """The median of the panoramas' median depths in metres, or 0 if none has any."""
        return float(np.median([entry.median for entry in self.entries if entry.valid] or [0]))

    def share_within(self, nearest: float, farthest: float) -> float:
        """About what share of the measured depth lies in (``nearest``, ``farthest``] metres."""
        known = [index for index, entry in enumerate(self.entries) if entry.valid]
        if all(nearest < self.entries[k].nearest and self.entries[k].farthest <= farthest for k in known):
            return float(bool(known))
        step = max(self.height // _SAMPLED_ROWS, 1)
        chosen = known[:: max(len(known) // _SAMPLED_PANORAMAS, 1)]
        depth = np.stack([self[index][1][step // 2 :: step, ::step].copy() for index in chosen])
        return int(((depth > nearest) & (depth <= farthest)).sum()) / max(int((depth > 0).sum()), 1)

    def pictures(self) -> np.ndarray:
        """n×2 int64 hashes. Two panoramas show the same picture if they share one.

        The first finds a file under any name and at any height. The second finds the same pixels in another file.
        """
        return np.array([(entry.color_file, entry.color_pixels) for entry in self.entries], np.int64).reshape(-1, 2)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Read-only H×2H×3 uint8 RGB and H×2H float32 metres, 0 where missing."""
        # Mapping one slot at a time keeps the resident size flat, however large the cache.
        layout = _slot_layout(self.height)
        slot = np.memmap(self.file, layout, "r", self.entries[index].slot * layout.itemsize, (1,))
        return np.asarray(slot["rgb"][0]), np.asarray(slot["depth"][0])

    def fingerprint(self) -> str:
        """Identifies the samples and their content, whatever their order, location or height."""
        content = sorted(zip(self.ids, (entry.digest for entry in self.entries), strict=True))
        return short_hash(json.dumps(content))


class SplitCache:
    """The cache of one split at one height. Making this object reads its log, and decodes nothing yet.

    Args:
        source: The split.
        height: The working height.
        cache_dir: The folder of all caches.
        dataset: The dataset's name, for messages and listings.
        split: The split's name, for messages.
    """

    def __init__(
        self, source: Source, height: int, cache_dir: Path | None = None, dataset: str = "dataset", split: str = ""
    ) -> None:
        self.source = source
        self.height = height
        self.dataset = dataset
        self.label = f"{dataset} {split}".strip()
        name = f"{source.key.split()[0]}-{height}-{short_hash(f'{_FORMAT} {source.key}')}"
        self.folder = (cache_dir or default_cache_dir()).absolute() / name
        self._stamps = [short_hash(source.stamp(index)) for index in range(len(source.ids))]
        self._errors: dict[str, str] = {}
        with self._reporting_errors():
            self._entries, _ = _read_log(self.folder, height)

    def bytes_needed(self) -> int:
        """The space for the samples that were never cached. One whose file was only touched needs none."""
        names = {entry.name for entry in self._entries.values()}
        samples = zip(self.source.ids, self._stamps, strict=True)
        new = sum(stamp not in self._entries and name not in names for name, stamp in samples)
        return new * _slot_layout(self.height).itemsize

    def open(self) -> CachedSplit:
        """Bring the cache up to date, decoding on every core."""
        source = self.source
        mark_in_use(self.folder, self.dataset, source.key)
        if not self._entries.keys() >= set(self._stamps):
            with self._reporting_errors(), self._locked():
                self._extend()
        samples = list(zip(source.ids, self._stamps, strict=True))
        return CachedSplit(
            self.folder / SLOTS,
            self.height,
            [name for name, stamp in samples if stamp in self._entries],
            [self._entries[stamp] for stamp in self._stamps if stamp in self._entries],
            [*source.unpaired, *((name, self._errors[stamp]) for name, stamp in samples if stamp in self._errors)],
            source.scenes or {},
            source.expected,
            source.found,
            source.unread,
            source.variant,
        )

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write the cache of {self.label} in {self.folder}: {error.strerror}. {_MAKE_ROOM} What was "
                "already cached is kept."
            ) from error

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = file_lock(self.folder / LOCK)
        if not take_lock(lock):
            refuse_unguarded_script()
            tqdm.write(f"Waiting for another job that is preparing {self.folder}")
            take_lock(lock, -1)
        try:
            yield
        finally:
            lock.release()

    def _extend(self) -> None:
        """Append the panoramas that the cache lacks."""
        self._entries, log_size = _read_log(self.folder, self.height)
        slot_of = {entry.digest: entry.slot for entry in self._entries.values()}
        missing = {stamp: index for index, stamp in enumerate(self._stamps) if stamp not in self._entries}
        decoded = zip(missing.items(), _decode(self.source, list(missing.values()), self.height), strict=True)
        bar = tqdm(decoded, f"Preparing {self.label}", len(missing), unit="panorama", delay=0.5, mininterval=0.5)
        progress = iter(bar)
        with (self.folder / SLOTS).open("ab") as slots, (self.folder / LOG).open("ab") as log:
            slots.truncate(len(slot_of) * _slot_layout(self.height).itemsize)
            log.truncate(log_size)
            for _ in range(0, len(missing) + 1, _SLOTS_PER_SYNC):
                lines = []
                for (stamp, index), result in islice(progress, _SLOTS_PER_SYNC):
                    if isinstance(result, str):
                        self._errors[stamp] = result
                        continue
                    (rgb, depth, digest), summary = result
                    if digest not in slot_of:
                        slots.write(np.ascontiguousarray(depth, "<f4").data)
                        slots.write(np.ascontiguousarray(rgb).data)
                        slot_of[digest] = len(slot_of)
                    self._entries[stamp] = Entry(stamp, self.source.ids[index], slot_of[digest], digest, *summary)
                    lines.append(json.dumps(self._entries[stamp]) + "\n")
                slots.flush()
                os.fsync(slots.fileno())
                log.write("".join(lines).encode())
                log.flush()


def open_caches(caches: Sequence[SplitCache]) -> list[CachedSplit]:
    """Open the caches of one dataset, unless together they need more space than is free."""
    if needed := sum(cache.bytes_needed() for cache in caches):
        folder = caches[0].folder
        free = shutil.disk_usage(next(path for path in folder.parents if path.exists())).free
        if needed > free:
            raise InputError(
                f"The cache of {caches[0].dataset} at height {caches[0].height} needs {describe_size(needed)}, but "
                f"{folder.parent} has {describe_size(free)} free. {_MAKE_ROOM}"
            )
    return [cache.open() for cache in caches]


def _read_log(folder: Path, height: int) -> tuple[dict[str, Entry], int]:
    """The entries whose line and slot are both whole, by stamp, and the bytes that their lines take."""
    try:
        lines = (folder / LOG).read_bytes().split(b"\n")[:-1]
        whole_slots = (folder / SLOTS).stat().st_size // _slot_layout(height).itemsize
    except FileNotFoundError:
        return {}, 0
    entries = {}
    size = 0
    for line in lines:
        try:
            entry = Entry(*json.loads(line))
        except ValueError, TypeError:
            break
        if entry.slot >= whole_slots:
            break
        entries[entry.stamp] = entry
        size = size + len(line) + 1
    return entries, size


Decoded = tuple[Panorama, tuple[int, int, float, float, float, float]] | str  # with the rest of its Entry


class _Decoder(Dataset[Decoded]):
    def __init__(self, source: Source, height: int) -> None:
        self.source = source
        self.height = height

    def __getitem__(self, index: int) -> Decoded:
        try:
            panorama = self.source.read(index, self.height)
            color_file = self.source.color_bytes(index)
        except InputError as error:
            return str(error)
        size = self.height, 2 * self.height
        if (panorama.rgb.shape, panorama.rgb.dtype, panorama.depth.shape) != ((*size, 3), np.uint8, size):
            return f"{self.source.ids[index]}: {type(self.source).__name__}.read must return H×2H×3 uint8 and H×2H."
        # Blank pictures, such as failed renders, are all alike. Only their depth tells them apart.
        whole = panorama.digest.encode(errors="surrogateescape")
        blank = (panorama.rgb[0] == panorama.rgb[0, 0]).all() and (panorama.rgb == panorama.rgb[0]).all()
        contents = (whole, whole) if blank else (color_file or whole, panorama.rgb.tobytes())
        hashes = _as_number(contents[0]), _as_number(contents[1])
        known = panorama.depth[panorama.depth > 0]
        if not known.size:
            return panorama, (*hashes, 0.0, 0.0, 0.0, 0.0)
        median = np.median(known[:: max(known.size // 4096, 1) | 1])
        valid = known.size / panorama.depth.size
        return panorama, (*hashes, valid, float(known.min()), float(median), float(known.max()))


def _decode(source: Source, indices: Sequence[int], height: int) -> Iterator[Decoded]:
    workers = min(available_cpus(), len(indices) // 2, 32)
    options = worker_options(workers if workers > 1 else 0)
    return iter(DataLoader(_Decoder(source, height), None, sampler=indices, collate_fn=_unchanged, **options))


def _as_number(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


def _unchanged(item: Any) -> Any:
    return item


def _slot_layout(height: int) -> np.dtype:
    return np.dtype([("depth", "<f4", (height, 2 * height)), ("rgb", "u1", (height, 2 * height, 3))])


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]

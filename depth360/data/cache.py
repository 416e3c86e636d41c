"""A memory-mapped cache of decoded panoramas at one height.

A cache is a file of fixed-size slots and a log with one line per sample read. Both only grow, under a lock, and a line
is written once its slot is on disk. So a killed build loses a few slots at most, a changed file costs one new slot, a
file copied over with the same content costs none, and jobs that are already reading are never disturbed.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import platformdirs
import torch
from filelock import FileLock, Timeout
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from depth360.data.source import Panorama, Source
from depth360.errors import InputError

CPU_SHARE = "DEPTH360_JOB_CPUS"
_FORMAT = 1  # raise it with any change to the slots or to how files are decoded
_SLOTS_PER_SYNC = 32


class Entry(NamedTuple):
    """One line of the log."""

    stamp: str
    slot: int
    digest: str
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

    @property
    def partial(self) -> bool:
        """Whether the copy of the dataset is incomplete, or samples had to be left out."""
        return self.found < self.expected or bool(self.faults)

    def scenes(self) -> set[str]:
        return {self.scene_of[name] for name in self.ids if name in self.scene_of}

    def typical_depth(self) -> float:
        """The median of the panoramas' median depths in metres, or 0 if none has any."""
        return float(np.median([entry.median for entry in self.entries if entry.valid] or [0]))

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
        return _hash(json.dumps(content))


def default_cache_dir() -> Path:
    return Path(os.environ.get("DEPTH360_CACHE") or platformdirs.user_cache_dir("depth360"))


def available_cpus() -> int:
    """The cores that this job may use. A study or a sweep gives each of its jobs a share."""
    if share := os.environ.get(CPU_SHARE):
        return int(share)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def prepare(source: Source, height: int, cache_dir: Path | None = None, label: str = "panoramas") -> CachedSplit:
    """Bring the cache of ``source`` at ``height`` up to date, decoding on every core, and open it."""
    folder = (cache_dir or default_cache_dir()) / f"{source.key.split()[0]}-{height}-{_hash(f'{_FORMAT} {source.key}')}"
    stamps = [_hash(source.stamp(index)) for index in range(len(source.ids))]
    errors: dict[str, str] = {}
    try:
        entries, _ = _read_log(folder, height)
        if not entries.keys() >= set(stamps):
            entries = _extend(folder, source, stamps, height, label, errors)
    except OSError as error:
        raise InputError(
            f"Cannot write the cache in {folder}: {error.strerror}. It needs "
            f"{len(stamps) * _slot_layout(height).itemsize / 1e9:.2g} GB for {label}. Free some space, or set "
            "data.cache_dir or DEPTH360_CACHE to another folder. What was already cached is kept."
        ) from error
    samples = list(zip(source.ids, stamps, strict=True))
    return CachedSplit(
        folder / "slots.bin",
        height,
        [name for name, stamp in samples if stamp in entries],
        [entries[stamp] for stamp in stamps if stamp in entries],
        [*source.unpaired, *((name, errors[stamp]) for name, stamp in samples if stamp in errors)],
        source.scenes or {},
        source.expected,
        source.found,
    )


def _extend(
    folder: Path, source: Source, stamps: list[str], height: int, label: str, errors: dict[str, str]
) -> dict[str, Entry]:
    """Append the panoramas that the cache lacks and return all its entries. Unreadable ones go into ``errors``."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        tqdm.write(f"Waiting for another job that is preparing {folder}")
        lock.acquire()
    try:
        entries, log_size = _read_log(folder, height)
        slot_of = {entry.digest: entry.slot for entry in entries.values()}
        missing = {stamp: index for index, stamp in enumerate(stamps) if stamp not in entries}
        decoded = zip(missing, _decode(source, list(missing.values()), height), strict=True)
        progress = iter(tqdm(decoded, f"Preparing {label}", len(missing), unit="panorama", delay=0.5, mininterval=0.5))
        with (folder / "slots.bin").open("ab") as slots, (folder / "log.jsonl").open("ab") as log:
            slots.truncate(len(slot_of) * _slot_layout(height).itemsize)
            log.truncate(log_size)
            for _ in range(0, len(missing) + 1, _SLOTS_PER_SYNC):
                lines = []
                for stamp, result in islice(progress, _SLOTS_PER_SYNC):
                    if isinstance(result, str):
                        errors[stamp] = result
                        continue
                    panorama, statistics = result
                    if panorama.digest not in slot_of:
                        slots.write(np.ascontiguousarray(panorama.depth, "<f4").data)
                        slots.write(np.ascontiguousarray(panorama.rgb).data)
                        slot_of[panorama.digest] = len(slot_of)
                    entries[stamp] = Entry(stamp, slot_of[panorama.digest], panorama.digest, *statistics)
                    lines.append(json.dumps(entries[stamp]) + "\n")
                slots.flush()
                os.fsync(slots.fileno())
                log.write("".join(lines).encode())
                log.flush()
        return entries
    finally:
        lock.release()


def _read_log(folder: Path, height: int) -> tuple[dict[str, Entry], int]:
    """The entries whose line and slot are both whole, by stamp, and the bytes that their lines take."""
    try:
        lines = (folder / "log.jsonl").read_bytes().split(b"\n")[:-1]
        whole_slots = (folder / "slots.bin").stat().st_size // _slot_layout(height).itemsize
    except FileNotFoundError:
        return {}, 0
    entries, size = {}, 0
    for line in lines:
        try:
            entry = Entry(*json.loads(line))
        except ValueError, TypeError:
            break
        if entry.slot >= whole_slots:
            break
        entries[entry.stamp], size = entry, size + len(line) + 1
    return entries, size


Decoded = tuple[Panorama, tuple[float, float, float, float]] | str


class _Decoder(Dataset[Decoded]):
    def __init__(self, source: Source, height: int) -> None:
        self.source, self.height = source, height

    def __getitem__(self, index: int) -> Decoded:
        try:
            panorama = self.source.read(index, self.height)
        except InputError as error:
            return str(error)
        size = self.height, 2 * self.height
        if (panorama.rgb.shape, panorama.rgb.dtype, panorama.depth.shape) != ((*size, 3), np.uint8, size):
            return f"{self.source.ids[index]}: {type(self.source).__name__}.read must return H×2H×3 uint8 and H×2H."
        known = panorama.depth[panorama.depth > 0]
        if not known.size:
            return panorama, (0.0, 0.0, 0.0, 0.0)
        median = np.median(known[:: max(known.size // 4096, 1) | 1])
        return panorama, (known.size / panorama.depth.size, float(known.min()), float(median), float(known.max()))


def _decode(source: Source, indices: Sequence[int], height: int) -> Iterator[Decoded]:
    workers = min(available_cpus(), len(indices) // 2, 32)
    loader = DataLoader(
        _Decoder(source, height),
        batch_size=None,
        sampler=indices,
        num_workers=workers if workers > 1 else 0,
        collate_fn=_unchanged,
        worker_init_fn=single_threaded,
        generator=torch.Generator(),  # or a cold cache would draw from the seed that initialises the network
    )
    return iter(loader)


def single_threaded(_worker: int) -> None:
    """Keep a loader worker's OpenCV from starting threads of its own."""
    cv2.setNumThreads(0)


def _unchanged(item: Any) -> Any:
    return item


def _slot_layout(height: int) -> np.dtype:
    return np.dtype([("depth", "<f4", (height, 2 * height)), ("rgb", "u1", (height, 2 * height, 3))])


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]

"""The folders that hold dataset caches: where they are, who is using them, and removing them."""

import os
import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import platformdirs
from filelock import BaseFileLock

from depth360.errors import InputError
from depth360.storage import file_lock, read_json, take_lock, write_json

SLOTS = "slots.bin"
LOG = "log.jsonl"
LOCK = "lock"
_ABOUT = "about.json"
_READERS = "readers"
_NAME = re.compile(r".+-(\d+)-[0-9a-f]{16}")
_reading: dict[Path, BaseFileLock] = {}  # held until the process ends


class CacheFolder(NamedTuple):
    path: Path
    dataset: str
    source: str
    height: int
    size: int  # bytes
    last_used: datetime
    in_use: bool


def default_cache_dir() -> Path:
    return Path(os.environ.get("DEPTH360_CACHE") or platformdirs.user_cache_dir("depth360")).expanduser()


def mark_in_use(folder: Path, dataset: str, source: str) -> None:
    """Name the cache for listings, and keep it from being cleared while this process lives."""
    if folder in _reading and (folder / _ABOUT).exists():
        return
    with suppress(OSError, InputError):  # a cache that is read-only cannot be cleared either
        (folder / _READERS).mkdir(parents=True, exist_ok=True)
        _other_readers(folder)
        _reading[folder] = file_lock(folder / _READERS / _own_name())
        take_lock(_reading[folder], 1)
        if not (folder / _ABOUT).exists():
            write_json(folder / _ABOUT, {"dataset": dataset, "source": source})
        (folder / _ABOUT).touch()


def find_caches(cache_dir: Path) -> Iterator[CacheFolder]:
    for log in sorted(cache_dir.glob(f"*/{LOG}")):
        folder = log.parent
        if name := _NAME.fullmatch(folder.name):
            described = (folder / _ABOUT).exists()
            about = read_json(folder / _ABOUT) if described else {"dataset": "unknown", "source": "an earlier release"}
            files = [file.stat() for file in folder.iterdir() if file.name in (SLOTS, LOG, _ABOUT)]
            yield CacheFolder(
                folder,
                about["dataset"],
                about["source"],
                height=int(name[1]),
                size=sum(file.st_size for file in files),
                last_used=datetime.fromtimestamp(max(file.st_mtime for file in files)),
                in_use=os.access(folder, os.W_OK) and _other_readers(folder),
            )


def clear(cache: CacheFolder) -> None:
    try:
        shutil.rmtree(cache.path)
    except OSError as error:
        raise InputError(f"Cannot remove {cache.path}: {error.strerror}. Remove it by hand.") from error


def _other_readers(folder: Path) -> bool:
    """Whether another live process uses the cache. The marks of dead ones are removed."""
    alive = False
    for mark in (folder / _READERS).glob("*"):
        if mark.name != _own_name():
            lock = file_lock(mark)
            if not os.access(mark, os.W_OK) or not take_lock(lock):  # another user's may be alive
                alive |= mark.exists()
            else:
                mark.unlink(missing_ok=True)
                lock.release()
    return alive


def _own_name() -> str:
    return f"{platform.node()}-{os.getpid()}"

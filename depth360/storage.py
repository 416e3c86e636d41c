"""Writing files so that a killed job or a full disk leaves the old version whole."""

import errno
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import yaml
from filelock import BaseFileLock, FileLock, Timeout

from depth360.errors import InputError

FORMAT_VERSION = 2  # of checkpoints, run.json, metrics.json, study.json and sweep.json


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write to a sibling of ``path`` that takes its place once it is complete."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except (OSError, RuntimeError) as error:
        cause = error if isinstance(error, OSError) else error.__context__  # torch.save wraps the OSError
        if not isinstance(cause, OSError):
            raise
        raise InputError(f"Cannot write {path}: {cause.strerror}. Fix that and run the command again.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def hold(folder: Path, patience: float = 0) -> Iterator[bool]:
    """Make ``folder`` and keep other jobs out of it, or yield False if one is still there after ``patience`` seconds.

    The hold ends with the process, however that ends.
    """
    lock = file_lock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = take_lock(lock, patience)
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from error
    try:
        yield held
    finally:
        lock.release()


def file_lock(path: Path) -> BaseFileLock:
    """A lock that the system frees when its process dies. filelock's fallback, a marker file, would stay behind."""
    return FileLock(path, fallback_to_soft=False)


def take_lock(lock: BaseFileLock, patience: float = 0) -> bool:
    """Take the lock, unless it is still held after ``patience`` seconds. A negative patience has no end."""
    try:
        lock.acquire(patience)
    except Timeout:
        return False
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        raise InputError(
            f"The file system of {Path(lock.lock_file).parent} lacks file locks ({error.strerror}), which keep two "
            "jobs from writing the same files. Use a folder on another one, or have it mounted with flock."
        ) from error
    return True


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe_size(size: float) -> str:
    """Bytes in decimal units, such as 1.5 TB."""
    unit, scale = next((u for u in (("TB", 1e12), ("GB", 1e9)) if size >= u[1]), ("MB", 1e6))
    return f"{size / scale:.1f} {unit}"


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_yaml(path: Path, value: Any) -> None:
    write_text(path, yaml.safe_dump(value, sort_keys=False, allow_unicode=True))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). Restore it, or use another folder.") from error


def spreadsheet_text(text: str) -> str:
    """Quote text that a spreadsheet would otherwise run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text

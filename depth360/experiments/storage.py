"""Writing files so that a killed job or a full disk leaves the old version whole."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import yaml
from filelock import FileLock, Timeout

from depth360.errors import InputError

FORMAT_VERSION = 1  # of run.json, metrics.json, study.json and sweep.json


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
        raise InputError(f"Cannot write {path}: {cause.strerror}. Mend that and run the command again.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def hold(folder: Path, patience: float = 0) -> Iterator[bool]:
    """Make ``folder`` and keep other jobs out of it, or yield False if one is still there after ``patience`` seconds.

    The hold ends with the process, however that ends.
    """
    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout):
            lock.acquire(patience)
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from error
    try:
        yield lock.is_locked
    finally:
        lock.release()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_yaml(path: Path, value: Any) -> None:
    write_text(path, yaml.safe_dump(value, sort_keys=False, allow_unicode=True))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). Restore it, or use another folder.") from error


def read_versioned(path: Path) -> dict[str, Any]:
    """Read one of this project's JSON files, unless a newer release wrote it."""
    content = read_json(path)
    if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
        raise InputError(f"{path} was not written by depth360. Move it, or give another folder.")
    if content["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer release. Upgrade depth360.")
    return content


def spreadsheet_text(text: str) -> str:
    """Quote text that a spreadsheet would otherwise run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text

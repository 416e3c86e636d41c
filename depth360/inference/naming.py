"""Finding photos, and naming their results so that nothing is overwritten but earlier results of the same photo."""

import hashlib
import itertools
import json
import os
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from depth360.data import files
from depth360.data.layouts.walk import walk
from depth360.errors import InputError
from depth360.runs.basis import Basis

RESULT_SUFFIXES = (".png", ".npy", ".exr", ".ply", ".preview.jpg")
BASES = "rests_on"  # a text entry of the PNG


class Task(NamedTuple):
    photo: Path
    name: Path  # of its results, which each add a suffix to it
    mark: str  # their pictures' comment: which photo they are of, and which suffixes were written
    renamed: bool  # whether its usual name was taken
    bases: dict[str, Basis]  # for each suffix, what that file rests on once the task is done, if that is known
    outdated: list[str]  # the suffixes of earlier files that stay, and rest on something else

    def file(self, suffix: str) -> Path:
        return Path(f"{self.name}{suffix}")


def plan(
    paths: Sequence[Path], out: Path, suffixes: Collection[str], basis: Basis, ignored: Path | None = None
) -> list[Task]:
    """A task for each photo but ``ignored``, to write files with these suffixes. A folder's tree is repeated."""
    tasks = []
    taken = set()
    for photo, relative in _find(paths, ignored):
        mark = files.PREDICTED + _identity(photo, out)
        for attempt, name in enumerate(_names(photo, out / relative)):
            comment = files.predicted_from(Path(f"{name}.png")) or ""
            own = set(comment.removeprefix(mark).split()) if comment.startswith(mark) else set()
            present = {suffix for suffix in RESULT_SUFFIXES if os.path.lexists(f"{name}{suffix}")}
            if (key := unicodedata.normalize("NFC", str(name)).casefold()) not in taken and present <= own:
                staying = sorted(present - {*suffixes})
                earlier = {suffix: one for suffix, one in _bases(name).items() if suffix in staying} if staying else {}
                outdated = [suffix for suffix in staying if suffix not in earlier or earlier[suffix].changes(basis)]
                listing = " ".join([mark, *sorted({*present, *suffixes})])
                tasks.append(
                    Task(photo, name, listing, attempt > 0, earlier | dict.fromkeys(suffixes, basis), outdated)
                )
                taken.add(key)
                break
    return tasks


def _bases(name: Path) -> dict[str, Basis]:
    """What the PNG of earlier results says that each of them rests on."""
    with suppress(OSError, ValueError, TypeError), Path(f"{name}.png").open("rb") as file:
        stored = json.loads(files.read_header(file).info.get(BASES, "{}"))
        return {suffix: Basis(**parts) for suffix, parts in stored.items()}
    return {}


def _identity(photo: Path, out: Path) -> str:
    """Differs for another photo at the same path, survives moving both folders, and tells nobody the path."""
    place = os.path.relpath(os.path.realpath(photo), out.resolve())
    status = photo.stat() if os.access(photo, os.R_OK) else None
    stamp = (status.st_size, status.st_mtime_ns) if status else None
    return hashlib.sha256(ascii((place, stamp)).encode()).hexdigest()


def _find(paths: Sequence[Path], ignored: Path | None) -> list[tuple[Path, str]]:
    """Each photo once, with its path below the folder that was given. Pictures that predict wrote are no photos."""
    found: dict[Path, tuple[Path, str]] = {}
    for path in paths:
        if path.is_dir():
            names = [
                n for n in sorted(walk(path)) if n.lower().endswith(files.COLOR_SUFFIXES + files.UNSUPPORTED_COLOR)
            ]
            inside = [(path / name, name) for name in names]
        elif path.exists():
            inside = [(path, path.name)] * (path.suffix not in (".npy", ".exr", ".ply") or not _has_own_png(path))
        else:
            raise InputError(f"There is no file or folder {path}.")
        for photo, relative in inside:
            if not files.predicted_from(photo):
                found.setdefault(Path(os.path.realpath(photo)), (photo, relative))
    if ignored:
        found.pop(ignored.resolve(), None)
    if not found:
        raise InputError(f"No photo ({', '.join(files.COLOR_SUFFIXES)}) is in {', '.join(map(str, paths))}.")
    return list(found.values())


def _has_own_png(path: Path) -> bool:
    return files.predicted_from(path.with_suffix(".png")) is not None


def _names(photo: Path, usual: Path) -> Iterator[Path]:
    yield usual.with_name(photo.stem)
    yield usual.with_name(f"{photo.absolute().parent.name}_{photo.stem}")
    yield from (usual.with_name(f"{photo.stem}_{number}") for number in itertools.count(2))

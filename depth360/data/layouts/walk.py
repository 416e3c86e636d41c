"""Listing a dataset's files and pairing them by identifier."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from depth360.data.pairs import Pair
from depth360.errors import InputError

RIVALS = ": both belong to sample"
Found = dict[str, Pair | str]  # for each id, its pair, or a message that says why it has none


def walk(root: Path, below: str = "", skip: Callable[[str], object] = lambda _: False) -> Iterator[str]:
    """Every file in ``root/below``, as a path from ``root`` with forward slashes.

    It follows links, and passes over dot files and the folders whose name ``skip`` accepts.
    """
    pending: list[tuple[str, tuple[str, ...]]] = [(below, ())] if (root / below).is_dir() else []
    while pending:
        folder, links = pending.pop()
        try:
            with os.scandir(f"{root}/{folder}") as scan:
                entries = [entry for entry in scan if not entry.name.startswith((".", "__MACOSX", "lost+found"))]
        except OSError as error:
            raise InputError(f"{root / folder} cannot be listed: {error.strerror}. Check its permissions.") from error
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            if not entry.is_dir():
                yield path
            elif skip(entry.name):
                continue
            elif not entry.is_symlink():
                pending.append((path, links))
            elif (target := os.path.realpath(entry)) not in links and not (root / folder).resolve().is_relative_to(
                target
            ):
                pending.append((path, (*links, target)))


def match_by_id(root: Path, colors: Iterable[tuple[str, str]], depths: Iterable[tuple[str, str]]) -> Found:
    """Pair colour and depth files, each given as (id, path)."""
    candidates: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for kind, paths in enumerate((colors, depths)):
        for name, path in paths:
            candidates[unicodedata.normalize("NFC", name)][kind].append(path)
    found: Found = {}
    for name, (rgb, depth) in candidates.items():
        if len(rgb) == len(depth) == 1:
            found[name] = Pair(name, rgb[0], depth[0])
        elif rgb and depth:
            rivals = " and ".join(str(root / path) for path in sorted(rgb if len(rgb) > 1 else depth))
            found[name] = f"{rivals}{RIVALS} {name}. Remove one."
        else:
            found[name] = f"{root / (rgb or depth)[0]}: has no {'depth' if rgb else 'colour'} file."
    return found

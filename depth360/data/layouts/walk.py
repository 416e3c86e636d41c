"""Listing a dataset's files and pairing them by identifier."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from depth360.data.pairs import Pair


def walk(root: Path, below: str = "") -> Iterator[str]:
    """Every file in ``root/below``, as a path from ``root`` with forward slashes. Follows links; skips dot files."""

    def visit(relative: str, ancestors: frozenset[str]) -> Iterator[str]:
        folder = os.path.realpath(root / relative)
        if folder in ancestors or not Path(folder).is_dir():
            return
        with os.scandir(folder) as entries:
            found = [(entry.name, entry.is_dir()) for entry in entries if not entry.name.startswith((".", "__MACOSX"))]
        for name, is_folder in found:
            path = f"{relative}/{name}" if relative else name
            yield from visit(path, ancestors | {folder}) if is_folder else (path,)

    return visit(below, frozenset())


def match_by_id(
    root: Path, colors: Iterable[tuple[str, str]], depths: Iterable[tuple[str, str]]
) -> tuple[list[Pair], list[tuple[str, str]]]:
    """Pair (id, path) colour and depth files. Returns the pairs sorted by id, and (id, message) for the rest."""
    found: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for kind, paths in enumerate((colors, depths)):
        for name, path in paths:
            found[unicodedata.normalize("NFC", name)][kind].append(path)
    pairs, unpaired = [], []
    for name, (rgb, depth) in sorted(found.items()):
        if len(rgb) == len(depth) == 1:
            pairs.append(Pair(name, rgb[0], depth[0]))
        elif rgb and depth:
            rivals = " and ".join(str(root / path) for path in sorted(rgb if len(rgb) > 1 else depth))
            unpaired.append((name, f"{rivals}: both belong to sample {name}. Remove one."))
        else:
            lacking = "depth" if rgb else "colour"
            unpaired.append((name, f"{root / (rgb or depth)[0]}: has no {lacking} file. Add one, or remove this file."))
    return pairs, unpaired

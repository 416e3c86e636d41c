"""Listing a dataset's files and pairing them by identifier."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from depth360.data.pairs import Pair
from depth360.errors import InputError

# What operating systems, network drives and archivers leave among a user's files.
LITTER = re.compile(
    r"\..*|__MACOSX.*|lost\+found|Icon\r|(eh)?thumbs\.db|desktop\.ini|\$RECYCLE\.BIN|System Volume Information|~\$.*"
    r"|.*Zone\.Identifier|@eaDir|@Recycle|@Recently-Snapshot|@__thumb|#recycle|[#~]snapshot",
    re.IGNORECASE | re.DOTALL,
)
# Where a sample has a file of one of these types, its files of other types are passed over.
_PREFERRED = (".png", ".jpg", ".jpeg", ".exr", ".npy")
RIVALS = ": both belong to sample"
Found = dict[str, Pair | str]  # for each id, its pair, or a message that says why it has none


def walk(root: Path, below: str = "", skip: Callable[[str], object] = lambda _: False) -> Iterator[str]:
    """Every file in ``root/below``, as a path from ``root`` with forward slashes.

    It follows links, and passes over litter and the folders whose name ``skip`` accepts.
    """
    pending: list[tuple[str, tuple[str, ...]]] = [(below, ())] if (root / below).is_dir() else []
    while pending:
        folder, links = pending.pop()
        try:
            with os.scandir(f"{root}/{folder}") as scan:
                entries = [entry for entry in scan if not LITTER.fullmatch(entry.name)]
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


def preferred[Name: (str, Path)](paths: list[Name]) -> list[Name]:
    """Of one sample's files, those of the commonest types if it has any."""
    return [path for path in paths if str(path).lower().endswith(_PREFERRED)] or paths


class File(NamedTuple):
    """A file that is named like one half of a sample."""

    id: str
    path: str
    readable: bool  # whether it is of a type that the dataset is read from


def match_by_id(root: Path, colors: Iterable[File], depths: Iterable[File], tree: str) -> tuple[Found, list[str]]:
    """Pair colour and depth files. ``tree`` describes the expected paths, for messages.

    Also returns the paths that are in no pair and in no message.
    """
    samples: dict[str, tuple[list[File], list[File]]] = defaultdict(lambda: ([], []))
    for kind, group in enumerate((colors, depths)):
        for file in group:
            samples[unicodedata.normalize("NFC", file.id)][kind].append(file)
    found: Found = {}
    unread = []
    for name, halves in samples.items():
        rgb, depth = (preferred([file.path for file in half if file.readable]) for half in halves)
        named = [*rgb, *depth]
        if len(rgb) == len(depth) == 1:
            found[name] = Pair(name, rgb[0], depth[0])
        elif rgb and depth:
            rivals = " and ".join(str(root / path) for path in sorted(rgb if len(rgb) > 1 else depth))
            found[name] = f"{rivals}{RIVALS} {name}. Remove one."
        elif all(halves):
            named.append(unsupported := halves[1 if rgb else 0][0].path)
            found[name] = (
                f"{root / unsupported}: is of an unsupported type. Convert it, so that the dataset holds {tree}."
            )
        elif named:
            found[name] = f"{root / named[0]}: has no {'depth' if rgb else 'colour'} file."
        unread += [file.path for half in halves for file in half if file.path not in named]
    return found, unread

"""Split lists, in the forms that the field's repositories publish."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from depth360.data.depth_files import DEPTH_SUFFIXES
from depth360.data.files import COLOR_SUFFIXES, UNSUPPORTED_COLOR
from depth360.errors import InputError

# A path ends at a known suffix, not at a space, since folder names may hold spaces.
_SUFFIX = "|".join(map(re.escape, (*COLOR_SUFFIXES, *UNSUPPORTED_COLOR, *DEPTH_SUFFIXES)))
_PATH = re.compile(rf"""[\s,;"']*(.+?(?:{_SUFFIX}))(?=[\s,;"']|$)""", re.IGNORECASE)
_HEADER = re.compile(r"\W*(rgb|colou?r|image)\w*\W+depth[^./]*$|sep=.$", re.IGNORECASE)  # as spreadsheets save them


class Listed(NamedTuple):
    rgb: str  # as written, but with forward slashes
    depth: str | None  # None if the list names colour files alone
    place: str  # where it was written, for messages


def read_list(path: Path) -> list[Listed]:
    """Read a text list, or Pano3D's YAML map from each building to its colour files.

    A text line holds the colour path and the depth path, and further columns are ignored. In 3D60's lines of nine
    paths, those are the first and the fourth. Blank lines, lines that start with ``#`` and a header are skipped.
    """
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"The list {path} cannot be read: {error.strerror}. Check its path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"The list {path} is not UTF-8 text. Save it as UTF-8.") from error
    listed = _buildings(text, path) if path.suffix.lower() in (".yaml", ".yml") else _lines(text, path)
    if not listed:
        raise InputError(f"The list {path} is empty. Write a colour path and a depth path on each line.")
    return listed


def _lines(text: str, path: Path) -> list[Listed]:
    listed: list[Listed] = []
    for number, line in enumerate(text.replace("\\", "/").split("\n"), 1):
        if not line.strip(" \t,;") or line.lstrip().startswith("#") or (not listed and _HEADER.match(line)):
            continue
        columns = []
        place = f"{path}, line {number}"
        position = 0
        while match := _PATH.match(line, position):
            columns.append(match[1])
            position = match.end()
        if len(columns) < 2 or (len(columns) != 9 and "_color_0_" in columns[1]):
            raise InputError(
                f"{place}: expected a colour path and a depth path, but found {line.strip()[:160]!r}. "
                "Correct or remove that line; the file may have been cut short, or name an unsupported format."
            )
        listed.append(Listed(columns[0], columns[3 if len(columns) == 9 else 1], place))
    return listed


def _buildings(text: str, path: Path) -> list[Listed]:
    try:
        # The base loaders keep every name as text, even one like 007 or No.
        buildings = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)) or {}
    except yaml.YAMLError as error:
        raise InputError(f"The list {path} cannot be read as YAML: {error}") from error
    if not isinstance(buildings, dict) or not all(isinstance(names, list) for names in buildings.values()):
        raise InputError(f"The list {path} must map each building to a list of its colour files.")
    return [Listed(f"{b}/{name}", None, f"{path}, building {b}") for b, names in buildings.items() for name in names]

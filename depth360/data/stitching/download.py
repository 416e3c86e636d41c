"""Finding houses and their files in the official download, zipped, unpacked or both."""

import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from depth360.data.layouts.matterport3d import HOUSES
from depth360.data.layouts.walk import LITTER, walk
from depth360.errors import InputError

SKYBOX = "matterport_skybox_images"
DEPTH = "undistorted_depth_images"
CAMERAS = "undistorted_camera_parameters"
_PARTS = {name for kind in (SKYBOX, DEPTH, CAMERAS) for name in (kind, f"{kind}.zip")}
_DEEPEST_HOUSE = 4  # folders below the root
_DAMAGE = (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error)


class House(NamedTuple):
    """A house's name, and every folder of that name: unzipping in place makes a second one inside the first."""

    name: str
    folders: list[Path]


class File(NamedTuple):
    """A file on disk, or a member of an open archive."""

    path: Path
    archive: zipfile.ZipFile | None = None
    member: str = ""

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.archive else str(self.path)

    def read(self) -> bytes:
        """The file's bytes. A member's are checked against the archive's checksum."""
        try:
            return self.archive.read(self.member) if self.archive else self.path.read_bytes()
        except RuntimeError as error:  # a password, or a compression that zipfile lacks
            raise InputError(f"{self} is packed in an unsupported way. Unpack the archive first.") from error
        except _DAMAGE as error:
            raise InputError(_unreadable(self, error)) from error


class Part:
    """One of a house's three kinds of files, such as its depth views. Archives stay open as long as ``stack``.

    Attributes:
        files: For each base name in lower case, its copies: the unpacked ones first.
    """

    def __init__(self, house: House, kind: str, stack: ExitStack) -> None:
        self.files: dict[str, list[File]] = defaultdict(list)
        self._usual_place = house.folders[0] / kind
        self._places: list[Path] = []
        self._faults: list[str] = []
        for folder in self._find(house, kind):
            self._add_folder(folder)
        for archive in self._find(house, f"{kind}.zip"):
            self._add_archive(archive, stack)

    def load[T](self, name: str, decode: Callable[[File], T]) -> T:
        """Decode the first sound copy of a file. Unpacking that was cut short leaves a bad one beside a good one."""
        faults = []
        for file in self.files.get(name, ()):
            try:
                return decode(file)
            except InputError as error:
                faults.append(str(error))
        raise InputError(faults[0] if faults else self.explain_absence(name))

    def explain_absence(self, name: str) -> str:
        """Why a file is not there. With a common cause, the words are the same for every file."""
        if self._faults:
            return self._faults[0]
        if not self.files:
            return f"{self._usual_place} is missing or empty, zipped or not. Download it."
        return f"{self._places[-1]} lacks {name}. Download it again."

    def _find(self, house: House, name: str) -> list[Path]:
        """The house's folders or archives of this name, in upper or lower case."""
        found = []
        for folder in house.folders:
            try:
                found += sorted(path for path in folder.iterdir() if path.name.lower() == name)
            except OSError as error:
                self._faults.append(_unreadable(folder, error))
        self._places += found
        return found

    def _add_folder(self, folder: Path) -> None:
        try:
            for path in sorted(walk(folder)):
                self._add(path, File(folder / path))
        except InputError as error:
            self._faults.append(str(error))

    def _add_archive(self, path: Path, stack: ExitStack) -> None:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
        except (*_DAMAGE, NotImplementedError) as error:
            self._faults.append(_unreadable(path, error))
            return
        for member in archive.namelist():
            self._add(member, File(path, archive, member))

    def _add(self, path: str, file: File) -> None:
        *folders, name = re.split(r"[/\\]", path)
        if name and not any(LITTER.fullmatch(part) for part in (*folders, name) if part != "."):
            self.files[name.lower()].append(file)


def find_houses(root: Path) -> list[House]:
    """The houses in ``root``, which may be one house, the folder of houses, or a folder above that, by name."""
    root = Path(os.path.normpath(root.absolute()))
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give --root the folder of the Matterport3D download.")
    folders = defaultdict(list)
    for folder in _house_folders(root, _DEEPEST_HOUSE):
        folders[folder.name].append(folder)
    if not folders:
        raise InputError(
            f"{root} holds no Matterport3D house. Give --root the download, where v1/scans/HOUSE/ has {SKYBOX}, "
            f"{DEPTH} and {CAMERAS} as zip files or folders."
        )
    return [House(name, folders[name]) for name in sorted(folders)]


def _house_folders(folder: Path, levels: int) -> Iterator[Path]:
    if _has_parts(folder):
        yield folder
        if _has_parts(folder / folder.name):
            yield folder / folder.name
    elif levels:
        below = [path for path in _entries(folder) if path.is_dir()]
        found = [house for child in below for house in _house_folders(child, levels - 1)]
        yield from found
        # An official house beside the others that has none of its parts is to be reported, not passed over.
        names = {house.name for house in found}
        if any(child.name in names for child in below):
            yield from (child for child in below if child.name in HOUSES and child.name not in names)


def _has_parts(folder: Path) -> bool:
    return any(path.name.lower() in _PARTS for path in _entries(folder))


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not LITTER.fullmatch(path.name))
    except OSError:
        return []


def _unreadable(file: object, error: Exception) -> str:
    if cause := getattr(error, "strerror", None):
        return f"{file} cannot be read: {cause}. Fix that, or download it again."
    return f"{file} is damaged or cut short. Download it again."

"""What describes a dataset on disk."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from types import MappingProxyType

from depth360.data.layouts.walk import File, Found, match_by_id, walk
from depth360.data.lists import Listed
from depth360.data.pairs import Pair
from depth360.data.source import Split

_SUFFIX_PATTERN = re.compile(r"\\\.(\w+|\(\?:[\w?|]+\))\$$")  # finds the \.png$ or \.(?:jpe?g|png)$ of an arrangement


class Layout:
    """How a dataset names its files, what its depth means, and how it is split.

    Attributes:
        tree: The expected paths, for messages.
        arrangements: For each way in which the dataset is found, the ends of its colour and depth paths as regular
            expressions. Their groups, joined by slashes, are the sample's id. Earlier ones are preferred.
        unrelated: A regular expression for the names of folders that need not be searched.
        depth_scale: Metres per unit in integer depth files.
        nearest: Depths of at most this many metres mean "missing".
        official: The splits that :meth:`split_of` knows, each with its number of panoramas, or 0 if that is unknown.
            Without ``val``, scenes are held out from training.
        strict: Whether a listed sample with neither file is a fault, and not just a sign of an incomplete copy.
        independent_splits: Whether each split has its own ids, and may repeat another's samples.
    """

    tree: str
    arrangements: Sequence[tuple[str, str]] = ()
    unrelated: str = ""
    depth_scale: float | None = None
    nearest: float = 0.0
    official: Mapping[Split, int] = MappingProxyType({})
    strict: bool = False
    independent_splits: bool = False

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def unread(self) -> set[str]:
        """The files met so far that are named like samples but not read."""
        return set()

    def float_scale(self, pairs: Sequence[Pair], channel: str | None) -> float:
        """Metres per unit in the float depth files of these samples."""
        return 1.0

    def variant(self, pairs: Sequence[Pair]) -> str:
        """How these samples were made, where copies of the dataset differ in that. Results record it."""
        return ""

    def split_of(self, name: str) -> Split | None:
        """The official split of the sample with this id, if it has one."""
        return None

    def scene_of(self, name: str) -> str:
        """The room or building of the sample with this id: the unit that splits must not share; or the id."""
        return name.partition("/")[0]

    def sample_id(self, match: re.Match[str]) -> str:
        return "/".join(match.groups())

    def includes(self, name: str) -> bool:
        """Whether a listed sample belongs to the part of the dataset that is in use."""
        return True

    def paths(self) -> Iterable[str]:
        return walk(self.root, skip=re.compile(self.unrelated, re.IGNORECASE).fullmatch)

    def built_in(self, split: Split) -> Found:
        """The samples on disk that belong to an official split."""
        return {name: entry for name, entry in self.found.items() if self.split_of(name) == split}

    @cached_property
    def found(self) -> Found:
        """Every sample on disk."""
        paths = list(self.paths())
        found: Found = {}
        for patterns in self._patterns:
            colors, depths = (self._named_like(pattern, paths) for pattern in patterns)
            for name, entry in self.pair_up(colors, depths).items():
                if name not in found or (isinstance(entry, Pair) and not isinstance(found[name], Pair)):
                    found[name] = entry
        return found

    def pair_up(self, colors: Iterable[File], depths: Iterable[File]) -> Found:
        found, unread = match_by_id(self.root, colors, depths, self.tree)
        self.unread.update(unread)
        return found

    def _named_like(self, pattern: re.Pattern[str], paths: Sequence[str]) -> list[File]:
        """The paths that match, and those that would with another suffix."""
        any_type = re.compile(_SUFFIX_PATTERN.sub(lambda _: r"\.\w+$", pattern.pattern), pattern.flags)
        matches = filter(None, map(any_type.search, paths))
        return [File(self.sample_id(match), match.string, bool(pattern.search(match.string))) for match in matches]

    def listed_id(self, listed: Listed) -> str:
        """The id of a list's entry: the dataset's own where its colour path has a known form, or else that path."""
        matches = (color.search(listed.rgb) for color, _ in self._patterns)
        match = next(filter(None, matches), None)
        return self.sample_id(match) if match else str(PurePosixPath(listed.rgb).with_suffix("")).lstrip("/")

    def locate(self, name: str, listed: Listed) -> Pair | str | None:
        """A list's entry on disk: its pair, a message if it lacks one file, or None if it lacks both.

        The paths are tried as written. If they have a known form, the same sample in another arrangement also serves.
        """
        rgb, depth = (self._existing(path) if path else None for path in listed[:2])
        if rgb and depth:
            return Pair(name, rgb, depth)
        for color_form, depth_form in self._patterns:
            depth_match = depth_form.search(listed.depth or "")
            if color_form.search(listed.rgb) and (
                not listed.depth or (depth_match and self.sample_id(depth_match) == name)
            ):
                return self.lookup(name)
        if not listed.depth:
            return f"{listed.place}: {listed.rgb} is not a colour file of this dataset. List colour and depth paths."
        if rgb or depth or self.strict:
            absent = [path for path, there in ((listed.rgb, rgb), (listed.depth, depth)) if not there]
            return f"{listed.place}: there is no {' and no '.join(absent)} in {self.root}."
        return None

    def lookup(self, name: str) -> Pair | str | None:
        return self.found.get(name)

    def _existing(self, path: str) -> str | None:
        """Lists mark paths from the root with a leading slash, so that reading comes before the absolute one."""
        return next((option for option in (path.lstrip("/"), path) if (self.root / option).is_file()), None)

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], re.Pattern[str]]]:
        def ending(pattern: str) -> re.Pattern[str]:
            return re.compile(f"(?:^|/){pattern}$", re.IGNORECASE)

        return [(ending(color), ending(depth)) for color, depth in self.arrangements]

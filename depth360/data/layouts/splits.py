"""Choosing a split's samples, from a layout's official splits and the user's lists."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from depth360.data.depth_files import DepthEncoding, DepthKind
from depth360.data.layouts.base import Layout
from depth360.data.lists import Listed, read_list
from depth360.data.pairs import FilePairs, Pair
from depth360.data.source import AbsentSplitError, Split
from depth360.errors import InputError

HELD_OUT_SHARE = 0.05

Members = dict[str, Pair | str | None]  # for each id: its pair, why it has none, or None if it is not on disk


class Splits:
    """The splits of one dataset. A list replaces the official split of the same name.

    Validation samples are never trained on, and neither split ever holds a test sample.
    """

    def __init__(
        self,
        layout: Layout,
        lists: Mapping[Split, Path | None],
        depth_channel: str | None,
        depth_kind: DepthKind,
        keep_sparse: bool,
    ) -> None:
        self.layout = layout
        self.depth_channel = depth_channel
        self.depth_kind = depth_kind
        self.keep_sparse = keep_sparse
        self.lists = {split: path for split, path in lists.items() if path}
        self._entries: dict[Split, dict[str, Listed]] = {}
        self._members: dict[Split, Members] = {}

    def source(self, split: Split) -> FilePairs:
        layout = self.layout
        held_out = split != "test" and "val" not in self.lists and "val" not in layout.official
        origin = "train" if held_out else split
        members = pool = self._stated(origin)
        if split != "test":
            members = pool = self._without_test(origin, pool)
        if held_out:
            scenes = self._held_out_scenes(pool)
            members = {
                name: entry for name, entry in pool.items() if (layout.scene_of(name) in scenes) == (split == "val")
            }
        elif split == "train" and not layout.independent_splits:
            members = {name: entry for name, entry in pool.items() if not self._belongs(name, "val")}
        if not any(members.values()):
            raise self._absent(split, origin, single_scene=held_out and any(pool.values()))

        names = sorted(members)
        pairs = [entry for name in names if isinstance(entry := members[name], Pair)]
        float_scale = layout.float_scale(pairs, self.depth_channel)
        encoding = DepthEncoding(layout.depth_scale, float_scale, self.depth_channel, self.depth_kind)
        source = FilePairs(layout.root, pairs, encoding, layout.nearest, self.keep_sparse)
        source.unread = sorted(layout.unread)
        source.variant = layout.variant(pairs)
        source.unpaired = [(name, entry) for name in names if isinstance(entry := members[name], str)]
        source.scenes = {name: scene for name in names if (scene := layout.scene_of(name)) != name}
        source.found = sum(entry is not None for entry in self._stated(origin).values())
        # A shorter list may choose what to train on, but scores on part of a test set are partial.
        official = layout.official.get(origin, 0) if origin not in self.lists or origin == "test" else 0
        source.expected = max(len(self._stated(origin)), official)
        return source

    def _stated(self, split: Split) -> Members:
        """What the split's list, or else the official split, names."""
        if split not in self._members:
            if split in self.lists:
                self._members[split] = {n: self.layout.locate(n, entry) for n, entry in self._listed(split).items()}
            else:
                self._members[split] = dict(self.layout.built_in(split)) if split in self.layout.official else {}
        return self._members[split]

    def _listed(self, split: Split) -> dict[str, Listed]:
        if split not in self._entries:
            entries: dict[str, Listed] = {}
            for entry in read_list(self.lists[split]):
                name = self.layout.listed_id(entry)
                if name in entries:
                    raise InputError(f"{entry.place}: repeats {name} from {entries[name].place}. Remove one of them.")
                entries[name] = entry
            self._entries[split] = {name: entry for name, entry in entries.items() if self.layout.includes(name)}
        return self._entries[split]

    def _belongs(self, name: str, split: Split) -> bool:
        return name in self._listed(split) if split in self.lists else self.layout.split_of(name) == split

    def _without_test(self, split: Split, members: Members) -> Members:
        if self.layout.independent_splits:
            return members
        shared = [name for name in members if self._belongs(name, "test")]
        if shared and split in self.lists:
            raise InputError(
                f"{self.lists[split]} names {len(shared)} panoramas of the test split, such as {shared[0]}. Remove "
                f"them, leave data.{split}_list unset, or give a data.test_list without them."
            )
        return {name: entry for name, entry in members.items() if not self._belongs(name, "test")}

    def _held_out_scenes(self, pool: Members) -> set[str]:
        """About one scene in twenty, chosen by name alone, so that every copy of the dataset agrees."""
        scenes = {self.layout.scene_of(name) for name, entry in pool.items() if entry}
        draws = {
            scene: int(hashlib.sha256(scene.encode(errors="replace")).hexdigest()[:8], 16) / 16**8 for scene in scenes
        }
        ranked = sorted(scenes, key=draws.__getitem__)
        count = sum(draw < HELD_OUT_SHARE for draw in draws.values())
        return set(ranked[: min(max(count, 1), len(ranked) - 1)])

    def _absent(self, split: Split, origin: Split, single_scene: bool) -> InputError:
        root = self.layout.root
        advice = f"Check that data.root holds {self.layout.tree}"
        if single_scene:
            cause = "the training data has only one scene, so none can be held out. Give data.val_list."
        elif origin in self.lists:
            cause = f"nothing in {self.lists[origin]} is left for it under {root}. {advice}, and check the list."
        elif origin in self.layout.official:
            cause = f"none of its panoramas is under {root}. {advice}, or give data.{split}_list."
        else:
            cause = f"it is defined by a list file. Give data.{origin}_list."
        return AbsentSplitError(f"The {split} split is empty: {cause}")

"""The base of datasets that are files on disk."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from depth360.data.depth_files import DepthKind
from depth360.data.layouts.base import Layout
from depth360.data.layouts.splits import Splits
from depth360.data.source import Source, Split
from depth360.datamodules.base import PanoramaDataModule
from depth360.errors import InputError, check_choice


class FileDataModule(PanoramaDataModule):
    """A dataset under one folder. A subclass supplies :meth:`layout`.

    Args:
        root: The dataset's folder. By default the environment variable named after it, such as DEPTH360_STANFORD2D3D.
        train_list: A list file that replaces the official training split.
        val_list: The same for validation.
        test_list: The same for testing.
        skip_damaged: Leave out damaged and unpaired samples, and record their ids, instead of stopping.
        depth_channel: The channel of an EXR, or the array of an NPZ, that holds depth. By default it is found by name.
        depth_kind: ``ray`` if depth is the distance along the ray. ``cube_face`` if it is measured along the axis of
            each face of a cube, as when six perspective renders were stitched; it is then converted.
        keep_sparse: Resize depth made of points or scan lines so that they survive.
    """

    def __init__(
        self,
        root: Path | None = None,
        train_list: Path | None = None,
        val_list: Path | None = None,
        test_list: Path | None = None,
        skip_damaged: bool = False,
        depth_channel: str | None = None,
        depth_kind: DepthKind = "ray",
        keep_sparse: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_choice("data.depth_kind", depth_kind, get_args(DepthKind))
        self.root = root
        self.depth_channel = depth_channel
        self.depth_kind = depth_kind
        self.keep_sparse = keep_sparse
        self.skip_damaged = skip_damaged
        self.rename(self.name)
        self.lists: dict[Split, Path | None] = {"train": train_list, "val": val_list, "test": test_list}

    def rename(self, name: str) -> None:
        super().rename(name)
        self.variable = f"DEPTH360_{name.upper()}"

    def layout(self, root: Path) -> Layout:
        raise NotImplementedError

    def source(self, split: Split) -> Source:
        return self._splits.source(split)

    @cached_property
    def _splits(self) -> Splits:
        if not (root := self.root or os.environ.get(self.variable)):
            raise InputError(f"Give the folder of {self.name} with --data.root, or in the variable {self.variable}.")
        if not (root := Path(root).expanduser()).is_dir():
            raise InputError(f"There is no folder {root}. Correct {'data.root' if self.root else self.variable}.")
        lists = {split: Path(path) if path else None for split, path in self.lists.items()}
        return Splits(self.layout(root), lists, self.depth_channel, self.depth_kind, self.keep_sparse)

"""The base of datasets that are files on disk."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from depth360.data.layouts.base import Layout
from depth360.data.layouts.splits import Splits
from depth360.data.source import Source, Split
from depth360.datamodules.base import PanoramaDataModule
from depth360.errors import InputError


class FileDataModule(PanoramaDataModule):
    """A dataset under one folder. A subclass supplies :meth:`layout`.

    Args:
        root: The dataset's folder. By default the environment variable named after it, such as DEPTH360_STANFORD2D3D.
        train_list: A list file that replaces the official training split.
        val_list: The same for validation.
        test_list: The same for testing.
        skip_damaged: Leave out damaged and unpaired samples, and record their ids, instead of stopping.
    """

    def __init__(
        self,
        root: Path | None = None,
        train_list: Path | None = None,
        val_list: Path | None = None,
        test_list: Path | None = None,
        skip_damaged: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.root = root
        self.skip_damaged = skip_damaged
        self.variable = f"DEPTH360_{self.name.upper()}"
        self.lists: dict[Split, Path | None] = {"train": train_list, "val": val_list, "test": test_list}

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
        return Splits(self.layout(root), {split: Path(path) if path else None for split, path in self.lists.items()})

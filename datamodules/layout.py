"""A dataset whose layout the user describes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from depth360.data.layouts.base import Layout
from depth360.datamodules.files import FileDataModule
from depth360.errors import InputError


class LayoutDataModule(FileDataModule):
    """Files that a Layout class of your own describes.

    Args:
        layout: That class, with any arguments besides its root.
        name: What results call the dataset: letters, digits and underscores.
    """

    def __init__(self, layout: Callable[[Path], Layout], name: str = "custom", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not name.replace("_", "").isalnum():
            raise InputError(f"data.name is {name!r}; use only letters, digits and underscores.")
        self._make_layout = layout
        self.rename(name)

    def layout(self, root: Path) -> Layout:
        return self._make_layout(root)

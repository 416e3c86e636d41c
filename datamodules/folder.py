"""A user's own colour and depth files."""

from pathlib import Path
from typing import Any

from datamodules.base import PanoramaDataModule
from depth360.data.layouts.folder import folder_pairs
from depth360.data.source import Source, Split
from depth360.errors import InputError


class FolderDataModule(PanoramaDataModule):
    """Pairs in ``root/{train,val,test}/{rgb,depth}/``, matched by stem.

    Args:
        root: The dataset's folder.
        depth_scale: Metres per unit in integer depth files: 0.001 for millimetres. Float files hold metres.
    """

    def __init__(self, root: Path | None = None, depth_scale: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if depth_scale is not None and not 0 < depth_scale <= 1:
            raise InputError(f"data.depth_scale is {depth_scale}; give metres per unit, such as 0.001 for millimetres.")
        self.root, self.depth_scale = root, depth_scale

    def source(self, split: Split) -> Source:
        if self.root is None or not Path(self.root).is_dir():
            raise InputError(f"data.root is {self.root or 'not set'}. Give the dataset's folder with --data.root.")
        return folder_pairs(Path(self.root), split, self.depth_scale)

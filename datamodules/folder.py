"""A user's own colour and depth files."""

from pathlib import Path
from typing import Any

from depth360.data.layouts.base import Layout
from depth360.data.layouts.folder import Folder
from depth360.datamodules.files import FileDataModule
from depth360.errors import InputError


class FolderDataModule(FileDataModule):
    """Pairs in ``root/{train,val,test}/{rgb,depth}/``, matched by stem, or in any arrangement through lists.

    Args:
        depth_scale: Metres per unit in integer depth files: 0.001 for millimetres. Float files hold metres.
    """

    def __init__(self, depth_scale: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if depth_scale is not None and not 0 < depth_scale <= 1:
            raise InputError(f"data.depth_scale is {depth_scale}; give metres per unit, such as 0.001 for millimetres.")
        self.depth_scale = depth_scale

    def layout(self, root: Path) -> Layout:
        return Folder(root, self.depth_scale)

"""A user's own colour and depth files."""

from pathlib import Path
from typing import Any

from depth360.data.depth_files import MAX_DEPTH
from depth360.data.layouts.base import Layout
from depth360.data.layouts.folder import Folder
from depth360.datamodules.files import FileDataModule
from depth360.errors import InputError


class FolderDataModule(FileDataModule):
    """Pairs in ``root/{train,val,test}/{rgb,depth}/``, matched by stem, or in any arrangement through lists.

    Args:
        depth_scale: Metres per unit in the depth files: 0.001 for millimetres. Integer files need it. Where integer and
            float files are mixed, it is that of the integers alone.
        float_scale: Metres per unit in the float files, in place of that rule.
    """

    def __init__(self, depth_scale: float | None = None, float_scale: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for name, scale in (("depth_scale", depth_scale), ("float_scale", float_scale)):
            if scale is not None and not 0 < scale < MAX_DEPTH:
                raise InputError(f"data.{name} is {scale}; give metres per unit, such as 0.001 for millimetres.")
        self.depth_scale = depth_scale
        self.float_scale = float_scale

    def layout(self, root: Path) -> Layout:
        return Folder(root, self.depth_scale, self.float_scale)

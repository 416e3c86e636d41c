"""The field's public datasets. Each defaults to the height that papers use for it."""

from pathlib import Path
from typing import Any, Literal

from depth360.data.layouts.base import Layout
from depth360.data.layouts.matterport3d import Matterport3D
from depth360.data.layouts.pano3d import Pano3D, Pano3DSubset
from depth360.data.layouts.stanford2d3d import Stanford2D3D
from depth360.data.layouts.structured3d import Furniture, Lighting, Structured3D
from depth360.data.layouts.three_d60 import Subset3D60, ThreeD60
from depth360.datamodules.files import FileDataModule


class Stanford2D3DDataModule(FileDataModule):
    """Stanford2D3D. Validation holds out whole rooms from training.

    Args:
        height: Panoramas are resized to height × 2·height.
        fold: The official fold. Depth papers use 1, which tests on area 5.
    """

    def __init__(self, height: int = 512, fold: Literal[1, 2, 3] = 1, **kwargs: Any) -> None:
        super().__init__(height=height, **kwargs)
        self.fold = fold
        self.name += "" if fold == 1 else f"_fold{fold}"

    def layout(self, root: Path) -> Layout:
        return Stanford2D3D(root, self.fold)


class Matterport3DDataModule(FileDataModule):
    """Matterport3D, as stitched for UniFuse or BiFuse, split by its official houses.

    Args:
        height: Panoramas are resized to height × 2·height.
    """

    def __init__(self, height: int = 512, **kwargs: Any) -> None:
        super().__init__(height=height, **kwargs)

    def layout(self, root: Path) -> Layout:
        return Matterport3D(root)


class Structured3DDataModule(FileDataModule):
    """Structured3D's panoramas, split by its official scenes.

    Args:
        furniture: Which furnishing of each room.
        lighting: Which lighting of it.
    """

    def __init__(self, furniture: Furniture = "full", lighting: Lighting = "rawlight", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.furniture = furniture
        self.lighting = lighting

    def layout(self, root: Path) -> Layout:
        return Structured3D(root, self.furniture, self.lighting)


class ThreeD60DataModule(FileDataModule):
    """3D60, split by list files.

    Args:
        subset: Keep only the listed renders of this source.
    """

    def __init__(self, subset: Subset3D60 | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.subset = subset
        self.variable = "DEPTH360_3D60"
        self.name = f"3d60_{subset}" if subset else "3d60"

    def layout(self, root: Path) -> Layout:
        return ThreeD60(root, self.subset)


class Pano3DDataModule(FileDataModule):
    """Pano3D's renders of Matterport3D, or one of its GibsonV2 test sets.

    Args:
        height: Panoramas are resized to height × 2·height.
        subset: Which renders. gibson_medium and gibson_fullplus need Pano3D's YAML file as test_list.
        part: The folder under root to read, such as M3D_high, if several hold the same buildings or it is filmic.
    """

    def __init__(
        self, height: int = 512, subset: Pano3DSubset = "matterport3d", part: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(height=height, **kwargs)
        self.subset = subset
        self.part = part
        self.name += "" if subset == "matterport3d" else f"_{subset}"

    def layout(self, root: Path) -> Layout:
        return Pano3D(root, self.subset, self.part)

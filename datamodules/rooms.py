"""The built-in generated rooms."""

from typing import Any

from depth360.data.rooms import Rooms
from depth360.data.rooms.realism import Feature
from depth360.data.source import Source, Split
from depth360.datamodules.base import PanoramaDataModule
from depth360.errors import InputError

_MAX_SIZE = 1_000_000


class RoomsDataModule(PanoramaDataModule):
    """Generated houses with exact depth. Nothing is downloaded, and no two panoramas share a house.

    Args:
        train_size: Panoramas to train on.
        val_size: Panoramas to choose the best checkpoint on.
        test_size: Panoramas to test on.
        seed: Chooses the houses. It is apart from the training seed, so that runs can be compared.
        realism: What to add to the plain rooms, so that a model transfers to photos: any of ``architecture``,
            ``furniture``, ``textures``, ``light`` and ``tripod``.
        supersample: Below 512 rows, shade four samples for each pixel. It takes two or three times as long.
    """

    generated = disjoint_splits = True

    def __init__(
        self,
        train_size: int = 2000,
        val_size: int = 100,
        test_size: int = 200,
        seed: int = 0,
        realism: tuple[Feature, ...] = (),
        supersample: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.sizes = {"train": train_size, "val": val_size, "test": test_size}
        self.seed = seed
        self.realism = realism
        self.supersample = supersample

    def source(self, split: Split) -> Source:
        if not 1 <= self.sizes[split] <= _MAX_SIZE:
            state = "is empty" if self.sizes[split] < 1 else "is too large"
            raise InputError(f"The {split} split {state}. Set data.{split}_size to between 1 and {_MAX_SIZE:,}.")
        return Rooms(split, self.sizes[split], self.seed, self.realism, self.supersample)

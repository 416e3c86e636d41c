"""Building a DataModule from the data section of a config alone."""

from os import PathLike
from typing import Any, get_args

from depth360.data.cache import CachedSplit
from depth360.data.dataset import Panoramas
from depth360.data.source import AbsentSplitError, Split
from depth360.datamodules import PanoramaDataModule
from depth360.engine.arguments import Arguments, as_options
from depth360.engine.parser import Parser
from depth360.errors import InputError, check_choice
from depth360.runs.config import Config


class DataCommand:
    name = "data check"

    def __init__(self, arguments: list[str], changes: Config | None = None) -> None:
        parser = Parser(prog=f"depth360 {self.name}", description=self.__doc__ or "")
        parser.add_argument("-c", "--config", action="config", help="A config. Only its data section is read.")
        parser.add_subclass_arguments(PanoramaDataModule, "data", required=True)
        self.add_arguments(parser)
        self.config = parser.parse_args([*Arguments(arguments).only("data"), *as_options([changes or {}])])
        self.data: PanoramaDataModule = parser.build(self.config)["data"]

    def add_arguments(self, parser: Parser) -> None:
        pass

    def cache_all(self, data: PanoramaDataModule) -> dict[Split, CachedSplit]:
        """Prepare every split that this copy of the dataset has."""
        sources = {}
        absent = []
        for split in get_args(Split):
            try:
                sources[split] = data.source(split)
            except AbsentSplitError as error:
                absent.append(str(error))
        if not sources:
            raise InputError("\n".join(absent))
        for message in absent:
            print(f"note: {message}")
        return data.cache_all(sources)


def dataset(config: str | PathLike[str], split: Split = "test", **settings: Any) -> Panoramas:
    """One split of the dataset that a config names, as a PyTorch dataset without augmentation.

    Args:
        config: Any config with a data section, such as ``configs/data/folder.yaml``.
        split: ``train``, ``val`` or ``test``.
        settings: Changes to that section, such as ``root`` and ``height``.

    Returns:
        Items with ``rgb``, 3×H×2H in [0, 1]; ``depth`` in metres and its ``mask``, both 1×H×2H; ``id`` and ``index``.
    """
    check_choice("split", split, get_args(Split))
    data = DataCommand([f"--config={config}"], {"data": settings}).data
    data.load(split)
    return Panoramas(data.splits[split])

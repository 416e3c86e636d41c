"""The data check and data prepare commands."""

from pathlib import Path
from typing import get_args

import numpy as np

from datamodules import PanoramaDataModule
from depth360.data.cache import CachedSplit
from depth360.data.check import find_problems, save_contact_sheet
from depth360.data.source import AbsentSplitError, Split
from depth360.errors import InputError
from depth360.experiments.run import runs_folder
from depth360.experiments.storage import describe_size
from depth360.experiments.terminal import print_table
from lightning_modules.commands.arguments import Arguments
from lightning_modules.commands.parser import Parser


class DataCommand:
    name: str

    def __init__(self, arguments: list[str]) -> None:
        parser = Parser(prog=f"depth360 {self.name}", description=self.__doc__ or "")
        parser.add_argument("-c", "--config", action="config", help="A config. Only its data section is read.")
        parser.add_subclass_arguments(PanoramaDataModule, "data", required=True)
        self.add_arguments(parser)
        self.config = parser.parse_args(Arguments(arguments).only("data"))
        self.data: PanoramaDataModule = parser.build(self.config)["data"]

    def add_arguments(self, parser: Parser) -> None:
        pass

    def cache_all(self) -> dict[Split, CachedSplit]:
        """Prepare every split that this copy of the dataset has."""
        sources, absent = {}, []
        for split in get_args(Split):
            try:
                sources[split] = self.data.source(split)
            except AbsentSplitError as error:
                absent.append(str(error))
        if not sources:
            raise InputError("\n".join(absent))
        for message in absent:
            print(f"note: {message}")
        return self.data.cache_all(sources)


class Prepare(DataCommand):
    """Build a dataset's cache ahead of time. Other commands do so on first use."""

    name = "data prepare"

    def run(self) -> None:
        splits = self.cache_all()
        self.data.accept(splits)
        for split, cached in splits.items():
            skipped = f", {len(cached.faults)} skipped" if cached.faults else ""
            print(f"{split}: {len(cached)} panoramas{' (PARTIAL)' if cached.partial else ''}{skipped}")
        for file in {cached.file for cached in splits.values()}:
            print(f"Cache: {file.parent} ({describe_size(file.stat().st_size)})")


class Check(DataCommand):
    """Read every file of a dataset, report what is wrong with it, and draw a contact sheet."""

    name = "data check"

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--out", type=Path, default=runs_folder() / "data", help="The folder for the contact sheet."
        )

    def run(self) -> None:
        splits = self.cache_all()
        print(f"\n{self.data.name} at {self.data.height}×{2 * self.data.height}")
        header = (
            "Split",
            "Usable",
            "Faulty",
            "Found / expected",
            "Scenes",
            "Valid",
            "Depth (m)",
            "Typical",
            "Fingerprint",
        )
        print_table(header, [_row(split, cached) for split, cached in splits.items()])
        if any(splits.values()):
            save_contact_sheet(sheet := self.config["out"] / f"{self.data.name}.png", splits)
            print(f"Contact sheet: {sheet}")
        faults, notes = find_problems(splits, self.data.max_depth)
        for note in notes:
            print(f"note: {note}")
        if faults:
            raise InputError(f"{self.data.name} has faults ({len(faults)}):\n" + "\n".join(faults))
        print("No faults found.")


def _row(split: Split, cached: CachedSplit) -> list[object]:
    known = [entry for entry in cached.entries if entry.valid]
    return [
        f"{split} (PARTIAL)" if cached.partial else split,
        len(cached),
        len(cached.faults),
        f"{cached.found} / {cached.expected}" if cached.expected else "–",
        len(cached.scenes()) or "–",
        f"{np.mean([entry.valid for entry in cached.entries]):.1%}" if cached else "–",
        f"{min(e.nearest for e in known):.2f}–{max(e.farthest for e in known):.2f}" if known else "–",
        f"{cached.typical_depth():.2f}",
        cached.fingerprint(),
    ]

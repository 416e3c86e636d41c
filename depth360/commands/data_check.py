"""The data check command."""

from pathlib import Path

import numpy as np

from depth360.data.cache import CachedSplit
from depth360.data.check import find_problems
from depth360.data.contact_sheet import save_contact_sheet
from depth360.data.overlap import overlaps_between
from depth360.data.source import Split
from depth360.datamodules import PanoramaDataModule
from depth360.engine.data import DataCommand
from depth360.engine.parser import Parser
from depth360.errors import InputError
from depth360.runs.folder import runs_folder
from depth360.terminal import print_table

_HEADER = ("Split", "Usable", "Faulty", "Found / expected", "Scenes", "Valid", "Depth (m)", "Typical", "Fingerprint")


class DataCheck(DataCommand):
    """Read every file of a dataset, report what is wrong with it, and draw a contact sheet."""

    name = "data check"

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--out", type=Path, default=runs_folder() / "data", help="The folder for the contact sheet."
        )

    def run(self) -> None:
        faults = []
        noted = False
        datasets = self.data.apart()
        cached = {name: self.cache_all(data) for name, data in datasets.items()}
        for name, data in datasets.items():
            self._show(data, cached[name])
            own_faults, notes = find_problems(cached[name], data.max_depth)
            faults += [fault if data is self.data else f"{name}: {fault}" for fault in own_faults]
            noted |= bool(notes)
            for note in notes:
                print(f"note: {note}")
        faults += overlaps_between(cached)
        if faults:
            raise InputError(f"{self.data.name} has faults ({len(faults)}):\n" + "\n".join(faults))
        print("No faults found." + " Read the notes above." * noted)

    def _show(self, data: PanoramaDataModule, splits: dict[Split, CachedSplit]) -> None:
        variants = {cached.variant for cached in splits.values()} - {""}
        print(f"\n{', '.join([data.name, *sorted(variants)])} at {data.height}×{2 * data.height}")
        print_table(_HEADER, [_row(split, cached) for split, cached in splits.items()])
        if any(splits.values()):
            save_contact_sheet(sheet := self.config["out"] / f"{data.name}.png", splits)
            print(f"Contact sheet: {sheet}")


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

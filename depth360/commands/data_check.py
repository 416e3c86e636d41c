"""The data check command."""

from pathlib import Path

import numpy as np

from depth360.data.cache import CachedSplit
from depth360.data.check import find_problems, save_contact_sheet
from depth360.data.source import Split
from depth360.engine.data import DataCommand
from depth360.engine.parser import Parser
from depth360.errors import InputError
from depth360.runs.folder import runs_folder
from depth360.terminal import print_table


class DataCheck(DataCommand):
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

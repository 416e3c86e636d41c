"""The runs command."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from depth360.commands.options import OptionParser, user_path

if TYPE_CHECKING:
    from depth360.runs.listing import Summary

_STATUSES = ("running", "stopped", "failed", "finished", "damaged")
_TESTS = ("stands", "outdated", "none")
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))
_LONGEST_NOTE = 160  # characters in the table; the JSON has it whole
# What each order puts first: the best, the furthest, the newest. None comes last.
_ORDERS: dict[str, Callable[[Summary], Any]] = {
    "path": lambda run: run.path,
    "network": lambda run: run.network,
    "dataset": lambda run: run.dataset,
    "status": lambda run: _STATUSES.index(run.status),
    "progress": lambda run: run.progress and -run.progress,
    "best": lambda run: None if run.best is None else (run.monitor, -run.best if run.higher_is_better else run.best),
    "age": lambda run: run.updated and -datetime.fromisoformat(run.updated).timestamp(),
    "test": lambda run: run.test and _TESTS.index(run.test),
}


class Runs:
    """List every run under a folder, with its status, progress and best score, and whether its test still stands."""

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser("runs", self.__doc__)
        add = parser.add_argument
        add("folder", type=user_path, nargs="?", metavar="DIR", help="By default runs/, or $DEPTH360_RUNS.")
        add("--status", action="extend", nargs="+", choices=_STATUSES, help="Only runs with one of these.")
        add(
            "--test", action="extend", nargs="+", choices=_TESTS, help="Only runs whose test is in one of these states."
        )
        add("--network", metavar="TEXT", help="Only runs whose network's name holds this, in any case.")
        add("--dataset", metavar="TEXT", help="The same for the dataset that they train on.")
        add("--sort", choices=_ORDERS, default="path", help="The best, the furthest or the newest comes first.")
        add("--reverse", action="store_true", help="Turn the order round.")
        add("--json", action="store_true", help="Print a JSON list in place of the table.")
        self.options = parser.parse_args(arguments)

    def run(self) -> None:
        from depth360.runs.folder import runs_folder
        from depth360.runs.listing import list_runs
        from depth360.terminal import print_columns

        folder = self.options.folder or runs_folder()
        found = list_runs(folder)
        runs = self._sorted(list(filter(self._is_wanted, found)))
        if self.options.json:
            print(json.dumps(list(map(asdict, runs)), indent=2))
            return
        if runs:
            header = ["Run", "Network", "Dataset", "Status", "Progress", "Best", "Age", "Test", "Note"]
            print_columns([header, *map(_cells, runs)])
        counts = ", ".join(f"{count} {status}" for status, count in Counter(run.status for run in runs).most_common())
        shown = f"{len(runs)} of {len(found)}" if len(runs) < len(found) else len(runs)
        print(f"Runs in {folder}: {shown}" + f" ({counts})" * bool(runs))

    def _is_wanted(self, run: Summary) -> bool:
        options = self.options
        texts = ((options.network, run.network), (options.dataset, run.dataset))
        has_texts = all(wanted.casefold() in (name or "").casefold() for wanted, name in texts if wanted)
        return has_texts and run.status in (options.status or [run.status]) and run.test in (options.test or [run.test])

    def _sorted(self, runs: list[Summary]) -> list[Summary]:
        key = _ORDERS[self.options.sort]
        known = [run for run in runs if key(run) is not None]
        return sorted(known, key=key, reverse=self.options.reverse) + [run for run in runs if key(run) is None]


def _cells(run: Summary) -> list[str]:
    dataset = run.dataset and run.dataset + " (generated)" * bool(run.generated) + " (PARTIAL)" * bool(run.partial)
    progress = None
    if run.epochs is not None:
        limit = "" if run.max_epochs is None else f"/{run.max_epochs}"
        share = "" if run.progress is None else f"{int(100 * run.progress)}%, "
        progress = f"{share}{run.epochs:g}{limit} epochs"
    best = None if run.best is None else f"{run.best:.4f} {run.monitor}"
    status = run.status.upper() if run.status == "damaged" else run.status
    cells = [run.path, run.network, dataset, status, progress, best, run.updated and _age(run.updated), run.test]
    return [*(cell or "–" for cell in cells), run.note[:_LONGEST_NOTE] + "…" * (len(run.note) > _LONGEST_NOTE)]


def _age(updated: str) -> str:
    seconds = max((datetime.now(UTC) - datetime.fromisoformat(updated)).total_seconds(), 0)
    unit, length = next((pair for pair in _UNITS if seconds >= 2 * pair[1]), ("s", 1))
    return f"{int(seconds // length)} {unit}"

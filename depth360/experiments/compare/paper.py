"""A paper file: its tables and figures, and the files that they become."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depth360.errors import InputError, check_choice, some
from depth360.experiments.compare import formats, latex
from depth360.experiments.compare.cells import Table
from depth360.experiments.compare.costs import COSTS
from depth360.experiments.compare.entries import Entries, as_text, within
from depth360.experiments.compare.methods import Methods
from depth360.experiments.compare.selection import select
from depth360.experiments.compare.table import USUAL_METRICS, Layout, make_table
from depth360.runs.config import read_config
from depth360.storage import write_bytes, write_text

if TYPE_CHECKING:
    from depth360.experiments.compare.panoramas import PredictAgain
    from depth360.experiments.compare.paper_figures import Drawn

_FILE_KEYS = ("methods", "datasets", "tables", "figures", "width", "font", "font_size")
_TABLE_KEYS = (
    *("from", "rows", "datasets", "metrics", "protocol", "decimals", "spread", "seeds", "cost", "switches"),
    *("baseline", "rank", "caption", "wide"),
)
_PAGE = "page"
_MOST_DECIMALS = 8


@dataclass(frozen=True)
class Paper:
    tables: dict[str, Table]
    figures: dict[str, Drawn]

    def write(self, out: Path) -> None:
        """Nothing is written if that would replace a .tex file of the user's, or a picture without one of ours."""
        for name in (*self.tables, *self.figures, _PAGE):
            _check_ours(out, name, self.figures[name].files if name in self.figures else {})
        for name, table in self.tables.items():
            write_text(out / f"{name}.tex", latex.as_latex([table]))
            write_text(out / f"{name}.md", formats.as_markdown([table]))
            write_text(out / f"{name}.csv", formats.as_csv([table]))
            write_text(out / f"{name}.html", formats.as_html([table]))
        for name, figure in self.figures.items():
            write_text(out / f"{name}.tex", latex.figure_as_latex(name, figure.caption, figure.width))
            for suffix, content in figure.files.items():
                write_bytes(out / f"{name}.{suffix}", content)
        floats = {name: table.wide for name, table in self.tables.items()}
        floats |= {name: latex.is_wide(figure.width) for name, figure in self.figures.items()}
        write_text(out / f"{_PAGE}.tex", latex.page_as_latex(floats))
        write_text(out / "report.html", formats.as_html([*self.tables.values(), *self.pictures(out)]))

    def pictures(self, out: Path) -> list[Path]:
        return [out / f"{name}.png" for name in self.figures]


def read_paper(path: Path, predict: PredictAgain | None) -> Paper:
    """Make the file's tables, and its figures too unless ``predict`` is None."""
    content = read_config(path, holds="methods, tables or figures")
    with within(path):
        file = Entries("", content, _FILE_KEYS)
        _check_names([*file.named("tables"), *file.named("figures")])
        methods = Methods(file, path.parent)
        tables = {name: _table(name, entry, methods) for name, entry in file.named("tables").items()}
        if not predict or not file.named("figures"):
            return Paper(tables, {})
        from depth360.experiments.compare.paper_figures import PaperFigures  # Matplotlib is slow to import

        figures = PaperFigures(file, methods, predict)
        return Paper(tables, {name: figures.draw(name, entry) for name, entry in file.named("figures").items()})


def _check_names(names: list[str]) -> None:
    if not names:
        raise InputError("It has no tables and no figures. Add `tables: {main: {}}` for all methods on all datasets.")
    taken = {_PAGE, "report"}
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,80}", name) or name.lower() in taken:
            raise InputError(
                f"{name!r} names the files of a table or figure. Give each a name of its own, of letters, digits, "
                f"- and _, other than {_PAGE} and report."
            )
        taken.add(name.lower())


def _check_ours(out: Path, name: str, suffixes: Iterable[str]) -> None:
    source = out / f"{name}.tex"
    present = [file for file in (source, *(out / f"{name}.{suffix}" for suffix in suffixes)) if file.is_file()]
    if present and not (source.is_file() and source.read_bytes().startswith(latex.SIGNATURE.encode())):
        raise InputError(f"{present[0]} was not written by compare, and would be replaced. Give another --out.")


def _table(name: str, content: Any, methods: Methods) -> Table:
    entries = Entries(f"tables.{name}", content, _TABLE_KEYS)
    protocol = entries.text("protocol", "standard")
    chosen = methods.chosen(entries, protocol)
    layout = _layout(name, entries)
    if layout.baseline not in (None, *(names := [method.name for method in chosen if method.rows])):
        raise entries.wrong("baseline", f"one of {some(list(map(repr, names)))}")
    datasets = methods.datasets(entries, "datasets")
    with within(entries.place):
        return make_table(select(chosen, datasets, protocol, layout.metrics), layout)


def _layout(name: str, entries: Entries) -> Layout:
    metrics = entries.texts("metrics", USUAL_METRICS)
    return Layout(
        metrics,
        decimals=_decimals(entries, metrics),
        spread=entries.flag("spread", False),
        cost=_cost(entries),
        switches=_switches(entries),
        seeds=entries.flag("seeds", False),
        difference="baseline" in entries,
        baseline=entries.text("baseline") or None,
        rank_all=entries.choice("rank", ("alike", "all"), "alike") == "all",
        corner="Method",
        caption=entries.text("caption"),
        label=name,
        wide=entries.flag("wide", False) if "wide" in entries else None,
    )


def _decimals(entries: Entries, metrics: list[str]) -> int | dict[str, int]:
    if not isinstance(entries.get("decimals"), dict):
        return entries.whole("decimals", 4, 0, _MOST_DECIMALS)
    each = Entries(entries.at("decimals"), entries.get("decimals"), metrics)
    return {metric: each.whole(metric, 4, 0, _MOST_DECIMALS) for metric in metrics}


def _cost(entries: Entries) -> list[str]:
    if isinstance(wanted := entries.get("cost", False), bool):
        return list(COSTS) if wanted else []
    for key in entries.texts("cost"):
        check_choice(f"An entry of {entries.at('cost')}", key, COSTS)
    return entries.texts("cost")


def _switches(entries: Entries) -> dict[str, str] | None:
    wanted = entries.get("switches", False)
    if isinstance(wanted, bool):
        return None if wanted else {}
    if not isinstance(wanted, dict):
        raise entries.wrong("switches", "true, or a heading for each setting, as in {SSFM: model.network.ssfm}")
    place = entries.at("switches")
    named = entries.named("switches").items()
    return {heading: as_text(f"{place}.{heading}", setting).replace(".init_args", "") for heading, setting in named}

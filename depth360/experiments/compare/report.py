"""A report on folders, which chooses its rows, tables and pictures by itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from depth360.errors import InputError, some
from depth360.experiments.compare import formats, latex
from depth360.experiments.compare.cells import Table
from depth360.experiments.compare.collect import Row
from depth360.experiments.compare.comparison import Comparison, comparisons
from depth360.experiments.compare.published import is_benchmark, shipped_scores
from depth360.experiments.compare.selection import Dataset, Method, methods_of, select
from depth360.experiments.compare.table import USUAL_METRICS, Layout, make_table
from depth360.metrics.published import DATASETS, METRICS, PAPERS
from depth360.storage import write_text

_PUBLISHED = (
    "Published on {}, not measured here. Scores compare only under the same protocol. That is what the released code "
    "does, which does not prove how the paper's number was made."
)


@dataclass(frozen=True)
class Report:
    rows: Sequence[Row]
    sections: list[tuple[Table, list[Comparison]]]
    metric: str  # chooses the rows that are drawn, where there are too many

    @property
    def tables(self) -> list[Table]:
        return [table for table, _ in self.sections]

    def write(self, out: Path, with_pictures: bool) -> list[Path]:
        """Returns the files of the pictures."""
        page = self._illustrated(out) if with_pictures else list[Table | Path](self.tables)
        write_text(out / "table.md", formats.as_markdown(self.tables))
        write_text(out / "table.csv", formats.as_csv(self.tables))
        write_text(out / "table.tex", latex.as_latex(self.tables))
        write_text(out / "report.html", formats.as_html(page))
        return [part for part in page if isinstance(part, Path)]

    def _illustrated(self, out: Path) -> list[Table | Path]:
        from depth360.experiments.compare import pictures  # Matplotlib is slow to import

        page: list[Table | Path] = []
        drawn: set[Path] = set()
        number = 0
        for table, columns in self.sections:
            page.append(table)
            for column in columns:
                number += 1
                page += pictures.draw(column, self.metric, out, f"-{number}" * (number > 1), drawn)
        return [*page, *pictures.draw_sweeps(self.rows, out)]


def usual_metrics(rows: Sequence[Row], protocol: str) -> list[str]:
    """The user's own are scored under ``standard`` alone."""
    own = [name for row in rows for result in row.results for name in result.content["metrics"]]
    return [*USUAL_METRICS, *dict.fromkeys(own if protocol == "standard" else [])]


def make_report(
    rows: Sequence[Row], protocol: str, layout: Layout, across: Sequence[str] | None, published: bool
) -> Report:
    """A table for each kind of result; or one with the datasets ``across`` it, which are all if that is empty."""
    if across is None:
        grouped = [[column] for column in comparisons(rows, protocol, layout.metrics)]
    else:
        grouped = [select(methods_of(rows, protocol), [Dataset(one, one) for one in across], protocol, layout.metrics)]
        layout = replace(layout, seeds=False, difference=layout.baseline is not None)
    columns = [column for group in grouped for column in group]
    if layout.baseline is not None and not any(column.baseline(layout.baseline) for column in columns):
        names = some([repr(row.name) for row in rows])
        raise InputError(f"No row is called {layout.baseline!r}. Give --baseline one of {names}.")
    tables = _told_apart([make_table(group, layout) for group in grouped])
    sections = list(zip(tables, grouped, strict=True))
    if published:
        sections += [(table, []) for table in _published_tables(columns)]
    return Report(rows, sections, layout.metrics[0])


def _told_apart(tables: list[Table]) -> list[Table]:
    """Tables whose captions are the same also name their data's fingerprint."""
    uses = Counter(table.caption for table in tables)
    return [
        replace(table, caption=f"{table.caption} Data: {fingerprint}.")
        if uses[table.caption] > 1 and (fingerprint := table.records[0].get("fingerprint"))
        else table
        for table in tables
    ]


def _published_tables(columns: Sequence[Comparison]) -> list[Table]:
    tested = [column.data for column in columns if column.data]
    names = dict.fromkeys(data["name"] for data in tested if data["name"] in DATASETS and is_benchmark(data))
    if not names:
        print("note: published scores are shown only beside tests on Stanford2D3D or Matterport3D.")
    methods = [Method(name, published=shipped_scores(name)) for name in PAPERS]
    layout = Layout(METRICS, seeds=False, difference=False, corner="Method")
    return [
        make_table(select(methods, [Dataset(name, name)], ""), replace(layout, caption=_PUBLISHED.format(name)))
        for name in names
    ]

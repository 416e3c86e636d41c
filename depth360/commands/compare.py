"""The compare command."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from depth360.commands.options import OptionParser
from depth360.errors import InputError
from depth360.runs.wandb_run import log_table, wandb_run
from depth360.storage import write_text

if TYPE_CHECKING:
    from depth360.experiments.compare.table import Table


class Compare:
    """Set runs, studies, sweeps and scored predictions side by side. Only like results share a table."""

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser("compare", self.__doc__)
        add = parser.add_argument
        add("folders", type=Path, nargs="+", metavar="DIR", help="Searched with its subfolders.")
        add("--out", type=Path, help="Write table.md, table.csv, table.tex, the pictures and report.html here.")
        add(
            "--metrics",
            nargs="+",
            help="By default absrel, rmse, d1 and your own. The first is set against the baseline.",
        )
        add("--protocol", default="standard", help="The protocol whose scores are shown.")
        add("--baseline", help="A row's name. By default the study's baseline, or the first row.")
        add("--published", action="store_true", help="Add published scores on Stanford2D3D and Matterport3D.")
        add("--no_pictures", action="store_true", help="Leave out the curves and the grid of predictions.")
        add("--no_settings", action="store_true", help="Leave out the settings in which rows differ.")
        add("--wandb", nargs="?", const="depth360", metavar="PROJECT", help="Also log the table and pictures to W&B.")
        self.options = parser.parse_args(arguments)

    def run(self) -> None:
        from depth360.experiments.compare import formats
        from depth360.experiments.compare.collect import collect
        from depth360.experiments.compare.comparison import comparisons
        from depth360.experiments.compare.published import published_table
        from depth360.experiments.compare.table import make_table

        options = self.options
        out = self.options.out and self.options.out.expanduser()
        rows = collect([folder.expanduser() for folder in options.folders])
        own = [name for row in rows for result in row.results for name in result.content["metrics"]]
        usual = ["absrel", "rmse", "d1", *dict.fromkeys(own if options.protocol == "standard" else [])]
        options.metrics = options.metrics or usual
        found = comparisons(rows, options.protocol, options.metrics)
        if options.baseline is not None and not any(one.baseline(options.baseline) for one in found):
            names = ", ".join(repr(row.name) for row in rows[:20])
            raise InputError(f"No row is called {options.baseline!r}. Give --baseline one of {names}.")
        sections: list[tuple[Table, list[Path]]] = [
            (make_table(c, options.metrics, options.baseline, not options.no_settings), []) for c in found
        ]
        captions = Counter(table.caption for table, _ in sections)
        for number, (table, pictures) in enumerate(sections):
            if captions[table.caption] > 1 and (fingerprint := table.records[0].get("fingerprint")):
                sections[number] = replace(table, caption=f"{table.caption} Data: {fingerprint}."), pictures
        if options.published:
            published = {theirs.caption: theirs for one in found if (theirs := published_table(one))}
            sections += [(table, []) for table in published.values()]
            if not published:
                print("note: published scores are shown only beside tests on Stanford2D3D or Matterport3D.")
        tables = [table for table, _ in sections]
        for table in tables:
            formats.show(table)

        if out and not options.no_pictures:
            from depth360.experiments.compare.pictures import draw

            for number, (comparison, (_, pictures)) in enumerate(zip(found, sections, strict=False), 1):
                pictures += draw(comparison, options.metrics[0], out, f"-{number}" if number > 1 else "")
        if out:
            write_text(out / "table.md", formats.as_markdown(tables))
            write_text(out / "table.csv", formats.as_csv(tables))
            write_text(out / "table.tex", formats.as_latex(tables))
            write_text(out / "report.html", formats.as_html(sections))
            print(f"\nReport: {out / 'report.html'}")
        if options.wandb:
            self._mirror(tables, [path for _, pictures in sections for path in pictures])

    def _mirror(self, tables: list[Table], pictures: list[Path]) -> None:
        import wandb

        from depth360.experiments.compare.formats import as_rows

        header, rows = as_rows(tables)
        with wandb_run(self.options.out or Path(), {"project": self.options.wandb}, job_type="compare") as run:
            log_table(run, "comparison", header, rows)
            run.log({path.stem: wandb.Image(str(path)) for path in pictures})

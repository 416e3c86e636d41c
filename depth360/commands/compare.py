"""The compare command."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from depth360.commands.options import OptionParser, user_path
from depth360.errors import InputError
from depth360.runs.config import split_names
from depth360.runs.wandb_run import log_table, wandb_run

if TYPE_CHECKING:
    from depth360.experiments.compare.cells import Table
    from depth360.experiments.compare.collect import Row
    from depth360.experiments.compare.panoramas import Shown

_FOR_FOLDERS = ("metrics", "protocol", "baseline", "datasets", "published", "no_settings")


class Compare:
    """Set runs, studies, sweeps and scored predictions side by side.

    Given folders, it reports on all that they hold. Given a YAML file, it makes the tables and figures named there.
    """

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser("compare", self.__doc__)
        add = parser.add_argument
        add("paths", type=user_path, nargs="+", metavar="PATH", help="Folders to search, or one YAML file.")
        add("--out", type=user_path, help="Write the tables in every format, the pictures and report.html here.")
        add("--no_pictures", action="store_true", help="Make only the tables.")
        add("--wandb", nargs="?", const="depth360", metavar="PROJECT", help="Also log the table and pictures to W&B.")
        add = parser.add_argument_group("with folders").add_argument
        add(
            "--metrics",
            nargs="+",
            help="By default absrel, rmse, d1 and your own. The first is set against the baseline.",
        )
        add("--protocol", help="The protocol whose scores are shown. By default standard.")
        add("--baseline", help="A row's name. By default the study's baseline, or the first row.")
        add("--datasets", nargs="*", metavar="NAME", help="Make one table with these test sets, or all, across it.")
        add("--published", action="store_true", help="Add published scores on Stanford2D3D and Matterport3D.")
        add("--no_settings", action="store_true", help="Leave out the settings in which rows differ.")
        add = parser.add_argument_group("with a file").add_argument
        add("--trust", action="append", default=[], metavar="CLASS", help="Let a grid build this class of your own.")
        self.options = parser.parse_args(arguments)

    def run(self) -> None:
        options = self.options
        files = [
            path for path in options.paths if path.is_file() or (path.suffix in (".yaml", ".yml") and not path.exists())
        ]
        if files and len(options.paths) > 1:
            raise InputError(f"Give {files[0]} alone, or only folders.")
        tables, pictures = self._paper(files[0]) if files else self._report()
        if options.out:
            print(f"\nReport: {options.out / 'report.html'}")
        if options.wandb:
            self._mirror(tables, pictures)

    def _report(self) -> tuple[list[Table], list[Path]]:
        from depth360.experiments.compare.collect import collect
        from depth360.experiments.compare.formats import show
        from depth360.experiments.compare.report import make_report, usual_metrics
        from depth360.experiments.compare.table import Layout

        options = self.options
        if options.trust:
            raise InputError("A report on folders builds no network. Leave out --trust.")
        rows = collect(options.paths)
        protocol = options.protocol or "standard"
        metrics = options.metrics or usual_metrics(rows, protocol)
        layout = Layout(metrics, switches={} if options.no_settings else None, baseline=options.baseline)
        report = make_report(rows, protocol, layout, options.datasets, options.published)
        for table in report.tables:
            show(table)
        return report.tables, report.write(options.out, not options.no_pictures) if options.out else []

    def _paper(self, file: Path) -> tuple[list[Table], list[Path]]:
        from depth360.experiments.compare.formats import show
        from depth360.experiments.compare.paper import read_paper

        options = self.options
        if given := [name for name in _FOR_FOLDERS if getattr(options, name) not in (None, False)]:
            raise InputError(f"--{given[0]} is for folders. Leave it out, and say in {file} what each table shows.")
        paper = read_paper(file, self._predict_again if options.out and not options.no_pictures else None)
        for table in paper.tables.values():
            show(table)
        if options.out:
            paper.write(options.out)
        else:
            print("\nTo write the tables and draw the figures, give --out DIR.")
        return list(paper.tables.values()), paper.pictures(options.out)

    def _predict_again(self, row: Row, ids: Sequence[str]) -> dict[str, Shown]:
        print(f"Predicting {len(ids)} more of the panoramas for {row.name}", flush=True)
        from depth360.commands.predicting_again import predict_again

        return predict_again(row, ids, split_names(self.options.trust))

    def _mirror(self, tables: list[Table], pictures: list[Path]) -> None:
        import wandb

        from depth360.experiments.compare.formats import as_rows

        header, rows = as_rows(tables)
        with wandb_run(self.options.out or Path(), {"project": self.options.wandb}, job_type="compare") as run:
            log_table(run, "comparison", header, rows)
            run.log({path.stem: wandb.Image(str(path)) for path in pictures})

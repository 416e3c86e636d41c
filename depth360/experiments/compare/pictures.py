"""The pictures of a report on folders, which chooses them by itself."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from depth360.experiments.compare import charts, panoramas
from depth360.experiments.compare.collect import Row
from depth360.experiments.compare.comparison import Comparison
from depth360.experiments.sweep.trials import read_outcome
from depth360.figures.charts import draw_charts
from depth360.figures.grid import draw_grid
from depth360.figures.style import Style, render
from depth360.runs.labels import dataset_label
from depth360.storage import write_bytes

MAX_ROWS = 20  # past this, the best are drawn
_MAX_PANORAMAS = 4
_SCREEN = Style(width=13, font_size=10, font="sans", dpi=100)


def draw(comparison: Comparison, metric: str, out: Path, suffix: str, drawn: set[Path]) -> list[Path]:
    """Write the pictures that the folders have the material for, and return their files.

    Runs that are in ``drawn`` have had their curves; the others are added to it.
    """
    scored = [row for row in comparison.rows if row.results]
    best = {row.name for row in sorted(scored, key=lambda row: comparison.rank(row, metric))[:MAX_ROWS]}
    rows = [row for row in scored if row.name in best]
    remark = f"; the best {MAX_ROWS} of {len(scored)} rows" * (len(scored) > MAX_ROWS)
    files = []
    for number, logs in enumerate(_logs(rows, drawn), 1):
        looks = {name: look for look, name in enumerate(logs)}
        panels = [
            charts.convergence(logs, looks, name, clock)
            for clock in ("epochs", "time")
            for name in ("absrel", "rmse", "d1")
        ]
        title = f"{dataset_label(charts.one_validation_set(logs))}{remark}. Bands span the seeds."
        path = out / f"curves{suffix}{f'_{number}' * (number > 1)}.png"
        files.append(_save(path, partial(draw_charts, panels, title, columns=3)))
    rows = [row for row in rows if panoramas.kept_by_all([row])]
    if rows and (ids := panoramas.kept_by_all(rows)[:_MAX_PANORAMAS]):
        named = [replace(row, name=row.name + f", seed {row.results[0].seed}" * (len(row.results) > 1)) for row in rows]
        title = dataset_label(comparison.data) + remark
        grid = panoramas.make_grid(replace(comparison, rows=named), ids, panoramas.Details(), title)
        files.append(_save(out / f"grid{suffix}.png", partial(draw_grid, grid), width=0.4 + 3.15 * len(ids)))
    return files


def draw_sweeps(rows: Sequence[Row], out: Path) -> list[Path]:
    """Write a picture of each sweep that the rows are trials of."""
    parents = dict.fromkeys(run.path.parent for row in rows for run in row.runs.values())
    files: list[Path] = []
    for folder in (parent for parent in parents if (parent / "sweep.json").is_file()):
        outcome = read_outcome(folder)
        if any(trial.finished for trial in outcome.trials):
            title = f"{folder.name}. {dataset_label(outcome.trials[0].run.record()['datasets']['val'])}"
            path = out / f"sweep{f'-{len(files) + 1}' * bool(files)}.png"
            files.append(_save(path, partial(draw_charts, charts.sweep_panels(outcome), title)))
    return files


def _logs(rows: Sequence[Row], drawn: set[Path]) -> list[dict[str, list[charts.Log]]]:
    """Each row's logs, once however it was tested, apart for each validation set."""
    groups: dict[object, dict[str, list[charts.Log]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        for run in (row.runs[result.seed] for result in row.results if result.seed is not None):
            if run.path not in drawn and run.log_file.exists() and (data := run.record()["datasets"].get("val")):
                name = row.name.replace(f", {row.test}", "") if row.test else row.name
                groups[charts.validation_key(data)][name].append(charts.Log.of(run))
                drawn.add(run.path)
    return list(groups.values())


def _save(path: Path, figure: Callable[[Style], Figure], width: float = _SCREEN.width) -> Path:
    write_bytes(path, render(figure, replace(_SCREEN, width=width), ["png"])["png"])
    return path

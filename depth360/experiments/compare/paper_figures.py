"""The figures of a paper file: the keys of each kind, and its caption."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from depth360.errors import InputError, some
from depth360.experiments.compare import charts, panoramas
from depth360.experiments.compare.collect import Row, finished_runs
from depth360.experiments.compare.comparison import Comparison, check_known
from depth360.experiments.compare.costs import cost_of
from depth360.experiments.compare.entries import Entries, is_number, within
from depth360.experiments.compare.latex import COLUMN, PAGE
from depth360.experiments.compare.methods import Methods
from depth360.experiments.compare.notes import departure, describe_columns
from depth360.experiments.compare.selection import Method, select
from depth360.experiments.sweep.trials import read_outcome
from depth360.figures.charts import Panel, draw_charts
from depth360.figures.grid import draw_grid
from depth360.figures.style import Style, render
from depth360.runs.labels import dataset_heading, dataset_label

_INCHES = {"in": 1, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}
_FORMATS = ("pdf", "svg", "png")
_COMMON = ("kind", "from", "caption", "width", "font", "font_size")
_CHART = ("rows", "dataset", "height", "log")
_KINDS = {
    "grid": (
        "rows",
        "dataset",
        "panoramas",
        "worst",
        "differ",
        "metric",
        "errors",
        "zoom",
        "zoom_size",
        "max_depth",
        "layout",
    ),
    "curves": (*_CHART, "metrics", "x"),
    "latitude": _CHART,
    "distance": _CHART,
    "latency": (*_CHART, "metrics", "protocol"),
    "sweep": ("height", "log"),
}
_BANDS = "Bands span the seeds."
_MOST_PANORAMAS = 12


class Drawn(NamedTuple):
    files: dict[str, bytes]  # by suffix
    caption: str
    width: float  # inches


class _Content(NamedTuple):
    draw: Callable[[Style], Figure]
    subject: str  # this and the facts are the caption, unless the user gives one
    facts: str


@dataclass
class PaperFigures:
    """Draws the figures of one file, with one look for each method in all of them."""

    file: Entries
    methods: Methods
    predict: panoramas.PredictAgain

    def __post_init__(self) -> None:
        self._looks = {name: look for look, name in enumerate(n for n, m in self.methods.named.items() if m.rows)}

    def draw(self, name: str, content: Any) -> Drawn:
        place = f"figures.{name}"
        kind = content.get("kind", name) if isinstance(content, dict) else name if content is None else content
        if not isinstance(kind, str) or kind not in _KINDS:
            raise InputError(f"{place} needs a kind, as in {{kind: curves}}. Choose one of {', '.join(_KINDS)}.")
        entries = Entries(place, content if isinstance(content, dict) else {}, (*_COMMON, *_KINDS[kind]))
        style = self._style(entries)
        figure: _Content = getattr(self, f"_{kind}")(entries)
        caption = entries.text("caption", f"{figure.subject} {figure.facts}")
        with within(place):
            return Drawn(render(figure.draw, style, _FORMATS), caption, style.width)

    def _style(self, entries: Entries) -> Style:
        def giving(key: str) -> Entries:
            return entries if key in entries else self.file

        font_size = giving("font_size").number("font_size", 8, 5, 24)
        font = giving("font").choice("font", ("serif", "sans"), "serif")
        return Style(_length(giving("width"), "width") or COLUMN, _length(entries, "height"), font_size, font)

    # One method for each kind.

    def _curves(self, entries: Entries) -> _Content:
        clock = entries.choice("x", charts.CLOCKS, "epochs")
        wanted = entries.text("dataset")
        logs = {method.name: _logs(entries, method, wanted) for method in self.methods.chosen(entries, "standard")}
        lack = "no finished run" + f" that was validated on {wanted}" * bool(wanted)
        logs = {name: logs[name] for name in self._having(entries, {n: bool(one) for n, one in logs.items()}, lack)}
        metrics = entries.texts("metrics", ["absrel"])
        with within(entries.place):
            data = charts.one_validation_set(logs)
            panels = [charts.convergence(logs, self._looks, metric, clock) for metric in metrics]
        facts = f"{dataset_label(data)}." + f" {_BANDS}" * _has_bands(panels)
        is_training = any(metric.startswith("train/") for metric in metrics)
        title = dataset_heading(data["name"], data | {"split": "train"} if is_training else data)
        return _Content(_charts(entries, panels, title), "Convergence.", facts)

    def _latitude(self, entries: Entries) -> _Content:
        column = self._column(entries)
        panels = [charts.by_latitude(column, self._looks)]
        facts = "Each point covers 30°. " + _facts(column, panels)
        return _Content(_charts(entries, panels, column.heading), "Error by latitude.", facts)

    def _distance(self, entries: Entries) -> _Content:
        column = self._column(entries)
        with within(entries.place):
            panels = [charts.by_distance(column, self._looks)]
        facts = f"Each point pools the pixels of its grey bar; bars under {charts.FEWEST_PIXELS:.1%} have none. "
        return _Content(_charts(entries, panels, column.heading), "Error by distance.", facts + _facts(column, panels))

    def _latency(self, entries: Entries) -> _Content:
        metrics = entries.texts("metrics", ["absrel"])
        column = self._column(entries, metrics, has=lambda row: bool(cost_of(row)), lack="no measured latency")
        with within(entries.place):
            panels = [charts.against_latency(column, self._looks, metric) for metric in metrics]
        facts = f"Timed on {cost_of(column.rows[0])['device']}. {_facts(column, panels).replace('Bands', 'Bars')}"
        return _Content(_charts(entries, panels, column.heading), "Accuracy against latency.", facts)

    def _sweep(self, entries: Entries) -> _Content:
        if "from" not in entries:
            raise entries.wrong("from", "the folder that `depth360 sweep` wrote")
        folder = self.methods.path(entries.text("from"))
        with within(entries.place):
            outcome = read_outcome(folder)
            panels = charts.sweep_panels(outcome)
        data = outcome.trials[0].run.record()["datasets"]["val"]
        facts = f"Each of {len(outcome.trials)} trials at its best validation. {dataset_label(data)}."
        facts += f" Left out as failed, unfinished or outdated: {outcome.left_out}." * bool(outcome.left_out)
        return _Content(_charts(entries, panels, dataset_heading(data["name"], data)), "Hyperparameter search.", facts)

    def _grid(self, entries: Entries) -> _Content:
        metric = entries.text("metric", "absrel")
        column = self._column(entries, [metric], has=lambda row: bool(row.results[0].folder), lack="no test")
        details = _details(entries)
        ids, choice = _panoramas(entries, column, metric)
        with within(entries.place):
            grid = panoramas.make_grid(column, ids, details, column.heading, self.predict)
        print(f"{entries.place} shows {', '.join(ids)}")
        facts = [choice, "Grey has no truth."]
        facts += ["Each error map gives its AbsRel."] * details.errors
        facts += ["Each method is shown with its first seed."] * any(len(row.results) > 1 for row in column.rows)
        return _Content(partial(draw_grid, grid), "Predicted depth.", " ".join([*facts, _facts(column, [])]).strip())

    def _column(
        self, entries: Entries, metrics: Sequence[str] = (), has: Callable[[Row], bool] | None = None, lack: str = ""
    ) -> Comparison:
        """The figure's rows on its one dataset, without those that have nothing to draw."""
        protocol = entries.text("protocol", "standard")
        methods = self.methods.chosen(entries, protocol)
        measured = self._having(
            entries, {method.name: bool(method.rows) for method in methods}, "only published scores"
        )
        datasets = self.methods.datasets(entries, "dataset")
        datasets = datasets if "dataset" in entries else datasets[:1]
        with within(entries.place):
            column, *others = select([method for method in methods if method.name in measured], datasets, protocol)
            if others:
                headings = some([one.heading for one in (column, *others)])
                raise InputError(f"A figure shows one dataset, and there are {headings}. Choose one with `dataset`.")
            check_known(column.rows, protocol, metrics)
        kept = self._having(entries, {r.name: bool(r.results) for r in column.rows}, f"no result on {column.heading}")
        if has:
            kept = self._having(entries, {row.name: has(row) for row in column.rows if row.name in kept}, lack)
        return replace(column, rows=[row for row in column.rows if row.name in kept])

    def _having(self, entries: Entries, has_material: dict[str, bool], lack: str) -> list[str]:
        """The methods that can be drawn. One that cannot is refused if the user listed it, and otherwise named."""
        lacking = [repr(name) for name, has in has_material.items() if not has]
        if lacking and ("rows" in entries or len(lacking) == len(has_material)):
            raise InputError(f"{entries.place} cannot draw {some(lacking)}: {lack}. Choose other rows.")
        if lacking:
            print(f"note: {entries.place} leaves out {some(lacking)}: {lack}.")
        names = [name for name, has in has_material.items() if has]
        for name in names:
            self._looks.setdefault(name, len(self._looks))
        return names


def _length(entries: Entries, key: str) -> float | None:
    """Inches."""
    if key not in entries:
        return None
    written = entries.get(key)
    named = {"column": f"{COLUMN}in", "page": f"{PAGE}in"} if key == "width" else {}
    match = re.fullmatch(r"(\d+\.?\d*) ?(in|cm|mm|pt)", named.get(str(written), str(written)))
    if not match or not 1 <= (inches := float(match[1]) * _INCHES[match[2]]) <= 20:
        raise entries.wrong(
            key, "".join(f"{word}, " for word in named) + "a length such as 8.5cm or 237pt, from 1 to 20 in"
        )
    return inches


def _charts(entries: Entries, panels: Sequence[Panel], title: str) -> Callable[[Style], Figure]:
    is_log = entries.flag("log", False)
    if is_log and any((series.y <= 0).any() for panel in panels for series in panel.series):
        raise InputError(f"{entries.at('log')}: a logarithmic axis cannot show values of 0 or less. Leave it out.")
    return partial(draw_charts, [replace(panel, log_y=is_log) for panel in panels], title)


def _has_bands(panels: Sequence[Panel]) -> bool:
    return any(series.band for panel in panels for series in panel.series)


def _facts(column: Comparison, panels: Sequence[Panel]) -> str:
    aligned = [f"{row.name}: {text}" for row in column.rows if (text := departure(column, row))]
    return " ".join([describe_columns([column]), *aligned, *[_BANDS] * _has_bands(panels)])


def _logs(entries: Entries, method: Method, dataset: str) -> list[charts.Log]:
    """The logs of a method's finished seeds, once however it was tested."""
    found = {}
    for row in method.rows:
        logs = [charts.Log.of(run) for run in finished_runs(row) if run.log_file.exists()]
        if logs and dataset in ("", charts.validated_on(logs[0])["name"]):
            found[row.place] = logs
    if len(found) > 1:
        raise InputError(
            f"{entries.place}: {method.name!r} was trained in several ways ({some(list(map(str, found)), 4)}). Give "
            "`dataset` the name of one validation set, or give the method one folder and row."
        )
    return next(iter(found.values()), [])


def _details(entries: Entries) -> panoramas.Details:
    def is_place(place: Any) -> bool:
        is_pair = isinstance(place, list) and len(place) == 2 and all(map(is_number, place))
        return is_pair and abs(place[0]) <= 180 and abs(place[1]) <= 90

    zoom = entries.get("zoom", False)
    if not isinstance(zoom, bool) and not (isinstance(zoom, list) and all(map(is_place, zoom))):
        raise entries.wrong("zoom", "true, or [longitude, latitude] in degrees for each panorama, as in [[-30, 10]]")
    if "zoom_size" in entries and not zoom:
        raise InputError(f"{entries.at('zoom_size')} does nothing without zoom. Add `zoom: true`.")
    return panoramas.Details(
        entries.flag("errors", False),
        zoom,
        entries.number("zoom_size", 45, 5, 180),
        entries.number("max_depth", 0, 0.1, 1000) if "max_depth" in entries else None,
        entries.choice("layout", ("methods_down", "methods_across"), "methods_down") == "methods_across",
    )


def _panoramas(entries: Entries, column: Comparison, metric: str) -> tuple[list[str], str]:
    """The grid's ids, and a sentence on how they were chosen."""
    rows = {row.name: row for row in column.rows}
    is_listed = isinstance(entries.get("panoramas"), list | str)
    rules = [key for key in ("worst", "differ") if key in entries]
    if len(rules) + is_listed > 1:
        raise InputError(f"{entries.place} takes one of worst, differ and a list of panoramas. Keep one.")
    if "metric" in entries and not rules:
        raise InputError(f"{entries.at('metric')} does nothing without worst or differ. Leave it out.")
    if is_listed:
        ids = entries.texts("panoramas")
        with within(entries.at("panoramas")):
            panoramas.check_ids(column.rows[0], ids)
        return ids, ""
    count = entries.whole("panoramas", 2, 1, _MOST_PANORAMAS)
    if not rules:
        return panoramas.spread_out(column.rows, count), ""
    [rule] = rules
    names = entries.texts(rule)
    if len(names) != (1 if rule == "worst" else 2) or not rows.keys() >= set(names):
        raise entries.wrong(rule, f"{'one' if rule == 'worst' else 'two'} of {some(list(map(repr, rows)))}")
    label = column.info(metric).label
    with within(entries.place):
        if rule == "worst":
            ids = panoramas.worst(column, rows[names[0]], metric, count)
            return ids, f"These panoramas have the worst {label} of {names[0]}."
        ids = panoramas.most_different(rows[names[0]], rows[names[1]], metric, count)
        return ids, f"On these panoramas, {names[0]} and {names[1]} differ most in {label}."

"""What the charts show: convergence, error by latitude and by distance, accuracy against latency, and a sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from depth360.errors import InputError, some
from depth360.experiments.compare.collect import Row
from depth360.experiments.compare.comparison import Comparison
from depth360.experiments.compare.costs import cost_of, devices_of
from depth360.experiments.compare.notes import caveats, departure
from depth360.experiments.compare.switches import setting_text
from depth360.experiments.sweep.trials import Outcome
from depth360.figures.charts import Panel, Series
from depth360.metrics.catalogue import LATITUDE_BANDS, METRICS, MetricInfo
from depth360.runs.folder import RunFolder
from depth360.runs.history import Point, read_history, steps_per_epoch

CLOCKS = {"epochs": "Epochs", "steps": "Steps", "time": "Wall time (min)"}
FEWEST_PIXELS = 0.001  # the share below which a bin of distance is too noisy to draw

Looks = Mapping[str, int]  # each method has one look in all figures


class Log(NamedTuple):
    """What one run logged."""

    history: dict[str, list[Point]]
    steps_per_epoch: int
    record: dict[str, Any]

    @classmethod
    def of(cls, run: RunFolder) -> Log:
        history = read_history(run.log_file)
        record = run.record()
        return cls(history, steps_per_epoch(history, record.get("steps_per_epoch")), record)

    def curve(self, name: str, clock: str) -> np.ndarray:
        """3×n: the steps, the places on the clock and the values of the points that are finite."""
        points = np.array([point for point in self.history.get(name, []) if np.isfinite(point.value)], float)
        _, steps, seconds, values = points.reshape(-1, 4).T
        places = {"epochs": steps / self.steps_per_epoch, "steps": steps, "time": seconds / 60}
        return np.stack([steps, places[clock], values])


def name_in_figure(column: Comparison, row: Row) -> str:
    """A figure has no notes, so the name says what sets its scores apart."""
    overlaps = any(text.startswith("OVERLAP") for text in caveats(row.results))
    return row.name + " (aligned)" * bool(departure(column, row)) + " (OVERLAP)" * overlaps


def over_seeds(name: str, look: int, x: np.ndarray, values: np.ndarray) -> Series:
    """The mean of S×n values, in a band from the lowest seed to the highest."""
    return Series(name, look, x, values.mean(0), (values.min(0), values.max(0)) if len(values) > 1 else None)


def common_curve(curves: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """n places and S×n values, from each seed's :meth:`Log.curve`.

    Seeds that logged at the same steps are averaged point by point. Others are interpolated where they all have values.
    """
    if all(np.array_equal(curve[0], curves[0][0]) for curve in curves):
        _, places, values = np.stack(curves, 1)
        return places.mean(0), values
    first = max(curve[1, 0] for curve in curves)
    last = min(curve[1, -1] for curve in curves)
    places = np.unique(np.concatenate([curve[1] for curve in curves]))
    places = places[(places >= first) & (places <= max(last, first))]
    return places, np.stack([np.interp(places, curve[1], curve[2]) for curve in curves])


def convergence(logs: Mapping[str, Sequence[Log]], looks: Looks, metric: str, clock: str) -> Panel:
    """``metric`` is a logged name such as ``train/loss``. One without a slash is a validation score."""
    logged = metric if "/" in metric else f"val/{metric}"
    series = []
    for name, seeds in logs.items():
        if curves := [curve for log in seeds if (curve := log.curve(logged, clock)).size]:
            series.append(over_seeds(name, looks[name], *common_curve(curves)))
    every = [log for seeds in logs.values() for log in seeds]
    if not series:
        known = dict.fromkeys(name.removeprefix("val/") for log in every for name in log.history)
        raise InputError(f"No run has logged {metric!r}. Choose from {', '.join(known)}.")
    return Panel(
        CLOCKS[clock], _logged_heading(logged, [log.record for log in every]), series, whole_x=clock == "steps"
    )


def by_latitude(column: Comparison, looks: Looks) -> Panel:
    latitudes = np.array(list(LATITUDE_BANDS.values()))
    series = []
    for row in column.rows:
        scores = [result.content["scores"][column.protocol] for result in row.results]
        values = np.array([[one.get(f"absrel_{band}") for band in LATITUDE_BANDS] for one in scores], float)
        series.append(over_seeds(name_in_figure(column, row), looks[row.name], latitudes, values))
    ticks = {float(latitude): f"{latitude}°".replace("-", "−") for latitude in latitudes}
    return Panel("Latitude (floor to ceiling)", METRICS["absrel"].heading, series, x_ticks=ticks)


def by_distance(column: Comparison, looks: Looks) -> Panel:
    """The rows share their truth, and so their bins and the pixels in each."""
    for row in column.rows:
        if old := next((result for result in row.results if not result.content.get("by_distance")), None):
            raise InputError(
                f"{row.name!r} has no error by distance. Test or score it again"
                + f" with --out {old.folder}" * bool(old.folder)
                + "."
            )
    profile = column.rows[0].results[0].content["by_distance"]
    shares = np.array(profile["pixels"]) / sum(profile["pixels"])
    drawn = shares >= FEWEST_PIXELS
    count = np.flatnonzero(drawn)[-1] + 1
    edges = np.array(profile["edges"][: count + 1])
    series = []
    for row in column.rows:
        values = np.array([result.content["by_distance"]["absrel"] for result in row.results], float)
        values = np.where(drawn, values, np.nan)[:, :count]
        series.append(over_seeds(name_in_figure(column, row), looks[row.name], (edges[:-1] + edges[1:]) / 2, values))
    return Panel("True depth (m)", METRICS["absrel"].heading, series, shares=(edges, shares[:count]))


def against_latency(column: Comparison, looks: Looks, metric: str) -> Panel:
    costs = list(map(cost_of, column.rows))
    if len(devices := devices_of(costs)) > 1:
        raise InputError(f"The latencies are from different devices ({'; '.join(devices)}). Test all rows on one.")
    series = []
    for row, cost in zip(column.rows, costs, strict=True):
        if not (values := column.values(row, metric)):
            raise InputError(f"{row.name!r} has no {metric}. Choose another metric, or leave that row out.")
        point = np.array([cost["latency_ms"]])
        one = over_seeds(name_in_figure(column, row), looks[row.name], point, np.array(values)[:, None])
        series.append(replace(one, kind="points"))
    latencies = [cost["latency_ms"] for cost in costs]
    return Panel("Latency (ms)", column.info(metric).heading, series, log_x=max(latencies) > 10 * min(latencies))


def sweep_panels(outcome: Outcome) -> list[Panel]:
    """The best score so far by trial, and then the score against each parameter that has several values."""
    trials = outcome.trials
    scores = np.array([trial.score for trial in trials])
    finished = np.array([trial.finished for trial in trials])
    if not finished.any():
        raise InputError("No trial of the sweep has finished. Run it further.")
    losses = np.where(finished, outcome.sign * scores, np.nan)  # as in the sweep's own ranking
    best = np.arange(len(trials)) == np.nanargmin(losses)
    heading = _logged_heading(outcome.metric, [trials[0].run.record()])

    def points(x: np.ndarray) -> list[Series]:
        kinds = [
            Series("Trial", 0, x[finished & ~best], scores[finished & ~best], kind="points"),
            Series("Stopped early", 0, x[~finished], scores[~finished], kind="hollow"),
            Series("Best", 1, x[best], scores[best], kind="points"),
        ]
        return [series for series in kinds if series.x.size]

    numbers = np.array([trial.number for trial in trials])
    so_far = Series("Best so far", 1, numbers, outcome.sign * np.fmin.accumulate(losses), kind="steps")
    panels = [Panel("Trial", heading, [so_far, *points(numbers)], whole_x=True)]
    for name, parameter in outcome.parameters.items():
        values = [trial.values[name] for trial in trials]
        listed = parameter.settings.get("values", ())
        label = name.removeprefix("model.").removeprefix("network.")
        if len(listed) == 1:
            continue
        if not listed and all(type(value) in (int, float) for value in values):
            is_log = "log" in parameter.distribution and min(values) > 0
            panels.append(Panel(label, heading, points(np.array(values)), log_x=is_log))
        else:
            is_numeric = all(type(value) in (int, float) for value in values)
            known = list(dict.fromkeys(map(_value_text, sorted(values, key=None if is_numeric else str))))
            places = np.array([known.index(_value_text(value)) for value in values])
            panels.append(Panel(label, heading, points(places), x_ticks=dict(enumerate(known))))
    return panels


def one_validation_set(logs: Mapping[str, Sequence[Log]]) -> dict[str, Any]:
    """The description of the split that all the runs were validated on; of the training split, if there is none."""
    sets: dict[tuple[Any, ...], tuple[dict[str, Any], list[str]]] = {}
    for name, seeds in logs.items():
        data = validated_on(seeds[0])
        sets.setdefault(validation_key(data), (data, []))[1].append(name)
    if len(sets) > 1:
        found = "; ".join(
            f"{some(names, 4)} on {data['name']} {data['fingerprint'][:6]}" for data, names in sets.values()
        )
        raise InputError(f"These runs were validated in different ways ({found}). Choose rows that share one.")
    return next(iter(sets.values()))[0]


def validated_on(log: Log) -> dict[str, Any]:
    return log.record["datasets"].get("val") or log.record["datasets"]["train"]


def validation_key(data: dict[str, Any]) -> tuple[Any, ...]:
    return data["fingerprint"], data["height"], data.get("max_depth", 10.0)


def _logged_heading(logged: str, records: Sequence[dict[str, Any]]) -> str:
    split, *parts, key = logged.split("/")
    if split != "val":
        return {"train/loss": "Training loss", "train/lr": "Learning rate"}.get(logged, logged)
    own = {name: MetricInfo(**info) for record in records for name, info in record["metrics"].items()}
    return ", ".join([(METRICS | own).get(key, MetricInfo(key)).heading, *parts])


def _value_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) or value in (None, "none") else setting_text(value)

"""A comparison as cells of text, and as plain values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from depth360.experiments.compare.collect import Result, Row
from depth360.experiments.compare.comparison import Comparison, Difference, Score
from depth360.runs.basis import Basis
from depth360.runs.labels import dataset_label, describe_share

TICK = "✓"
BLANK = "–"
_COSTS = {"parameters": ("Params (M)", 1e6), "gflop": ("GFLOP", 1), "latency_ms": ("Latency (ms)", 1)}


class Bold(str):
    """A cell with the best score of its column."""


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    cells: list[list[str]]
    notes: list[str] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)  # the same rows, unrounded


def make_table(
    comparison: Comparison, metrics: Sequence[str], baseline_name: str | None, settings: bool = True
) -> Table:
    """The difference from the baseline is given for the first of the ``metrics``."""
    rows = comparison.rows
    baseline = comparison.baseline(baseline_name)
    differences, scenes = comparison.differences(baseline, metrics[0])
    switches = _switches(rows) if settings else {}
    costs = [_cost(row) for row in rows]
    devices = sorted({cost["device"] for cost in costs if cost})
    best = {metric: min(comparison.rank(row, metric) for row in rows) for metric in metrics}

    header = ["Row", *switches.values(), *[label for label, _ in _COSTS.values() if devices], "n"]
    infos = [comparison.info(metric) for metric in metrics]
    header += [f"{info.heading} {'↑' if info.higher_is_better else '↓'}" for info in infos]
    header += [f"Δ {infos[0].heading} [95% interval]"] * bool(differences)
    cells = []
    records = []
    for row, cost in zip(rows, costs, strict=True):
        warnings = caveats(row.results)
        line = [
            row.name + " ‡" * bool(warnings),
            *(_setting(row.settings[key]) if key in row.settings else "" for key in switches),
        ]
        line += [f"{cost[key] / unit:.1f}" if cost else BLANK for key, (_, unit) in _COSTS.items() if devices]
        if cost and len(devices) > 1:
            line[-1] += f" ({devices.index(cost['device']) + 1})"
        gaps = _gaps(row)
        line.append(f"{len(row.results)} of {len(row.states)} ({gaps})" if gaps else str(len(row.results)))
        record = {"row": row.name, **_shared(comparison), **{key: row.settings.get(key) for key in switches}, **cost}
        record |= {"n": len(row.results), "missing": gaps, "caveats": " ".join(warnings)}
        for metric in metrics:
            score = comparison.score(row, metric)
            is_best = score and len(rows) > 1 and comparison.rank(row, metric) == best[metric]
            line.append(Bold(_score(score)) if is_best else _score(score))
            record |= {metric: score and score.mean, f"{metric}_std": score and score.deviation}
        if differences and baseline:
            line.append("baseline" if row is baseline else _difference(differences.get(row.name), row, baseline))
            value, width = differences.get(row.name, (None, None))
            low, high = (None, None) if value is None or width is None else (value - width, value + width)
            record |= {"baseline": baseline.name, f"{metrics[0]}_delta": value, "delta_low": low, "delta_high": high}
        cells.append(line)
        records.append(record)
    return Table(_caption(comparison), header, cells, _notes(rows, cells, scenes, devices), records)


def _caption(comparison: Comparison) -> str:
    if comparison.example is None:
        return "Without a result."
    content = comparison.example.content
    protocol = comparison.protocol
    label = dataset_label(content["dataset"] | {"panoramas": content["panoramas"], "partial": content["partial"]})
    if comparison.example.folder is None:
        return f"{label}. Protocol: {protocol}. From the training logs, at each run's best checkpoint."
    caption = f"{label}. Protocol: {protocol} ({content['descriptions'][protocol]})."
    if left_out := _truth_left_out(comparison):
        caption += f" It leaves out {describe_share(left_out)} of the truth."
    return caption


def _truth_left_out(comparison: Comparison) -> float | None:
    """The same for every result of a comparison, if any has recorded it."""
    shares = (result.content["truth_left_out"] for row in comparison.rows for result in row.results)
    return next((share[comparison.protocol] for share in shares if comparison.protocol in share), None)


def caveats(results: Sequence[Result]) -> list[str]:
    """What a reader must know before trusting these scores."""
    found = []
    for content in (result.content for result in results):
        if content["overlap"]:
            found.append(f"OVERLAP: {content['overlap']} of these panoramas were seen in training.")
        found += [f"{name} was edited between training and this score." for name in content["edited"]]
        edited = Basis(code=content["code"]).edited_classes()
        found += [f"Outdated: {name} was edited after this score." for name in edited]
        found += content["warnings"]
        found += content["notes"] if "predictions" in content else []
    return list(dict.fromkeys(found))


def _shared(comparison: Comparison) -> dict[str, Any]:
    if comparison.example is None:
        return {}
    content = comparison.example.content
    data = comparison.example.content["dataset"]
    facts = {"dataset": data["name"], **{key: data[key] for key in ("generated", "split", "height", "fingerprint")}}
    return facts | {
        "panoramas": content["panoramas"],
        "partial": content["partial"],
        "protocol": comparison.protocol,
        "truth_left_out": _truth_left_out(comparison),
    }


def _notes(rows: Sequence[Row], cells: Sequence[Sequence[str]], scenes: int, devices: Sequence[str]) -> list[str]:
    notes = ["Mean ± standard deviation over n seeds."] * any(len(row.results) > 1 for row in rows)
    if scenes:
        notes.append(f"The interval covers the choice of seeds and of the {scenes} scenes.")
    if any(line[-1].endswith("†") for line in cells):
        notes.append("† Too narrow: a trained row has one seed, so its spread over seeds is unknown.")
    notes += [f"‡ {row.name}: {' '.join(warnings)}" for row in rows if (warnings := caveats(row.results))]
    if devices:
        named = devices if len(devices) == 1 else [f"({k}) {device}" for k, device in enumerate(devices, 1)]
        notes.append(f"Latency per panorama on {'; '.join(named)}.")
    if partial := [row.name for row in rows if "(PARTIAL)" in row.settings.get("trained on", "")]:
        notes.append(f"Trained on a PARTIAL copy of their data: {'; '.join(partial)}.")
    return notes


def _switches(rows: Sequence[Row]) -> dict[str, str]:
    """The settings that differ among the rows that have them, each with a short heading."""
    values = defaultdict(set)
    for row in rows:
        for key, value in row.settings.items():
            values[key].add(repr(value))
    keys = [key for key, seen in values.items() if len(seen) > 1]
    if (network := "model.network.class_path") in keys:  # the module and the loss go with the network
        keys = [key for key in keys if key == network or not key.endswith("class_path")]
    short = [key.removesuffix(".class_path").rpartition(".")[2] for key in keys]
    return {key: name if short.count(name) == 1 else key for key, name in zip(keys, short, strict=True)}


def _setting(value: Any) -> str:
    if isinstance(value, bool) or value in (None, "none"):
        return TICK if value is True else BLANK
    if isinstance(value, float):
        return f"{value:.3g}"
    module, _, name = str(value).rpartition(".")
    return name.removesuffix("Module") if module and name[:1].isupper() else str(value)


def _cost(row: Row) -> dict[str, Any]:
    """The first seed's, with the median latency of the seeds that were timed on its device."""
    if not (costs := [result.content["cost"] for result in row.results if "cost" in result.content]):
        return {}
    return costs[0] | {"latency_ms": median(c["latency_ms"] for c in costs if c["device"] == costs[0]["device"])}


def _gaps(row: Row) -> str:
    scored = {result.seed for result in row.results}
    gaps = {seed: state for seed, state in row.states.items() if seed not in scored}
    return "; ".join(state if seed is None else f"seed {seed} {state}" for seed, state in gaps.items())


def _score(score: Score | None) -> str:
    if score is None:
        return BLANK
    return f"{score.mean:.4f}" + ("" if score.deviation is None else f" ± {score.deviation:.4f}")


def _difference(difference: Difference | None, *rows: Row) -> str:
    if difference is None:
        return BLANK
    value, width = difference
    if width is None:
        return f"{value:+.4f}"
    lone = any(len(row.results) == 1 and "checkpoint" in row.results[0].content for row in rows)
    return f"{value:+.4f} [{value - width:+.4f}, {value + width:+.4f}]{' †' * lone}"

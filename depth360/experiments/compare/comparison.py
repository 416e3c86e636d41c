"""Rows that may be ranked together, and their statistics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any, NamedTuple

from depth360.errors import InputError
from depth360.experiments.compare.collect import Result, Row
from depth360.experiments.compare.interval import Sample, half_width, read_sample
from depth360.metrics.catalogue import METRICS, MetricInfo
from depth360.runs.labels import dataset_heading


class Score(NamedTuple):
    mean: float
    deviation: float | None  # the sample standard deviation over seeds, if there are several


class Difference(NamedTuple):
    value: float
    half_width: float | None  # of its 95% interval, if the scores of single panoramas are on record


@dataclass(frozen=True)
class Comparison:
    """Rows scored on the same panoramas, at the same height and under the same protocol."""

    rows: list[Row]  # each with at most one result per seed; maybe with none
    protocol: str
    example: Result | None  # one of the results, for what they share
    name: str = ""  # of the dataset, where a table or a figure shows it as a heading

    @property
    def data(self) -> dict[str, Any]:
        """The description of the panoramas that were scored; empty if there is no result."""
        if self.example is None:
            return {}
        content = self.example.content
        return content["dataset"] | {"panoramas": content["panoramas"], "partial": content["partial"]}

    @property
    def heading(self) -> str:
        return dataset_heading(self.name, self.data) if self.name and self.data else self.name

    @property
    def own_alignment(self) -> str:
        """The protocol's. Saved predictions that are relative have another."""
        return self.example.content["protocols"][self.protocol]["align"] if self.example else "none"

    def alignment(self, row: Row) -> str | None:
        """How a row's scores were aligned; None if it has none."""
        if row.quoted:
            return row.quoted.alignment
        return row.results[0].content["alignment"][self.protocol] if row.results else None

    def alike(self) -> list[Row]:
        """The rows that may be ranked: those with the protocol's alignment, or all if they share another.

        A published row is among them only under this very protocol, and beside a whole test set.
        """
        alignments = {self.alignment(row) for row in self.rows if row.results}
        wanted = alignments.pop() if len(alignments) == 1 else self.own_alignment
        whole = bool(self.data) and not self.data["partial"]
        rows = [row for row in self.rows if self.alignment(row) == wanted]
        return [row for row in rows if not row.quoted or (whole and row.quoted.protocol == self.protocol)]

    def info(self, metric: str) -> MetricInfo:
        """A metric of the user's own is described in the results that have it."""
        described = (result.content["metrics"] for row in self.rows for result in row.results)
        own = next((MetricInfo(**one[metric]) for one in described if metric in one), MetricInfo(metric))
        return METRICS.get(metric, own)

    def values(self, row: Row, metric: str) -> list[float]:
        """One for each seed; none unless every seed has it."""
        scores = [row.quoted.scores] if row.quoted else [one.content["scores"][self.protocol] for one in row.results]
        values = [value for one in scores if (value := one.get(metric)) is not None]
        return values if len(values) == len(scores) else []

    def score(self, row: Row, metric: str) -> Score | None:
        values = self.values(row, metric)
        return Score(fmean(values), stdev(values) if len(values) > 1 else None) if values else None

    def rank(self, row: Row, metric: str) -> float:
        """Lower is better."""
        score = self.score(row, metric)
        return float("inf") if score is None else self.info(metric).sign * score.mean

    def baseline(self, name: str | None) -> Row | None:
        if name is not None:
            return next((row for row in self.rows if name in (row.name, row.label)), None)
        scored = [row for row in self.rows if row.results]
        return next((row for row in self.rows if row.is_baseline), scored[0] if scored else None)

    def differences(self, baseline: Row | None, metric: str) -> tuple[dict[str, Difference], int]:
        """Each row's difference from the baseline, by name, and the number of scenes behind the intervals.

        Only a row that is measured here, and aligned as the baseline is, has one.
        """
        if baseline is None or not (reference := self.values(baseline, metric)) or len(self.rows) < 2:
            return {}, 0
        base = self._sample(baseline, metric)
        differences = {}
        for row in self.rows:
            is_like = row.results and self.alignment(row) == self.alignment(baseline)
            if row is not baseline and is_like and (values := self.values(row, metric)):
                sample = base and self._sample(row, metric)
                width = half_width(sample, base) if sample and base else None
                differences[row.name] = Difference(fmean(values) - fmean(reference), width)
        return differences, base.scenes.shape[1] if base else 0

    def _sample(self, row: Row, metric: str) -> Sample | None:
        if not (folders := [result.folder for result in row.results if result.folder]):
            return None
        pooled = row.results[0].content["protocols"][self.protocol]["pooled"]
        sample = read_sample(folders, self.values(row, metric), self.protocol, metric, pooled)
        return sample if sample.scenes.shape[1] > 1 else None


def comparisons(rows: Sequence[Row], protocol: str, metrics: Sequence[str]) -> list[Comparison]:
    """Sort the results into comparisons. A row without any stands beside its study's others, or in the last one."""
    check_known(rows, protocol, metrics)
    members: dict[Any, dict[int, dict[int | None, Result]]] = {}
    for number, row in enumerate(rows):
        for result in row.results:
            if protocol in result.content["scores"]:
                key = conditions(result, protocol)
                members.setdefault(key, {}).setdefault(number, {}).setdefault(result.seed, result)

    left = [number for number in range(len(rows)) if not any(number in table for table in members.values())]
    for number in left:
        family = rows[number].study, rows[number].test
        homes = [t for t in members.values() if any((rows[k].study, rows[k].test) == family for k in t if t[k])]
        for table in homes or [members.setdefault(None, {})]:
            table[number] = {}
    found = []
    for _, table in sorted(members.items(), key=lambda item: item[0] is None):
        kept = [narrowed(rows[number], list(table[number].values()), protocol) for number in sorted(table)]
        found.append(comparison := Comparison(kept, protocol, example_of(kept, protocol)))
        if comparison.example and not comparison.example.folder:
            kept.sort(key=lambda row: comparison.rank(row, metrics[0]))
    return found


def example_of(rows: Sequence[Row], protocol: str) -> Result | None:
    """The first result that has the protocol's own alignment, or else the first."""

    def departs(result: Result) -> bool:
        return result.content["alignment"][protocol] != result.content["protocols"][protocol]["align"]

    return min((result for row in rows for result in row.results), key=departs, default=None)


def narrowed(row: Row, results: list[Result], protocol: str) -> Row:
    """The row with only these of its results."""
    lacking = {r.seed: f"not scored under {protocol}" for r in row.results if protocol not in r.content["scores"]}
    return replace(row, results=results, states=row.states | lacking)


def conditions(result: Result, protocol: str) -> tuple[Any, ...]:
    """What results must share to stand in one column: the panoramas, the height and the protocol's rules."""
    content = result.content
    data = result.content["dataset"]
    part = content["evaluated"], content.get("batch_limit"), content["partial"]
    return data["fingerprint"], data["split"], data["height"], *part, repr(content["protocols"].get(protocol))


def check_known(rows: Sequence[Row], protocol: str, metrics: Sequence[str]) -> None:
    if not (scores := [result.content["scores"] for row in rows for result in row.results]):
        return
    if protocol not in (protocols := dict.fromkeys(name for one in scores for name in one)):
        raise InputError(f"No result is under the protocol {protocol!r}. Choose one of {', '.join(protocols)}.")
    known = dict.fromkeys(name for one in scores for name in one.get(protocol, ()))
    if unknown := [metric for metric in metrics if metric not in known]:
        raise InputError(f"No result has the metric {unknown[0]!r} under {protocol}. Choose from {', '.join(known)}.")

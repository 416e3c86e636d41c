"""Setting methods against datasets: which result stands in which cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from depth360.errors import InputError, some
from depth360.experiments.compare.collect import Result, Row
from depth360.experiments.compare.comparison import Comparison, check_known, conditions, example_of, narrowed
from depth360.experiments.compare.published import Quoted, is_benchmark

Conditions = tuple[Any, ...]
DATASET_KEYS = ("name", "test", "split", "height", "fingerprint")


@dataclass(frozen=True)
class Method:
    """One line of a table or a figure: rows that hold its results on any datasets, or its published scores."""

    name: str
    rows: Sequence[Row] = ()
    published: Mapping[str, Quoted] = field(default_factory=dict)  # by the dataset's name
    group: str = ""
    cite: str = ""


@dataclass(frozen=True)
class Dataset:
    """The user's choice of a test set: a word that is its name, its study's test or its fingerprint, or these facts."""

    heading: str
    wanted: str | Mapping[str, Any]

    def fits(self, row: Row, result: Result) -> bool:
        facts = result.content["dataset"] | {"test": row.test}
        if isinstance(self.wanted, str):
            return self.wanted in (facts["name"], facts["test"], facts["fingerprint"])
        return all(facts[key] == value for key, value in self.wanted.items())


def methods_of(rows: Sequence[Row], protocol: str) -> list[Method]:
    """One method for each row, except that a row's tests on different datasets are one."""
    families: dict[tuple[Path | None, str], list[Row]] = {}
    for row in rows:
        families.setdefault((row.study, row.label), []).append(row)
    methods = []
    for (_, label), family in families.items():
        covered = [one for row in family for one in _by_conditions(row, protocol)]
        is_unique = sum(other == label for _, other in families) == 1
        is_one = len({row.place for row in family}) == 1 or all(row.results for row in family)
        if is_one and len(set(covered)) == len(covered):
            methods.append(Method(label if is_unique else family[0].name, family))
        else:
            methods += [Method(row.name, [row]) for row in family]
    return methods


def select(
    methods: Sequence[Method], datasets: Sequence[Dataset], protocol: str, metrics: Sequence[str] = ()
) -> list[Comparison]:
    """One comparison for each dataset, with a row for every method. Without ``datasets``, every test set is taken."""
    rows = [row for method in methods for row in method.rows]
    check_known(rows, protocol, metrics)
    found: dict[Conditions, list[tuple[Row, Result]]] = {}
    for row in rows:
        for key, results in _by_conditions(row, protocol).items():
            found.setdefault(key, []).append((row, results[0]))
    chosen = [(one, _find(one, found, methods)) for one in datasets] or _every_dataset(found, methods)
    if not chosen:
        raise InputError("None of these methods has a result yet. `depth360 runs` shows how far they are.")
    columns = [_column(methods, dataset, key, protocol) for dataset, key in chosen]
    if len({column.heading for column in columns}) < len(columns):
        raise InputError("Two datasets have the same heading. Name each once.")
    generated = [one.heading for one in columns if one.data.get("generated")]
    if generated and (published := [method.name for method in methods if method.published]):
        raise InputError(
            f"Published scores ({some(published)}) are never set beside scores on generated scenes "
            f"({some(generated)}). Leave out one or the other, or make two tables."
        )
    return columns


def _by_conditions(row: Row, protocol: str) -> dict[Conditions, list[Result]]:
    """A row's results on each dataset, with the newest for each seed."""
    found: dict[Conditions, dict[int | None, Result]] = {}
    for result in sorted(row.results, key=lambda result: result.content["dataset"]["name"]):
        if protocol in result.content["scores"]:
            found.setdefault(conditions(result, protocol), {}).setdefault(result.seed, result)
    return {key: list(seeds.values()) for key, seeds in found.items()}


def _tests_first(found: Mapping[Conditions, list[tuple[Row, Result]]]) -> list[Conditions]:
    """The conditions on test splits; or all, if there are none of those."""
    return [key for key, pairs in found.items() if pairs[0][1].content["dataset"]["split"] == "test"] or list(found)


def _every_dataset(
    found: Mapping[Conditions, list[tuple[Row, Result]]], methods: Sequence[Method]
) -> list[tuple[Dataset, Conditions | None]]:
    if not found:
        names = dict.fromkeys(name for method in methods for name in method.published)
        return [(Dataset(name, name), None) for name in names]
    keys = _tests_first(found)
    data = {key: found[key][0][1].content["dataset"] for key in keys}
    candidates = (
        [data[key]["name"] for key in keys],
        [found[key][0][0].test or data[key]["name"] for key in keys],
        [f"{data[key]['name']} {data[key]['fingerprint'][:6]} at {data[key]['height']}" for key in keys],
        [f"{data[key]['name']} {number}" for number, key in enumerate(keys, 1)],
    )
    headings = next(names for names in candidates if len(set(names)) == len(keys))
    return [(Dataset(heading, data[key]["name"]), key) for heading, key in zip(headings, keys, strict=True)]


def _find(
    dataset: Dataset, found: Mapping[Conditions, list[tuple[Row, Result]]], methods: Sequence[Method]
) -> Conditions | None:
    """The one set of conditions that the user means; None for a dataset that is named but has no result yet."""
    fitting = {key: pairs for key, pairs in found.items() if any(dataset.fits(*pair) for pair in pairs)}
    if len(keys := _tests_first(fitting)) == 1:
        return keys[0]
    expected = [name for method in methods for name in (*method.published, *(row.test for row in method.rows))]
    if not keys and dataset.wanted in expected:
        return None
    choices = "".join(f"\n  {_describe(found[key])}" for key in keys or found)
    if not keys:
        raise InputError(f"No method has a result on the dataset {dataset.wanted}. Choose among:{choices}")
    raise InputError(
        f"The dataset {dataset.wanted} fits results that cannot share a column. Choose one, as in {{name: rooms, "
        f"height: 64}}, or score them all in the same way:{choices}"
    )


def _describe(pairs: Sequence[tuple[Row, Result]]) -> str:
    row, result = pairs[0]
    facts = result.content["dataset"] | {"test": row.test}
    written = ", ".join(f"{key}: {facts[key]}" for key in DATASET_KEYS if facts[key])
    reach = result.content["protocols"]["standard"]["max_depth"]
    names = some(list(dict.fromkeys(row.label for row, _ in pairs)), 4)
    return f"{{{written}}} with {result.content['panoramas']} panoramas up to {reach:g} m, for {names}"


def _column(methods: Sequence[Method], dataset: Dataset, key: Conditions | None, protocol: str) -> Comparison:
    rows = [_cell(method, key, protocol) for method in methods]
    column = Comparison(rows, protocol, example_of(rows, protocol), dataset.heading)
    for row, method in zip(rows, methods, strict=True):
        if not column.data or is_benchmark(column.data):
            row.quoted = method.published.get(column.data.get("name", dataset.wanted))
        if method.published and not row.quoted:
            row.states = {None: "none published on these panoramas"}
    return column


def _cell(method: Method, key: Conditions | None, protocol: str) -> Row:
    """The method's row with its results under these conditions, which may be none."""
    scored = [(row, results) for row in method.rows if (results := _by_conditions(row, protocol).get(key or ()))]
    if len({row.place for row, _ in scored}) == 1:  # one model, also tested with flips or in other ways
        scored = [pair for pair in scored if not pair[0].test] or scored
    if len(scored) > 1:
        name = scored[0][1][0].content["dataset"]["name"]
        names = some([repr(row.name) for row, _ in scored], 8)
        raise InputError(
            f"{method.name!r} has several results on {name}: {names}. Choose one, as in {{from: DIR, row: NAME}}."
        )
    if scored:
        row = narrowed(*scored[0], protocol)
    else:
        row = narrowed(method.rows[0], [], protocol) if method.rows else Row(method.name, {}, Path())
    return replace(row, name=method.name, group=method.group, cite=method.cite)

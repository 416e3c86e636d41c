"""The methods and datasets that a paper file names, and each table's or figure's choice among them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from depth360.errors import InputError, check_choice, some
from depth360.experiments.compare.collect import Row, collect
from depth360.experiments.compare.entries import Entries, as_texts, is_number, within
from depth360.experiments.compare.published import Quoted, shipped_scores
from depth360.experiments.compare.selection import DATASET_KEYS, Dataset, Method, methods_of
from depth360.metrics.catalogue import ALIGNMENTS, METRICS
from depth360.metrics.published import PAPERS


class Methods:
    """Reads the ``methods`` and ``datasets`` of a file in ``folder``. Paths are looked for beside the file first."""

    def __init__(self, file: Entries, folder: Path) -> None:
        self._folder = folder
        self._collected: dict[tuple[str, ...], list[Row]] = {}
        self._datasets = _datasets(file, "datasets")
        self.named = {name: self._read(name, entry) for name, entry in file.named("methods").items()}

    def path(self, written: str) -> Path:
        path = Path(written).expanduser()
        return self._folder / path if (self._folder / path).exists() else path

    def chosen(self, entries: Entries, protocol: str) -> list[Method]:
        """Those that ``rows`` lists, in its order and groups. They come from the folders in ``from``, if it has any."""
        known = self.named
        if "from" in entries:
            known = {method.name: method for method in methods_of(self._rows(entries), protocol)}
        if not known:
            raise InputError(f"{entries.place} has no rows. Give it `from: DIR`, or give the file `methods`.")
        place = entries.at("rows")
        if isinstance(entries.get("rows"), dict):
            groups = {group: as_texts(f"{place}.{group}", names) for group, names in entries.named("rows").items()}
        else:
            groups = {"": entries.texts("rows", known)}
        listed = as_texts(place, [name for names in groups.values() for name in names])
        known = self.named | known
        if unknown := [name for name in listed if name not in known]:
            raise InputError(f"{place} names {unknown[0]!r}. Choose from {some(list(map(repr, known)))}.")
        return [replace(known[name], group=group) for group, names in groups.items() for name in names]

    def datasets(self, entries: Entries, key: str) -> list[Dataset]:
        """Those under ``key``, with the file's headings. By default the file's, unless rows come ``from`` a folder."""
        if key not in entries:
            return [] if "from" in entries else self._datasets
        own = _datasets(entries, key)
        if isinstance(entries.get(key), dict):
            return own
        return [next((d for d in self._datasets if one.wanted in (d.heading, d.wanted)), one) for one in own]

    def _rows(self, entries: Entries) -> list[Row]:
        folders = tuple(entries.texts("from"))
        if folders not in self._collected:
            with within(entries.at("from")):
                self._collected[folders] = collect(list(map(self.path, folders)))
        return self._collected[folders]

    def _read(self, name: str, entry: Any) -> Method:
        place = f"methods.{name}"
        entry = entry if isinstance(entry, dict) else {"from": entry}
        keys: tuple[str, ...] = ("from", "row")
        if "published" in entry:
            keys = ("published", *("source", "alignment", "protocol") * isinstance(entry["published"], dict))
        entries = Entries(place, entry, (*keys, "cite"))
        if not re.fullmatch(r"[\w:./+,-]*", cite := entries.text("cite")):
            raise entries.wrong("cite", "a key of your bibliography, such as jiang2021unifuse")
        if "published" in entry:
            return Method(name, published=_published(entries), cite=cite)
        if "from" not in entries:
            raise InputError(f"{place} needs a folder, as in runs/mine or {{from: runs/study, row: full}}.")
        rows = self._rows(entries)
        return Method(name, _named_rows(entries, rows) if "row" in entries else rows, cite=cite)


def _datasets(entries: Entries, key: str) -> list[Dataset]:
    """The datasets under ``key``: words, or a mapping from each heading to a word or to the facts that choose it."""
    if not isinstance(entries.get(key), dict):
        return [Dataset(word, word) for word in entries.texts(key)]
    datasets = []
    for heading, wanted in entries.named(key).items():
        place = f"{entries.at(key)}.{heading}"
        if isinstance(wanted, dict):
            facts = Entries(place, wanted, DATASET_KEYS)
            wanted = {k: facts.whole(k, 0, 1, 1 << 16) if k == "height" else facts.text(k) for k in wanted}
        elif not isinstance(wanted, str):
            raise InputError(f"{place} is {wanted!r}. Write HEADING: NAME, as in Stanford2D3D: stanford2d3d.")
        datasets.append(Dataset(heading, wanted))
    return datasets


def _named_rows(entries: Entries, rows: Sequence[Row]) -> list[Row]:
    wanted = entries.texts("row")
    names = list(dict.fromkeys(name for row in rows for name in (row.label, row.name)))
    if unknown := [name for name in wanted if name not in names]:
        raise InputError(f"{entries.at('row')} names {unknown[0]!r}. Choose from {some(list(map(repr, names)))}.")
    return [row for row in rows if row.name in wanted or row.label in wanted]


def _published(entries: Entries) -> dict[str, Quoted]:
    if not isinstance(entries.get("published"), dict):
        check_choice(entries.at("published"), method := entries.text("published"), PAPERS)
        return shipped_scores(method)
    if not (source := entries.text("source")):
        raise InputError(f"{entries.place} needs a source, such as Table 2 of Jiang et al.")
    alignment = entries.choice("alignment", (*ALIGNMENTS, "unknown"), "unknown")
    quoted = {}
    for dataset, written in entries.named("published").items():
        scores = Entries(f"{entries.at('published')}.{dataset}", written, METRICS)
        values = {metric: scores.get(metric) for metric in METRICS if metric in scores}
        if odd := [metric for metric, value in values.items() if not is_number(value)]:
            raise scores.wrong(odd[0], "a number")
        if odd := [metric for metric, value in values.items() if METRICS[metric].higher_is_better and value > 1]:
            raise scores.wrong(odd[0], "a share from 0 to 1, not a percentage")
        quoted[dataset] = Quoted(dataset, values, source, alignment, entries.text("protocol"))
    if not quoted:
        raise entries.wrong("published", "scores, as in {stanford2d3d: {absrel: 0.1}}")
    return quoted

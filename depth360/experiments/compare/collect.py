"""Finding results under folders, and gathering the seeds of each row."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from depth360.errors import InputError
from depth360.experiments.compare.published import Quoted
from depth360.runs.basis import decisive_settings
from depth360.runs.config import Config, differences
from depth360.runs.folder import RunFolder
from depth360.runs.history import read_history
from depth360.runs.marked import marked_folders
from depth360.runs.migrations import read_stored_config, read_versioned

_MARKERS = ("study.json", "run.json", "metrics.json")
_UNTESTED = "not tested"  # the state of a finished run


@dataclass(frozen=True)
class Result:
    seed: int | None  # None if it is not of a run
    folder: Path | None  # None if it is read from a training log
    content: dict[str, Any]  # as in metrics.json


@dataclass
class Row:
    """Runs that differ only in their seed, scored in one way."""

    name: str
    settings: Config
    place: Path
    study: Path | None = None
    test: str = ""  # what its scoring changes, which its name ends in
    is_baseline: bool = False
    runs: dict[int, RunFolder] = field(default_factory=dict)
    states: dict[int | None, str] = field(default_factory=dict)  # for every seed: why it may have no result
    results: list[Result] = field(default_factory=list)
    label: str = ""  # its name without the test, and without the folder that tells it from a namesake
    quoted: Quoted | None = None  # published scores, in place of results
    group: str = ""  # the heading that it stands under in a table
    cite: str = ""  # its key in the user's bibliography

    def __post_init__(self) -> None:
        self.label = self.label or self.name


def collect(folders: Sequence[Path]) -> list[Row]:
    """Every row under the folders, in their order. A run or result counts once, however often it is reached."""
    found: dict[Path, tuple[str, Path]] = {}
    for folder in folders:
        if not (inside := list(marked_folders(folder, _MARKERS))):
            raise InputError(f"{folder} holds no run, study, sweep or result. Give a folder that a command wrote.")
        found |= {path.resolve(): (marker, path.absolute()) for marker, path in inside}
    found = {path: entry for path, entry in found.items() if not any(parent in found for parent in path.parents)}

    loose = [RunFolder(path) for marker, path in found.values() if marker == "run.json"]
    from_logs = any(not _results(run) for run in loose)  # then all of them can be ranked on validation
    groups = {seeds[0][0].path: seeds for seeds in _by_settings(loose)}
    rows: list[Row] = []
    for marker, path in found.values():
        if marker == "study.json":
            rows += _study_rows(path)
        elif marker == "metrics.json":
            rows.append(_lone_result(path))
        elif path in groups:
            rows += _run_rows(groups[path], from_logs)
    uses = Counter(row.name for row in rows)
    for row in rows:
        row.name += f" ({os.path.relpath(row.study or row.place)})" * (uses[row.name] > 1)
    return rows


def finished_runs(row: Row) -> list[RunFolder]:
    """The runs that stand for the row, whether or not they were tested."""
    return [run for seed, run in row.runs.items() if row.states[seed] == _UNTESTED]


def _study_rows(folder: Path) -> Iterator[Row]:
    study = read_versioned(folder / "study.json", "study")
    for listed in study["rows"]:
        place = folder / listed["folder"]
        config = read_stored_config(place / "fit.yaml")
        runs = {k: RunFolder(place / f"seed{k}") for k in study["seeds"]}
        base = Row(listed["name"], _settings(config), place, folder, "", listed["name"] == study["baseline"], runs)
        base.states = {seed: _state(run) for seed, run in runs.items()}
        finished = {seed: run for seed, run in runs.items() if base.states[seed] == _UNTESTED}
        for seed, run in finished.items():
            base.states[seed] = _state_in_study(run, config, first=next(iter(finished.values())))
            if base.states[seed] == _UNTESTED:
                base.settings |= _facts(run.record())
        yield from _variants(base, {folder: name for name, folder in listed["tests"].items()})


def _state_in_study(run: RunFolder, config: Config, first: RunFolder) -> str:
    """Why a finished run does not stand for its row, if it does not. ``first`` is the row's first finished run."""
    basis = run.basis()
    other = first.basis()
    if classes := basis.edited_classes():
        return f"outdated: {', '.join(classes)} was edited"
    if "trainer.max_epochs" in differences(run.config(), config):
        return "not extended"
    batch = {"effective_batch_size": other.settings["effective_batch_size"]}
    if changes := basis.changes(replace(other, settings=batch)):
        return f"unlike {first.path.name} in {', '.join(changes)}"
    return _UNTESTED


def _by_settings(runs: Sequence[RunFolder]) -> list[list[tuple[RunFolder, int, Config]]]:
    """Group runs whose settings are the same. A seed that comes again is no new draw, so it starts another group."""
    groups: dict[tuple[str, int], list[tuple[RunFolder, int, Config]]] = {}
    for run in runs:
        record = run.record()
        settings = _settings(run.config()) | _facts(record)
        key = repr(sorted(settings.items()))
        repeat = 0
        while any(seed == record["seed"] for _, seed, _ in groups.get((key, repeat), [])):
            repeat += 1
        groups.setdefault((key, repeat), []).append((run, record["seed"], settings))
    return list(groups.values())


def _run_rows(seeds: Sequence[tuple[RunFolder, int, Config]], from_logs: bool) -> list[Row]:
    runs = {seed: run for run, seed, _ in seeds}
    place = seeds[0][0].path
    columns = zip(*(run.path.name for run in runs.values()), strict=False)
    start = "".join(letters[0] for letters in takewhile(lambda letters: len(set(letters)) == 1, columns))
    shared = start.rstrip("-_ .0123456789")
    name = place.name if len(runs) == 1 else shared.removesuffix("seed").rstrip("-_ .") or place.parent.name
    base = Row(name, seeds[0][2], place, runs=runs, states={seed: _state(run) for seed, run in runs.items()})
    rows = _variants(base, {})
    for seed, run in runs.items():
        if from_logs and base.states[seed] == _UNTESTED and (content := _logged_result(run)):
            rows[0].results.append(Result(seed, None, content))
    return [row for row in rows if row.results] or rows


def _variants(base: Row, named: dict[str, str]) -> list[Row]:
    """The row under each way of scoring it: those that ``named`` gives for folders in eval/, and any others."""

    def variant(test: str) -> Row:
        name = f"{base.name}, {test}" if test else base.name
        return replace(base, name=name, test=test, results=[])

    rows = {test: variant(test) for test in named.values() or [""]}
    for seed, run in base.runs.items():
        results = _results(run) if base.states[seed] == _UNTESTED else []
        for folder, content in sorted(results, key=lambda result: result[0].name not in named):
            changes = [f"{key.rpartition('.')[2]} {value}" for key, value in content["overrides"].items()]
            changes += [content["checkpoint"]["file"]] * (content["checkpoint"]["file"] != run.best.name)
            changes += [content["precision"]] * (content["precision"] != "32-true")
            changes += [f"edited {name}" for name in content["edited"]]
            test = named.get(folder.name, ", ".join(changes))
            row = rows.setdefault(test, variant(test))
            row.settings = base.settings | content["overrides"]
            row.results.append(Result(seed, folder, content))
    return list(rows.values())


def _results(run: RunFolder) -> list[tuple[Path, dict[str, Any]]]:
    """The run's results, newest first, without those of a checkpoint that further training has replaced."""
    files = sorted(run.evaluations.glob("*/metrics.json"), key=lambda file: -file.stat().st_mtime)
    results = []
    for file in files:
        content = read_versioned(file, "result")
        if "checkpoint" in content and not run.has_replaced(content):
            results.append((file.parent, content))
    return results


def _logged_result(run: RunFolder) -> dict[str, Any] | None:
    """The validation that chose best.ckpt, in the form of a metrics.json."""
    record = run.record()
    if not record["best"]:
        return None
    history = read_history(run.log_file)
    data = record["datasets"]["val"]
    at_best = {name: p.value for name, points in history.items() for p in points if p.step == record["best"]["step"]}
    scores = {name.removeprefix("val/"): v for name, v in at_best.items() if name.startswith("val/") and v == v}
    limit = run.config()["trainer"]["limit_val_batches"]
    counts = {"panoramas": data["panoramas"], "evaluated": limit, "partial": data["partial"] or limit is not None}
    facts = {
        "code": record["code"],
        "edited": [],
        "overlap": record["overlap"],
        "truth_left_out": {},
        "notes": [],
        "warnings": record["warnings"],
        "metrics": record["metrics"],
    }
    rules = {"standard": {"max_depth": data.get("max_depth", 10.0), "align": "none"}}
    facts |= {"protocols": rules, "kind": "depth", "alignment": {"standard": "none"}}
    return {"dataset": data, "scores": {"standard": scores}, **counts, **facts}


def _lone_result(folder: Path) -> Row:
    content = read_versioned(folder / "metrics.json", "result")
    name = content["predictions"]["name"] if "predictions" in content else folder.name
    if source := content.get("checkpoint", {}).get("imported_from"):
        name = f"{source['variant']} (imported)"
    settings = _settings({"model": content.get("model", {})})
    if "checkpoint" in content:
        settings |= _facts({"datasets": {"train": content["checkpoint"]["trained_on"]}})
    return Row(name, settings, folder, states={None: _UNTESTED}, results=[Result(None, folder, content)])


def _state(run: RunFolder) -> str:
    match run.record().get("status"):
        case "finished":
            return _UNTESTED
        case "running":
            return "running" if run.is_busy() else "interrupted"
        case None:
            return "failed" if (run.path / "job.log").exists() else "missing"
        case status:
            return status


def _settings(config: Config) -> Config:
    left_out = ("seed_everything", "data.class_path", "data.effective_batch_size")
    return {key: value for key, value in decisive_settings(config).items() if key not in left_out}


def _facts(record: dict[str, Any]) -> Config:
    """What decides a run's results and is not in its config."""
    data = record["datasets"]["train"]
    facts = {"trained on": f"{data['name']}{' (PARTIAL)' * data['partial']} {data['fingerprint'][:6]}"}
    if "effective_batch_size" in record:
        origin = record["init_from"]
        facts |= {"effective batch": record["effective_batch_size"], "tuned from": origin and origin["sha256"][:6]}
    return facts | {f"code of {name}".replace(".", ":"): digest[:6] for name, digest in record.get("code", {}).items()}

"""The trials in a sweep's folder."""

import ast
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from depth360.errors import InputError
from depth360.experiments.sweep.space import Parameter
from depth360.runs.basis import Basis, Changes
from depth360.runs.config import flatten
from depth360.runs.folder import RunFolder
from depth360.runs.history import read_history
from depth360.runs.migrations import read_versioned

_SAME_PANORAMAS = re.compile(r"data\.(\w*batch_size|num_workers|height|augmentation\b.*)")


class Trial(NamedTuple):
    number: int  # from 0, in the order in which the trials began
    values: dict[str, Any]
    score: float  # its best validation
    finished: bool  # or else stopped early for falling behind
    run: RunFolder


@dataclass(frozen=True)
class Outcome:
    """What a sweep has found so far."""

    metric: str  # as logged, such as val/absrel
    sign: int  # makes lower better
    parameters: dict[str, Parameter]
    trials: list[Trial]
    left_out: int  # trials that failed, are unfinished, or had other data or code


def trial_runs(folder: Path) -> list[RunFolder]:
    return [RunFolder(file.parent) for file in sorted(folder.glob("*/run.json"))]


def drift(parameters: Iterable[str], run: RunFolder, basis: Basis) -> Changes:
    """How a trial differs from its sweep in its code, and in its data and first weights unless those are swept."""
    swept = [name.replace(".init_args", "") for name in parameters]
    other_data = any(name.partition(".")[0] == "data" and not _SAME_PANORAMAS.fullmatch(name) for name in swept)
    weights = {} if "init_from" in swept else basis.weights
    return run.basis().changes(Basis(weights, data={} if other_data else basis.data, code=basis.code))


def read_outcome(folder: Path) -> Outcome:
    """From the folder alone, whether the trials were chosen here or by W&B."""
    if not (file := folder / "sweep.json").is_file():
        raise InputError(f"{folder} holds no sweep. Give the folder that `depth360 sweep` wrote.")
    record = read_versioned(file, "sweep")
    try:
        metric = ast.literal_eval(record["search"]["metric"])
        entries = ast.literal_eval(record["search"]["parameters"])
    except (KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{file} is malformed ({error!r}). Restore it from a sound copy.") from error
    parameters = {name.replace(".init_args", ""): Parameter.read(name, entry) for name, entry in entries.items()}
    sign = -1 if metric.get("goal") == "maximize" else 1
    numbers = {trial["name"]: number for number, trial in enumerate(record.get("trials", []))}
    runs = sorted(trial_runs(folder), key=lambda run: run.record()["started"])
    trials = []
    for number, run in enumerate(runs):
        status = run.record()["status"]
        points = read_history(run.log_file).get(metric["name"], []) if run.log_file.exists() else []
        losses = [sign * point.value for point in points if math.isfinite(point.value)]
        if losses and status in ("finished", "stopped") and not drift(parameters, run, Basis(**record["basis"])):
            settings = flatten(run.config())
            values = {name: settings.get(name, settings.get(f"{name}.class_path")) for name in parameters}
            score = sign * min(losses)
            trials.append(Trial(numbers.get(run.path.name, number), values, score, status == "finished", run))
    trials.sort(key=lambda trial: trial.number)
    return Outcome(metric["name"], sign, parameters, trials, max(len(runs), len(numbers)) - len(trials))

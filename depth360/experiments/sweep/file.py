"""Reading a W&B sweep file."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from depth360.errors import InputError, check_choice, check_keys
from depth360.experiments.sweep.hyperband import Hyperband
from depth360.experiments.sweep.space import Parameter
from depth360.metrics.catalogue import MetricInfo
from depth360.runs.config import Config, read_config
from depth360.runs.folder import RunFolder
from depth360.runs.history import read_history

MAX_TRIALS = 10_000
_KEYS = ("method", "metric", "parameters", "command", "early_terminate", "run_cap")
_LABELS = ("program", "name", "description", "project", "entity")


@dataclass(frozen=True)
class SweepFile:
    content: Config
    options: list[str]  # what its command gives to fit before the parameters
    parameters: dict[str, Parameter]
    metric: str  # as logged, such as val/absrel
    sign: int  # makes lower better
    hyperband: Hyperband | None

    @property
    def grid_size(self) -> int | None:
        if self.content["method"] != "grid":
            return None
        return math.prod(len(parameter.grid() or ()) for parameter in self.parameters.values())

    def check_metric(self, known: Mapping[str, MetricInfo]) -> None:
        """Refuse a metric that the model does not log, or a goal that seeks its worst value."""
        check_choice("metric.name, a validation score,", self.metric, [f"val/{name}" for name in known])
        if (info := known[self.metric.removeprefix("val/")]).sign != self.sign:
            goal = "maximize" if info.higher_is_better else "minimize"
            raise InputError(f"That would seek the worst {self.metric}. Set metric.goal to {goal}.")

    def losses(self, run: RunFolder) -> list[float]:
        """The metric at each validation so far, signed so that lower is better."""
        points = read_history(run.log_file).get(self.metric, []) if run.log_file.exists() else []
        return [self.sign * point.value for point in points if math.isfinite(point.value)]

    def meets_target(self, losses: list[float]) -> bool:
        target = self.content["metric"].get("target")
        return target is not None and any(loss <= self.sign * target for loss in losses)


def as_flags(values: dict[str, Any]) -> list[str]:
    return [f"--{name}={value if isinstance(value, str) else json.dumps(value)}" for name, value in values.items()]


def read_sweep(path: Path) -> SweepFile:
    content = read_config(path)
    try:
        check_keys("The sweep", content, (*_KEYS, *_LABELS), required=_KEYS[:4])
        check_choice("method", content["method"], ("grid", "random", "bayes"))
        if not isinstance(content["parameters"], dict) or not content["parameters"]:
            raise InputError("parameters must map settings of fit, such as model.lr, to their values.")
        parameters = {str(name): Parameter.read(name, entry) for name, entry in content["parameters"].items()}
        if any(name.replace(".init_args", "") == "data.max_depth" for name in parameters):
            raise InputError("data.max_depth changes the score that ranks the trials. Sweep model.max_depth instead.")
        endless = [name for name, parameter in parameters.items() if parameter.grid() is None]
        if content["method"] == "grid" and endless:
            raise InputError(f"A grid cannot list every value of {endless[0]}. Give its values.")
        if type(cap := content.get("run_cap", 1)) is not int or cap < 1:
            raise InputError(f"run_cap is {cap!r}; give a whole number of trials.")
        hyperband = Hyperband.read(content["early_terminate"]) if "early_terminate" in content else None
        return SweepFile(content, _options(content["command"]), parameters, *_metric(content["metric"]), hyperband)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _options(command: Any) -> list[str]:
    words = list(map(str, command)) if isinstance(command, list) else []
    if "fit" not in words or words[-1] != "${args}" or any("${" in word for word in words[words.index("fit") : -1]):
        raise InputError("command must be a list that ends in fit, its options and then ${args}, as in configs/sweep/.")
    return words[words.index("fit") + 1 : -1]


def _metric(entry: Any) -> tuple[str, int]:
    check_keys("metric", entry, ("name", "goal", "target"), required=("name",))
    check_choice("metric.goal", goal := entry.get("goal", "minimize"), ("minimize", "maximize"))
    if type(entry.get("target", 0)) not in (int, float):
        raise InputError(f"metric.target is {entry['target']!r}; give a number.")
    return entry["name"], -1 if goal == "maximize" else 1

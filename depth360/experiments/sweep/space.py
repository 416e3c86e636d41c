"""W&B's parameter distributions, as maps from a number between 0 and 1 to a value."""

import bisect
import itertools
import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from depth360.errors import InputError, check_choice, check_keys

_BOUNDED = ("uniform", "log_uniform", "log_uniform_values", "inv_log_uniform", "inv_log_uniform_values")
_NORMAL = ("normal", "log_normal")
_QUANTISED = ("q_uniform", "q_log_uniform", "q_log_uniform_values", "q_normal", "q_log_normal")
_LISTED = ("constant", "categorical", "categorical_w_probabilities")
DISTRIBUTIONS = (*_LISTED, "int_uniform", *_BOUNDED, *_NORMAL, *_QUANTISED)


@dataclass(frozen=True)
class Parameter:
    """One entry of a sweep file's ``parameters``, with its distribution named and its defaults filled in."""

    distribution: str
    settings: dict[str, Any]

    @classmethod
    def read(cls, name: str, entry: Any) -> Parameter:
        place = f"Parameter {name}"
        if not isinstance(entry, dict) or "parameters" in entry:
            raise InputError(f"{place} needs value, values or a distribution. Name nested settings with dots.")
        settings = {key: value for key, value in entry.items() if key != "distribution"}
        if "distribution" in entry:
            kind = entry["distribution"]
        elif "value" in entry or "values" in entry:
            kind = "constant" if "value" in entry else "categorical"
        else:
            kind = "int_uniform" if all(type(entry.get(key)) is int for key in ("min", "max")) else "uniform"
        check_choice(f"The distribution of {name}", kind, DISTRIBUTIONS)
        if kind == "constant":
            check_keys(place, settings, ("value",), required=("value",))
            return cls("categorical", {"values": [settings["value"]]})
        if kind.startswith("categorical"):
            check_keys(place, settings, ("values", "probabilities"), required=("values",))
            return cls("categorical", _checked_values(place, settings))
        defaults = ({"mu": 0, "sigma": 1} if "normal" in kind else {}) | ({"q": 1} if kind in _QUANTISED else {})
        bounds = () if "normal" in kind else ("min", "max")
        check_keys(place, settings, (*bounds, *defaults), required=bounds)
        return cls(kind, _checked_numbers(place, kind, defaults | settings))

    def grid(self) -> list[Any] | None:
        """Every value, if they can be counted."""
        s = self.settings
        if self.distribution == "categorical":
            return s["values"]
        if self.distribution in ("int_uniform", "q_uniform") and (s["max"] - s["min"]) / s.get("q", 1) < 1e5:
            step = s.get("q", 1)
            return [_tidy(s["min"] + k * step) for k in range(int((s["max"] - s["min"]) / step + 1e-9) + 1)]
        return None

    def at(self, share: float) -> Any:
        """The value below which this share of the distribution lies."""
        s = self.settings
        kind = self.distribution.removeprefix("q_")
        share = min(max(share, 1e-9), 1 - 1e-9)
        if kind == "categorical":
            weights = list(itertools.accumulate(s.get("probabilities", [1] * len(s["values"]))))
            return s["values"][bisect.bisect(weights, share * weights[-1])]
        if kind == "int_uniform":
            return s["min"] + int(share * (s["max"] - s["min"] + 1))
        if "normal" in kind:
            x = NormalDist(s["mu"], s["sigma"]).inv_cdf(share)
        else:
            low, high = (math.log(s[key]) if kind.endswith("_values") else s[key] for key in ("min", "max"))
            if kind == "inv_log_uniform":  # its bounds are those of the inverse's logarithm
                low, high = -high, -low
            x = low + share * (high - low)
        x = math.exp(x) if "log" in kind else x
        return _tidy(round(x / s["q"]) * s["q"] if "q" in s else x)


def _tidy(x: float) -> float:
    return x if isinstance(x, int) else float(f"{x:.10g}")


def _checked_values(place: str, settings: dict[str, Any]) -> dict[str, Any]:
    values = settings["values"]
    weights = settings.get("probabilities")
    if not isinstance(values, list) or not values:
        raise InputError(f"{place}: values must be a list with at least one entry.")
    if weights is not None:
        numbers = isinstance(weights, list) and all(type(w) in (int, float) and w >= 0 for w in weights)
        if not numbers or len(weights) != len(values) or not math.isclose(sum(weights), 1, abs_tol=1e-6):
            raise InputError(f"{place}: probabilities must hold one number for each value, and add up to 1.")
    return settings


def _checked_numbers(place: str, kind: str, s: dict[str, Any]) -> dict[str, Any]:
    for key, value in s.items():
        if type(value) not in ((int,) if kind == "int_uniform" else (int, float)) or not math.isfinite(value):
            raise InputError(f"{place}: {key} is {value!r}, not a number that {kind} can take.")
    rules = {
        "min below max": "min" not in s or s["min"] < s["max"],
        "a positive min": not kind.endswith("_values") or s["min"] > 0,
        "a positive q and sigma": min(s.get("q", 1), s.get("sigma", 1)) > 0,
        "logarithms as bounds, or else log_uniform_values": "log" not in kind
        or kind.endswith("_values")
        or max(map(abs, (s.get("min", 0), s.get("max", 0), s.get("mu", 0), 6 * s.get("sigma", 0)))) < 300,
    }
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise InputError(f"{place} needs {' and '.join(broken)}.")
    return s

"""Reading a study file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from depth360.errors import InputError, check_keys
from depth360.runs.config import Config, read_config
from depth360.runs.layers import expand_layers

_MAX_RUNS = 1000


@dataclass(frozen=True)
class StudyFile:
    """Each config is a list of layers, with what it extends coming first."""

    base: list[Config]
    rows: dict[str, list[Config]]  # differences from the base
    tests: dict[str, list[Config]]  # differences at test time; a lone empty name for the plain test
    seeds: list[int]
    baseline: str


def read_study(path: Path, seeds: list[int] | None = None) -> StudyFile:
    """Read ``path``; ``seeds`` replace its own."""
    content = read_config(path)
    check_keys(str(path), content, ("base", "rows", "tests", "seeds", "baseline"))

    def layers(config: Any, place: str) -> list[Config]:
        if not isinstance(config, dict | None):
            raise InputError(f"{path}: {place} must be a mapping of settings, such as {{model.lr: 0.001}} or {{}}.")
        return expand_layers(config or {}, path)

    def named(key: str) -> dict[str, list[Config]]:
        entries = content.get(key)
        if not isinstance(entries, dict) or not entries:
            raise InputError(f"{path}: {key} must map each name to its differences from the base.")
        if odd := [name for name in entries if not isinstance(name, str) or not name.strip()]:
            raise InputError(f"{path}: a name under {key} reads as {odd[0]!r}, not as text. Put it in quotes.")
        return {name: layers(config, f"{key}.{name}") for name, config in entries.items()}

    rows = named("rows")
    seeds = seeds or content.get("seeds", [0])
    whole = isinstance(seeds, list) and all(type(seed) is int and 0 <= seed < 2**32 for seed in seeds)
    if not whole or not seeds or len(set(seeds)) < len(seeds):
        raise InputError(f"{path}: seeds must be a list of different whole numbers from 0, such as [0, 1, 2].")
    if len(rows) * len(seeds) > _MAX_RUNS:
        raise InputError(f"{path} has {len(rows) * len(seeds)} runs. Split it into studies of at most {_MAX_RUNS}.")
    if (baseline := str(content.get("baseline", next(iter(rows))))) not in rows:
        raise InputError(f"{path}: the baseline {baseline!r} is not a row. Choose one of {', '.join(rows)}.")
    tests = named("tests") if "tests" in content else {"": []}
    return StudyFile(layers(content.get("base"), "base"), rows, tests, seeds, baseline)

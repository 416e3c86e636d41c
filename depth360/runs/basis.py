"""What a score rests on: weights, data, settings and code. Every command asks here if a stored one stands."""

import re
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, Self

from depth360.runs.config import Config, class_paths, differences, flatten
from depth360.runs.user_code import fingerprints
from depth360.storage import file_sha256

Changes = dict[str, tuple[Any, Any]]  # the old and the new value of whatever differs

# Settings that leave a run's results alone. The data's fingerprint counts in place of its paths and of how it is
# read, and the number of processes in place of the devices' names.
_FREE_SETTINGS = (
    *("data.num_workers", "data.cache_dir", "data.root", "data.*_list", "data.test_size", "data.allow_overlap"),
    *("data.depth_channel", "data.depth_kind", "data.keep_sparse", "data.float_scale"),
    *("model.compile", "model.activation_checkpointing", "model.metrics", "init_from"),
    *("trainer.logger*", "trainer.log_every_n_steps", "trainer.enable_*", "trainer.profiler*"),
    *("trainer.default_root_dir", "trainer.accelerator", "trainer.devices", "trainer.num_nodes", "trainer.strategy*"),
    *("trainer.num_sanity_val_steps", "trainer.limit_test_batches", "evaluation.*"),
)
# Network arguments that load weights, each with the value that loads nothing. A checkpoint replaces those weights.
WEIGHT_SOURCES = {"pretrained": False, "encoder_weights": None}
_RUN_FACTS = ("processes", "effective_batch_size", "accumulated_batches")
_SCORING_RULES = ("protocols", "kind", "alignment", "boundaries", "precision", "batch_limit", "averaging")


@dataclass(frozen=True)
class Basis:
    """Each part maps names to plain values. What is not known is absent, and never counts as a change.

    Neither the data's location nor depth360's version is a part of it.
    """

    weights: Config = field(default_factory=dict)
    data: Config = field(default_factory=dict)
    settings: Config = field(default_factory=dict)
    code: Config = field(default_factory=dict)  # the fingerprint of each of the user's own classes

    def changes(self, now: Basis) -> Changes:
        """What has changed since. A result stands if and only if this is empty."""
        found: Changes = {}
        for part in fields(self):
            prefix = "code of " if part.name == "code" else ""
            changed = differences(getattr(self, part.name), getattr(now, part.name))
            found |= {prefix + name: values for name, values in changed.items()}
        return found

    def edited_classes(self) -> list[str]:
        """The user's classes whose source now differs from that recorded here."""
        return edited(self.changes(Basis(code=fingerprints(self.code))))

    @classmethod
    def of_run(cls, config: Config, facts: dict[str, Any]) -> Self:
        """The basis of training, from its resolved config and whichever entries of run.json are known."""
        origin = facts.get("init_from")
        return cls(
            weights={"init_from (sha256)": origin and origin["sha256"]} if "init_from" in facts else {},
            data={
                key: value
                for key, value in flatten(facts.get("datasets", {}), "datasets.").items()
                if key.endswith(".fingerprint")
            },
            settings=decisive_settings(config) | {key: facts[key] for key in _RUN_FACTS if key in facts},
            code=facts.get("code", {}),
        )

    @classmethod
    def of_result(cls, result: dict[str, Any]) -> Self:
        """The basis of a score, from whichever entries of metrics.json are known."""
        weights = {
            f"checkpoint.{key}": v for key, v in result.get("checkpoint", {}).items() if key in ("sha256", "step")
        }
        if "predictions" in result:
            weights = {"checkpoint.sha256": f"predictions {result['predictions']['sha256']}"}
        data = result.get("dataset", {})
        model = decisive_settings({"model": result.get("model", {})})
        settings = {key: value for key, value in model.items() if key.rpartition(".")[2] not in WEIGHT_SOURCES}
        settings.pop("model.max_depth", None)  # it bounds the loss alone
        if "model" in result:
            settings["model.metrics"] = flatten(result["model"]).get("metrics") or []
        # As text, since one protocol more is a change too.
        rules = {key: repr(_sorted(result[key])) for key in _SCORING_RULES if key in result}
        return cls(
            weights=weights,
            data={f"dataset.{key}": data[key] for key in ("fingerprint", "split", "height") if key in data},
            settings=settings | rules,
            code=result.get("code", {}),
        )


def code_of(config: Config) -> Config:
    """The fingerprints of the user's classes that a config builds. A logger or a profiler changes no result."""
    trainer = config.get("trainer", {})
    parts = [config.get("model"), config.get("data"), trainer.get("callbacks"), trainer.get("plugins")]
    return fingerprints(class_paths(parts))


def planned_facts(config: Config, datasets: dict[str, Config]) -> dict[str, Any]:
    """The entries of run.json that can be known before a run starts."""
    facts: dict[str, Any] = {"datasets": datasets, "code": code_of(config)}
    if (origin := config["init_from"]) is None:
        facts["init_from"] = None
    elif Path(origin).is_file():  # a run that has begun no longer needs it
        facts["init_from"] = {"sha256": file_sha256(Path(origin))}
    return facts


def edited(changes: Changes) -> list[str]:
    """The classes among the changes."""
    return [name.removeprefix("code of ") for name in changes if name.startswith("code of ")]


def decisive_settings(config: Config) -> Config:
    """The settings that affect a run's results, under their dotted names."""
    flat = flatten(config)
    if "model.max_depth" in flat and flat["model.max_depth"] is None:
        flat["model.max_depth"] = flat.get("data.max_depth", 10.0)
    return {key: value for key, value in flat.items() if affects_results(key)}


@cache
def affects_results(setting: str) -> bool:
    setting = re.sub(r"^data\.datasets\.\w+", "data", setting)  # a mixture's dataset is like one on its own
    return not any(fnmatchcase(setting, free) for free in _FREE_SETTINGS)


def describe_changes(changes: Changes) -> str:
    def line(name: str, before: Any, after: Any) -> str:
        return f"{name}: edited" if name.startswith("code of ") else f"{name}: {before!r} -> {after!r}"

    return "".join(f"\n  {line(name, *values)}" for name, values in changes.items())


def _sorted(value: Any) -> Any:
    """The same value however it was stored: with keys in order, and lists for tuples."""
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return list(map(_sorted, value))
    return value

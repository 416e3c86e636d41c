"""Bringing what earlier releases stored up to today's format, in memory. Reading never changes a file.

Format 1 is that of 0.1.0 and 0.2.0. What it did not record becomes None or empty, and is then never compared.
"""

import ast
import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from depth360.errors import InputError
from depth360.runs.config import Config, flatten, read_config
from depth360.runs.renamed import RENAMED, with_new_names
from depth360.storage import FORMAT_VERSION, read_json

Kind = Literal["checkpoint", "run", "result", "study", "sweep"]

# Every setting added since the first release, with the value that does what was done without it. A stored config
# gains it if it has the setting named last, which marks the classes that take it.
ADDED_SETTINGS: dict[str, tuple[Any, str]] = {
    "model.warmup_steps": (0, "model.final_lr_fraction"),
    "model.optimizer": ("adam", "model.final_lr_fraction"),
    "model.lr_scheduler": (None, "model.final_lr_fraction"),
    "model.lr_scheduler_interval": ("epoch", "model.final_lr_fraction"),
    "model.metrics": (None, "model.final_lr_fraction"),
    "model.monitor": ("val/absrel", "model.final_lr_fraction"),
    "model.network.circular_encoder": (False, "model.network.spherical_encoder"),
    "model.network.normalise": (True, "model.network.feather"),
    "model.network.geometry": ("aligned", "model.network.feather"),
    "model.loss.latitude_weighted": (False, "model.loss.gradient_directions model.loss.threshold_fraction"),
    "data.realism": ([], "data.train_size"),
    "data.supersample": (True, "data.train_size"),
    "data.augmentation.tilt": (0.0, "data.augmentation.yaw"),
    "data.augmentation.noise": (0.0, "data.augmentation.yaw"),
    "data.augmentation.blank_poles": (0.0, "data.augmentation.yaw"),
    "data.max_depth": (10.0, "data.effective_batch_size"),
    "data.allow_overlap": (False, "data.effective_batch_size"),
    "data.depth_channel": (None, "data.skip_damaged"),
    "data.depth_kind": ("ray", "data.skip_damaged"),
    "data.keep_sparse": (False, "data.skip_damaged"),
    "data.float_scale": (1.0, "data.depth_scale"),
}
_STORED_SECTIONS = {"seed_everything", "init_from", "model", "data", "trainer", "evaluation"}
_SINCE_FORMAT_2 = ("model.monitor", "data.allow_overlap")  # a config has no version number, but these tell


def read_versioned(path: Path, kind: Kind) -> dict[str, Any]:
    """One of this project's JSON files, in today's format."""
    content = read_json(path)
    if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
        raise InputError(f"{path} was not written by depth360. Move it, or give another folder.")
    return migrate(content, kind, path)


def read_stored_config(path: Path) -> Config:
    """A config that fit or study wrote, with today's class names and every setting added since."""
    return migrate_config(read_config(path))


def as_it_was_meant(config: Config) -> Config:
    """A config that a user gives. One that fit wrote gets today's class names and, if of format 1, added settings."""
    if not config.keys() >= _STORED_SECTIONS:
        return config
    return migrate_config(config) if flatten(config).keys().isdisjoint(_SINCE_FORMAT_2) else with_new_names(config)


def migrate(content: dict[str, Any], kind: Kind, path: Path) -> dict[str, Any]:
    if (version := content["format_version"]) > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer release. Upgrade depth360.")
    if version == 1:
        try:
            content = _FROM_FORMAT_1[kind](content)
        except (KeyError, TypeError, AttributeError, ValueError, SyntaxError) as error:
            raise InputError(f"{path} is malformed ({error!r}). Restore it from a sound copy.") from error
    return content | {"format_version": FORMAT_VERSION}


def migrate_config(config: Config) -> Config:
    config = copy.deepcopy(with_new_names(config))
    for setting, (value, marks) in ADDED_SETTINGS.items():
        *sections, name = setting.split(".")
        arguments: Any = config
        for section in sections:
            arguments = arguments.get(section) if isinstance(arguments, dict) else None
            arguments = arguments.get("init_args", arguments) if isinstance(arguments, dict) else None
        if isinstance(arguments, dict) and any(mark.rpartition(".")[2] in arguments for mark in marks.split()):
            arguments.setdefault(name, copy.copy(value))
    return config


def _checkpoint(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"config": migrate_config(record["config"]), "code": {}, "pictures": None}


def _run(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"code": {}, "edits": [], "checkpoints": {}, "overlap": 0, "metrics": {}, "warnings": []}


def _result(result: dict[str, Any]) -> dict[str, Any]:
    overrides = result.get("overrides", {})
    averaging = {"flip": overrides.get("evaluation.flip", False), "yaws": overrides.get("evaluation.yaws", 1)}
    unrecorded: Config = {"code": {}, "edited": [], "overlap": None, "truth_left_out": {}, "notes": [], "metrics": {}}
    unrecorded |= {"warnings": [], "by_distance": None, "inputs": None}
    alignment = {name: rules["align"] for name, rules in result["protocols"].items()}
    return migrate_config(result) | unrecorded | {"averaging": averaging, "kind": "depth", "alignment": alignment}


def _sweep(record: dict[str, Any]) -> dict[str, Any]:
    texts = dict(record.pop("setup"))
    search = texts.pop("search") | {"through_wandb": texts.pop("through_wandb")}
    settings = {setting: value for setting, (value, _) in ADDED_SETTINGS.items()}
    settings |= {setting: ast.literal_eval(text) for setting, text in texts.items()}
    settings |= {key: RENAMED.get(value, value) for key, value in settings.items() if key.endswith("class_path")}
    return record | {"search": search, "basis": {"settings": settings}}


_FROM_FORMAT_1: dict[Kind, Callable[[dict[str, Any]], dict[str, Any]]] = {
    "checkpoint": _checkpoint,
    "run": _run,
    "result": _result,
    "study": dict,
    "sweep": _sweep,
}

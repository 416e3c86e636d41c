"""Finding, reading and comparing configs."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from depth360.errors import InputError

Config = dict[str, Any]

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a clone has them beside it.
_SHIPPED = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent
# Settings that configs stored by earlier releases lack, each with the value that does what those releases did.
LATER_SETTINGS: Config = {
    "model.warmup_steps": 0,
    "model.optimizer": "adam",
    "model.network.circular_encoder": False,
    "model.loss.latitude_weighted": False,
    "data.realism": [],
    "data.supersample": True,
    "data.augmentation.tilt": 0.0,
    "data.augmentation.noise": 0.0,
    "data.augmentation.blank_poles": 0.0,
}


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Reads 1e-5 as a number, and refuses a key that is repeated, which would otherwise hide the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {name} is repeated; keep one", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), "-+0123456789")


def find_config(name: str | Path) -> Path:
    """The file ``name``, or else the shipped config with that ``configs/...`` path."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.parts[:1] == ("configs",) and (_SHIPPED / path).is_file():
        return _SHIPPED / path
    shipped = sorted(file.relative_to(_SHIPPED).as_posix() for file in (_SHIPPED / "configs").rglob("*.yaml"))
    nearby = [file for file in shipped if Path(file).parent == path.parent] or shipped
    raise InputError(f"There is no config {name}. Shipped ones include {', '.join(nearby[:12])}.")


def read_config(path: Path) -> Config:
    try:
        with path.open("rb") as file:
            config = yaml.load(file, _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read as YAML: {error}") from error
    if not isinstance(config, dict):
        raise InputError(f"{path} must hold sections such as model, data or trainer.")
    return config


def read_layers(path: Path, within: tuple[Path, ...] = ()) -> list[Config]:
    """A config, preceded by those that its ``extends`` names. Each name is looked for beside the config first."""
    if path.resolve() in within:
        raise InputError(f"{path} extends itself. Remove it from the extends of {within[-1]}.")
    return expand_layers(read_config(path), path, within)


def expand_layers(config: Config, path: Path, within: tuple[Path, ...] = ()) -> list[Config]:
    """The same for a config that is written in the file ``path``."""
    config = dict(config)
    names = config.pop("extends", None) or []
    bases = [
        path.parent / str(name) if (path.parent / str(name)).is_file() else find_config(str(name))
        for name in (names if isinstance(names, list) else [names])
    ]
    return [*(layer for base in bases for layer in read_layers(base, (*within, path.resolve()))), config]


def flatten(config: Mapping[str, Any], prefix: str = "") -> Config:
    """Every setting under the dotted name it has on the command line."""
    flat: Config = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, prefix if key == "init_args" else f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def essential(config: Mapping[str, Any], prefix: str = "") -> Config:
    """The config less the later settings that change nothing, so that it is the same whichever release wrote it."""
    return {
        key: essential(value, prefix if key == "init_args" else f"{prefix}{key}.")
        if isinstance(value, Mapping)
        else value
        for key, value in config.items()
        if (f"{prefix}{key}", value) not in LATER_SETTINGS.items()
    }


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The (old, new) values of settings that both configs have and that differ.

    Both have every one of ``LATER_SETTINGS``. Any other that only one has follows from a changed class.
    """
    before, after = LATER_SETTINGS | flatten(old), LATER_SETTINGS | flatten(new)
    return {key: (before[key], value) for key, value in after.items() if before.get(key, value) != value}


def class_paths(config: Any) -> Iterator[str]:
    """Every ``class_path`` in a nested config."""
    if isinstance(config, dict):
        if "class_path" in config:
            yield str(config["class_path"])
        config = list(config.values())
    if isinstance(config, list):
        for value in config:
            yield from class_paths(value)

"""A config as layers: those that it extends, and then itself."""

from pathlib import Path

from depth360.errors import InputError
from depth360.runs.config import Config, find_config, read_config
from depth360.runs.migrations import as_it_was_meant


def read_layers(path: Path, within: tuple[Path, ...] = ()) -> list[Config]:
    """A config, preceded by those that its ``extends`` names. Each name is looked for beside the config first."""
    if path.resolve() in within:
        raise InputError(f"{path} extends itself. Remove it from the extends of {within[-1]}.")
    return expand_layers(read_config(path), path, within)


def expand_layers(config: Config, path: Path, within: tuple[Path, ...] = ()) -> list[Config]:
    """The same for a config that is written in the file ``path``."""
    config = dict(as_it_was_meant(config))
    names = config.pop("extends", None) or []
    bases = [
        path.parent / str(name) if (path.parent / str(name)).is_file() else find_config(str(name))
        for name in (names if isinstance(names, list) else [names])
    ]
    return [*(layer for base in bases for layer in read_layers(base, (*within, path.resolve()))), config]

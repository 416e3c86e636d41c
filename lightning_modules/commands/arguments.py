"""Layering a command's configs, checkpoint and flags."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from depth360.errors import InputError
from depth360.experiments.checkpoint import KEY, trusted_section
from depth360.experiments.config import Config, class_paths, find_config, flatten, read_layers


class Arguments:
    """A command line, split into its config files and its other flags. Flags win over files, wherever they stand."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.flags = list(map(_from_agent, arguments) if "WANDB_SWEEP_ID" in os.environ else arguments)
        self.configs = [layer for name in self.take("--config", "-c") for layer in read_layers(find_config(name))]

    def take(self, *options: str) -> list[str]:
        """Remove every use of an option from the flags, and return its values."""
        values, kept, remaining = [], [], iter(self.flags)
        for argument in remaining:
            option, equals, value = argument.partition("=")
            if option not in options:
                kept.append(argument)
            elif value := value if equals else next(remaining, ""):
                values.append(value)
            else:
                raise InputError(f"{option} needs a value.")
        self.flags = kept
        return values

    def sets(self, section: str) -> bool:
        """Whether a config file has settings for ``section``."""
        return any(key.partition(".")[0] == section for config in self.configs for key in config)

    def for_training(self) -> list[str]:
        return [*as_options(self.configs), *self.flags]

    def only(self, *sections: str) -> list[str]:
        """The flags, over these sections of the configs."""
        configs = [{key: value for key, value in c.items() if key.partition(".")[0] in sections} for c in self.configs]
        return [*as_options(configs), *self.flags]

    def for_scoring(self, checkpoint: dict[str, Any], path: Path) -> list[str]:
        """The checkpoint's model and height, and its data unless a config names a dataset, under the flags."""
        named = {name for config in self.configs for name in class_paths(config)}
        data = flatten(checkpoint[KEY]["config"]["data"])
        own: Config = {"model": trusted_section(checkpoint, "model", path, named)}
        new_dataset = any(isinstance(c.get("data"), dict) and "class_path" in c["data"] for c in self.configs)
        if not new_dataset and not any(flag.partition("=")[0] == "--data" for flag in self.flags):
            own["data"] = trusted_section(checkpoint, "data", path, named)
        configs = [{key: value for key, value in c.items() if key.partition(".")[0] != "model"} for c in self.configs]
        height = (self.take("--data.height", "--data.init_args.height") or [str(int(data["height"]))])[-1]
        return [*as_options([own, *configs]), *self.flags, f"--data.height={height}"]


def as_options(configs: Sequence[Config]) -> list[str]:
    layers = [layer for config in configs for layer in _without_overlaps(config)]
    return [f"--config={json.dumps(layer, default=str, ensure_ascii=False)}" for layer in layers if layer]


def _without_overlaps(config: Config) -> list[Config]:
    """Move each key that lies inside a sibling into a later layer. The parser would keep only one of the two."""
    paths = {key: [part for part in str(key).split(".") if part != "init_args"] for key in config}
    first: Config = {}
    later: list[Config] = []
    for key in sorted(config, key=lambda key: (len(paths[key]), str(key).count("."))):
        layers = _without_overlaps(config[key]) if isinstance(config[key], dict) else [config[key]]
        if key == "class_path" or not any(paths[key][: len(paths[other])] == paths[other] for other in first):
            first[key] = layers.pop(0)
        later += [{key: layer} for layer in layers]
    return [{key: first[key] for key in config if key in first}, *later]


def _from_agent(flag: str) -> str:
    """A W&B agent writes null as None, and a whole number as 4.0."""
    return re.sub(r"^(--[\w.]+=-?\d+)\.0$", r"\1", re.sub(r"^(--[\w.]+=)None$", r"\1null", flag))

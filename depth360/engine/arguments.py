"""Layering a command's configs, checkpoint and flags."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from depth360.engine.model_options import CONFIG_OPTION, flag_in_model, with_optimizer_in_model
from depth360.errors import InputError
from depth360.runs.checkpoint import KEY, trusted_sections
from depth360.runs.config import Config, class_paths, find_config, flatten, split_names, written
from depth360.runs.layers import read_layers

_FIT_SECTIONS = ("model", "init_from", "run_dir", "accept_edits", "optimizer", "lr_scheduler")
_MACHINE = ("cache_dir", "num_workers")  # settings of the machine that trained a checkpoint


class Arguments:
    """A command line, split into its config files and its other flags. Flags win over files, wherever they stand."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.flags = list(map(_from_agent, arguments) if "WANDB_SWEEP_ID" in os.environ else arguments)
        self.flags = [word for flag in self.flags for word in flag_in_model(flag)]
        self.configs = [layer for name in self.take("--config", "-c") for layer in read_layers(find_config(name))]
        self.inherited: Config = {}  # the settings taken from a checkpoint

    def take(self, *options: str) -> list[str]:
        """Remove every use of an option from the flags, and return its values."""
        values = []
        kept = []
        remaining = iter(self.flags)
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

    def refuse_flags(self, names: Sequence[str], command: str) -> None:
        """Refuse these Trainer options as flags. In a config they may be meant for another command."""
        for name in names:
            if self.take(f"--trainer.{name}"):
                raise InputError(f"--trainer.{name} does nothing in {command}. Leave it out.")

    def for_training(self) -> list[str]:
        return [*as_options(self.configs), *self.flags]

    def metrics(self) -> list[Config]:
        """The last list of the user's own metrics in the configs, as a layer. It applies to any model."""
        return [{"model.metrics": metrics} for metrics in written(self.configs, "model.metrics")[-1:]]

    def only(self, *sections: str) -> list[str]:
        """The flags, over these sections of the configs."""
        configs = [{key: value for key, value in c.items() if key.partition(".")[0] in sections} for c in self.configs]
        return [*as_options(configs), *self.flags]

    def for_scoring(self, checkpoint: dict[str, Any], path: Path) -> list[str]:
        """The checkpoint's model, and its data unless a config names a dataset, under the configs and the flags.

        The height is the trained one, unless a config or a flag gives another. Sets ``inherited``.
        """
        trusted = {name for config in self.configs for name in class_paths(config)} | split_names(self.take("--trust"))
        stored = checkpoint[KEY]["config"]
        new_dataset = written(self.configs, "data.class_path") or any(
            f.partition("=")[0] == "--data" for f in self.flags
        )
        if not new_dataset and "source" in checkpoint[KEY]:
            raise InputError(
                f"{path} was imported, so it has no dataset of its own. Name one, as in --config "
                "configs/data/stanford2d3d.yaml --data.root DATA."
            )
        sections = trusted_sections(checkpoint, ["model"] if new_dataset else ["model", "data"], path, trusted)
        self.inherited = {"model": sections[0]}
        if not new_dataset:
            own = {key: value for key, value in sections[1].get("init_args", {}).items() if key not in _MACHINE}
            self.inherited["data"] = sections[1] | {"init_args": own}
        heights = [int(flatten(stored)["data.height"]), *written(self.configs, "data.height")]
        heights += self.take("--data.height", "--data.init_args.height")
        configs = [_without_training(config, stored.get("trainer", {})) for config in self.configs]
        return [*as_options([self.inherited, *configs, *self.metrics()]), *self.flags, f"--data.height={heights[-1]}"]


def _without_training(config: Config, trained_with: Config) -> Config:
    """The config less what only fit reads. Of a run's own config.yaml, that includes how its Trainer was set up."""
    config = {key: value for key, value in config.items() if key.partition(".")[0] not in _FIT_SECTIONS}
    trainer = config.get("trainer")
    if isinstance(trainer, dict) and trainer.keys() >= trained_with.keys():
        config["trainer"] = {key: v for key, v in trainer.items() if key not in trained_with or v != trained_with[key]}
    return config


def as_options(configs: Sequence[Config]) -> list[str]:
    layers = [
        layer for config in configs for part in with_optimizer_in_model(config) for layer in _without_overlaps(part)
    ]
    return [f"{CONFIG_OPTION}{json.dumps(layer, default=str, ensure_ascii=False)}" for layer in layers if layer]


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

"""Rules for layering the model section that the parser does not have."""

import json
import re
from collections.abc import Sequence

from depth360.errors import InputError
from depth360.runs.config import Config, written

CONFIG_OPTION = "--config="
_OPTIMIZATION = re.compile(r"(optimizer|lr_scheduler)($|[.=])")


def with_fresh_models(options: Sequence[str]) -> list[str]:
    """Let a config that names a whole model with another network start from the defaults, as another class would.

    Most networks share DepthModule, so the parser alone would hand one recipe's rates and optimiser on to the next.
    """
    result = []
    present = None
    for option in options:
        layer = [json.loads(option.removeprefix(CONFIG_OPTION))] if option.startswith(CONFIG_OPTION + "{") else []
        for path in written(layer, "model.network.class_path"):
            network = str(path).rpartition(".")[2]
            if present not in (None, network) and written(layer, "model.class_path"):
                result.append(CONFIG_OPTION + '{"model": null}')
            present = network
        result.append(option)
    return result


def with_optimizer_in_model(config: Config) -> list[Config]:
    """Move LightningCLI's usual top-level ``optimizer`` and ``lr_scheduler`` into the model.

    An optimiser's ``lr`` becomes ``model.lr``, and a scheduler replaces any earlier ``model.schedule``.
    """
    moved = {f"model.{key}": value for key, value in config.items() if _OPTIMIZATION.match(str(key))}
    layers = [{key: value for key, value in config.items() if f"model.{key}" not in moved}, moved]
    rates = written(layers, "model.optimizer.lr")
    if rates and (others := written(layers, "model.lr")) and others[-1] != rates[-1]:
        raise InputError(f"A config gives both model.lr {others[-1]} and the optimiser's lr {rates[-1]}. Keep one.")
    layers += [{"model.lr": rate} for rate in rates]
    if written(layers, "model.lr_scheduler.class_path") and not written(layers, "model.schedule"):
        layers.append({"model.schedule": "constant"})
    return layers


def flag_in_model(flag: str) -> list[str]:
    """The same for one flag."""
    flag = f"--model.{flag[2:]}" if flag.startswith("--") and _OPTIMIZATION.match(flag[2:]) else flag
    flag = re.sub(r"^--model\.(init_args\.)?optimizer\.(init_args\.)?lr(?==|$)", "--model.lr", flag)
    return ["--model.schedule=constant", flag] if re.match(r"--model\.lr_scheduler($|=(?!null))", flag) else [flag]

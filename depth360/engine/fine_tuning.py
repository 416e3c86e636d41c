"""Fine-tuning an imported checkpoint, which has no run folder to take a config from."""

import json
from pathlib import Path

from depth360.engine.arguments import Arguments, as_options
from depth360.engine.model_options import CONFIG_OPTION
from depth360.errors import InputError
from depth360.runs.checkpoint import KEY, read_checkpoint, trusted_sections
from depth360.runs.config import flatten, written


def with_imported_model(options: list[str]) -> list[str]:
    """If ``init_from`` is an imported checkpoint, put its model and its height under the options of fit.

    Some settings that the authors' weights need leave no trace in their shapes, and would be lost without a message.
    """
    layered = CONFIG_OPTION + "{"
    configs = [json.loads(option.removeprefix(CONFIG_OPTION)) for option in options if option.startswith(layered)]
    flags = Arguments([option for option in options if not option.startswith(layered)])
    origin = [None, *written(configs, "init_from"), *flags.take("--init_from")][-1]
    path = Path(str(origin)).expanduser()
    try:
        checkpoint = read_checkpoint(path) if origin else None
    except InputError:  # fit says why, unless it continues a run and no longer needs the file
        return options
    if checkpoint is None or "source" not in checkpoint[KEY]:
        return options
    [model] = trusted_sections(checkpoint, ["model"], path)
    height = int(flatten(checkpoint[KEY]["config"])["data.height"])
    has_height = written(configs, "data.height") or flags.take("--data.height", "--data.init_args.height")
    names_data = written(configs, "data.class_path") or flags.take("--data")
    return [
        *as_options([{"model": model}]),
        *options,
        *[f"--data.height={height}"] * bool(names_data and not has_height),
    ]

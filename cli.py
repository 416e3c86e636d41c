"""depth360's command line. A command's module is imported only when it runs, so help is instant."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from depth360 import __version__
from depth360.errors import InputError, Interrupted, JobsFailedError
from depth360.experiments.jobs import Check, Layer, Platform, Resolved
from depth360.experiments.requeue import requeue_if_started_late

# name: (summary, module, class). The class takes the remaining arguments, and has a run method.
COMMANDS = {
    "fit": ("Train a network, or continue a run", "lightning_modules.commands.fit", "Fit"),
    "validate": ("Score a checkpoint on the validation split", "lightning_modules.commands.evaluate", "Validate"),
    "test": ("Score a checkpoint on the test split", "lightning_modules.commands.evaluate", "Test"),
    "score": ("Score another model's saved predictions", "lightning_modules.commands.score", "Score"),
    "predict": ("Estimate depth and point clouds for your own photos", "depth360.inference.commands", "Predict"),
    "view": ("Look at point clouds in a browser", "depth360.inference.commands", "View"),
    "export": ("Write a checkpoint as one ONNX file", "depth360.inference.commands", "Export"),
    "study": ("Train and test the rows of an ablation study", "depth360.experiments.study.command", "Study"),
    "sweep": ("Run a W&B sweep file, locally or through W&B", "depth360.experiments.sweep.command", "Sweep"),
    "compare": (
        "Compare runs, studies, sweeps and scored predictions",
        "depth360.experiments.compare.command",
        "Compare",
    ),
    "data check": ("Verify a dataset and draw a contact sheet", "lightning_modules.commands.data", "Check"),
    "data prepare": ("Build a dataset's cache", "lightning_modules.commands.data", "Prepare"),
    "data cache": ("List or clear the dataset caches", "depth360.data.cache_command", "Cache"),
}
# Libraries that would otherwise call home.
_QUIET = {"NO_ALBUMENTATIONS_UPDATE": "1", "WANDB_ERROR_REPORTING": "false", "HF_HUB_DISABLE_TELEMETRY": "1"}


def usage() -> str:
    commands = "".join(f"  {name:14}{summary}\n" for name, (summary, _, _) in COMMANDS.items())
    return (
        f"usage: depth360 COMMAND [options]\n\nMonocular 360° depth estimation.\n\ncommands:\n{commands}\n"
        "Start with:  depth360 fit --config configs/quickstart.yaml\nFor options: depth360 COMMAND --help"
    )


def _validate(layers: Sequence[Layer], check: Check, splits: Sequence[str]) -> Resolved:
    from lightning_modules.commands.validation import validate

    return validate(layers, check, splits)


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status: 2 for a mistake that the user can fix, 1 for failed jobs."""
    name, *options = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name == "data" and options:
        name = options.pop(0) if options[0] in ("-h", "--help") else f"data {options.pop(0)}"
    if name in ("-h", "--help", "--version"):
        print(__version__ if name == "--version" else usage())
        return 0
    for variable, value in _QUIET.items():
        os.environ.setdefault(variable, value)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    if name in ("fit", "validate", "test", "score"):
        requeue_if_started_late()  # before the slow imports; fit then answers in its own way
    sys.path.append(str(Path.cwd()))  # so that a class_path finds the user's own modules
    try:
        if name not in COMMANDS:
            raise InputError(f"There is no command {name!r}. Choose one of {', '.join(COMMANDS)}.")
        _, module, command = COMMANDS[name]
        given = [Platform([sys.executable, str(Path(__file__).absolute())], _validate)] * (name in ("study", "sweep"))
        getattr(import_module(module), command)(options, *given).run()
    except (InputError, JobsFailedError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except (KeyboardInterrupt, Interrupted) as interruption:
        print(f"\n{str(interruption) or 'Interrupted.'}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as head, has gone
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


if __name__ == "__main__":
    sys.exit(main())

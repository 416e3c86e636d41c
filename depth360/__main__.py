"""depth360's command line. A command's module is imported only when it runs, so help is instant."""

import gc
import io
import os
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from depth360 import __version__
from depth360.errors import InputError, Interrupted, JobsFailedError
from depth360.runs.requeue import requeue_if_started_late

# The command "data check" is the class DataCheck in commands/data_check.py. It takes the arguments and has run().
COMMANDS = {
    "fit": "Train a network, or continue a run",
    "validate": "Score a checkpoint on the validation split",
    "test": "Score a checkpoint on the test split",
    "score": "Score another model's saved predictions",
    "predict": "Estimate depth and point clouds for your own photos",
    "view": "Look at point clouds in a browser",
    "export": "Write a checkpoint as one ONNX file",
    "import": "Turn an author's released weights into a checkpoint",
    "study": "Train and test the rows of an ablation study",
    "sweep": "Run a W&B sweep file, locally or through W&B",
    "runs": "List runs with their status, progress and best score",
    "compare": "Make tables and figures of runs, studies, sweeps and scored predictions",
    "data stitch": "Stitch Matterport3D panoramas from the official download",
    "data check": "Verify a dataset and draw a contact sheet",
    "data prepare": "Build a dataset's cache",
    "data cache": "List or clear the dataset caches",
}
# Libraries that would otherwise call home.
_QUIET = {"NO_ALBUMENTATIONS_UPDATE": "1", "WANDB_ERROR_REPORTING": "false", "HF_HUB_DISABLE_TELEMETRY": "1"}


def usage() -> str:
    commands = "".join(f"  {name:14}{summary}\n" for name, summary in COMMANDS.items())
    return (
        f"usage: depth360 COMMAND [options]\n\nMonocular 360° depth estimation.\n\ncommands:\n{commands}\n"
        "Start with:  depth360 fit --config configs/quickstart.yaml\nFor options: depth360 COMMAND --help"
    )


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status: 2 for a mistake that the user can fix, 1 for failed jobs."""
    name, *options = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name == "data" and options:
        name = options.pop(0) if options[0] in ("-h", "--help") else f"data {options.pop(0)}"
    if name in ("-h", "--help", "--version"):
        print(__version__ if name == "--version" else usage())
        return 0
    _prepare_process(name)
    try:
        if name not in COMMANDS:
            raise InputError(f"There is no command {name!r}. Choose one of {', '.join(COMMANDS)}.")
        module = _import_command(name)
        getattr(module, name.title().replace(" ", ""))(options).run()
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


def _import_command(name: str) -> ModuleType:
    gc.disable()  # imports make a million objects and next to no garbage
    try:
        return import_module(f"depth360.commands.{name.replace(' ', '_')}")
    finally:
        gc.enable()


def _prepare_process(command: str) -> None:
    for variable, value in _QUIET.items():
        os.environ.setdefault(variable, value)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    if command in ("fit", "validate", "test", "score"):
        requeue_if_started_late()  # before the slow imports; fit then answers in its own way
    # A class_path finds the user's modules in the current folder. They come after the installed libraries, so that a
    # stray file replaces none of those, and before a clone's own top level, which has a callbacks and a cli too.
    package = Path(__file__).absolute().parent
    in_clone = (package / "callbacks").is_symlink()
    clone = [entry for entry in sys.path if in_clone and Path(entry).resolve() == package.parent.resolve()]
    others = [entry for entry in sys.path if entry not in clone]
    sys.path[:] = dict.fromkeys([*others, str(Path.cwd()), *clone])


if __name__ == "__main__":
    sys.exit(main())

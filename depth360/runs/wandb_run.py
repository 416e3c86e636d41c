"""A W&B run that no outage can stop or hold up."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

_WAITS = {"init_timeout": 30.0, "finish_timeout": 120.0}  # seconds; WANDB_INIT_TIMEOUT and so on override them
# W&B reads these options from the environment, where they win over ours.
_VARIABLES = {"id": "WANDB_RUN_ID", "name": "WANDB_NAME", "dir": "WANDB_DIR"}


@contextmanager
def wandb_run(folder: Path, options: dict[str, Any], **defaults: Any) -> Iterator[Any]:
    """Start a run, offline if the server cannot be reached, and finish it with the job's outcome.

    Args:
        folder: W&B keeps its files in a ``wandb`` folder there.
        options: The user's arguments for ``wandb.init``.
        defaults: Arguments for which neither they nor the environment give a value.
    """
    import wandb

    defaults = {k: v for k, v in (defaults | {"dir": folder}).items() if _VARIABLES.get(k, "") not in os.environ}
    waits: dict[str, Any] = {key: wait for key, wait in _WAITS.items() if f"WANDB_{key.upper()}" not in os.environ}
    options = {"settings": wandb.Settings(**waits), "resume": "allow", **defaults, **options}
    try:
        run = wandb.init(**options)
    except wandb.Error as error:
        files = shlex.quote(str(Path(options.get("dir") or os.environ["WANDB_DIR"], "wandb")))
        print(f"note: W&B is out of reach ({error}). Logging offline; upload with: wandb sync {files}", flush=True)
        options["mode"] = "offline"
        run = wandb.init(**options)
    run.log, failed = forgiving()(run.log), True  # type: ignore[method-assign]
    try:
        yield run
        failed = False
    finally:
        with forgiving():
            run.finish(int(failed))


@contextmanager
def forgiving() -> Iterator[None]:
    """Go on if W&B fails. Most calls only queue their data, but logging a table needs an answer from the server."""
    try:
        yield
    except Exception as error:
        _say_once(f"note: W&B failed ({type(error).__name__}), so its copy is incomplete. The folder has everything.")


@cache
def _say_once(message: str) -> None:
    print(message, flush=True)


def log_table(run: Any, key: str, header: Sequence[str], rows: list[list[Any]]) -> None:
    import wandb

    run.log({key: wandb.Table([*header], rows, allow_mixed_types=True)})

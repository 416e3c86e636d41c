"""The run folder: the record of one training run."""

import hashlib
import os
import platform
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from depth360 import __version__
from depth360.errors import InputError
from depth360.experiments.config import Config, differences, essential, read_config
from depth360.experiments.history import read_history
from depth360.experiments.storage import FORMAT_VERSION, hold, read_versioned, write_json, write_yaml

_LIBRARIES = ("torch", "torchvision", "lightning", "torchmetrics", "timm", "albumentations", "numpy")
# Settings that may change when a run is continued. The data's fingerprint and the process count are compared instead
# of its paths and the devices' names.
_FREE_SETTINGS = (
    *("data.num_workers", "data.cache_dir", "data.root", "data.*_list", "data.test_size"),
    *("model.compile", "model.activation_checkpointing"),
    *("trainer.logger*", "trainer.log_every_n_steps", "trainer.enable_*", "trainer.profiler*"),
    *("trainer.default_root_dir", "trainer.accelerator", "trainer.devices", "trainer.num_nodes", "trainer.strategy*"),
    *("trainer.num_sanity_val_steps", "trainer.limit_test_batches", "evaluation.*"),
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file, self.record_file = path / "config.yaml", path / "run.json"
        self.log_file = path / "metrics.csv"
        self.best, self.last = path / "checkpoints" / "best.ckpt", path / "checkpoints" / "last.ckpt"
        self.figures, self.evaluations = path / "figures", path / "eval"

    @classmethod
    def of_checkpoint(cls, checkpoint: Path) -> RunFolder | None:
        run = cls(checkpoint.absolute().parent.parent)
        return run if run.record_file.is_file() else None

    def record(self) -> dict[str, Any]:
        """The content of run.json; empty before the run starts."""
        return read_versioned(self.record_file) if self.record_file.exists() else {}

    def update(self, **fields: Any) -> None:
        write_json(self.record_file, self.record() | fields)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other jobs out of the folder."""
        with hold(self.path, patience=0.5) as held:  # is_busy takes the lock for a moment
            if not held:
                raise InputError(f"Another job is training in {self.path}. Wait for it, or give another --run_dir.")
            yield

    @contextmanager
    def recording_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            with suppress(InputError):  # a full disk must not hide the first error
                if self.record()["status"] == "running":
                    self.update(status="failed" if isinstance(error, Exception) else "interrupted", error=str(error))
            raise

    def begin(self, config: Config, facts: dict[str, Any]) -> bool:
        """Start the run or take it up again. Returns False, having changed nothing, if it is finished.

        Args:
            config: The resolved config.
            facts: What else decides the results, for run.json: the data's fingerprints and the batch size.

        Raises:
            InputError: If the folder holds something else, or a run whose results the new settings would change.
        """
        record, now = self.record(), datetime.now(UTC).isoformat(timespec="seconds")
        if not record and any(file.exists() for file in (self.config_file, self.log_file, self.best.parent)):
            raise InputError(f"{self.path} holds files that a run would overwrite. Give another --run_dir.")
        changes = self.changes(config, facts)
        if self.has_results():
            if not changes and record["status"] == "finished":
                return False
            if refused := self.without_extension(changes):
                raise InputError(
                    f"{self.path} holds a run with other settings:{describe_changes(refused)}\nRestore them to "
                    "continue it, or give another --run_dir. Only trainer.max_epochs may be raised."
                )
            for old, new in changes.values():
                earlier = [one for one in record["extensions"] if one["from_epochs"] != old]  # unless it never began
                record["extensions"] = [*earlier, {"from_epochs": old, "to_epochs": new, "at": now}]
            if not self.last.exists() and self._past_first_epoch():
                raise InputError(
                    f"{self.last} is gone, so the run cannot go on. Restore it, or give another --run_dir."
                )
        elif changes or not record:  # nothing is lost by starting again
            record = {"format_version": FORMAT_VERSION, "status": None, "started": now, "extensions": []}
            record |= {"seed": config["seed_everything"], "commit": _commit(), "versions": _versions()}
            record["wandb_id"] = None
        write_json(self.record_file, record | facts | {"status": "running", "error": None})
        write_yaml(self.config_file, config)
        return True

    def has_results(self) -> bool:
        """Whether starting again would lose anything."""
        return self.last.exists() or self.best.exists() or self._past_first_epoch()

    def is_busy(self) -> bool:
        """Whether a live job is training here."""
        if self.record().get("status") != "running" or not os.access(self.path, os.W_OK):
            return False
        with hold(self.path) as held:
            return not held

    def _past_first_epoch(self) -> bool:
        history = read_history(self.log_file) if self.log_file.exists() else {}
        return self.record().get("status") == "finished" or any(points[-1].epoch for points in history.values())

    @staticmethod
    def without_extension(changes: dict[str, tuple[Any, Any]]) -> dict[str, tuple[Any, Any]]:
        """The changes that a run cannot take: all but a raised ``max_epochs``."""
        old, new = changes.get("trainer.max_epochs", (None, None))
        raised = old is not None and new is not None and new > old
        return {key: values for key, values in changes.items() if key != "trainer.max_epochs" or not raised}

    def changes(self, config: Config, facts: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
        """The (old, new) values that differ from the run's own and would affect its results."""
        if not self.config_file.exists():
            return {}
        record = self.record()
        changes = differences(read_config(self.config_file), config) | differences(record, facts)
        if "init_from" in facts:  # the weights count, not where their file lies
            changes = {key: values for key, values in changes.items() if not key.startswith("init_from")}
            old, new = (origin["init_from"] and origin["init_from"]["sha256"] for origin in (record, facts))
            changes |= {"init_from (sha256)": (old, new)} if old != new else {}
        return {key: values for key, values in changes.items() if affects_results(key)}


@cache
def affects_results(setting: str) -> bool:
    return not any(fnmatchcase(setting, free) for free in _FREE_SETTINGS)


def describe_changes(changes: dict[str, tuple[Any, Any]]) -> str:
    return "".join(f"\n  {key}: {before!r} -> {after!r}" for key, (before, after) in changes.items())


def runs_folder() -> Path:
    """Where results go unless a command is given a folder."""
    return Path(os.environ.get("DEPTH360_RUNS") or "runs")


def default_run_name(config: Config) -> str:
    """A new name; but under SLURM one that follows from the job and its settings, so that requeueing continues it."""
    classes = (config[section]["class_path"].rpartition(".")[2] for section in ("model", "data"))
    label = "-".join(name.removesuffix("Module").removesuffix("Data").lower() for name in classes)
    if job := os.environ.get("SLURM_JOB_ID"):
        return f"job{job}-{label}-{hashlib.sha256(repr(essential(config)).encode()).hexdigest()[:6]}"
    return f"{datetime.now():%Y%m%d-%H%M%S}-{label}-{secrets.token_hex(3)}"


def _versions() -> dict[str, str]:
    own = {"depth360": __version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in _LIBRARIES}


def _commit() -> str | None:
    """The clone's commit, ending in ``-dirty`` if tracked files differ from it; None for an installed copy."""
    root = Path(__file__).parents[2]
    if not (root / ".git").exists():
        return None
    command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None
    except OSError:
        return None

"""The run folder: the record of one training run."""

import platform
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from depth360 import __version__
from depth360.errors import InputError
from depth360.experiments.config import Config, differences, read_config
from depth360.experiments.storage import read_json, write_json, write_text

FORMAT_VERSION = 1

_LIBRARIES = ("torch", "torchvision", "lightning", "torchmetrics", "timm", "albumentations", "numpy")
# Settings that may change when a run is continued. The data's fingerprint and the process count are compared instead
# of its paths and the devices' names.
_FREE_SETTINGS = (
    *("data.num_workers", "data.cache_dir", "data.root", "data.*_list", "data.test_size"),
    *("trainer.logger*", "trainer.log_every_n_steps", "trainer.enable_*", "trainer.profiler*"),
    *("trainer.default_root_dir", "trainer.accelerator", "trainer.devices", "trainer.num_nodes", "trainer.strategy*"),
    *("trainer.num_sanity_val_steps", "trainer.limit_test_batches", "evaluation.*"),
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file, self.record_file, self.log_file = (
            path / "config.yaml",
            path / "run.json",
            path / "metrics.csv",
        )
        self.best, self.last = path / "checkpoints" / "best.ckpt", path / "checkpoints" / "last.ckpt"
        self.figures, self.evaluations = path / "figures", path / "eval"

    @classmethod
    def create_unique(cls, parent: Path, label: str) -> "RunFolder":
        """Make a new folder named after the time and ``label``."""
        name, attempt = f"{datetime.now():%Y%m%d-%H%M%S}-{label}", 1
        while True:
            try:
                (path := parent / (name if attempt == 1 else f"{name}-{attempt}")).mkdir(parents=True)
                return cls(path)
            except FileExistsError:
                attempt += 1
            except OSError as error:
                raise InputError(f"Cannot make {path}: {error.strerror}. Give --run_dir.") from error

    @classmethod
    def of_checkpoint(cls, checkpoint: Path) -> "RunFolder | None":
        run = cls(checkpoint.absolute().parent.parent)
        return run if run.record_file.is_file() else None

    def record(self) -> dict[str, Any]:
        """The content of run.json; empty before the run starts."""
        if not self.record_file.exists():
            return {}
        record = read_json(self.record_file)
        if record.get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{self.path} was written by a newer release. Upgrade depth360.")
        return record

    def update(self, **fields: Any) -> None:
        write_json(self.record_file, self.record() | fields)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other jobs out of the folder. The hold ends with the process, however that ends."""
        lock = FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another job is training in {self.path}. Wait for it, or give another --run_dir."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write in {self.path}: {error.strerror}. Give another --run_dir.") from error
        try:
            yield
        finally:
            lock.release()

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
        if self.last.exists() or self.best.exists() or record.get("status") == "finished":
            changes = differences(read_config(self.config_file), config) | differences(record, facts)
            changes = {k: v for k, v in changes.items() if not any(fnmatchcase(k, free) for free in _FREE_SETTINGS)}
            old, new = changes.get("trainer.max_epochs", (None, None))
            if old is not None and new is not None and new > old:
                del changes["trainer.max_epochs"]
                record["extensions"] = [*record["extensions"], {"from_epochs": old, "to_epochs": new, "at": now}]
            elif not changes and record["status"] == "finished":
                return False
            if changes:
                lines = "".join(f"\n  {key}: {before!r} -> {after!r}" for key, (before, after) in changes.items())
                raise InputError(
                    f"{self.path} holds a run with other settings:{lines}\nRestore them to continue it, or give "
                    "another --run_dir. Only trainer.max_epochs may be raised."
                )
        else:
            record = {"format_version": FORMAT_VERSION, "status": None, "started": now, "extensions": []}
            record |= {
                "seed": config["seed_everything"],
                "commit": _commit(),
                "versions": _versions(),
                "wandb_id": None,
            }
        write_json(self.record_file, record | facts | {"status": "running", "error": None})
        write_text(self.config_file, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        return True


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

"""The run folder: the record of one training run."""

import hashlib
import os
import platform
import re
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from depth360 import __version__
from depth360.errors import InputError
from depth360.runs.basis import Basis, Changes, describe_changes, edited
from depth360.runs.config import Config, flatten
from depth360.runs.extensions import KeptStates
from depth360.runs.history import read_history
from depth360.runs.migrations import read_stored_config, read_versioned
from depth360.storage import FORMAT_VERSION, file_sha256, hold, write_json, write_yaml

_LIBRARIES = ("torch", "torchvision", "lightning", "torchmetrics", "timm", "albumentations", "numpy")
_EPOCHS = "trainer.max_epochs"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.yaml"
        self.record_file = path / "run.json"
        self.log_file = path / "metrics.csv"
        self.best = path / "checkpoints" / "best.ckpt"
        self.last = path / "checkpoints" / "last.ckpt"
        self.figures = path / "figures"
        self.evaluations = path / "eval"
        self.kept = KeptStates(path)

    @classmethod
    def of_checkpoint(cls, checkpoint: Path) -> RunFolder | None:
        folder = checkpoint.absolute().parent.parent
        owner = cls(folder.parent.parent)  # results must not go into a kept state, which does not last
        run = owner if folder.parent == owner.kept.folder and owner.record_file.is_file() else cls(folder)
        return run if run.record_file.is_file() else None

    def record(self) -> dict[str, Any]:
        """The content of run.json; empty before the run starts."""
        return read_versioned(self.record_file, "run") if self.record_file.exists() else {}

    def config(self) -> Config:
        """The content of config.yaml; empty before the run starts."""
        return read_stored_config(self.config_file) if self.config_file.exists() else {}

    def basis(self) -> Basis:
        """What the run was trained on and with."""
        return Basis.of_run(self.config(), self.record())

    def checkpoint_facts(self, name: str) -> dict[str, Any]:
        """What is known about one of a finished run's checkpoints, as a result describes it.

        The file is read only if its size or date is no longer the recorded one.
        """
        record = self.record()
        file = self.best.with_name(name)
        if known := record["checkpoints"].get(name):
            touched = file.exists() and _stamp(file) != known["stamp"]
            return {"sha256": file_sha256(file) if touched else known["sha256"]}
        return {"step": record["best"]["step"]} if file == self.best and record.get("best") else {}

    def has_replaced(self, result: dict[str, Any]) -> bool:
        """Whether the checkpoint that a result scored is no longer the run's file of that name."""
        scored = result["checkpoint"]
        present = self.checkpoint_facts(scored["file"])
        return bool(Basis.of_result({"checkpoint": scored}).changes(Basis.of_result({"checkpoint": present})))

    def finish(self, best: dict[str, float]) -> None:
        files = [file for file in (self.best, self.last) if file.exists()]
        known = {file.name: {"sha256": file_sha256(file), "stamp": _stamp(file)} for file in files}
        self.update(status="finished", best=best, checkpoints=known)

    def adopt_code(self, code: Config) -> None:
        """Record the user's classes in a run that is too old to have them, so that later edits are noticed."""
        if (record := self.record()) and code and not record["code"]:
            self.update(code=code)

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

    def begin(self, config: Config, facts: dict[str, Any], accept_edits: bool = False) -> bool:
        """Start the run or take it up again. Returns False if it is finished.

        Args:
            config: The resolved config.
            facts: What else decides the results, for run.json: the data, the user's code and the batch size.
            accept_edits: Go on although the user's classes were edited, and record that.

        Raises:
            InputError: If the folder holds something else, or a run whose results would be changed.
        """
        if not self.record() and any(file.exists() for file in (self.config_file, self.log_file, self.best.parent)):
            raise InputError(f"{self.path} holds files that a run would overwrite. Give another --run_dir.")
        if (epochs := self.record().get("returning_to")) is not None:
            self.kept.bring_back(epochs)
        record = self.record()
        now = datetime.now(UTC).isoformat(timespec="seconds")
        changes = self.basis().changes(Basis.of_run(config, facts))
        if self.has_results():
            self.check(changes, accept_edits, "Restore that to continue it, or give another --run_dir.")
            if _EPOCHS in changes and changes[_EPOCHS][1] in self.kept.epochs():
                self._return_to(*changes[_EPOCHS])
                return self.begin(config, facts, accept_edits)
            if classes := edited(changes):
                record["edits"] = [*record["edits"], {"classes": classes, "at": now}]
                self.update(edits=record["edits"], code=facts["code"])
            if record["status"] == "finished" and _EPOCHS not in changes:
                self.adopt_code(facts["code"])
                return False
            if not self.last.exists() and self._past_first_epoch():
                raise InputError(
                    f"{self.last} is gone, so the run cannot go on. Restore it, or give another --run_dir."
                )
            if _EPOCHS in changes:
                record["extensions"] = self._extend(*changes[_EPOCHS], now)
        elif changes or not record:  # nothing is lost by starting again
            record = {"format_version": FORMAT_VERSION, "status": None, "started": now, "extensions": [], "edits": []}
            record |= {"seed": config["seed_everything"], "commit": _commit(), "versions": _versions()}
            record["wandb_id"] = None
        write_json(self.record_file, record | facts | {"status": "running", "error": None, "checkpoints": {}})
        write_yaml(self.config_file, config)
        return True

    def check(self, changes: Changes, accept_edits: bool, remedy: str) -> None:
        """Refuse the changes that a run with results cannot take.

        It takes more epochs, or a number that it had before, and edits to the user's classes if they are accepted.
        """
        refused = dict(changes)
        kept = self.kept.epochs()
        old, new = changes.get(_EPOCHS, (None, None))
        if old is not None and new is not None and (new > old >= 0 or new in kept):
            del refused[_EPOCHS]
        if accept_edits:
            refused = {name: values for name, values in refused.items() if not edited({name: values})}
        if _EPOCHS in refused:
            remedy += f" {_EPOCHS} may only be raised" + f", or set back to one of {kept}" * bool(kept) + "."
        if edited(refused):
            remedy += " If the edit leaves training as it was, add --accept_edits."
        if refused:
            raise InputError(
                f"{self.path} holds a run with other settings, data or code:{describe_changes(refused)}\n{remedy}"
            )

    def _extend(self, old: int, new: int, now: str) -> list[dict[str, Any]]:
        """Keep the present state, and return the run's extensions with this one."""
        if self.last.exists():
            self.kept.set_aside(old)
            print(f"Extending from {old} to {new} epochs. To undo that, repeat the command with --{_EPOCHS} {old}.")
        earlier = [one for one in self.record()["extensions"] if one["from_epochs"] != old]  # unless it never began
        return [*earlier, {"from_epochs": old, "to_epochs": new, "at": now}]

    def _return_to(self, present: int, wanted: int) -> None:
        print(f"Going back to the run as it was with {_EPOCHS} {wanted}.")
        if self.last.exists():
            self.kept.set_aside(present)
            print(f"Its state with {present} is kept in {self.kept.path(present)}, and comes back with that number.")
        self.update(status="interrupted", returning_to=wanted)
        self.kept.bring_back(wanted)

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


def _stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]


def runs_folder() -> Path:
    """Where results go unless a command is given a folder."""
    return Path(os.environ.get("DEPTH360_RUNS") or "runs")


def default_run_name(config: Config) -> str:
    """A new name; but under SLURM one that follows from the job and its settings, so that requeueing continues it."""
    flat = flatten(config)
    paths = flat.get("model.network.class_path") or flat["model.class_path"], flat["data.class_path"]
    label = "-".join(re.sub(r"(?<=.)(DataModule|Module|Net)$", "", path.rpartition(".")[2]).lower() for path in paths)
    if job := os.environ.get("SLURM_JOB_ID"):
        return f"job{job}-{label}-{hashlib.sha256(repr(config).encode()).hexdigest()[:6]}"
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

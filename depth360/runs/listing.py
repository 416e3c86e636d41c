"""One line of facts about each run under a folder. It reads little of each run, since there may be thousands."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from depth360.errors import InputError
from depth360.metrics.catalogue import METRICS
from depth360.runs.basis import Basis
from depth360.runs.config import peek
from depth360.runs.folder import RunFolder
from depth360.runs.marked import marked_folders
from depth360.runs.migrations import read_versioned

Status = Literal["running", "stopped", "failed", "finished", "damaged"]
TestState = Literal["stands", "outdated", "none"]

_STATUSES: dict[str, Status] = {
    "finished": "finished",
    "failed": "failed",
    "interrupted": "stopped",
    "stopped": "stopped",
}
_SETTINGS = (
    *("model.class_path", "model.init_args.network.class_path", "model.init_args.monitor"),
    *("trainer.max_epochs", "trainer.max_steps"),
)
_TAIL = 4096  # bytes, which hold a log's last lines


@dataclass(frozen=True)
class Summary:
    """What is not known is None."""

    path: str
    status: Status
    network: str | None = None
    dataset: str | None = None
    generated: bool | None = None
    partial: bool | None = None
    seed: int | None = None
    epochs: float | None = None  # done so far
    max_epochs: int | None = None
    progress: float | None = None  # from 0 to 1, towards the nearer of trainer.max_epochs and trainer.max_steps
    monitor: str | None = None  # the validation score that chooses best.ckpt
    higher_is_better: bool | None = None
    best: float | None = None
    updated: str | None = None  # when it last logged, in ISO 8601
    test: TestState | None = None
    note: str = ""  # why it is damaged, failed or outdated


class _ReadOnce(RunFolder):
    @cached_property
    def _record(self) -> dict[str, Any]:
        return read_versioned(self.record_file, "run")

    def record(self) -> dict[str, Any]:
        return self._record


def list_runs(folder: Path) -> list[Summary]:
    """Every run under the folder, those of studies and sweeps included. One that cannot be read is ``damaged``."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Give the one that holds your runs.")
    edited = cache(lambda code: Basis(code=dict(code)).edited_classes())
    summaries = []
    for marker, path in marked_folders(folder, ("run.json", "metrics.csv", "job.log"), _is_run):
        try:
            summaries.append(_before_training(path) if marker == "job.log" else _summary(_ReadOnce(path), edited))
        except InputError as error:
            summaries.append(Summary(str(path), "damaged", note=" ".join(str(error).split())))
        except (OSError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            note = f"Its run.json, config.yaml or metrics.csv is malformed ({error!r}). Restore it from a sound copy."
            summaries.append(Summary(str(path), "damaged", note=note))
    return summaries


def _is_run(marker: str, path: Path) -> bool:
    """Other programs write a metrics.csv or a job.log too."""
    if marker == "metrics.csv":
        return (path / "config.yaml").exists() and (path / "figures").exists()
    return marker == "run.json" or any((path.parent / name).exists() for name in ("fit.yaml", "sweep.json"))


def _before_training(path: Path) -> Summary:
    """A job of a study or a sweep that has written only its output: it failed early, or is still starting."""
    log = path / "job.log"
    output = _tail(log)
    last = next(reversed(output.strip().splitlines()), "")
    errors = re.findall(r"^error: (.*)", output, re.MULTILINE) or [last] * bool(re.match(r"[\w.]+Error\b", last))
    note = errors[-1] if errors else "Its job has not begun to train."
    return Summary(str(path), "failed" if errors else "stopped", updated=_updated(log), test="none", note=note)


def _summary(run: RunFolder, edited: Callable[[Any], list[str]]) -> Summary:
    record = run.record()
    module, network, monitor, *limits = peek(run.config_file, _SETTINGS)
    max_epochs, max_steps = (int(limit) if limit and int(limit) >= 0 else None for limit in limits)
    status = _STATUSES[record["status"]] if record["status"] != "running" else "running" if run.is_busy() else "stopped"
    data = record["datasets"]["train"]
    monitor = monitor or "val/absrel"
    metric = monitor.rpartition("/")[2]
    higher_is_better = (
        METRICS[metric].higher_is_better if metric in METRICS else record["metrics"][metric]["higher_is_better"]
    )
    if status == "finished":
        best = record["best"].get(monitor)
    else:
        best = (max if higher_is_better else min)(_logged(run.log_file, monitor), default=None)
    epoch, step = _last_logged(run.log_file)
    epochs = step / record["steps_per_epoch"] if record.get("steps_per_epoch") else epoch + (status == "finished")
    shares = [done / limit for done, limit in ((epochs, max_epochs), (step, max_steps)) if limit]
    test, why = _test_state(run, edited)
    return Summary(
        path=str(run.path),
        status=status,
        network=str(network or module).rpartition(".")[2],
        dataset=str(data["name"]),
        generated=data["generated"],
        partial=data["partial"],
        seed=record["seed"],
        epochs=round(epochs, 2),
        max_epochs=max_epochs,
        progress=1.0 if status == "finished" else round(min(max(shares), 1), 4) if shares else None,
        monitor=monitor,
        higher_is_better=higher_is_better,
        best=None if best is None else float(best),
        updated=_updated(run.log_file if run.log_file.exists() else run.record_file),
        test=test,
        note=" ".join(str(record["error"] or "").split()) if status == "failed" else why,
    )


def _test_state(run: RunFolder, edited: Callable[[Any], list[str]]) -> tuple[TestState, str]:
    """A run's test stands if each of its test sets has a result that does. The data on disk is not read."""
    reasons: dict[str, str] = {}
    for file in run.evaluations.glob("*/metrics.json"):
        result = read_versioned(file, "result")
        if "checkpoint" in result and result["dataset"]["split"] == "test":
            name = result["dataset"]["name"]
            reasons[name] = reasons.get(name, "unseen") and _why_outdated(run, result, edited)
    outdated = [f"Test on {name}: {reason}." for name, reason in sorted(reasons.items()) if reason]
    return ("outdated" if outdated else "stands" if reasons else "none"), " ".join(outdated)


def _why_outdated(run: RunFolder, result: dict[str, Any], edited: Callable[[Any], list[str]]) -> str:
    if run.record()["status"] != "finished":
        return "training is not finished"
    if run.has_replaced(result):
        return f"{result['checkpoint']['file']} was replaced"
    classes = edited(tuple(result["code"].items()))
    return f"{', '.join(classes)} was edited" if classes else ""


def _logged(log: Path, name: str) -> list[float]:
    """The finite values under one name. Searching is many times quicker than reading the whole log as a table."""
    pattern = re.escape(f",{name},".encode()) + rb"(.*)\n"
    values = map(float, re.findall(pattern, log.read_bytes())) if log.exists() else ()
    return list(filter(math.isfinite, values))


def _last_logged(log: Path) -> tuple[int, int]:
    """The epoch and the step of the last whole line."""
    with suppress(FileNotFoundError):
        last = _tail(log).split("\n")[-2]
        if not last.startswith("epoch,"):
            epoch, step, _ = last.split(",", 2)
            return int(epoch), int(step)
    return 0, 0


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL, 0))
        return file.read().decode(errors="replace")


def _updated(file: Path) -> str:
    return datetime.fromtimestamp(file.stat().st_mtime, UTC).isoformat(timespec="seconds")

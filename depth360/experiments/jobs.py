"""Running fit and test as processes, side by side on one machine."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Literal, NamedTuple

from depth360.errors import InputError, Interrupted
from depth360.machine import CPU_SHARE, PARENT, available_cpus
from depth360.metrics.catalogue import MetricInfo
from depth360.runs.config import Config

Layer = Config | list[str]  # a config, or a command line of --config options and flags
Check = Literal["names", "model", "files", "data", "machine"]  # how far validation goes; each includes those before
Slot = dict[str, str]  # the environment variables that give a job its share of the machine

_stopping = threading.Event()  # set by Ctrl-C, while the running jobs save their work


class Resolved(NamedTuple):
    config: Config  # every setting of fit
    datasets: dict[str, Config]  # the description of each split that was read
    metrics: dict[str, MetricInfo]  # every metric that the model knows, if it was built


@dataclass(frozen=True)
class Platform:
    """What the library is given of the Lightning side, which it does not import."""

    command: Sequence[str]  # starts the command line
    validate: Callable[[Sequence[Layer], Check, Sequence[str]], Resolved]  # checks fit's settings on these splits


def devices_per_job(trainer: Config) -> int | None:
    """How many devices the trainer section asks for; None for all."""
    devices = trainer["devices"]
    if str(devices) in ("-1", "auto"):
        return None
    if not str(devices).isdigit():
        raise InputError(f"trainer.devices is {devices}. Give a count, and choose GPUs with CUDA_VISIBLE_DEVICES.")
    return int(devices)


def machine_slots(trainers: Sequence[Config], jobs: int | None) -> list[Slot]:
    """Divide the machine among ``jobs`` at a time: by default as many as its GPUs can serve, or one without any."""
    import torch

    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is {jobs}; give 1 or more.")
    count = torch.cuda.device_count() if any(trainer["accelerator"] != "cpu" for trainer in trainers) else 0
    gpus = (os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))).split(",")[:count]
    each = max(devices_per_job(trainer) or max(count, 1) for trainer in trainers)
    groups = [{"CUDA_VISIBLE_DEVICES": ",".join(gpus[k : k + each])} for k in range(0, count - each + 1, each)] or [{}]
    jobs = jobs or len(groups)
    threads = {"OMP_NUM_THREADS": str(max(available_cpus() // (jobs * each), 1))}
    threads = threads if jobs > 1 and "OMP_NUM_THREADS" not in os.environ else {}
    share = {CPU_SHARE: str(max(available_cpus() // jobs, 1))} if jobs > 1 else {}
    return [groups[k % len(groups)] | threads | share for k in range(jobs)]


def run_in_slots[T](slots: Sequence[Slot], tasks: Iterator[T], work: Callable[[T, Slot], None]) -> None:
    """Give each slot the next task whenever it is free. A task is drawn only then, and one at a time.

    Ctrl-C is passed on to the running jobs, which save their work first. A second one ends them at once.
    """
    turn = threading.Lock()

    def serve(slot: Slot) -> None:
        while not _stopping.is_set():
            with turn:
                task = next(tasks, None)
            if task is None:
                return
            with suppress(Interrupted):
                work(task, slot)

    with ThreadPool(len(slots)) as pool:  # unlike an executor's, its threads do not outlast Ctrl-C
        serving = pool.map_async(serve, slots, 1)
        try:
            serving.get()
        except KeyboardInterrupt:
            _stopping.set()
            print("\nStopping once the running jobs have saved their work. Press Ctrl-C again to stop now.", flush=True)
            serving.wait()
            _stopping.clear()
            raise Interrupted("Stopped. Repeat the command to go on.") from None


def run_logged(
    command: Sequence[str], log: Path, variables: Slot, should_stop: Callable[[], bool] = lambda: False
) -> int | None:
    """Run a command with its output appended to ``log``. Returns its exit status, or None if it was stopped."""
    environment = os.environ | variables | {PARENT: str(os.getpid()), "PYTHONUNBUFFERED": "1"}
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as file:
            process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    except OSError as error:
        raise InputError(f"Cannot write {log}: {error.strerror}. Fix that and run the command again.") from error
    while process.poll() is None:
        if should_stop():
            process.kill()
            process.wait()
            return None
        if _stopping.wait(0.2):
            process.send_signal(signal.SIGINT)
            process.wait()
    if _stopping.wait(0.2 if process.returncode else 0):  # a terminal's Ctrl-C may reach the job first
        raise Interrupted
    return process.returncode


def failure(status: int, log: Path) -> str:
    """Why a job failed, from the end of its log."""
    if status < 0:
        return f"killed by signal {-status}; see {log}"
    lines = log.read_text("utf-8", "replace").strip().splitlines()[-50:] or [f"exit status {status}"]
    return f"{next((line for line in reversed(lines) if line.startswith('error: ')), lines[-1])[:400]} See {log}"

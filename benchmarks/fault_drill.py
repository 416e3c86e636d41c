"""Kill two-process training again and again, and check that it ends as an unbroken run does.

    python -m benchmarks.fault_drill [--kills 30] [--small_disk DIR]

DIR is an empty folder on a file system of 100 MB to 1 GB, which the drill fills. It needs Linux.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch

from depth360.runs.checkpoint import read_checkpoint
from depth360.runs.folder import RunFolder
from depth360.runs.history import read_history

FIT = [
    *(sys.executable, str(Path(__file__).parents[1] / "cli.py"), "fit", "--config=configs/quickstart.yaml"),
    *("--model.network.encoder=test_resnet", "--model.network.pretrained=false", "--data.height=32"),
    *("--data.train_size=25", "--data.val_size=5", "--data.batch_size=2", "--evaluation.panoramas=0"),
    *("--trainer.max_epochs=12", "--trainer.accelerator=cpu", "--trainer.devices=2", "--trainer.log_every_n_steps=2"),
]
PATIENCE = 60  # seconds after a fault by which every process must be gone


class Job:
    """One fit command, in a process group of its own."""

    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self.started = time.time()
        self.process = subprocess.Popen(
            [*FIT, f"--run_dir={run.path}"],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )

    def wait_for(self, condition: Callable[[], bool]) -> bool:
        """Returns False if the job ends first."""
        while self.process.poll() is None:
            if condition():
                return True
            time.sleep(0.001)
        return False

    def wrote(self, path: Path) -> bool:
        with suppress(FileNotFoundError):
            return path.stat().st_mtime > self.started
        return False

    def strike(self, victim: str, signum: int) -> None:
        pid = self.process.pid
        if victim == "all":
            os.killpg(pid, signum)
        else:
            os.kill(pid if victim == "rank 0" else self._rank_1(), signum)

    def _rank_1(self) -> int:
        """Rank 0 has other children too, such as its loader's workers."""
        pid = self.process.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if b"LOCAL_RANK=1" in Path(f"/proc/{child}/environ").read_bytes().split(b"\0"):
                return int(child)
        return pid  # rank 1 has not been started yet

    def end(self, patience: float = PATIENCE) -> tuple[int, str]:
        """The exit status and output, once no process of the job is left to write any."""
        try:
            printed = self.process.communicate(timeout=patience)[0]
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise
        return self.process.returncode, printed


def check_after_fault(run: RunFolder, status: int) -> None:
    assert status != 0, "a job that was struck exited with status 0"
    for path in (run.last, run.best):
        if path.exists():
            assert all(tensor.isfinite().all() for tensor in read_checkpoint(path)["state_dict"].values())
    if run.record().get("status") == "finished":  # the fault came while the processes were exiting
        assert read_checkpoint(run.last)["epoch"] == 11, "an unfinished run is marked finished"


def finish_and_compare(run: RunFolder, reference: RunFolder) -> None:
    status, printed = Job(run).end(600)
    assert status == 0 and run.record()["status"] == "finished", printed
    for path, expected in ((run.last, reference.last), (run.best, reference.best)):
        weights = (read_checkpoint(file)["state_dict"] for file in (path, expected))
        torch.testing.assert_close(*weights, atol=0, rtol=0)
    mine, theirs = (
        {name: [point._replace(wall_time=0) for point in points] for name, points in read_history(r.log_file).items()}
        for r in (run, reference)
    )
    assert repr(sorted(mine.items())) == repr(sorted(theirs.items())), "metrics.csv has lost or doubled a row"


def strike_once(run: RunFolder, moment: str, victim: str, signum: int, rng: random.Random) -> bool:
    """Returns whether the job was struck before it finished."""
    job = Job(run)
    saves = [path.with_name(f".{path.name}.partial") for path in (run.last, run.best)]
    if moment == "saving":
        ready = job.wait_for(lambda: any(map(job.wrote, saves)))
    else:
        ready = job.wait_for(lambda: job.wrote(run.record_file if moment == "starting" else run.log_file))
        deadline = time.monotonic() + rng.uniform(0, 3)
        ready = ready and job.wait_for(lambda: time.monotonic() > deadline)
    if ready := ready and run.record()["status"] != "finished":
        job.strike(victim, signum)
    status, printed = job.end()
    if status == 0:  # rank 0 needs no other rank after the last save; the comparison at the end checks such a run
        assert run.record()["status"] == "finished" and (not ready or victim == "rank 1"), printed
        return False
    assert ready, printed
    check_after_fault(run, status)
    return True


def fill_disk(run: RunFolder, spare: int) -> None:
    """Leave ``spare`` bytes once the run has saved an epoch."""
    job = Job(run)
    ballast = run.path.parent / "ballast"
    assert job.wait_for(lambda: job.wrote(run.last))
    with suppress(OSError), ballast.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(run.path).free - spare)
    status, printed = job.end()
    assert "No space left on device" in printed and "Traceback" not in printed, printed
    check_after_fault(run, status)
    ballast.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--small_disk", type=Path)
    options = parser.parse_args()
    rng = random.Random(0)
    counts = Counter[str]()
    victims = ("rank 0", "rank 1", "all")
    moments = ("saving", "training", "starting", "training")
    faults = [(moments[k % 4], victims[k % 3], signal.SIGKILL) for k in range(options.kills)]
    faults += [("training", victim, signal.SIGTERM) for victim in victims]

    with tempfile.TemporaryDirectory() as scratch:
        reference = RunFolder(Path(scratch, "unbroken"))
        assert Job(reference).end(600)[0] == 0
        while faults:
            run = RunFolder(Path(scratch, f"run{counts['runs finished']}"))
            while faults and run.record().get("status") != "finished" and strike_once(run, *faults[0], rng):
                moment, victim, signum = faults.pop(0)
                counts.update([f"{signum.name} to {victim}", f"{signum.name} while {moment}"])
                print(f"{signum.name} to {victim} while {moment}", flush=True)
            finish_and_compare(run, reference)
            counts["runs finished"] += 1
        if options.small_disk:
            run = RunFolder(options.small_disk / "run")
            for spare in (0, 1_000_000):  # the first stops metrics.csv, the second only a checkpoint
                fill_disk(run, spare)
                counts["full disks"] += 1
            finish_and_compare(run, reference)
            counts["runs finished"] += 1
            shutil.rmtree(run.path)
    print(*(f"{count:3} {name}" for name, count in sorted(counts.items())), sep="\n")
    print("No hang, no damaged checkpoint, no lost or doubled row; every run equals the unbroken one bit for bit.")


if __name__ == "__main__":
    main()

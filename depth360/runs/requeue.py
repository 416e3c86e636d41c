"""Putting a SLURM job back in the queue when it is warned, by SIGUSR1, that its time is running out."""

import os
import signal
import subprocess
import time
from collections.abc import Callable


def on_time_warning(answer: Callable[[], None]) -> None:
    """Under SLURM, call ``answer`` when the warning comes. Without a handler it would kill the process."""
    if "SLURM_JOB_ID" in os.environ:
        pid = os.getpid()
        signal.signal(signal.SIGUSR1, lambda *_: answer() if os.getpid() == pid else None)


def requeue() -> None:
    """Ask for this job, or this task of an array, to start again. Only its first process does so."""
    job = os.environ["SLURM_JOB_ID"]
    if "SLURM_ARRAY_JOB_ID" in os.environ:
        job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    if all(os.environ.get(rank, "0") == "0" for rank in ("SLURM_PROCID", "RANK", "LOCAL_RANK")):
        try:
            subprocess.run(["scontrol", "requeue", job], check=False)
        except OSError as error:
            print(f"note: scontrol cannot be run ({error.strerror}). Submit the job again to go on.", flush=True)


def requeue_if_started_late() -> None:
    """Answer the warning for work that saves nothing on the way, such as a test after training.

    It is requeued only if a new job would give it more time, or it would come back for ever.
    """
    started = time.time()

    def answer() -> None:
        if job_started := os.environ.get("SLURM_JOB_START_TIME"):
            worthwhile = started - int(job_started) > time.time() - started
        else:
            worthwhile = "SLURM_RESTART_COUNT" not in os.environ
        if worthwhile:
            requeue()

    on_time_warning(answer)

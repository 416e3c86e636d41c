"""This job's share of the machine, and how its processes end with it."""

import os
import sys
import threading
import time

CPU_SHARE = "DEPTH360_JOB_CPUS"  # the cores that a study or a sweep gives to one of its jobs
PARENT = "DEPTH360_PARENT_PID"  # tells a process to end with the one that started it
_MAX_LOADER_WORKERS = 8
TRAINING_CORES = 2


def available_cpus() -> int:
    """The cores that this job may use."""
    return int(os.environ.get(CPU_SHARE) or os.process_cpu_count() or 1)


def srun_tasks() -> int:
    """How many copies of this command srun started; 1 outside SLURM.

    A shell opened with ``srun --pty`` is a step too, but a command typed into it runs once.
    """
    if "SLURM_PTY_PORT" in os.environ or (sys.stdin is not None and sys.stdin.isatty()):
        return 1
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))


def loader_workers(processes: int) -> int:
    """How many loader workers each of this machine's training ``processes`` can keep busy."""
    cores = available_cpus() // processes
    if srun_tasks() > 1 and (each := os.environ.get("SLURM_CPUS_PER_TASK")):
        cores = min(int(each), available_cpus())  # srun may have bound the task to its own cores already
    return min(max(cores - TRAINING_CORES, 0), _MAX_LOADER_WORKERS)


def follow_parent() -> None:
    """End this process as soon as the one that started it is gone, even while it waits in a collective."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if parent := os.environ.pop(PARENT, None):
        threading.Thread(target=watch, args=(int(parent),), daemon=True).start()

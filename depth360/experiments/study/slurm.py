"""Submitting a study's jobs as a SLURM array."""

import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from depth360.errors import InputError
from depth360.experiments.jobs import Slot, devices_per_job
from depth360.experiments.study.plan import Job
from depth360.machine import TRAINING_CORES
from depth360.runs.config import flatten
from depth360.storage import write_text

_WORKERS = 6


def submit(jobs: Sequence[tuple[Job, Slot]], command: Sequence[str], out: Path, options: Sequence[str]) -> str:
    """Queue one task for each job, with its environment variables, and return the array's id.

    ``options`` are the user's for sbatch, and win over the script's.
    """
    id_file = out / "slurm.id"
    script = out / "slurm.sh"
    if (
        id_file.exists()
        and (earlier := id_file.read_text().strip()) in _call("squeue", "--me", "-h", "-o", "%F").split()
    ):
        raise InputError(f"This study's array {earlier} is still in the queue. Wait for it, or `scancel {earlier}`.")
    write_text(script, _script(jobs, command))
    output = str(out / "slurm-%A_%a.out").replace("%", "%%").replace("slurm-%%A_%%a", "slurm-%A_%a")
    array = _call("sbatch", "--parsable", f"--output={output}", *options, str(script)).strip().partition(";")[0]
    write_text(id_file, array)
    return array


def _script(jobs: Sequence[tuple[Job, Slot]], command: Sequence[str]) -> str:
    trainers = [job.row.config["trainer"] for job, _ in jobs]
    sizes = {(t["num_nodes"], devices_per_job(t), t["accelerator"] != "cpu") for t in trainers}
    (nodes, devices, gpu), *others = sizes
    if others or devices is None:
        raise InputError("A SLURM array needs one size of job. Give --trainer.devices a count, the same for every row.")
    directives = ["job-name=depth360", f"array=0-{len(jobs) - 1}", f"nodes={nodes}", f"ntasks-per-node={devices}"]
    workers = max(flatten(job.row.config).get("data.num_workers") or _WORKERS for job, _ in jobs)
    directives += [f"cpus-per-task={workers + TRAINING_CORES}"]  # SLURM's default of one would leave no loader workers
    directives += [f"gpus-per-node={devices}"] * gpu + ["requeue", "signal=USR1@120", "open-mode=append"]
    lines = ["#!/bin/sh", *(f"#SBATCH --{directive}" for directive in directives), "set -e"]
    lines += ["export PYTHONUNBUFFERED=1", 'export SRUN_CPUS_PER_TASK="$SLURM_CPUS_PER_TASK"']  # for SLURM 22.05
    lines += ['case "$SLURM_ARRAY_TASK_ID" in']
    for task, (job, variables) in enumerate(jobs):
        lines += [f"{task})", f"  mkdir -p {shlex.quote(str(job.log.parent))}"]
        lines += [f"  export {name}={shlex.quote(value)}" for name, value in variables.items()]
        for step in job.steps:
            srun = shlex.join(["srun", "--kill-on-bad-exit", *command, *step, *["--trainer.accelerator=cuda"] * gpu])
            lines.append(f"  {srun} >> {shlex.quote(str(job.log))} 2>&1")
        lines.append("  ;;")
    return "\n".join([*lines, "esac", ""])


def _call(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise InputError(f"There is no {command[0]} here. Run this on a SLURM login node, or drop --slurm.") from None
    if done.returncode:
        raise InputError(f"{command[0]} failed: {done.stderr.strip() or f'exit status {done.returncode}'}")
    return done.stdout

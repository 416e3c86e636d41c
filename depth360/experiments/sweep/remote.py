"""Running a sweep through W&B: its server chooses the trials, and its agents start them here."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from depth360.errors import InputError
from depth360.experiments.jobs import Slot
from depth360.experiments.sweep.file import SweepFile
from depth360.machine import PARENT
from depth360.storage import write_json


def run_through_wandb(
    sweep: SweepFile, fit: Sequence[str], out: Path, record: dict[str, Any], count: int | None, slots: Sequence[Slot]
) -> list[str]:
    """Create the sweep unless ``record`` has one, and serve it with an agent in each slot. Returns their failures."""
    import wandb

    if "wandb_sweep" not in record:
        project = sweep.content.get("project") or os.environ.get("WANDB_PROJECT", "depth360")
        config = sweep.content | {"program": "depth360", "command": [*fit, "${args}"]}
        try:
            name = wandb.sweep(config | ({"run_cap": count} if count else {}), project=project)
        except wandb.Error as error:
            raise InputError(f"W&B did not take the sweep ({error}). Run `wandb login`, or drop --wandb.") from error
        entity = sweep.content.get("entity") or os.environ.get("WANDB_ENTITY")
        record["wandb_sweep"] = "/".join(filter(None, (entity, project, name)))
        write_json(out / "sweep.json", record)
    elif count != record["count"]:
        raise InputError(f"W&B holds this sweep's run_cap of {record['count']}. Keep it, or give another --out.")
    command = [sys.executable, "-m", "depth360.experiments.sweep.agent", record["wandb_sweep"]]
    variables = {"DEPTH360_RUNS": str(out), "WANDB_DIR": str(out), PARENT: str(os.getpid())}
    agents = [subprocess.Popen(command, env=os.environ | variables | slot) for slot in slots]
    try:
        statuses = [agent.wait() for agent in agents]
    except KeyboardInterrupt:  # the agents pass it on, and wait while their trials save
        for agent in agents:
            agent.wait()
        raise
    return [f"An agent ended with status {status}." for status in statuses if status]

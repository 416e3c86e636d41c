"""Running a sweep on this machine, one process for each trial."""

import math
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from depth360.experiments.jobs import Slot, failure, run_in_slots, run_logged
from depth360.experiments.sweep.file import SweepFile, as_flags
from depth360.experiments.sweep.search import propose
from depth360.runs.folder import RunFolder
from depth360.storage import write_json

Trial = dict[str, Any]  # its folder's name, draw, values, state and signed scores


class LocalSweep:
    """Keeps ``record``, the content of sweep.json, up to date as trials start and end.

    Args:
        sweep: What to search.
        fit: The command line to which a trial's values are added.
        out: The sweep's folder.
        record: What earlier calls have done. Trials that they left unfinished or failed are continued first.
    """

    def __init__(self, sweep: SweepFile, fit: Sequence[str], out: Path, record: dict[str, Any]) -> None:
        self.sweep = sweep
        self.fit = fit
        self.out = out
        self.record = record
        self.trials: list[Trial] = record.setdefault("trials", [])
        self.failed: list[str] = []
        self._changing = threading.Lock()

    def run(self, count: int, slots: Sequence[Slot]) -> None:
        """Bring the sweep to ``count`` trials in all."""
        run_in_slots(slots, self._due(count), self._work)

    def _due(self, count: int) -> Iterator[Trial]:
        yield from [trial for trial in self.trials if trial["state"] in ("running", "failed")]
        while len(self.trials) < count and not any(self.sweep.meets_target(t["losses"]) for t in self.trials):
            ended = [
                (t["draw"], None if t["state"] == "running" else min(t["losses"], default=math.inf))
                for t in self.trials
            ]
            draw, values = propose(self.sweep, ended)
            trial: Trial = {"name": f"trial{len(self.trials):03d}", "values": values, "draw": draw, "losses": []}
            with self._changing:
                self.trials.append(trial := trial | {"state": "running"})
            yield trial

    def _work(self, trial: Trial, slot: Slot) -> None:
        run = RunFolder(self.out / trial["name"])
        flags = as_flags(trial["values"])
        self._update(trial, state="running")
        print(f"{trial['name']}: {' '.join(flags)}", flush=True)
        names = {"WANDB_RUN_GROUP": self.out.name, "WANDB_JOB_TYPE": "trial"}
        command = [*self.fit, *flags, f"--run_dir={run.path}"]
        log = run.path / "job.log"
        seen = 0

        def has_fallen_behind() -> bool:
            nonlocal seen
            if not self.sweep.hyperband or not run.last.exists() or seen == (saved := run.last.stat().st_mtime_ns):
                return False
            seen = saved
            trial["losses"] = self.sweep.losses(run)
            others = [other["losses"] for other in self.trials if other is not trial]
            return self.sweep.hyperband.stops(trial["losses"], others) and run.record()["status"] == "running"

        status = run_logged(command, log, slot | names, has_fallen_behind)
        if status is None:
            run.update(status="stopped")
        elif status:
            self.failed.append(f"{trial['name']}: {failure(status, log)}")
        state = "stopped" if status is None else "failed" if status else "finished"
        self._update(trial, state=state, losses=[] if status else self.sweep.losses(run))
        score = f", {self.sweep.metric} {self.sweep.sign * min(trial['losses']):.4f}" if trial["losses"] else ""
        print(f"{trial['name']}: {state}{score}", flush=True)

    def _update(self, trial: Trial, **fields: Any) -> None:
        with self._changing:
            trial.update(fields)
            write_json(self.out / "sweep.json", self.record)

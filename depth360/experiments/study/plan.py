"""What each of a study's runs still has to do."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from depth360.errors import InputError
from depth360.experiments.study.rows import Row, Test
from depth360.metrics.protocol import INDOOR_RANGE
from depth360.runs.basis import Basis, Changes, code_of, planned_facts
from depth360.runs.config import differences, flatten
from depth360.runs.folder import RunFolder
from depth360.runs.migrations import read_versioned
from depth360.runs.results import scoring_rules


@dataclass(frozen=True)
class Job:
    """One row and seed."""

    row: Row
    seed: int
    steps: list[list[str]]  # the command lines left to run, in order
    state: str
    outdated: list[Path]  # the folders of results that those will replace

    @property
    def label(self) -> str:
        return f"{self.row.name}, seed {self.seed}"

    @property
    def log(self) -> Path:
        return self.row.run(self.seed).path / "job.log"

    def set_outdated_aside(self) -> None:
        """Move those results to the run's ``outdated`` folder, where compare does not look."""
        parent = self.row.run(self.seed).path / "outdated"
        for folder in self.outdated:
            names = (parent / f"{folder.name}-{number}" for number in itertools.count(1))
            try:
                parent.mkdir(exist_ok=True)
                folder.rename(next(name for name in names if not name.exists()))
            except OSError as error:
                raise InputError(f"Cannot move {folder}: {error.strerror}. Fix that and run it again.") from error


def plan_jobs(rows: list[Row], seeds: list[int], accept_edits: bool) -> Iterator[Job]:
    """Seed by seed, so that a study that is cut short has every row."""
    wanted = {row.name: planned_facts(row.config, row.datasets) for row in rows}
    for seed in seeds:
        for row in rows:
            yield _job(row, seed, wanted[row.name], accept_edits)


def _job(row: Row, seed: int, facts: dict[str, object], accept_edits: bool) -> Job:
    run = row.run(seed)
    changes = run.basis().changes(Basis.of_run(row.config | {"seed_everything": seed}, facts))
    if row.config["trainer"]["precision"] is None:  # the machine that trains chooses it
        changes.pop("trainer.precision", None)
    if run.has_results():
        run.check(changes, accept_edits, f"Restore that, rename the row {row.name!r}, or give another --out.")
    if run.is_busy():
        return Job(row, seed, [], "running elsewhere", [])

    trained = run.record().get("status") == "finished" and not changes
    fit = ["fit", f"--config={row.folder / 'fit.yaml'}", f"--seed_everything={seed}", f"--run_dir={run.path}"]
    steps = [] if trained else [fit + ["--accept_edits"] * accept_edits]
    outdated = []
    reasons: Changes = {}
    for test in row.tests:
        folder = run.evaluations / test.folder
        if (folder / "metrics.json").exists():
            if not (changes := _changes_since(folder, run, test)) and trained:
                continue
            outdated.append(folder)
            reasons |= changes
        overrides = differences({"model": row.config["model"]}, {"model": test.config["model"]})
        flags = [f"--{key}={json.dumps(new)}" for key, (_, new) in overrides.items()]
        steps.append(
            ["test", f"--ckpt_path={run.best}", f"--config={row.folder / test.folder}.yaml", f"--out={folder}", *flags]
        )

    if not trained:
        state = "continue and test" if run.last.exists() else "train and test"
    else:
        state = f"test again ({', '.join(reasons)} changed)" if reasons else "test" if steps else "done"
    return Job(row, seed, steps, state, outdated)


def _changes_since(folder: Path, run: RunFolder, test: Test) -> Changes:
    """How a test made now would differ from the result in ``folder``."""
    max_depth = test.dataset.get("max_depth") or flatten(test.config).get("data.max_depth", INDOOR_RANGE)
    wanted = {
        "checkpoint": run.checkpoint_facts(run.best.name),
        "dataset": test.dataset,
        "model": test.config["model"],
        "code": code_of({key: test.config[key] for key in ("model", "data")}),
        **scoring_rules(test.config, "test", max_depth),
    }
    return Basis.of_result(read_versioned(folder / "metrics.json", "result")).changes(Basis.of_result(wanted))

"""A study's rows as checked configs, and what each of its runs still has to do."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from depth360.errors import InputError
from depth360.experiments.config import Config, differences, essential, flatten
from depth360.experiments.jobs import Check, Layer, Platform
from depth360.experiments.run import RunFolder, affects_results, describe_changes
from depth360.experiments.storage import FORMAT_VERSION, read_versioned, write_json, write_yaml
from depth360.experiments.study.file import StudyFile

# Settings that a run may change, and that still decide a test's result.
_DECISIVE = ("data.root", "data.test_", "trainer.limit_test_batches", "evaluation.protocols", "evaluation.boundaries")
_TEST_TRAINER = ("accelerator", "devices", "num_nodes", "strategy", "logger", "limit_test_batches")


@dataclass(frozen=True)
class Test:
    name: str
    folder: str  # under a run's eval/; it follows from the settings, so other settings overwrite nothing
    config: Config


@dataclass(frozen=True)
class Row:
    name: str
    folder: Path
    config: Config
    tests: list[Test]

    def run(self, seed: int) -> RunFolder:
        return RunFolder(self.folder / f"seed{seed}")

    def write_configs(self) -> None:
        write_yaml(self.folder / "fit.yaml", self.config)
        for test in self.tests:
            write_yaml(self.folder / f"{test.folder}.yaml", test.config)


@dataclass(frozen=True)
class Job:
    """One row and seed."""

    row: Row
    seed: int
    steps: list[list[str]]  # the command lines left to run, in order
    state: str

    @property
    def label(self) -> str:
        return f"{self.row.name}, seed {self.seed}"

    @property
    def log(self) -> Path:
        return self.row.run(self.seed).path / "job.log"


def resolve_rows(study: StudyFile, options: list[str], out: Path, platform: Platform, check: Check) -> list[Row]:
    """Check every row. The user's ``options`` win over the base, and a row wins over both."""
    rows: list[Row] = []
    for name, changes in study.rows.items():
        layers: list[Layer] = [*study.base, options, *changes]
        try:
            config = platform.validate(layers, check)
            if config["trainer"]["limit_val_batches"] == 0:
                raise InputError("A study tests the checkpoint that validation chose. Unset trainer.limit_val_batches.")
            tests = [
                _test(label, platform.validate([*layers, *more], "model") if more else config)
                for label, more in study.tests.items()
            ]
        except InputError as error:
            raise InputError(f"Row {name!r}: {error}") from None
        if twin := next((row for row in rows if _essentials(row.config) == _essentials(config)), None):
            raise InputError(f"Rows {twin.name!r} and {name!r} have the same settings. Change or remove one.")
        rows.append(Row(name, out / slug(name), config, tests))
    return rows


def plan_jobs(rows: list[Row], seeds: list[int]) -> Iterator[Job]:
    """Seed by seed, so that a study that is cut short has every row."""
    for seed in seeds:
        for row in rows:
            yield _job(row, seed)


def write_manifest(out: Path, study: StudyFile, rows: list[Row]) -> None:
    """Record what belongs to the study, so that compare can show what is missing."""
    listed = [
        {"name": row.name, "folder": row.folder.name, "tests": {test.name: test.folder for test in row.tests}}
        for row in rows
    ]
    manifest = {"format_version": FORMAT_VERSION, "baseline": study.baseline, "seeds": study.seeds, "rows": listed}
    write_json(out / "study.json", manifest)


def slug(name: str) -> str:
    """A folder name that no other name shares, even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:40]
    return plain if plain == name else f"{plain or 'row'}-{_digest(name)}"


def _job(row: Row, seed: int) -> Job:
    run = row.run(seed)
    record, config = run.record(), row.config | {"seed_everything": seed}
    changes = run.changes(config, {})
    if row.config["trainer"]["precision"] is None:  # the machine that trains chooses it
        changes.pop("trainer.precision", None)
    trained = record.get("status") == "finished" and not changes
    if run.has_results() and (refused := run.without_extension(changes)):
        raise InputError(
            f"{run.path} holds row {row.name!r} with other settings:{describe_changes(refused)}\nRestore them, rename "
            "the row, or give another --out."
        )
    fit = ["fit", f"--config={row.folder / 'fit.yaml'}", f"--seed_everything={seed}", f"--run_dir={run.path}"]
    steps = [] if trained else [fit]
    for test in row.tests:
        result = run.evaluations / test.folder / "metrics.json"
        if not (
            trained and result.exists() and read_versioned(result)["checkpoint"]["step"] == record["best"].get("step")
        ):
            overrides = differences({"model": row.config["model"]}, {"model": test.config["model"]})
            flags = [f"--{key}={json.dumps(new)}" for key, (_, new) in overrides.items()]
            files = [f"--ckpt_path={run.best}", f"--config={row.folder / test.folder}.yaml", f"--out={result.parent}"]
            steps.append(["test", *files, f"--data.height={flatten(test.config)['data.height']}", *flags])
    if run.is_busy():
        return Job(row, seed, [], "running elsewhere")
    state = "test" if trained else "continue and test" if run.last.exists() else "train and test"
    return Job(row, seed, steps, state if steps else "done")


def _test(name: str, config: Config) -> Test:
    trainer = {key: value for key, value in config["trainer"].items() if key in _TEST_TRAINER}
    config = {key: config[key] for key in ("model", "data", "evaluation")} | {"trainer": trainer}
    flat = flatten(essential(config))
    decisive = {key: value for key, value in flat.items() if affects_results(key) or key.startswith(_DECISIVE)}
    return Test(name, f"{slug(name) if name else 'test'}-{_digest(repr(sorted(decisive.items())))}", config)


def _essentials(config: Config) -> Config:
    return {key: value for key, value in flatten(config).items() if key.startswith("data.") or affects_results(key)}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]

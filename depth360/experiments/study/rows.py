"""A study's rows and tests, as checked configs."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from depth360.errors import InputError
from depth360.experiments.jobs import Check, Layer, Platform, Resolved
from depth360.experiments.study.file import StudyFile
from depth360.runs.basis import affects_results
from depth360.runs.config import Config, flatten, written
from depth360.runs.folder import RunFolder
from depth360.runs.migrations import read_versioned
from depth360.storage import FORMAT_VERSION, write_json, write_yaml

_SPLITS = ("train", "val", "test")
_TEST_TRAINER = ("accelerator", "devices", "num_nodes", "strategy", "logger", "limit_test_batches")


@dataclass(frozen=True)
class Test:
    name: str
    folder: str  # under a run's eval/
    config: Config
    dataset: Config  # its description; empty if it was not read


@dataclass(frozen=True)
class Row:
    name: str
    folder: Path
    config: Config
    datasets: dict[str, Config]  # the descriptions of the training and validation splits, if they were read
    tests: list[Test]

    def run(self, seed: int) -> RunFolder:
        return RunFolder(self.folder / f"seed{seed}")

    def write_configs(self) -> None:
        write_yaml(self.folder / "fit.yaml", self.config)
        for test in self.tests:
            write_yaml(self.folder / f"{test.folder}.yaml", test.config)


def resolve_rows(study: StudyFile, options: list[str], out: Path, platform: Platform, check: Check) -> list[Row]:
    """Check every row. The user's ``options`` win over the base, and a row wins over both."""
    manifest = read_versioned(out / "study.json", "study") if (out / "study.json").exists() else {"rows": []}
    test_folders = {listed["name"]: listed["tests"] for listed in manifest["rows"]}
    rows: list[Row] = []
    first_with: dict[str, str] = {}  # the row that first had these settings
    for name, changes in study.rows.items():
        folder = out / slug(name)
        layers: list[Layer] = [*study.base, options, *changes]
        resolve = _Resolver(platform, check, has_runs=any(folder.glob("seed*/run.json")))
        try:
            training = resolve(layers, _SPLITS)
            if training.config["trainer"]["limit_val_batches"] == 0:
                raise InputError("A study tests the checkpoint that validation chose. Unset trainer.limit_val_batches.")
            tests = []
            for label, more in _one_dataset_each(study.tests, training.config):
                # Naming another dataset would bring its usual height, which the network was not trained at.
                height = (
                    [] if written(more, "data.height") else [{"data.height": flatten(training.config)["data.height"]}]
                )
                testing = resolve([*layers, *more, *height], ("test",)) if any(more) else training
                usual = f"{slug(label)}-test" if label else "test"
                tests.append(_test(label, test_folders.get(name, {}).get(label, usual), testing, more))
        except InputError as error:
            raise InputError(f"Row {name!r}: {error}") from None
        if (twin := first_with.setdefault(_essentials(training.config), name)) != name:
            raise InputError(f"Rows {twin!r} and {name!r} have the same settings. Change or remove one.")
        datasets = {split: one for split, one in training.datasets.items() if split != "test"}
        rows.append(Row(name, folder, training.config, datasets, tests))
    return rows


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
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return plain if plain == name else f"{plain or 'row'}-{digest}"


@dataclass(frozen=True)
class _Resolver:
    """Reads the data whenever a row has runs, since only its content tells whether they still stand."""

    platform: Platform
    check: Check
    has_runs: bool

    def __call__(self, layers: list[Layer], splits: tuple[str, ...]) -> Resolved:
        if self.check == "machine":
            return self.platform.validate(layers, "machine" if "train" in splits else "data", splits)
        if self.has_runs:
            try:
                return self.platform.validate(layers, "data", splits)
            except InputError as error:
                if self.check != "model":
                    raise
                resolved = self.platform.validate(layers, "model", splits)
                print(f"note: The data was not compared with that of earlier runs. {error}")
                return resolved
        return self.platform.validate(layers, self.check, splits)


def _one_dataset_each(tests: Mapping[str, list[Config]], config: Config) -> Iterator[tuple[str, list[Config]]]:
    """The tests, with each that is on a whole mixture replaced by one on each of its datasets."""
    arguments = config["data"].get("init_args", {})
    is_mixture = config["data"]["class_path"].endswith(".MixtureDataModule")
    for label, more in tests.items():
        if not is_mixture or written(more, "data.class_path") or written(more, "data.only"):
            yield label, more
            continue
        for name in [arguments["only"]] if arguments["only"] else arguments["datasets"]:
            yield f"{label} {name}".strip(), [*more, {"data.only": name}]


def _test(name: str, folder: str, resolved: Resolved, more: list[Config]) -> Test:
    """Of the Trainer that trains, a test keeps the devices. It also has whatever its own entry sets."""
    config = resolved.config
    trainer = {
        key: v for key, v in config["trainer"].items() if key in _TEST_TRAINER or written(more, f"trainer.{key}")
    }
    config = {key: config[key] for key in ("model", "data", "evaluation")} | {"trainer": trainer}
    return Test(name, folder, config, resolved.datasets.get("test", {}))


def _essentials(config: Config) -> str:
    flat = flatten(config)
    kept = {key: value for key, value in flat.items() if key.startswith(("data.", "init_from")) or affects_results(key)}
    return json.dumps(kept, sort_keys=True)

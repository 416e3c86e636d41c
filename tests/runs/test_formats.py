"""What earlier releases stored must open whole. tests/formats/ has an archive for each format version."""

import json
import shutil
from pathlib import Path

import pytest

from depth360.engine.validation import validate
from depth360.runs.basis import affects_results
from depth360.runs.config import flatten
from depth360.runs.folder import RunFolder
from depth360.storage import FORMAT_VERSION
from tests.support.commands import ROOT, logged, read_csv, read_json

ARCHIVES = sorted((ROOT / "tests/formats").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def runs(request):
    shutil.unpack_archive(request.param, filter="data")
    folders = sorted(Path("study").glob("*/seed0"))
    assert len(folders) >= 2
    return folders


def recorded_scores(folder):
    return read_json(next(folder.glob("eval/*/metrics.json")))["scores"]


def test_todays_format_is_stored():
    assert [path.name for path in ARCHIVES] == [f"{version}.tar.xz" for version in range(1, FORMAT_VERSION + 1)]


def test_checkpoints_score_as_they_did(run, runs):
    for folder in runs:
        run("test", f"--ckpt_path={folder}/checkpoints/best.ckpt", "--out=again", "--evaluation.panoramas=0")
        scores = read_json("again/metrics.json")["scores"]
        for protocol, expected in recorded_scores(folder).items():
            for metric in ("absrel", "rmse", "silog"):
                assert scores[protocol][metric] == pytest.approx(expected[metric], rel=1e-3)


def test_runs_continue(run, runs):
    for folder in runs:
        shutil.copy(folder / "config.yaml", "config.yaml")
        command, before = ("fit", "--config=config.yaml", f"--run_dir={folder}"), logged(folder, "val/absrel")
        assert "is finished" in run(*command)
        assert "Continuing" in run(*command, "--trainer.max_epochs=2", "--evaluation.panoramas=0")
        assert logged(folder, "val/absrel")[:-1] == before


def test_the_study_is_complete_and_compares(run, runs):
    stamps = [(folder / "checkpoints/last.ckpt").stat().st_mtime_ns for folder in runs]
    assert "started" not in run("study", "study.yaml", "--out=study")
    assert [(folder / "checkpoints/last.ckpt").stat().st_mtime_ns for folder in runs] == stamps
    run("compare", "study", "--out=report")
    shown = {row["row"]: float(row["absrel"]) for row in read_csv("report/table.csv")}
    expected = {folder.parent.name: recorded_scores(folder)["standard"]["absrel"] for folder in runs}
    assert shown == pytest.approx(expected, rel=1e-5)
    listed = json.loads(run("runs", "study", "--json"))
    assert [(one["status"], one["epochs"], one["test"]) for one in listed] == [("finished", 1, "stands")] * len(runs)


def test_every_setting_that_a_stored_run_lacks_is_declared_and_compared(run, runs):
    for folder in runs:
        shutil.copy(folder / "config.yaml", "config.yaml")
        command = "fit", "--config=config.yaml", f"--run_dir={folder}"
        assert "data.augmentation.tilt: 0.0 -> 3.0" in run(*command, "--data.augmentation.tilt=3", status=2)
        today, stored = (
            flatten(validate([["--config=config.yaml"]], "names").config),
            flatten(RunFolder(folder).config()),
        )
        assert repr(sorted(item for item in today.items() if affects_results(item[0]))) == repr(
            sorted(item for item in stored.items() if affects_results(item[0]))
        )  # runs are grouped by this text


@pytest.mark.usefixtures("jobs_in_process")
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_sweeps_continue_on_their_own_data_and_settings(run, archive):
    shutil.unpack_archive(archive.parent / "sweeps" / archive.name, filter="data")
    sweep, first = ["sweep", "sweep.yaml", "--out=sweep"], Path("sweep/trial000/metrics.csv").read_bytes()
    assert "data.max_depth: 10.0 -> 20.0" in run(*sweep, "--data.max_depth=20", "--model.max_depth=20", status=2)
    shutil.copytree("data", "other")
    shutil.copy("other/val/depth/val0.npy", "other/val/depth/val1.npy")
    assert "datasets.val.fingerprint" in run(*sweep, "--data.root=other", status=2)
    assert "2 of 2 trials finished" in run(*sweep)
    assert Path("sweep/trial000/metrics.csv").read_bytes() == first
    run("compare", "sweep", "--out=report", "--no_pictures")
    assert [row["table"] for row in read_csv("report/table.csv")] == ["1", "1"]

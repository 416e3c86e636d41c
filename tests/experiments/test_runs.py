"""The runs command."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pytest import approx

from depth360.runs.user_code import fingerprints
from depth360.storage import hold
from tests.support.commands import ROOT, edit_mine, logged
from tests.support.results import edit


def listing(run, *options):
    return {Path(one["path"]).name: one for one in json.loads(run("runs", "all", "--json", *options))}


def copy(runs, name, **record):
    folder = shutil.copytree(runs[0] / "seed0", Path("all", name))
    edit(folder / "run.json", lambda content: content.update(record))
    return folder


def test_each_run_has_its_status_progress_best_score_and_test(run, runs):
    done = copy(runs, "done")
    copy(runs, "failed", status="failed", error="out of\nmemory")
    copy(runs, "retrained", checkpoints={"best.ckpt": {"sha256": "new", "stamp": []}})
    shutil.rmtree(copy(runs, "killed", status="running") / "eval")
    log = "header\n0,2,1,val/absrel,0.3\n1,4,2,val/absrel,nan\n1,4,2,val/absrel,0.7\n1,5,3,val/absrel,0.0"
    Path("all/killed/metrics.csv").write_text(log)  # the kill cut its last line short
    os.utime("all/killed/metrics.csv", (0, time.time() - 3.5 * 86400))
    with hold(copy(runs, "live", status="running")):
        found = listing(run)
    assert {name: (one["status"], one["test"]) for name, one in found.items()} == {
        "done": ("finished", "stands"),
        "failed": ("failed", "outdated"),
        "killed": ("stopped", "none"),
        "live": ("running", "outdated"),
        "retrained": ("finished", "outdated"),
    }
    assert (found["done"]["best"], found["done"]["epochs"]) == (approx(min(logged(done, "val/absrel"))), 2)
    assert (found["killed"]["best"], found["killed"]["progress"]) == (0.3, approx(4 / 6, abs=1e-3))
    assert (found["failed"]["note"], found["retrained"]["note"]) == (
        "out of memory",
        "Test on rooms: best.ckpt was replaced.",
    )
    line = " ".join(run("runs", "all", "--test", "none").splitlines()[1].split())
    assert line == "all/killed RowPrior rooms (generated) stopped 66%, 1.33/2 epochs 0.3000 val/absrel 3 d none"
    assert list(listing(run, "--sort=age"))[-1] == next(iter(listing(run, "--sort=progress", "--reverse"))) == "killed"
    assert list(listing(run, "--status", "finished", "--network=prior")) == ["done", "retrained"]
    assert listing(run, "--dataset=stanford") == {}


@pytest.mark.usefixtures("lab")
def test_an_edit_to_the_users_class_outdates_its_test(run, runs, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    code = fingerprints(["mine.Tiny"])
    edit(copy(runs, "a") / "eval/rooms-test/metrics.json", lambda result: result.update(code=code))
    assert listing(run)["a"]["test"] == "stands"
    edit_mine("2 + 0.1", "3 + 0.1")
    assert listing(run, "--test=outdated")["a"]["note"] == "Test on rooms: mine.Tiny was edited."


def test_the_best_comes_first_in_either_direction(run, runs):
    for name, score in (("a", 0.5), ("b", 0.9), ("c", 0.1)):
        copy(runs, name, best={"val/absrel": score, "val/d1": score})
    copy(runs, "a never validated", best={})
    assert list(listing(run, "--sort=best")) == ["c", "a", "b", "a never validated"]
    for config in Path("all").glob("*/config.yaml"):
        config.write_text(config.read_text().replace("val/absrel", "val/d1"))
    assert list(listing(run, "--sort=best")) == ["b", "a", "c", "a never validated"]


def test_a_damaged_run_is_one_marked_row(run, runs):
    copy(runs, "sound")
    damages = {
        "run.json": ["{", "[]", '{"format_version": 2}', '{"format_version": 99}', None],
        "config.yaml": ["", "a: [", None],
        "metrics.csv": ["", "\0\0\n"],
        "eval/rooms-test/metrics.json": ["\0"],
    }
    cases = [(file, text) for file, texts in damages.items() for text in texts]
    for number, (file, text) in enumerate(cases):
        path = copy(runs, f"{number}\n") / file
        path.unlink() if text is None else path.write_text(text)
    Path("all/row/seed0").mkdir(parents=True)
    Path("all/row/fit.yaml").touch()
    Path("all/row/seed0/job.log").write_text("error: There is no checkpoint\n")
    *rows, total = run("runs", "all").splitlines()[1:]
    assert [row.split()[3] for row in rows[: len(cases)]] == ["DAMAGED"] * len(cases)
    assert total == f"Runs in all: {len(cases) + 2} ({len(cases)} damaged, 1 failed, 1 finished)"
    assert "There is no folder nowhere" in run("runs", "nowhere", status=2)


def test_runs_and_a_papers_tables_need_neither_pytorch_nor_matplotlib(runs, tmp_path):
    Path("p.yaml").write_text("tables: {t: {from: runs}}")
    commands = [["runs", str(tmp_path / "runs")], ["compare", str(tmp_path / "p.yaml"), f"--out={tmp_path}/out"]]
    loaded = "bool({'torch', 'matplotlib'} & set(sys.modules))"
    code = f"import sys, cli; sys.exit(any(map(cli.main, {commands})) or {loaded})"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, capture_output=True)

import os
import shlex
import subprocess
import time
from pathlib import Path

import pytest
import torch
import yaml

from depth360.datamodules import RoomsDataModule
from depth360.experiments import jobs
from tests.support.commands import PRIOR, TINY, read_csv, read_json, start

AWKWARD = "a_b & <c> 50%'; touch pwned #"
QUICK = [*PRIOR, "--evaluation.panoramas=0"]


def write_study(**content):
    Path("study.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    return ["study", "study.yaml", "--out=out"]


def test_a_killed_study_goes_on_and_a_failing_row_stops_no_other(run):
    rows = {AWKWARD: {}, "broken": {"init_from": "nowhere.ckpt"}, "near": {"model.max_depth": 2}}
    study = [*write_study(rows=rows, seeds=[3]), *QUICK, "--jobs=2"]
    process = start(*study[:-1], "--jobs=1")
    while not (first := list(Path("out").glob("a_b*/seed3/eval/*/metrics.json"))):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.1)
    process.kill()
    process.communicate()
    done = {path: path.stat().st_mtime_ns for path in first[0].parents[2].glob("**/*.[cj]*")}

    printed = run(*study, status=1)
    assert "1 of 2 jobs failed:\nbroken, seed 3: error: There is no checkpoint" in printed
    assert {path: path.stat().st_mtime_ns for path in done} == done
    assert read_json("out/near/seed3/run.json")["seed"] == 3
    run("compare", "out", "--out=report", "--no_pictures")
    table = [(row["row"], row["n"], row["missing"]) for row in read_csv("report/table.csv")]
    assert table == [(AWKWARD, "1", ""), ("broken", "0", "seed 3 failed"), ("near", "1", "")]

    listing = run(*study, "--dry_run", "--seeds", "3", "4")
    assert (listing.count("done"), listing.count("train and test")) == (2, 4)
    assert run(*study, "--dry_run", "--trainer.max_epochs=2").count("continue and test") == 2
    assert "model.min_depth: 0.0 -> 0.5" in run(*study, "--model.min_depth=0.5", status=2)


@pytest.mark.usefixtures("jobs_in_process")
def test_a_row_is_trained_once_and_tested_in_each_way(run):
    tests = {"one": {"model.network.iterations": 1}, "two": {}}
    study = write_study(rows={"net": {}}, tests=tests)
    run(*study, *TINY["contextfusion"], "--trainer.max_epochs=1", "--evaluation.panoramas=0")
    results = {path.parent.name[:3]: read_json(path) for path in Path("out/net/seed0/eval").glob("*/metrics.json")}
    assert results["one"]["scores"]["standard"]["rmse"] == results["two"]["stages"]["iteration1"]["standard"]["rmse"]
    run("compare", "out", "--out=report", "--no_pictures")
    table = [(row["row"], row["model.network.iterations"]) for row in read_csv("report/table.csv")]
    assert table == [("net, one", "1"), ("net, two", "2")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rows: {a: {}, b: {model.lrr: 1}}", "Row 'b'"),
        ("rows: {a: {}, b: {data.test_size: 0}}", "Row 'b': The test split is empty"),
        ("rows: {a: {}, b: {model.lr: 0}}", "Rows 'a' and 'b' have the same settings"),
        ("rows: {a: {}, a: {model.lr: 1}}", "the key a is repeated"),
        ("rows: {a: {}, no: {model.lr: 1}}", "Put it in quotes"),
        ("rows: {a: {model.lr: '${data.heigth}'}}", "Write the whole path"),
        ("rows: {a: {}}\nseed: [1]", "unsupported key seed"),
        ("rows: {a: {}}\nseeds: [1, 1]", "different whole numbers"),
        ("rows: {a: {}}\nbaseline: b", "is not a row"),
    ],
)
def test_every_row_is_checked_before_the_first_starts(run, text, message):
    Path("study.yaml").write_text(text)
    assert message in run("study", "study.yaml", "--out=out", *QUICK, status=2)
    assert not Path("out").exists()


def test_a_slurm_array_has_a_task_for_each_job_and_names_stay_text(run, tmp_path, monkeypatch):
    tools = {"sbatch": 'echo "$@" > sbatch.txt; echo 41', "squeue": "cat queue.txt", "srun": 'echo "$WANDB_NAME $*"'}
    for name, body in tools.items():
        Path(name).write_text(f"#!/bin/sh\n{body}\n")
        Path(name).chmod(0o755)
    Path("queue.txt").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    study = [*write_study(rows={"plain": {}, AWKWARD: {"model.lr": 1}}, seeds=[0, 1]), *QUICK, "--trainer.devices=2"]
    study += ["--trainer.accelerator=cuda", "--sbatch=--partition=gpu --time=10"]
    assert "4 jobs as array 41" in run(*study)
    assert shlex.split(Path("sbatch.txt").read_text())[2:4] == ["--partition=gpu", "--time=10"]
    script = Path("out/slurm.sh").read_text()
    assert all(f"#SBATCH --{x}\n" in script for x in ("array=0-3", "ntasks-per-node=2", "gpus-per-node=2", "requeue"))
    assert "#SBATCH --cpus-per-task=8\n" in script
    subprocess.run(["sh", "out/slurm.sh"], env=os.environ | {"SLURM_ARRAY_TASK_ID": "3"}, check=True)
    [log] = Path("out").glob("*/*/job.log")
    fit, test = log.read_text().splitlines()
    assert (fit.startswith(f"{AWKWARD}, seed 1"), "--seed_everything=1" in fit, " test " in test) == (True, True, True)
    assert not Path("pwned").exists()
    Path("queue.txt").write_text("41\n")
    assert "still in the queue" in run(*study, status=2)


@pytest.mark.parametrize(
    ("devices", "expected"), [(1, ["4", "5", "6", "7", "9"]), (2, ["4,5", "6,7"]), (-1, ["4,5,6,7,9"])]
)
def test_gpus_are_shared_out_among_jobs(monkeypatch, devices, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 5)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7,9")
    slots = jobs.machine_slots([{"accelerator": "auto", "devices": devices}], None)
    assert [slot["CUDA_VISIBLE_DEVICES"] for slot in slots] == expected
    assert jobs.machine_slots([{"accelerator": "cpu", "devices": devices}], None) == [{}]


def test_jobs_side_by_side_share_the_cores_for_their_loaders(monkeypatch):
    monkeypatch.setattr("os.process_cpu_count", lambda: 16)
    data = RoomsDataModule(train_size=2, height=8)
    data.load("train")
    assert data.train_dataloader().num_workers == 8
    for name, value in jobs.machine_slots([{"accelerator": "cpu", "devices": 1}], 4)[0].items():
        monkeypatch.setenv(name, value)
    assert data.train_dataloader().num_workers == 2

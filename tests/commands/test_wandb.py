"""The real W&B client, against a mock server on loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from pytest import approx

from depth360.runs.folder import RunFolder
from tests.support.commands import LOOPBACK, PRIOR, ROOT, TINY, finish, logged, read_json, start
from tests.support.wandb_mock import WandbMock


@pytest.fixture
def server():
    with WandbMock() as server:
        yield server
        server.shutdown()


def test_the_real_agent_runs_a_shipped_sweep_file_on_two_processes(server, tmp_path):
    sweep = yaml.safe_load((ROOT / "configs/sweep/contourlet.yaml").read_text())
    sweep["command"][-1:-1] = [*TINY["contourlet"][1:], "--trainer.devices=2", "--evaluation.panoramas=0"]
    Path("sweep.yaml").write_text(yaml.safe_dump(sweep))
    awkward = {"model.lr": 1e-05, "model.encoder_lr": None, "trainer.max_epochs": 1.0, "model.network.mhsa": False}
    server.trials = [awkward | {"model.network.mask": "none"}]
    environment = os.environ | server.environment(tmp_path) | {"PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": LOOPBACK}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    for words in (["sweep", "sweep.yaml"], ["agent", "team/depth360/sweep1"]):
        subprocess.run([sys.executable, "-m", "wandb", *words], env=environment, check=True, timeout=200)

    [folder] = Path("runs").iterdir()
    record = read_json(folder / "run.json")
    assert (record["status"], record["processes"], record["wandb_id"]) == ("finished", 2, "trial0")
    assert list(server.runs) == ["trial0"]
    assert [row["val/absrel"] for row in server.history["trial0"] if "val/absrel" in row] == approx(
        logged(folder, "val/absrel")
    )
    config = json.loads(server.runs["trial0"]["config"])
    assert (config["model.lr"]["value"], config["data.height"]["value"]) == (1e-5, 32)


def test_sweep_goes_through_wandb_and_ranks_its_trials(server, tmp_path):
    sweep = {"method": "grid", "metric": {"name": "val/rmse"}, "command": ["fit", *PRIOR, "${args}"]}
    Path("sweep.yaml").write_text(yaml.safe_dump(sweep | {"parameters": {"model.max_depth": {"values": [1, 10]}}}))
    server.trials = [{"model.max_depth": 10}, {"model.max_depth": 1}]
    options = ["--wandb", "--out=out", "--evaluation.panoramas=0"]
    assert "2 of 2 trials finished" in finish(start("sweep", "sweep.yaml", *options, **server.environment(tmp_path)))
    assert yaml.safe_load(Path("out/best.yaml").read_text())["model"]["init_args"]["max_depth"] == 10
    assert len(server.sweeps) == 1


@pytest.mark.parametrize("from_the_start", [True, False])
def test_an_outage_stops_no_training(server, tmp_path, from_the_start):
    server.down = from_the_start
    fit = ["fit", *PRIOR, "--config=configs/trainer/wandb.yaml", "--trainer.max_epochs=3", "--run_dir=run"]
    process = start(*fit, **server.environment(tmp_path), WANDB_INIT_TIMEOUT="3" if from_the_start else "60")
    while not Path("run/metrics.csv").exists() and process.poll() is None:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.05)
    server.down = True
    assert ("Logging offline; upload with: wandb sync run/wandb" in finish(process)) == from_the_start
    assert read_json("run/run.json")["status"] == "finished"
    assert len(logged("run", "val/rmse")) == 3


def test_killing_a_sweep_ends_its_agent_and_its_trial(server, tmp_path):
    sweep = {"method": "grid", "metric": {"name": "val/rmse"}, "command": ["fit", *PRIOR, "${args}"]}
    Path("sweep.yaml").write_text(yaml.safe_dump(sweep | {"parameters": {"model.lr": {"values": [0]}}}))
    server.trials = [{"model.lr": 0}]
    options = ["--wandb", "--out=out", "--evaluation.panoramas=0", "--trainer.max_epochs=1000000"]
    process = start("sweep", "sweep.yaml", *options, **server.environment(tmp_path))
    while not (started := list(Path("out").glob("*/checkpoints/last.ckpt"))):
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.1)
    process.kill()
    process.communicate(timeout=30)  # they share its pipe
    assert not RunFolder(started[0].parents[1]).is_busy()

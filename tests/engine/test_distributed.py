"""Real processes, talking through gloo on loopback."""

import signal
import socket
from pathlib import Path

import pytest
from pytest import approx
from torch.testing import assert_close

from tests.support import faults
from tests.support.commands import PRIOR, TINY, finish, log_without_times, read_csv, read_json, start, weights

TWO = ["--trainer.devices=2", "--trainer.accelerator=cpu", "--evaluation.panoramas=0"]


def torchrun(*options):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = "--master_addr=127.0.0.1", f"--master_port={server.getsockname()[1]}"
    return ["-m", "torch.distributed.run", "--local_addr=127.0.0.1", *address, *options]


def assert_alike(folder, reference):
    rows, expected = (read_csv(Path(f) / "per_image.csv") for f in (folder, reference))
    assert [row.pop("id") for row in rows] == [row.pop("id") for row in expected]
    result, other = (read_json(Path(f) / "metrics.json") for f in (folder, reference))
    assert result["panoramas"] == other["panoramas"] == len(rows)
    assert result["left_out"] == other["left_out"]
    for protocol, scores in other["scores"].items():
        assert result["scores"][protocol] == approx(scores, rel=1e-5, abs=2e-4)


def test_seven_panoramas_score_alike_on_any_processes_and_batches(run, trained):
    test = ["test", f"--ckpt_path={trained}/checkpoints/best.ckpt", "--trainer.accelerator=cpu"]
    test += ["--evaluation.figures_every=0"]
    run(*test, "--data.batch_size=7", "--out=1")
    assert read_json("1/metrics.json")["scores"]["standard"]["rec_025"] > 0
    for processes, batch in ((2, 3), (3, 1)):
        printed = finish(
            start(*test, f"--trainer.devices={processes}", f"--data.batch_size={batch}", "--out", processes)
        )
        assert printed.count("7 panoramas at") == 1
        assert_alike(str(processes), "1")


@pytest.mark.parametrize(("network", "fault"), [("contourlet", "SIGKILL 1 0"), ("contextfusion", "SIGTERM 1 1")])
def test_a_resumed_run_on_two_processes_equals_an_unbroken_one(network, fault):
    fit = ["fit", *TINY[network], *TWO, faults.OPTION, "--data.train_size=7", "--data.val_size=3"]
    whole, broken = start(*fit, "--run_dir=whole"), start(*fit, "--run_dir=broken", FAULT=fault)
    finish(whole)
    broken.communicate(timeout=120)
    assert broken.returncode in (-signal.SIGKILL, 1)
    assert read_json("broken/run.json")["status"] != "finished"
    assert "Continuing" in finish(start(*fit, "--run_dir=broken"))
    assert_close(weights("broken"), weights("whole"), atol=0, rtol=0)
    assert log_without_times("broken") == log_without_times("whole")
    assert read_json("whole/run.json")["effective_batch_size"] == 4


def test_a_non_finite_loss_on_one_process_stops_both():
    process = start("fit", *TINY["contextfusion"], *TWO, faults.OPTION, "--run_dir=run", FAULT="nan 1 1")
    printed = process.communicate(timeout=120)[0]
    assert process.returncode == 2
    spoilt = printed.partition("spoilt ")[2].partition("\n")[0]
    assert printed.count(f"(iteration1, iteration2) became NaN or infinite in epoch 1, on the samples {spoilt}.") == 1
    assert "Traceback" not in printed
    assert all(tensor.isfinite().all() for tensor in weights("run").values())


def test_two_nodes_train_and_test_with_fewer_panoramas_than_processes(run):
    def on_two_nodes(*arguments):
        launcher = torchrun("--nnodes=2", "--nproc_per_node=1")
        for node in ("0", "1"):
            Path(node).mkdir(exist_ok=True)
        nodes = [start(*arguments, launcher=[*launcher, f"--node_rank={k}"], cwd=str(k)) for k in range(2)]
        return "".join(map(finish, nodes))

    sizes = ["--data.val_size=1", "--data.test_size=1", "--data.batch_size=4", "--data.effective_batch_size=4"]
    fit = ["fit", *PRIOR, *sizes, "--trainer.accelerator=cpu", f"--run_dir={Path.cwd()}/run"]
    assert "Batch: 4 (2 per device × 2 × 1 accumulated)" in on_two_nodes(*fit)
    assert "is finished" in on_two_nodes(*fit)
    test = ["test", f"--ckpt_path={Path.cwd()}/run/checkpoints/best.ckpt", "--trainer.accelerator=cpu"]
    on_two_nodes(*test, "--out=out")
    assert not list(Path("1").iterdir())
    run(*test, "--out=alone")
    assert_alike("0/out", "alone")


def test_srun_inside_salloc_starts_one_run_without_ntasks_per_node():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(server.getsockname()[1])}
    step = {"JOB_ID": "7", "JOB_NAME": "interactive", "NTASKS": "2", "STEP_NUM_TASKS": "2", "STEP_NUM_NODES": "1"}
    fit = ["fit", *PRIOR, "--trainer.accelerator=cpu", "--evaluation.panoramas=0", "--run_dir=run"]
    tasks = [step | {"NODEID": "0", "PROCID": str(rank), "LOCALID": str(rank)} for rank in range(2)]
    processes = [start(*fit, **address, **{f"SLURM_{name}": value for name, value in task.items()}) for task in tasks]
    assert "".join(map(finish, processes)).count("Finished") == 1
    assert read_json("run/run.json")["processes"] == 2

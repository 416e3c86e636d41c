"""Small settings for the real command line, and readers for what it writes."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import torch

ROOT = Path(__file__).parents[1]
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"

SMALL_NETWORK = ["--model.network.encoder=test_resnet", "--model.network.pretrained=false"]
SMALL_ROOMS = [
    "--data.height=32",
    "--data.train_size=6",
    "--data.val_size=2",
    "--data.test_size=7",
    "--data.batch_size=2",
]
SHORT = ["--trainer.max_epochs=2", "--trainer.accelerator=cpu", "--evaluation.panoramas=1"]
TINY = {
    "contourlet": ["--config=configs/quickstart.yaml", *SMALL_NETWORK, *SMALL_ROOMS, *SHORT],
    "contextfusion": [
        *("--config=configs/quickstart_contextfusion.yaml", *SMALL_NETWORK, *SMALL_ROOMS, *SHORT),
        *("--model.network.patches=9", "--model.network.fov=130", "--model.network.transformer_blocks=1"),
    ],
    "panodpt": [
        *("--config=configs/experiment/panodpt_rooms_cpu.yaml", *SMALL_ROOMS, *SHORT, "--model.freeze_encoder=false"),
        *("--model.network.encoder=test_vit", "--model.network.pretrained=false", "--model.network.width=32"),
        *(
            "--model.network.encoder_height=64",
            "--model.network.trained_blocks=2",
            "--model.warmup_steps=2",
            "--model.loss.gradient_weight=0.1",
            "--data.realism=[]",
            "--data.supersample=true",
        ),
    ],
}
PRIOR = ["--config=configs/quickstart.yaml", "--config=configs/model/row_prior.yaml", *SMALL_ROOMS]


def start(*arguments, launcher=(), cwd=None, **variables):
    """Start the command line as a process of its own, on loopback."""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": LOOPBACK, "OMP_NUM_THREADS": "1"}
    command = [sys.executable, *launcher, ROOT / "cli.py", *arguments]
    return subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=environment | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process, status=0):
    """Wait for a process and for everything that it started, check its exit status, and return what it printed."""
    try:
        printed = process.communicate(timeout=240)[0]
    finally:
        process.kill()
    assert process.returncode == status, printed
    return printed


def weights(folder, name="last"):
    return torch.load(Path(folder) / f"checkpoints/{name}.ckpt", weights_only=True)["state_dict"]


def log_without_times(folder):
    rows = read_csv(Path(folder) / "metrics.csv")
    return sorted((int(row["epoch"]), int(row["step"]), row["name"], row["value"]) for row in rows)


def read_json(path):
    return json.loads(Path(path).read_text("utf-8"))


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def logged(folder, name):
    return [float(row["value"]) for row in read_csv(Path(folder) / "metrics.csv") if row["name"] == name]

"""Small settings for the real command line, and readers for what it writes."""

import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import torch

ROOT = Path(__file__).parents[2]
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

# The files of the lab fixture. The network has dropout and BatchNorm, which make resuming harder.
LAB = {
    "mine.py": """
from torch import nn

from depth360.networks.base import DepthNetwork, DepthOutput
from depth360.lightning_modules import DepthModule


class Tiny(DepthNetwork):
    def __init__(self, width: int = 4):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, width, 1), nn.BatchNorm2d(width), nn.Dropout(), nn.Conv2d(width, 1, 1))

    def forward(self, rgb):
        return DepthOutput(2 + 0.1 * self.layers(rgb))


class TinyModule(DepthModule):
    def loss_terms(self, output, truth, mask):
        return {"l1": (output.depth - truth).where(mask, 0).abs().mean()}
""",
    "prior.yaml": """
extends: [configs/model/row_prior.yaml, configs/data/folder.yaml]
data: {root: a, height: 16, num_workers: 0}
trainer: {accelerator: cpu, enable_progress_bar: false}
evaluation: {panoramas: 0, protocols: [], boundaries_every: 0}
""",
    "mine.yaml": """
extends: prior.yaml
model: {class_path: mine.TinyModule, init_args: {network: {class_path: mine.Tiny}, lr: 0.05}}
""",
    "study.yaml": "base: {extends: mine.yaml}\nrows: {one: {}}\n",
    "sweep.yaml": """
command: [fit, --config, mine.yaml, "${args}"]
method: grid
metric: {name: val/absrel, goal: minimize}
parameters: {model.max_depth: {values: [9, 10]}}
""",
}
TRUST = ["--trust=mine.Tiny", "--trust=mine.TinyModule"]
PLAIN = ["--evaluation.panoramas=0", "--evaluation.boundaries_every=0", "--trainer.accelerator=cpu"]


def edit_mine(old, new):
    """Edit the lab's own classes, as seen by the next command in this process."""
    text = Path("mine.py").read_text()
    assert old in text
    Path("mine.py").write_text(text.replace(old, new))
    sys.modules.pop("mine", None)


def absrel(folder):
    return read_json(Path(folder) / "metrics.json")["scores"]["standard"]["absrel"]


def start(*arguments, launcher=(), cwd=None, own_group=False, **variables):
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
        stdin=subprocess.DEVNULL,
        process_group=0 if own_group else None,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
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

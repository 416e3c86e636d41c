"""The GPU tests and the GPU benchmark, in ten minutes and with no download: python -m benchmarks.gpu

Each step is a process of its own. One that fails, or finds the time used up, says so in the table. To rehearse without
a GPU: --device cpu --height 64 --steps 3 --no_compile
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer

from benchmarks.networks import NETWORKS, build, training_step
from benchmarks.timing import ROOT, alternate
from depth360 import optimize
from depth360.__main__ import main as command_line
from depth360.networks.recompute import recompute_in_backward
from depth360.runs.cost import device_name
from depth360.terminal import print_table
from tests.support import oracle

_BATCH = {
    "contourlet": 4,
    "contextfusion": 8,
    "panodpt": 16,
    "unifuse": 6,
    "hohonet": 4,
    "panoformer": 2,
}  # the recipes'
_RESULT = "RESULT "


def per_call(job: Callable[[], object], options: argparse.Namespace) -> float:
    """Seconds for one of many calls that are queued without waiting."""

    def burst() -> None:
        for _ in range(options.steps):
            job()
        torch.get_device_module(options.device).synchronize()

    return alternate({"": burst}, 2)[""] / options.steps


def train(name: str, form: str, options: argparse.Namespace) -> str:
    (net, loss) = build(name, options.height)
    batch = _BATCH.get(name, 8)
    net.to(options.device)
    rgb = torch.rand(batch, options.height, 2 * options.height, 3, device=options.device).permute(0, 3, 1, 2)
    truth = 1 + rgb[:, :1]
    if form == "checkpointed":
        recompute_in_backward(net)

    def total() -> Any:
        with torch.autocast(options.device, torch.bfloat16):
            return sum(loss(net(rgb), truth, truth > 0).values())

    def plain_total() -> Any:
        with torch.device(options.device):
            if name == "contourlet":
                depth, scales = oracle.contourlet_net(net, rgb, net.mask, aspp=False)
                return sum((x - 1).abs().mean() for x in (depth, *scales))
            return sum((x - truth).abs().mean() for x in oracle.contextfusion(net, rgb, [3, 6, 6, 3], 80, xyz=False))

    if form == "oracle":
        rgb = rgb.contiguous()
        step = training_step(net.to(memory_format=torch.contiguous_format), plain_total, fused=False)
        options.steps = 2
    else:
        step = training_step(net, torch.compile(total, fullgraph=True, dynamic=False) if form == "compiled" else total)
    rate = batch / per_call(step, options)
    return f"{rate:.1f} panoramas/s, peak {torch.cuda.max_memory_allocated() / 1e9:.1f} GB on the GPU"


def infer(name: str, form: str, options: argparse.Namespace) -> str:
    model: Any = optimize(build(name, options.height)[0]).to(options.device)
    model = torch.compile(model, mode="reduce-overhead", fullgraph=True) if form == "compiled" else model
    rgb = torch.rand(1, 3, options.height, 2 * options.height, device=options.device)
    with torch.inference_mode(), torch.autocast(options.device, torch.bfloat16):
        return f"{1000 * per_call(lambda: model(rgb).flatten()[0].item(), options):.1f} ms"


class Busy(Callback):
    """Samples nvidia-smi during the last epoch."""

    def on_train_epoch_start(self, trainer: Trainer, pl_module: Any) -> None:
        if pl_module.device.type == "cuda" and trainer.current_epoch + 1 == trainer.max_epochs:
            uuid = torch.cuda.get_device_properties(pl_module.device).uuid
            query = ["nvidia-smi", f"--id=GPU-{uuid}", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
            self.sampler = subprocess.Popen([*query, "--loop-ms=100"], stdout=subprocess.PIPE, text=True)

    def on_validation_start(self, trainer: Trainer, pl_module: Any) -> None:
        if hasattr(self, "sampler"):
            self.sampler.send_signal(signal.SIGINT)
            shares = [int(word) for word in self.sampler.communicate()[0].split()]
            Path(trainer.default_root_dir, "busy").write_text(f"{sum(shares) / len(shares):.0f}%")


def fit(name: str, _form: str, options: argparse.Namespace) -> str:
    run = Path(options.scratch, name)
    device = f"--trainer.accelerator={options.device}"
    settings = [f"--config=configs/model/{name}.yaml", "--config=configs/data/rooms.yaml", device]
    settings += [f"--model.network.patch_size={options.height // 2}"] * (name == "contextfusion")
    data = {
        "height": options.height,
        "batch_size": _BATCH.get(name, 8),
        "train_size": 16 * options.steps,
        "test_size": 16,
    }
    settings += [*(f"--data.{key}={value}" for key, value in data.items()), "--data.val_size=1"]
    settings += ["--trainer.max_epochs=2", "--trainer.check_val_every_n_epoch=2"]
    settings += ["--model.network.pretrained=false"] * (name != "panoformer")  # which has no pretrained part
    quiet = "--evaluation.panoramas=0"
    scores = []
    assert not command_line(["fit", *settings, quiet, "--trainer.callbacks+=benchmarks.gpu.Busy", f"--run_dir={run}"])
    for precision in ("32-true", "bf16-mixed"):
        test = [f"--ckpt_path={run}/checkpoints/best.ckpt", f"--trainer.precision={precision}", f"--out={run}/eval/it"]
        assert not command_line(["test", *test, device, quiet])
        scores.append(json.loads((run / "eval/it/metrics.json").read_text())["scores"]["standard"]["absrel"])
    busy = (run / "busy").read_text() if (run / "busy").exists() else "not measured"
    return f"GPU busy {busy}; AbsRel in bfloat16 {scores[1] - scores[0]:+.1e} from float32"


_PLAN = [(train, "eager"), (infer, "eager"), (fit, "eager"), (train, "oracle"), (train, "checkpointed")]
_PLAN += [(train, "compiled"), (infer, "compiled")]  # last, as they take longest
STEPS = {f"{work.__name__} {name}, {form}": partial(work, name, form) for work, form in _PLAN for name in NETWORKS}
for name in set(NETWORKS) - {"contourlet", "contextfusion"}:  # only these have a plain version in the tests
    del STEPS[f"train {name}, oracle"]


def attempt(arguments: list[str], deadline: float, environment: dict[str, str]) -> str:
    command = [sys.executable, "-m", *arguments]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | environment, start_new_session=True, **pipes) as process:
        try:
            printed = process.communicate(timeout=max(deadline - time.monotonic(), 0))[0]
        except subprocess.TimeoutExpired:
            return "OUT OF TIME"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        print(printed[-3000:])
        return "FAILED"
    return (printed.rpartition(_RESULT)[2].splitlines()[0] if _RESULT in printed else printed.splitlines()[-1]).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--height", type=int, default=512)
    parser.add_argument("--steps", type=int, default=10, help="Calls in each timed burst.")
    parser.add_argument("--seconds", type=float, default=570, help="The time for everything.")
    parser.add_argument("--only", default="", help="Run the steps whose name holds this, such as compiled.")
    parser.add_argument("--no_compile", action="store_true")
    parser.add_argument("--step", help=argparse.SUPPRESS)
    parser.add_argument("--scratch", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("There is no CUDA GPU here.")
    if options.step:
        torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False  # as in fit
        print(f"\n{_RESULT}{STEPS[options.step](options)}")
        return
    deadline = time.monotonic() + options.seconds
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        commands = {"tests": ["pytest", "-q", "tests/engine/test_gpu.py"]}
        commands |= {
            name: ["benchmarks.gpu", *sys.argv[1:], f"--step={name}", f"--scratch={scratch}"] for name in STEPS
        }
        environment = {"DEPTH360_TEST_DEVICE": options.device, "DEPTH360_CACHE": f"{scratch}/cache"}
        for name, command in commands.items():
            if options.only in name and not (options.no_compile and "compiled" in name):
                rows.append([name, attempt(command, deadline, environment)])
                print(*rows[-1], sep=": ", flush=True)
    print_table([device_name(torch.device(options.device)), f"{options.height}×{2 * options.height}"], rows)
    sys.exit(any(result in ("FAILED", "OUT OF TIME") for _, result in rows))


if __name__ == "__main__":
    main()

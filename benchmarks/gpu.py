"""The GPU tests and the GPU benchmark, in ten minutes and with no download: python -m benchmarks.gpu

A step that fails, or finds the time used up, says so in the table. To rehearse without a GPU:
--device cpu --height 128 --steps 2 --only "(train|infer|fit) unifuse"
"""

import argparse
import gc
import io
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from benchmarks.networks import NETWORKS, build, sized, training_step
from benchmarks.timing import ROOT, alternate
from depth360 import optimize
from depth360.__main__ import main as command_line
from depth360.lightning_modules import DepthModule
from depth360.machine import available_cpus
from depth360.runs.cost import device_name
from depth360.terminal import print_table

# The recipes' batch sizes.
_BATCH = {"contourlet": 4, "contextfusion": 8, "panodpt": 16, "unifuse": 6, "hohonet": 4, "panoformer": 2}
_FIT_PANORAMAS = 384


def per_call(job: Callable[[], object], options: argparse.Namespace) -> float:
    """Seconds for one of many calls that are queued without waiting."""

    def burst() -> None:
        for _ in range(options.steps):
            job()
        torch.get_device_module(options.device).synchronize()

    seconds = alternate({"": burst}, 3)[""] / options.steps
    if options.profile:
        with torch.profiler.profile(record_shapes=True) as profile:
            job()
            torch.get_device_module(options.device).synchronize()
        averages = profile.key_averages(group_by_input_shape=True)
        print(averages.table("self_device_time_total", 60, max_name_column_width=110), file=sys.stderr)
    return seconds


def train(name: str, options: argparse.Namespace) -> str:
    size = _BATCH.get(name, 8)
    module = DepthModule(*build(name, options.height), compile=options.compile).to(options.device)
    rgb = torch.rand(size, options.height, 2 * options.height, 3, device=options.device).permute(0, 3, 1, 2)
    batch: Any = {"rgb": rgb, "depth": 1 + rgb[:, :1]}
    autocast = torch.autocast(options.device, torch.bfloat16)
    step = training_step(module, autocast(lambda: module.training_step(batch)["loss"]))
    return f"{size / per_call(step, options):.0f} panoramas/s; peak {torch.cuda.max_memory_allocated() / 1e9:.1f} GB"


def infer(name: str, options: argparse.Namespace) -> str:
    network = build(name, options.height)[0]
    rgb = torch.rand(1, options.height, 2 * options.height, 3, device=options.device).permute(0, 3, 1, 2)
    half = optimize(network, precision="bf16").to(options.device)

    def milliseconds(model: Any) -> str:
        return f"{1000 * per_call(torch.inference_mode()(lambda: model(rgb).flatten()[0].item()), options):.1f} ms"

    return f"{milliseconds(half)}; {milliseconds(optimize(network).to(options.device))} in float32"


def fit(name: str, options: argparse.Namespace) -> str:
    """Train for two epochs, watch the second, and test in both precisions."""
    run = Path(options.scratch, name)
    size = _BATCH.get(name, 8)
    panoramas = _FIT_PANORAMAS if options.device == "cuda" else 2 * size
    data = {"height": options.height, "batch_size": size, "train_size": panoramas, "val_size": 1, "test_size": 8}
    settings = [f"--config=configs/model/{name}.yaml", "--config=configs/data/rooms.yaml"]
    settings += [f"--data.{key}={value}" for key, value in data.items()]
    settings += [f"--model.network.{key}={value}" for key, value in sized(name, options.height).items()]
    settings += ["--trainer.max_epochs=2", "--trainer.check_val_every_n_epoch=2"]
    common = [f"--trainer.accelerator={options.device}", "--evaluation.panoramas=0", "--evaluation.boundaries_every=0"]
    watch = Watch()
    scores = []
    with redirect_stdout(io.StringIO()), patch.object(DepthModule, "on_train_batch_end", watch.on_batch_end):
        assert not command_line(["fit", *settings, *common, f"--run_dir={run}"])
        for precision in ("32-true", "bf16-mixed"):
            test = [f"--ckpt_path={run}/checkpoints/best.ckpt", f"--trainer.precision={precision}", f"--out={run}/it"]
            assert not command_line(["test", *test, *common, "--evaluation.protocols=[]"])
            scores.append(json.loads((run / "it/metrics.json").read_text())["scores"]["standard"]["absrel"])
    rate = f"{(panoramas - size) / watch.seconds:.0f} panoramas/s, GPU busy {watch.busy}"
    return f"{rate}; AbsRel in bfloat16 {scores[1] - scores[0]:+.1e} from float32"


class Watch:
    """Times the second epoch from the end of its first batch, and meanwhile asks nvidia-smi how busy the GPU is."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.busy = "not measured"
        self._sampler: subprocess.Popen[str] | None = None
        self.on_batch_end = lambda module, _outputs, _batch, number: self._after(module, number)

    def _after(self, module: DepthModule, number: int) -> None:
        if module.current_epoch == 0 or 0 < number < module.trainer.num_training_batches - 1:
            return
        torch.get_device_module(module.device).synchronize()
        self.seconds = time.perf_counter() - self.seconds
        if self._sampler:
            self._sampler.send_signal(signal.SIGINT)
            shares = [int(word) for word in self._sampler.communicate()[0].split()][2:]  # the first look back too far
            self.busy = f"{sum(shares) / max(len(shares), 1):.0f}%"
        elif module.device.type == "cuda":
            uuid = torch.cuda.get_device_properties(module.device).uuid
            query = ["nvidia-smi", f"--id=GPU-{uuid}", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
            self._sampler = subprocess.Popen([*query, "--loop-ms=100"], stdout=subprocess.PIPE, text=True)


def tests(options: argparse.Namespace) -> str:
    workers = min(available_cpus() // 2, 8)
    command = [sys.executable, "-m", "pytest", "-q", f"--numprocesses={workers}", "tests/engine/test_gpu.py"]
    variables = os.environ | {"DEPTH360_TEST_DEVICE": options.device, "OMP_NUM_THREADS": "2"}
    done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stdout[-6000:]
    return done.stdout.splitlines()[-1]


STEPS: dict[str, Callable[[argparse.Namespace], str]] = {"tests": tests}
STEPS |= {f"{work.__name__} {name}": partial(work, name) for work in (train, infer, fit) for name in NETWORKS}


def attempt(step: str, options: argparse.Namespace) -> str:
    gc.collect()
    if options.device == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    torch.backends.cudnn.benchmark = True  # as in fit
    torch.backends.cudnn.allow_tf32 = False
    try:
        return STEPS[step](options)
    except Exception:
        traceback.print_exc()
        return "FAILED"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--height", type=int, default=512)
    parser.add_argument("--steps", type=int, default=5, help="Calls in each timed burst.")
    parser.add_argument("--seconds", type=float, default=540, help="No step starts after this time.")
    parser.add_argument("--only", default="", help="Run the steps that this regular expression finds, such as train.")
    parser.add_argument("--compile", action="store_true", help="Train with model.compile, which takes minutes each.")
    parser.add_argument("--profile", action="store_true", help="Also print the slowest operations of each step.")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("There is no CUDA GPU here.")
    start = time.monotonic()
    rows = []
    with tempfile.TemporaryDirectory() as options.scratch:
        os.environ["DEPTH360_CACHE"] = f"{options.scratch}/cache"
        for step in filter(re.compile(options.only).search, STEPS):
            rows.append([step, attempt(step, options) if time.monotonic() - start < options.seconds else "OUT OF TIME"])
            print(f"{time.monotonic() - start:3.0f} s", *rows[-1], sep=": ", flush=True)
    print_table([device_name(torch.device(options.device)), f"{options.height}×{2 * options.height}"], rows)
    sys.exit(any(result in ("FAILED", "OUT OF TIME") for _, result in rows))


if __name__ == "__main__":
    main()

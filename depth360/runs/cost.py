"""What a network costs to run."""

import platform
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

_MIN_RUNS = 3
_MAX_RUNS = 50
_LONG_RUN = 2.0  # seconds; beside this, a cold start or a hiccup is small, so one run is enough
_SECONDS = 1.0


def gflop(job: Callable[[], object]) -> float:
    """The convolutions and matrix products that ``job`` runs, at two per multiply-add."""
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:  # it misses fused CPU attention
        job()
    return counter.get_total_flops() / 1e9


@torch.no_grad()
def measure_size(network: nn.Module, rgb: Tensor) -> dict[str, float]:
    """Parameters, and the GFLOP that ``rgb`` takes."""
    return {"parameters": sum(p.numel() for p in network.parameters()), "gflop": gflop(lambda: network(rgb))}


@torch.no_grad()
def measure_latency(model: Callable[[Tensor], Tensor], rgb: Tensor) -> dict[str, Any]:
    """The median time for ``rgb``, which is already on the device, and that device's name."""
    seconds: list[float] = []
    while len(seconds) < _MIN_RUNS or (len(seconds) < _MAX_RUNS and sum(seconds) < _SECONDS):
        start = time.perf_counter()
        model(rgb).flatten()[0].item()  # reading a value waits for the device
        seconds.append(time.perf_counter() - start)
        if rgb.is_cpu and seconds[0] > _LONG_RUN:
            break
    return {"latency_ms": 1000 * statistics.median(seconds), "device": device_name(rgb.device)}


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type != "cpu":
        return device.type
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.processor() or platform.machine()}, {torch.get_num_threads()} threads"

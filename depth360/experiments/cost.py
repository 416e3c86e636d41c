"""What a network costs to run."""

import platform
import re
import statistics
import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from depth360.inference.averaging import SINGLE_VIEW, Averaging

_MIN_RUNS, _MAX_RUNS, _SECONDS = 3, 50, 1.0


@torch.no_grad()
def measure_cost(network: nn.Module, rgb: Tensor, averaging: Averaging = SINGLE_VIEW) -> dict[str, Any]:
    """Parameters, GFLOP and median latency for one 1×3×H×2H panorama that is already on the network's device.

    GFLOP counts the convolutions and matrix products that are run, at two per multiply-add. Both it and the
    latency include every view that is averaged.
    """
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:  # it misses fused CPU attention
        network(rgb)
    seconds: list[float] = []
    while len(seconds) < _MIN_RUNS or (len(seconds) < _MAX_RUNS and sum(seconds) < _SECONDS):
        start = time.perf_counter()
        averaging(lambda view: network(view).depth, rgb).flatten()[0].item()  # reading a value waits for the device
        seconds.append(time.perf_counter() - start)
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "gflop": averaging.views * counter.get_total_flops() / 1e9,
        "latency_ms": 1000 * statistics.median(seconds),
        "device": _device_name(rgb.device),
    }


def _device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type != "cpu":
        return device.type
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.processor() or platform.machine()}, {torch.get_num_threads()} threads"

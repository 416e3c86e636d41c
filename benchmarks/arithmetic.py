"""Counting arithmetic, and the rate at which this machine can do it."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import alternate


def gflop(job: Callable[[], object]) -> float:
    """In convolutions and matrix products, at two per multiply-add."""
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        job()
    return counter.get_total_flops() / 1e9


def matmul_rate() -> float:
    """GFLOP/s in float32: the better of BLAS and oneDNN, which on AMD processors is much the faster."""
    rows, square = torch.rand(4096, 1024), torch.rand(1024, 1024)
    image = rows.view(1, 64, 64, -1).permute(0, 3, 1, 2)
    seconds = alternate({"BLAS": lambda: rows @ square, "oneDNN": lambda: F.conv2d(image, square[..., None, None])}, 20)
    return 2 * rows.numel() * len(square) / 1e9 / min(seconds.values())

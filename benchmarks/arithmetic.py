"""Counting arithmetic, and the rate at which this machine can do it."""

import timeit
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from depth360 import keep_freed_memory


def gflop(job: Callable[[], object]) -> float:
    """In convolutions and matrix products, at two per multiply-add."""
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        job()
    return counter.get_total_flops() / 1e9


def matmul_rate() -> float:
    """Peak GFLOP/s in float32: the better of BLAS and oneDNN, which on AMD processors is much the faster."""
    keep_freed_memory()  # or paging in the result would be timed too
    rows, square = torch.rand(9216, 576), torch.rand(576, 576)
    image = rows.view(1, 96, 96, -1).permute(0, 3, 1, 2)
    jobs = (lambda: rows @ square), (lambda: F.conv2d(image, square[..., None, None]))
    return 2 * rows.numel() * len(square) / 1e9 / min(min(timeit.repeat(job, number=5, repeat=20)) / 5 for job in jobs)

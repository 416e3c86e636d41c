"""The rate at which this machine can do arithmetic."""

import timeit

import torch
import torch.nn.functional as F

from depth360 import keep_freed_memory


def matmul_rate() -> float:
    """Peak GFLOP/s in float32: the better of BLAS and oneDNN, which on AMD processors is much the faster."""
    keep_freed_memory()  # or paging in the result would be timed too
    rows = torch.rand(9216, 576)
    square = torch.rand(576, 576)
    image = rows.view(1, 96, 96, -1).permute(0, 3, 1, 2)
    jobs = (lambda: rows @ square), (lambda: F.conv2d(image, square[..., None, None]))
    return 2 * rows.numel() * len(square) / 1e9 / min(min(timeit.repeat(job, number=5, repeat=20)) / 5 for job in jobs)

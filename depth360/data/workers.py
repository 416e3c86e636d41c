"""Starting the worker processes of a DataLoader."""

import multiprocessing
import os
import signal
import sys
import threading
from typing import Any

import cv2
import torch

from depth360.errors import InputError


def worker_options(workers: int) -> dict[str, Any]:
    """DataLoader arguments for workers that start at once and end with their job.

    On Linux they are forked. Python's default, a fork server, makes each import PyTorch and the user's script again.
    """
    return {
        "num_workers": workers,
        "multiprocessing_context": "fork" if workers and sys.platform == "linux" else None,
        "worker_init_fn": _start_worker,
        "generator": torch.Generator(),  # so that starting a loader draws nothing from the training's random numbers
    }


def refuse_unguarded_script() -> None:
    """Stop a spawned worker that is running the user's script again. It would wait for its own parent's lock."""
    if multiprocessing.current_process().name != "MainProcess" and multiprocessing.parent_process() is None:
        raise InputError('Worker processes import your script. Put its work under `if __name__ == "__main__":`.')


def _start_worker(_number: int) -> None:
    cv2.setNumThreads(0)
    # A terminal or SLURM sends these to every process of a job. The main one answers them, and needs its workers.
    for name in ("SIGINT", "SIGUSR1"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

"""What the clock, Ctrl-C and SLURM ask of a run, and how its processes agree on that."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum

import torch
import torch.distributed as dist
from lightning import Trainer

from depth360.errors import Interrupted

SECONDS_BETWEEN_SAVES = 300.0
_ONE_PRESS = 1.0  # seconds; a terminal and a parent process may both pass on the same Ctrl-C


class Request(IntEnum):
    """Each includes a save. The highest one of any process wins."""

    NONE = 0
    SAVE = 1
    REQUEUE = 2
    STOP = 3


@contextmanager
def on_ctrl_c(answer: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield
        return
    previous = signal.signal(signal.SIGINT, lambda *_: answer())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


class Requests:
    """Notes requests as they come, so that they are met between two steps, where the whole state can be saved."""

    def __init__(self) -> None:
        self.requeue = False
        self._pressed: float | None = None
        self._saved = time.monotonic()
        self._in_flight: tuple[torch.Tensor, torch.cuda.Event] | None = None

    def ctrl_c(self, announce: bool) -> None:
        if self._pressed is None:
            self._pressed = time.monotonic()
            if announce:  # print may be in use by the code that the signal interrupted
                os.write(2, b"\nSaving at the end of this step or validation. Press Ctrl-C again to stop now.\n")
        elif time.monotonic() - self._pressed > _ONE_PRESS:
            raise Interrupted("Stopped without saving. Repeat the command with the same --run_dir to go on.")

    def time_warning(self) -> None:
        self.requeue = True

    def saved(self) -> None:
        self._saved = time.monotonic()
        self._in_flight = None

    def agreed(self, trainer: Trainer, wait: bool = False) -> Request:
        """The same answer on every process.

        On GPUs it is that of the step before, unless ``wait`` is set. Waiting for this step's would leave them idle.
        """
        if trainer.world_size == 1:
            return self._own()
        highest = torch.full((), int(self._own()), device=trainer.strategy.root_device)
        dist.all_reduce(highest, dist.ReduceOp.MAX)
        if wait or not highest.is_cuda:
            return Request(int(highest))
        earlier = self._in_flight
        self._in_flight = highest.to("cpu", non_blocking=True), torch.cuda.current_stream().record_event()
        if earlier is None:
            return Request.NONE
        earlier[1].synchronize()
        return Request(int(earlier[0]))

    def _own(self) -> Request:
        if self._pressed is not None:
            return Request.STOP
        if self.requeue:
            return Request.REQUEUE
        return Request.SAVE if time.monotonic() - self._saved >= SECONDS_BETWEEN_SAVES else Request.NONE

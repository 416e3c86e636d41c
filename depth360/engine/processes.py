"""Starting a job's processes together, and making sure that they stop together."""

import atexit
import os
import signal
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from lightning import Trainer

from depth360.callbacks.together import from_every_process, stop_together
from depth360.errors import InputError
from depth360.machine import PARENT
from depth360.runs.config import Config, differences


def start_together[T](trainer: Trainer, job: ExitStack, view: Config, decide: Callable[[], T | None]) -> T | None:
    """Run ``decide`` on the first process and give every process its answer, or stop them all with its error.

    Args:
        trainer: Its processes are started here, unless a launcher has done so or the answer is None.
        job: Lasts as long as the work. If it ends in an error, the processes started here are ended too.
        view: The settings and data that every process must see alike.
        decide: Returns None if there is nothing to do.
    """
    if trainer.world_size == 1:
        return decide()
    strategy: Any = trainer.strategy
    ours = not strategy.cluster_environment.creates_processes_externally
    answer: T | InputError | None = None
    if trainer.is_global_zero:
        try:
            answer = decide()
        except InputError as error:
            answer = error
    if not ours or trainer.num_nodes > 1 or not isinstance(answer, InputError | None):
        if ours:
            os.environ[PARENT] = str(os.getpid())
            job.push(partial(_end_ranks_after_error, strategy.launcher))
        strategy.launcher.launch(strategy.setup_environment)
        os.environ.pop(PARENT, None)
        everyone = from_every_process(trainer, (view, answer))
        answer = everyone[0][1]
        for rank, (other, _) in enumerate(everyone):
            if changes := differences(everyone[0][0], other):
                answer = InputError(
                    f"Process {rank} and process 0 differ in {', '.join(changes)}. Give every node the same command, "
                    "the same data and a --run_dir on a shared file system."
                )
    if isinstance(answer, InputError):
        stop_together(trainer, answer)
    return answer


def _end_ranks_after_error(launcher: Any, error: type[BaseException] | None, *_: Any) -> None:
    if error:  # at exit, once the error is printed: the ranks would only add tracebacks about a broken connection
        atexit.register(launcher.kill, signal.SIGKILL)

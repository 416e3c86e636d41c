"""Starting a job's processes together, and making sure that they stop together."""

import atexit
import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch.distributed as dist
from lightning import Trainer

from depth360.errors import InputError
from depth360.experiments.config import Config, differences
from depth360.experiments.jobs import PARENT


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
        everyone: list[Any] = [None] * trainer.world_size
        dist.all_gather_object(everyone, (view, answer))
        answer = everyone[0][1]
        for rank, (other, _) in enumerate(everyone):
            if changes := differences(everyone[0][0], other):
                answer = InputError(
                    f"Process {rank} and process 0 differ in {', '.join(changes)}. Give every node the same command, "
                    "the same data and a --run_dir on a shared file system."
                )
    if isinstance(answer, InputError):
        raise answer if trainer.local_rank == 0 else SystemExit(2)  # once on each node
    return answer


def _end_ranks_after_error(launcher: Any, error: type[BaseException] | None, *_: Any) -> None:
    if error:  # at exit, once the error is printed: the ranks would only add tracebacks about a broken connection
        atexit.register(launcher.kill, signal.SIGKILL)


def let_sigterm_kill(trainer: Any) -> None:
    """Remove Lightning's handling of SIGTERM.

    It exits with status 0, so that a preempted run looks finished; it can hang the other ranks; and under DDP it
    makes every step wait for the device, to ask whether the signal has come.
    """
    trainer._signal_connector.register_signal_handlers = lambda: None
    trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None


def requeue_on_signal(worthwhile: Callable[[], bool]) -> None:
    """Under SLURM, let SIGUSR1 put the job back in the queue, if this process then finds that ``worthwhile``."""
    if "SLURM_JOB_ID" not in os.environ:
        return
    job, pid = os.environ["SLURM_JOB_ID"], os.getpid()
    if "SLURM_ARRAY_JOB_ID" in os.environ:
        job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"

    def requeue(*_: Any) -> None:
        if os.getpid() == pid and worthwhile():  # loader workers inherit the handler
            subprocess.run(["scontrol", "requeue", job], check=False)

    signal.signal(signal.SIGUSR1, requeue)

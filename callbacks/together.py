"""What the processes of one job do together."""

from typing import Any, NoReturn

import torch.distributed as dist
from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment

from depth360.errors import InputError, Interrupted


def from_every_process(trainer: Trainer, value: Any) -> list[Any]:
    """Each process's ``value``, in the order of their ranks."""
    values = [value] * trainer.world_size
    if trainer.world_size > 1:
        dist.all_gather_object(values, value)
    return values


def stop_together(trainer: Trainer, reason: InputError | Interrupted) -> NoReturn:
    """End every process, all of which call this. The first on each machine says why."""
    if trainer.local_rank == 0:
        raise reason
    # Lightning kills the first process if one that it started fails, perhaps before it has said anything.
    if isinstance(getattr(trainer.strategy, "cluster_environment", None), LightningEnvironment):
        raise SystemExit(0)
    raise SystemExit(2 if isinstance(reason, InputError) else 130)

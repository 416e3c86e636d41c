"""Precision and caching rules shared by the geometry, the transform and the losses."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import torch
from torch import Tensor

P = ParamSpec("P")
T = TypeVar("T")


def at_least_float32(x: Tensor) -> Tensor:
    """Promote half precision and integers to float32; leave float64 alone."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def no_autocast(x: Tensor) -> torch.autocast:
    """A context in which operations on ``x``'s device keep the precision of their inputs."""
    return torch.autocast(x.device.type, enabled=False)


def cached_table(build: Callable[P, T]) -> Callable[P, T]:
    """Keep the lookup tables that ``build`` returns in memory, keyed on all its arguments.

    They are built outside inference mode, since a table first needed in validation is reused in training.
    """

    @functools.lru_cache(maxsize=64)
    @functools.wraps(build)
    def cached(*args: P.args, **kwargs: P.kwargs) -> T:
        with torch.inference_mode(False):
            return build(*args, **kwargs)

    return cast(Callable[P, T], cached)

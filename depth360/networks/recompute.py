"""Activation checkpointing that changes neither a result nor a checkpoint's keys."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from depth360.errors import InputError
from depth360.networks.base import DepthNetwork


def recompute_in_backward(network: DepthNetwork) -> None:
    """Make each recomputable part keep only its inputs for the backward pass, and run again then."""
    if not (parts := network.recomputable()):
        raise InputError(f"{type(network).__name__} names no recomputable part. Unset activation_checkpointing.")
    for part in parts:
        part.forward = partial(_checkpointed, part)


def _checkpointed(module: nn.Module, *inputs: Any) -> Any:
    forward = partial(type(module).forward, module)
    if not torch.is_grad_enabled():
        return forward(*inputs)
    if torch.compiler.is_compiling():  # a compiled graph updates BatchNorm's statistics once by itself
        return checkpoint(forward, *inputs, use_reentrant=False)
    return checkpoint(forward, *inputs, use_reentrant=False, context_fn=lambda: (nullcontext(), _spare_buffers(module)))


@contextmanager
def _spare_buffers(module: nn.Module) -> Iterator[None]:
    """Lend the second run copies of the buffers, or BatchNorm would count the batch twice."""
    own = [(part, name, buffer) for part in module.modules() for name, buffer in part.named_buffers(recurse=False)]
    try:
        for part, name, buffer in own:
            setattr(part, name, buffer.clone())
        yield
    finally:
        for part, name, buffer in own:
            setattr(part, name, buffer)

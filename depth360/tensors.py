"""Precision and caching rules shared by the geometry, the transform and the losses."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn


def at_least_float32(x: Tensor) -> Tensor:
    """Promote half precision and integers to float32; leave float64 alone."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def as_rgb_batch(images: Tensor) -> Tensor:
    """B×H×W×3 uint8 as B×3×H×W floats in [0, 1], still channels-last in memory."""
    return images.permute(0, 3, 1, 2) / 255


def no_autocast(x: Tensor) -> AbstractContextManager[Any]:
    """A context in which operations on ``x``'s device keep the precision of their inputs."""
    device = "cpu" if x.is_meta else x.device.type
    # An idle autocast block would still become a subgraph of its own in an export.
    return torch.autocast(device, enabled=False) if torch.is_autocast_enabled(device) else nullcontext()


@torch.compiler.assume_constant_result
def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for bfloat16. Without them, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def channels_last(module: nn.Module) -> None:
    """Lay the kernels out as the feature maps are, so that no convolution has to convert one."""
    for parameter in module.parameters():
        if parameter.ndim == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)


def as_table(values: np.ndarray, device: torch.device, dtype: torch.dtype) -> Tensor:
    """A float32 or float64 tensor. Converting in NumPy keeps a float64 copy out of an exported graph."""
    return torch.from_numpy(np.ascontiguousarray(values, np.float64 if dtype == torch.float64 else np.float32)).to(
        device
    )


def cached_table[**P, T](build: Callable[P, T]) -> Callable[P, T]:
    """Keep the lookup tables that ``build`` returns in memory, keyed on all its arguments.

    They are built outside inference mode, since a table first needed in validation is reused in training.
    ``torch.compile`` takes them as constants. ``torch.export`` gets its own, as its tensors hold no values.
    """

    @functools.lru_cache(maxsize=256)
    def cached(*args: Any) -> T:
        with torch.inference_mode(False):
            return cast(Callable[..., T], build)(*args)

    @torch.compiler.assume_constant_result
    def boxed(*args: Any) -> tuple[T]:  # the compiler would give all bare tensors from here one name, and fail
        return (cast(Callable[..., T], build if torch.compiler.is_exporting() else cached)(*args),)

    def table(*args: Any) -> T:
        return boxed(*args)[0]

    return cast(Callable[P, T], table)

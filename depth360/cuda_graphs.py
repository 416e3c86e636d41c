"""Replaying a function's GPU work as one CUDA graph.

A network launches thousands of small kernels, and a fast GPU finishes each before Python has launched the next. A graph
launches them all at once. It repeats the work exactly as it was recorded, so the function must not depend on anything
but the values in its inputs and weights.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

import torch
from torch import Tensor, nn

Function = Callable[..., Sequence[Tensor]]
_MOST_MEMORY = 0.45  # of what is free; a graph keeps its memory, so as much must be left for whatever else runs


class Replay:
    """A recorded call of ``function``. Each replay overwrites the outputs of the last."""

    def __init__(self, function: Function, inputs: Sequence[Tensor], stream: torch.cuda.Stream) -> None:
        self.inputs = [x.clone() for x in inputs]
        self._graph = torch.cuda.CUDAGraph()
        # Other threads, such as the one that pins a loader's batches, go on using the GPU meanwhile.
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._outputs = function(*self.inputs)

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        for recorded, given in zip(self.inputs, inputs, strict=True):
            recorded.copy_(given)
        self._graph.replay()
        return self._outputs


def record(function: Function, inputs: Sequence[Tensor]) -> Replay | None:
    """Run ``function`` twice and record a third call, unless it waits for the GPU or takes most of its memory."""
    device = inputs[0].device
    with torch.cuda.device(device), _without_cached_casts():
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        torch.cuda.empty_cache()
        free = torch.cuda.mem_get_info()[0]
        with torch.cuda.stream(stream):
            function(*inputs)  # builds the lookup tables, and lets cuDNN choose its kernels
            torch.cuda.empty_cache()
            before = torch.cuda.memory_reserved()
            waits = _waits_for_gpu(lambda: function(*inputs))
            needed = torch.cuda.memory_reserved() - before
        torch.cuda.current_stream().wait_stream(stream)
        if waits or needed > _MOST_MEMORY * free:
            torch.cuda.empty_cache()
            return None
        return Replay(function, inputs, stream)


def call_signature(inputs: Sequence[Tensor]) -> tuple[Any, ...]:
    """What must be the same for a recorded call to stand for another."""
    modes = torch.is_autocast_enabled("cuda"), torch.get_autocast_dtype("cuda"), torch.is_inference_mode_enabled()
    return *modes, torch.cuda.current_stream(inputs[0].device), *((x.shape, x.stride(), x.dtype) for x in inputs)


class Recorder:
    """Keeps one recording: that of the first kind of call that comes twice in a row. A copy starts without it."""

    def __init__(self) -> None:
        self._last: tuple[Any, ...] | None = None
        self._recorded: tuple[Any, ...] | None = None
        self._replay: Replay | None = None

    def replay_for(self, signature: tuple[Any, ...], make: Callable[[], Replay | None]) -> Replay | None:
        """The recording for a call, which ``make`` provides when it is time. Without one, make the call as usual."""
        if self._recorded is None and signature == self._last:
            self._recorded = signature
            self._replay = make()
        self._last = signature
        return self._replay if signature == self._recorded else None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()


class ReplayedLoss(Recorder):
    """Computes a model's loss terms and their sum's gradients by one graph, and hands the gradients to autograd."""

    def __call__(
        self, model: nn.Module, terms_of: Callable[[Any], dict[str, Tensor]], batch: Mapping[str, Any]
    ) -> tuple[Tensor, dict[str, Tensor]] | None:
        """The loss and its detached terms, or None if this call is not recorded."""
        keys = [key for key, value in batch.items() if isinstance(value, Tensor)]
        inputs = [batch[key] for key in keys]
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        # Freezing a layer, or replacing a weight's memory, makes it another function.
        state = [weight.data_ptr() for weight in weights], [part.training for part in model.modules()]

        def step(*inputs: Tensor) -> list[Tensor]:
            terms = terms_of(dict(zip(keys, inputs, strict=True)))
            self._names = list(terms)
            values = torch.stack(list(terms.values()))
            with torch.autocast("cuda", enabled=False):
                gradients = torch.autograd.grad(values.sum(), weights, allow_unused=True)
            self._used = [gradient is not None for gradient in gradients]
            return [values.detach(), *(gradient for gradient in gradients if gradient is not None)]

        def make() -> Replay | None:
            with _keeping_buffers(model), torch.random.fork_rng([inputs[0].device]):
                return record(step, inputs)

        if (replay := self.replay_for((*call_signature(inputs), state), make)) is None:
            return None
        values, *gradients = replay(*inputs)
        loss = _WithGradients.apply(values.sum(), gradients, *compress(weights, self._used))
        return loss, dict(zip(self._names, values.clone(), strict=True))


class _WithGradients(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, loss: Tensor, gradients: list[Tensor], *_weights: Tensor) -> Tensor:
        ctx.gradients = gradients
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *torch._foreach_mul(ctx.gradients, scale)  # copies, which the next replay leaves alone


def _waits_for_gpu(call: Callable[[], object]) -> bool:
    usual = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            call()
        finally:
            torch.cuda.set_sync_debug_mode(usual)
    return any("synchronizing CUDA operation" in str(warning.message) for warning in caught)


def _without_cached_casts() -> torch.autocast:
    """Autocast keeps its copies of the weights, which a graph would take for constants."""
    torch.clear_autocast_cache()
    return torch.autocast("cuda", torch.get_autocast_dtype("cuda"), torch.is_autocast_enabled("cuda"), False)


@contextmanager
def _keeping_buffers(model: nn.Module) -> Iterator[None]:
    """Undo what trial steps do to BatchNorm's statistics."""
    kept = [buffer.clone() for buffer in model.buffers()]
    yield
    for buffer, value in zip(model.buffers(), kept, strict=True):
        buffer.copy_(value)

"""Predicting many photos, with threads that decode ahead of the network and write behind it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from depth360.errors import InputError
from depth360.inference.averaging import Averaging
from depth360.inference.naming import Task
from depth360.inference.optimized import DepthModel
from depth360.inference.outputs import Outputs
from depth360.inference.photos import Photo, read_photo
from depth360.inference.prediction import checked, predict_batch
from depth360.machine import available_cpus

_MAX_THREADS = 8


class Outcome(NamedTuple):
    done: list[Task]
    past_png_range: int  # how many of those
    faults: list[str]  # a message for each other photo


def predict_all(
    tasks: Sequence[Task], model: DepthModel, averaging: Averaging, outputs: Outputs, batch_size: int
) -> Outcome:
    """Write every photo's results. One that fails stops no other."""
    faults: list[str] = []
    threads = min(available_cpus(), _MAX_THREADS)

    def read(task: Task) -> tuple[Task, Photo]:
        assert model.height
        return task, read_photo(task.photo, model.height)

    def infer(photos: Iterator[tuple[Task, Photo]]) -> Iterator[tuple[Task, Photo, np.ndarray]]:
        for batch in batched(photos, batch_size, strict=False):
            depths = predict_batch(model, [photo.rgb for _, photo in batch], averaging)
            yield from ((*item, depth) for item, depth in zip(batch, depths, strict=True))

    def write(item: tuple[Task, Photo, np.ndarray]) -> tuple[Task, bool]:
        task, photo, depth = item
        try:
            return task, outputs.write(task, photo, checked(depth))
        except InputError as error:
            raise InputError(f"{task.photo}: {error}") from error

    with ThreadPoolExecutor(threads) as pool, tqdm(total=len(tasks), unit="photo", delay=0.5) as progress:

        def fail(message: str) -> None:
            faults.append(message)
            progress.update()

        ahead = batch_size + threads
        written = []
        for result in _map_ahead(pool, write, infer(_map_ahead(pool, read, tasks, ahead, fail)), ahead, fail):
            written.append(result)
            progress.update()
    return Outcome([task for task, _ in written], sum(past for _, past in written), sorted(faults))


def _map_ahead[T](
    pool: Executor, work: Callable[[Any], T], items: Iterable[Any], ahead: int, fail: Callable[[str], None]
) -> Iterator[T]:
    """``map`` with at most ``ahead`` items in flight, so memory stays flat. An :class:`InputError` goes to ``fail``."""

    def attempt(item: Any) -> T | InputError:
        try:
            return work(item)
        except InputError as error:
            return error

    for result in pool.map(attempt, items, buffersize=ahead):
        if isinstance(result, InputError):
            fail(str(result))
        else:
            yield result

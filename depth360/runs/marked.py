"""Finding the folders that commands wrote."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path


def marked_folders(
    folder: Path, markers: Sequence[str], counts: Callable[[str, Path], bool] = lambda marker, path: True
) -> Iterator[tuple[str, Path]]:
    """Each folder that holds a file named in ``markers``, with the first such name. None is searched any deeper.

    A marker must also be one that ``counts`` in its folder.
    """
    seen = set()
    for here, below, files in os.walk(folder, followlinks=True):
        if marker := next((name for name in markers if name in files and counts(name, Path(here))), None):
            below.clear()
            yield marker, Path(here)
        elif (real := os.path.realpath(here)) in seen:
            below.clear()
        else:
            seen.add(real)
            below[:] = sorted(name for name in below if name[0] != "." and name != "wandb")

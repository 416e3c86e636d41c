"""What a dataset must provide to be cached, trained on and scored."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from depth360.errors import InputError

Split = Literal["train", "val", "test"]


class AbsentSplitError(InputError):
    """This copy of the dataset has nothing of the split that was asked for."""


class Panorama(NamedTuple):
    rgb: np.ndarray  # H×2H×3 uint8
    depth: np.ndarray  # H×2H float32, metres along the ray, 0 where there is no measurement
    digest: str  # differs if and only if the content does, whatever the machine, the path or the height


class Source(ABC):
    """One split of a dataset.

    Attributes:
        key: Names the cache; sources with the same key share one.
        ids: A unique name for each panorama, in a fixed order.
        unpaired: For each sample left out because it lacks a file, its id and a message naming that file.
        scenes: The room or building of each id, where that is known.
        expected: How many panoramas a complete copy has in the official split or list that this split is drawn from.
        found: How many of those this copy has.
        unread: The files that look like samples but are not read, and that no fault names.
        variant: How this copy was made, where copies of the dataset differ.
    """

    key: str
    ids: Sequence[str]
    unpaired: Sequence[tuple[str, str]] = ()
    scenes: Mapping[str, str] | None = None
    expected: int = 0
    found: int = 0
    unread: Sequence[str] = ()
    variant: str = ""

    @abstractmethod
    def read(self, index: int, height: int) -> Panorama:
        """Make one panorama at ``height``, or raise :class:`InputError` naming the file at fault."""

    @abstractmethod
    def stamp(self, index: int) -> str:
        """Cheap text that is unique within ``key`` and changes whenever :meth:`read` would return something else."""

    def color_name(self, index: int) -> str:
        """The colour file's path without its suffix, after which other models name their predictions."""
        return self.ids[index]

    def color_bytes(self, index: int) -> bytes | None:
        """The content of the colour file, if there is one. It finds a picture again beside any other depth."""
        return None

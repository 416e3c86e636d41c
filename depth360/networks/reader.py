"""What the readers of other people's checkpoints share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from torch import Tensor

from depth360.errors import InputError, check_choice
from depth360.metrics.protocol import Protocol
from depth360.metrics.published import Published

# OpenCV's methods. Its nearest takes each new pixel's top-left source pixel, and only area antialiases.
Resize = Literal["area", "bicubic", "bilinear", "nearest"]


@dataclass(frozen=True)
class AuthorsEvaluation:
    """How a network's authors prepare and score one dataset.

    Args:
        protocol: The nearest protocol.
        color_resize: How they bring colour to the network's height,
        depth_resize: and depth.
        arguments: Constructor arguments that only the weights for this dataset need.
        published: The scores to expect of these weights under ``protocol``.
        caveats: Known reasons for a gap from the authors' scores, besides the resizing.
    """

    protocol: Protocol
    color_resize: Resize
    depth_resize: Resize
    arguments: Mapping[str, Any] = field(default_factory=dict)
    published: tuple[Published, ...] = ()
    caveats: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for method in (self.color_resize, self.depth_resize):
            check_choice("The authors' resizing", method, get_args(Resize))

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The inverse of ``dataclasses.asdict``, in which form a checkpoint holds it."""
        published = tuple(Published(**row) for row in plain["published"])
        built: dict[str, Any] = {"protocol": Protocol(**plain["protocol"]), "published": published}
        return cls(**plain | built)


@dataclass(frozen=True)
class Variant:
    """What a file's keys, shapes and plain values say about its network.

    Args:
        name: Such as ``HoHoNet, ResNet-50``.
        arguments: Those of our network's constructor, as plain values.
        height: The panoramas' height in training.
        evaluations: By the name of each dataset that the authors score such weights on.
        dataset: The training set, if the file names it.
    """

    name: str
    arguments: dict[str, Any]
    height: int
    evaluations: Mapping[str, AuthorsEvaluation]
    dataset: str | None = None


class Reader(ABC):
    """Reads one family's released files. A network's ``released.py`` names its subclass ``READER``.

    Attributes:
        family: The name under which the authors published the network.
        mark: A regular expression for a key that only this family's files have.
        spare: Regular expressions for the keys that our network may not need, each with the reason.
        entries: The file's tensors and plain values, without wrappers or prefixes.
        taken: The keys read so far, in order.
        notes: What the user should know about this file.
    """

    family: ClassVar[str]
    mark: ClassVar[str]
    spare: ClassVar[Mapping[str, str]] = {}

    def __init__(self, path: Path, entries: Mapping[str, Any]) -> None:
        self.path = path
        self.entries = entries
        self.taken: list[str] = []
        self.notes: list[str] = []

    @abstractmethod
    def variant(self) -> Variant:
        """Tell the variant, and check any fixed tables in the file against ours."""

    @abstractmethod
    def weight(self, key: str, like: Tensor) -> Tensor:
        """The value for ``key`` in our network's state dict, where it is shaped as ``like``."""

    def take(self, key: str) -> Tensor:
        """One of the file's tensors, which then counts as used."""
        tensor = self.entries.get(key)
        if not isinstance(tensor, Tensor):
            raise self.unsupported(f"it lacks the tensor {key}")
        self.taken.append(key)
        if not tensor.isfinite().all():
            raise InputError(f"{self.path} has NaN or infinity in {key}. Use another checkpoint of that training.")
        return tensor

    def check_table(self, key: str, ours: np.ndarray) -> None:
        """Refuse a file whose fixed table ``key`` is not the one that our network computes."""
        stored = self.take(key)
        # 1e-4 allows for the authors' float32 arithmetic; a half-precision copy is coarser.
        tolerance = 1e-4 if stored.element_size() > 2 else 1e-2
        if stored.shape != ours.shape or np.abs(stored.double().numpy() - ours).max() > tolerance:
            raise self.unsupported(f"its table {key} differs from the one that the authors' code computes")

    def unsupported(self, reason: str) -> InputError:
        return InputError(
            f"{self.path} looks like a checkpoint of {self.family}, but is unsupported: {reason}. "
            "Use one of the depth models that its authors released."
        )


def renamed(key: str, rules: Sequence[tuple[str, str]]) -> str:
    """``key`` after each rule in turn: a regular expression, and what replaces it."""
    for pattern, replacement in rules:
        key = re.sub(pattern, replacement, key)
    return key

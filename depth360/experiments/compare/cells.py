"""A table as text, before it has a format."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

TICK = "✓"
BLANK = "–"


class Cell(NamedTuple):
    text: str
    place: Literal["", "best", "second"] = ""
    marks: tuple[str, ...] = ()  # each leads to a note
    cite: str = ""  # a key of the user's bibliography, which only LaTeX shows
    spread: str = ""  # a score's standard deviation over seeds

    @property
    def whole(self) -> str:
        return f"{self.text} ± {self.spread}" if self.spread else self.text


class Note(NamedTuple):
    text: str
    mark: str = ""


class Block(NamedTuple):
    """Neighbouring columns, such as one dataset's."""

    heading: str  # may be empty
    header: list[str]


@dataclass(frozen=True)
class Table:
    caption: str
    blocks: list[Block]
    groups: list[tuple[str, list[list[Cell]]]]  # rows under a heading, which may be empty
    notes: list[Note] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)  # the same rows, unrounded
    label: str = ""  # for LaTeX's \ref
    wide: bool = True  # whether it spans both columns of a page

    @property
    def width(self) -> int:
        return sum(len(block.header) for block in self.blocks)

    @property
    def has_headings(self) -> bool:
        return any(block.heading for block in self.blocks)

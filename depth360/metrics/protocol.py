"""Protocols: everything besides the two depth maps that decides a score."""

from dataclasses import dataclass

from depth360.errors import check_choice


@dataclass(frozen=True)
class Protocol:
    """Each image is scored alone and unaligned, and a dataset's score is the mean over its images.

    Attributes:
        name: What results are filed under.
        min_depth: Truth counts if it is above this, in metres,
        max_depth: and at most this.
        floor: Predictions below this many metres are raised to it.
    """

    name: str
    min_depth: float = 0.0
    max_depth: float = 10.0
    floor: float = 1e-3

    def describe(self) -> str:
        return f"each image alone, truth in ({self.min_depth:g}, {self.max_depth:g}] m, no alignment"


STANDARD = Protocol("standard")
PROTOCOLS = {STANDARD.name: STANDARD}


def get_protocol(protocol: str | Protocol) -> Protocol:
    """Look a shipped protocol up by name."""
    if isinstance(protocol, Protocol):
        return protocol
    check_choice("protocol", protocol, PROTOCOLS)
    return PROTOCOLS[protocol]

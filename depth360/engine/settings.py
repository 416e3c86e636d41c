"""The evaluation section of a config."""

from dataclasses import dataclass, field

from depth360.errors import InputError, check_choice
from depth360.inference.averaging import Averaging
from depth360.metrics.boundary import BOUNDARY
from depth360.metrics.direct import DIRECT
from depth360.metrics.protocol import PROTOCOLS, Protocol, with_standard

_MAX_PANORAMAS = 32


@dataclass
class Evaluation:
    """What is scored and drawn. None of it changes how a network trains.

    Args:
        protocols: What validate, test and score apply besides standard: names of shipped protocols, or your own.
        boundaries_every: Epochs between boundary scores in training. 0 switches them off, in test too.
        figures_every: Epochs between pictures of the network's inside in training. 0 switches them off, in test too.
        panoramas: How many fixed panoramas, and how many of the worst, are drawn.
        targets: Validation scores whose first arrival is timed, such as {rmse: 0.5}.
        flip: In validate and test, average the depth with that of the mirrored panorama.
        yaws: In validate and test, average the depth over this many evenly spaced turns.
    """

    protocols: list[str | Protocol] = field(default_factory=lambda: list(PROTOCOLS))
    boundaries_every: int = 5
    figures_every: int = 10
    panoramas: int = 4
    targets: dict[str, float] = field(default_factory=lambda: {"d1": 0.75})
    flip: bool = False
    yaws: int = 1

    def averaging(self) -> Averaging:
        return Averaging(self.flip, self.yaws)

    def __post_init__(self) -> None:
        with_standard(self.protocols)
        self.averaging()
        for metric in self.targets:
            check_choice("A key of evaluation.targets", metric, (*DIRECT, *BOUNDARY))
        if min(self.boundaries_every, self.figures_every, self.panoramas) < 0 or self.panoramas > _MAX_PANORAMAS:
            raise InputError(f"Evaluation intervals must be 0 or more, and evaluation.panoramas 0 to {_MAX_PANORAMAS}.")

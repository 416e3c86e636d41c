"""Noticing saved predictions that fall where the truth rises, as disparity does when it is taken for depth."""

from collections.abc import Sequence
from statistics import median

import torch
from torch import Tensor

from depth360.data.cache import CachedSplit
from depth360.errors import InputError, some
from depth360.metrics.protocol import Protocol
from depth360.metrics.relative import Relative

_CLEARLY_REVERSED = -0.3  # a median correlation that no poor model has
_OTHER_KIND = {
    "depth": "The files probably hold disparity (inverse depth). Give --pred_kind disparity, without --pred_align.",
    "disparity": "The files probably hold depth. Give --pred_kind depth, with --pred_align if it is relative.",
}


class DirectionCheck:
    """Correlates each prediction with its truth. A fit of scale and shift would hide a reversed one.

    Args:
        split: The truth.
        relative: What the predictions are said to be.
        protocols: Those that will score them, with ``standard`` first.
    """

    def __init__(self, split: CachedSplit, relative: Relative, protocols: Sequence[Protocol]) -> None:
        self._split = split
        self._relative = relative
        self._standard = protocols[0]
        self._fitting = relative.fitting_scale_and_shift(protocols)
        self._correlations: list[float] = []
        self._reversed: list[str] = []

    def inspect(self, index: int, values: Tensor) -> None:
        """Take in one panorama's H×2H prediction."""
        pair = values[None], torch.tensor(self._split[index][1])[None]
        self._correlations.append(self._relative.agreement(*pair, self._standard).item())
        if any(self._relative.agreement(*pair, protocol) < 0 for protocol in self._fitting):
            self._reversed.append(self._split.ids[index])

    def refuse_reversed(self) -> None:
        if not self._reversed:
            return
        cause = _OTHER_KIND[self._relative.kind]
        if 2 * len(self._reversed) <= len(self._split):
            cause = "Check that each of those files shows its own panorama, upright, and is of the others' kind."
        raise InputError(
            f"The fit has a negative scale for {len(self._reversed)} of {len(self._split)} panoramas "
            f"({some(self._reversed, 10)}): near and far are swapped. {cause}"
        )

    def notes(self) -> list[str]:
        """A doubt about predictions that no fit of scale and shift has refused."""
        if median(self._correlations) > _CLEARLY_REVERSED:
            return []
        return [f"Most predictions fall where the truth rises. {_OTHER_KIND[self._relative.kind]}"]

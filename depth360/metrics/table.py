"""From the scores of single panoramas to those of a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from depth360.metrics.direct import DIRECT, ROOTS

# Columns that are no scores.
BOOKKEEPING = (
    "weight",  # of the valid pixels together
    "log_error",  # their mean
    "finite",  # whether the prediction is
    "measured",  # pixels that have truth,
    "counted",  # those of them that the protocol counts,
    "zero",  # and those of these whose prediction is 0,
    "negative",  # or below
)


class Part(NamedTuple):
    """One dataset of a mixture."""

    name: str
    indices: range  # of its panoramas
    weight: float


@dataclass(frozen=True)
class ScoreTable:
    """One row per panorama, in dataset order. NaN marks a score that a panorama has no pixel or edge for."""

    index: np.ndarray  # n positions in the dataset
    columns: dict[str, np.ndarray]  # n float64 values each
    pooled: bool = False

    @classmethod
    def from_rows(cls, names: Sequence[str], rows: np.ndarray, pooled: bool = False) -> ScoreTable:
        """Rows hold the index and then ``names``. An index that repeats, as padded shards make it, counts once."""
        index, first = np.unique(rows[:, 0].astype(np.int64), return_index=True)
        return cls(index, dict(zip(names, rows[first, 1:].T.astype(np.float64), strict=True)), pooled)

    @property
    def names(self) -> list[str]:
        return [name for name in self.columns if name not in BOOKKEEPING]

    @property
    def scored(self) -> np.ndarray:
        """Which panoramas have valid truth."""
        return self.columns["weight"] > 0

    @property
    def broken(self) -> np.ndarray:
        """The indices of panoramas whose prediction is not finite."""
        return self.index[self.columns["finite"] == 0] if "finite" in self.columns else self.index[:0]

    def left_out(self) -> dict[str, int]:
        """For each metric, how many panoramas have no score in it."""
        return {name: int(np.isnan(self.columns[name]).sum()) for name in self.names}

    def truth_left_out(self) -> float:
        """The share of all pixels with truth that the protocol does not count."""
        return float(1 - self.columns["counted"].sum() / max(self.columns["measured"].sum(), 1))

    def share_predicted(self, kind: str) -> float:
        """The share of the counted pixels whose prediction is ``zero`` or ``negative``, and so was floored."""
        return float(self.columns[kind].sum() / max(self.columns["counted"].sum(), 1))

    def means(self) -> dict[str, float]:
        """Each metric over the panoramas that have it. NaN if none has, or if any prediction is not finite."""
        if self.broken.size:
            return dict.fromkeys(self.names, np.nan)
        means = {name: _mean(self.columns[name], np.ones(len(self.index))) for name in self.names}
        if self.pooled:
            weight = self.columns["weight"]
            log_error = self.columns["log_error"]
            for name in DIRECT:
                power = 2 if name in ROOTS else 1
                means[name] = _mean(self.columns[name] ** power, weight) ** (1 / power)
            between = (log_error - _mean(log_error, weight)) ** 2
            means["silog"] = _mean(self.columns["silog"] ** 2 + between, weight) ** 0.5
        return means

    def means_by_part(self, parts: Sequence[Part]) -> dict[str, float]:
        """Each part's means as ``part/metric``, and their weighted mean as ``metric``. Without parts, :meth:`means`."""
        if not parts or self.broken.size:
            return self.means() | {f"{part.name}/{name}": np.nan for part in parts for name in self.names}
        means = {part.name: self._rows_in(part.indices).means() for part in parts}
        weights = np.array([part.weight for part in parts])
        overall = {name: _mean(np.array([one[name] for one in means.values()]), weights) for name in self.names}
        return overall | {f"{part}/{name}": mean for part, one in means.items() for name, mean in one.items()}

    def _rows_in(self, indices: range) -> ScoreTable:
        kept = (self.index >= indices.start) & (self.index < indices.stop)
        return ScoreTable(self.index[kept], {name: column[kept] for name, column in self.columns.items()}, self.pooled)


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    known = ~np.isnan(values)
    return float(np.average(values[known], weights=weights[known])) if known.any() else np.nan

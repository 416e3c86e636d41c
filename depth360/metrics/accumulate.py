"""A dataset's scores, gathered across batches and processes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from depth360.metrics.direct import METRICS, direct_metrics
from depth360.metrics.protocol import Protocol, get_protocol


@dataclass(frozen=True)
class ScoreTable:
    """One row per panorama, in dataset order."""

    index: np.ndarray  # n positions in the dataset
    values: np.ndarray  # n×len(METRICS)
    scored: np.ndarray  # n booleans; false where there was no valid truth

    def means(self) -> dict[str, float]:
        """Each metric's mean over the scored panoramas; NaN if there are none."""
        with np.errstate(invalid="ignore"):
            means = self.values[self.scored].sum(0, dtype=np.float64) / self.scored.sum()
        return dict(zip(METRICS, means.tolist(), strict=True))


class DepthMetrics(Metric):
    """The direct metrics under one protocol, as a torchmetrics metric.

    It keeps a row per panorama and counts each dataset index once, so neither the batch size nor the repeats that
    pad distributed shards can move a score.
    """

    is_differentiable = False
    full_state_update = False
    rows: list[Tensor]

    def __init__(self, protocol: str | Protocol = "standard", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.protocol = get_protocol(protocol)
        # Flat float32 is the one list state that gloo gathers when a process has seen no batch.
        self.add_state("rows", default=[], dist_reduce_fx="cat")

    def update(self, prediction: Tensor, truth: Tensor, mask: Tensor, index: Tensor) -> None:
        """Add B×1×H×W predictions, truth (both in metres) and validity, with their B dataset indices below 2²⁴."""
        values, pixels = direct_metrics(prediction, truth, mask, self.protocol)
        self.rows.append(torch.column_stack([index.float(), (pixels > 0).float(), values.float()]).flatten())

    def table(self) -> ScoreTable:
        """Every panorama's scores. All processes must call this together."""
        with self.sync_context():
            return self._table()

    def compute(self) -> dict[str, Tensor]:
        return {name: torch.tensor(value) for name, value in self._table().means().items()}

    def _table(self) -> ScoreTable:
        rows = dim_zero_cat(self.rows).view(-1, 2 + len(METRICS)).cpu().numpy()
        index, first = np.unique(rows[:, 0].astype(np.int64), return_index=True)
        return ScoreTable(index, rows[first, 2:], rows[first, 1] > 0)

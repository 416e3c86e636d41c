"""A dataset's scores, gathered across batches and processes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from depth360.metrics.catalogue import DepthMetric
from depth360.metrics.protocol import Protocol, get_protocol
from depth360.metrics.scoring import image_metrics, metric_names
from depth360.metrics.table import BOOKKEEPING, ScoreTable


class DepthMetrics(Metric):
    """The scores under one protocol, as a torchmetrics metric.

    It keeps a row per panorama and counts each dataset index once, so neither the batch size nor the repeats that
    pad distributed shards can move a score.
    """

    is_differentiable = False
    full_state_update = False
    rows: list[Tensor]

    def __init__(self, protocol: str | Protocol = "standard", own: Sequence[DepthMetric] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.protocol = get_protocol(protocol)
        self._names = [*metric_names(self.protocol), *(metric.name for metric in own), *BOOKKEEPING]
        self._own = own
        # Flat float32 is the one list state that gloo gathers when a process has seen no batch.
        self.add_state("rows", default=[], dist_reduce_fx="cat")

    def update(self, prediction: Tensor, truth: Tensor, mask: Tensor, index: Tensor) -> None:
        """Add B×1×H×W predictions, truth (both in metres) and validity, with their B dataset indices below 2²⁴."""
        scores = image_metrics(prediction, truth, mask, self.protocol, self._own)
        rows = torch.stack([index.float(), *(scores[name].float() for name in self._names)], 1).flatten()
        # A small tensor kept from each batch would split the freed blocks of large ones, which then go unused.
        self.rows = [torch.cat([*self.rows, rows])]

    def table(self) -> ScoreTable:
        """Every panorama's scores. All processes must call this together."""
        with self.sync_context():
            return self._table()

    def compute(self) -> dict[str, Tensor]:
        return {name: torch.tensor(value) for name, value in self._table().means().items()}

    def _table(self) -> ScoreTable:
        rows = dim_zero_cat(self.rows).view(-1, 1 + len(self._names)).cpu().numpy()
        return ScoreTable.from_rows(self._names, rows, self.protocol.pooled)

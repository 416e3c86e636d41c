"""Another model's saved predictions, as a module that the same test loop can score."""

from dataclasses import replace

import torch
from torch import Tensor

from depth360.data.dataset import Batch
from depth360.data.predictions import SavedPredictions
from depth360.lightning_modules.base import DepthModule
from depth360.metrics.accumulate import DepthMetrics
from depth360.metrics.catalogue import DepthMetric
from depth360.metrics.protocol import Protocol
from depth360.metrics.relative import Relative
from depth360.networks.base import DepthNetwork, DepthOutput
from depth360.networks.loss import BerHuLoss


class SavedPredictionsModule(DepthModule):
    """Reads each panorama's prediction from a file. The score command sets ``predictions`` and ``relative``."""

    predictions: SavedPredictions
    relative: Relative

    def __init__(self, metrics: list[DepthMetric] | None = None) -> None:
        super().__init__(DepthNetwork(), BerHuLoss(), metrics=metrics)  # neither is ever called

    def infer(self, batch: Batch) -> DepthOutput:
        return DepthOutput(self._depth(self._read(batch), batch, self.protocols[0]))

    def on_validation_epoch_start(self) -> None:
        super().on_validation_epoch_start()
        if self.relative.is_fitted:  # that fit takes the place of each protocol's own
            for protocol in self.protocols[1:]:
                self._scoring[protocol.name] = DepthMetrics(replace(protocol, align="none"))

    def validation_step(self, batch: Batch) -> Tensor:
        values = self._read(batch)
        depths = [self._depth(values, batch, protocol) for protocol in self.protocols]
        for protocol, depth in zip(self.protocols, depths, strict=True):
            self._scoring[protocol.name].update(depth, batch["depth"], batch["mask"], batch["index"])
        return depths[0]

    def _read(self, batch: Batch) -> Tensor:
        return torch.stack([self.predictions[index] for index in batch["index"].tolist()]).to(self.device)

    def _depth(self, values: Tensor, batch: Batch, protocol: Protocol) -> Tensor:
        return self.relative.depth(values, batch["depth"][:, 0], protocol)[:, None]

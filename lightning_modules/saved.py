"""Another model's saved predictions, as a module that the same test loop can score."""

import numpy as np
import torch

from depth360.data.dataset import Batch
from depth360.data.predictions import SavedPredictions
from depth360.lightning_modules.base import DepthModule
from depth360.metrics.catalogue import DepthMetric
from depth360.networks.base import DepthNetwork, DepthOutput
from depth360.networks.loss import BerHuLoss


class SavedPredictionsModule(DepthModule):
    """Reads each panorama's depth from a file. The score command sets ``predictions``."""

    predictions: SavedPredictions

    def __init__(self, metrics: list[DepthMetric] | None = None) -> None:
        super().__init__(DepthNetwork(), BerHuLoss(), metrics=metrics)  # neither is ever called

    def infer(self, batch: Batch) -> DepthOutput:
        depth = np.stack([self.predictions[index] for index in batch["index"].tolist()])
        return DepthOutput(torch.from_numpy(depth)[:, None].to(self.device))

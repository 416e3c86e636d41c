"""Error by distance, gathered while a split is scored."""

from typing import Any

import numpy as np
from lightning import Callback, Trainer

from depth360.callbacks.together import from_every_process
from depth360.data.dataset import Batch
from depth360.metrics.distance import distance_profile, sums_by_distance


class ErrorByDistance(Callback):
    """Pools the relative error under ``standard`` in bins of the true depth. Each panorama counts once.

    Attributes:
        profile: The latest one, as :func:`distance_profile` gives it.
    """

    def __init__(self) -> None:
        self.profile: dict[str, Any] = {}
        self._sums: dict[int, list[list[float]]] = {}

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Batch, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        standard = pl_module.protocols[0]
        valid = (batch["mask"] & standard.valid(batch["depth"]))[:, 0]
        p, g = standard.prepare(outputs[:, 0], batch["depth"][:, 0], valid)
        sums = sums_by_distance(p, g, valid, standard.max_depth)
        self._sums.update(zip(batch["index"].tolist(), sums.tolist(), strict=True))

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        sums = {index: one for shard in from_every_process(trainer, self._sums) for index, one in shard.items()}
        ordered = np.array([sums[index] for index in sorted(sums)])
        self.profile = distance_profile(ordered, pl_module.protocols[0].max_depth)
        self._sums = {}

    on_test_batch_end = on_validation_batch_end
    on_test_epoch_end = on_validation_epoch_end

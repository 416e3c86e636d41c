"""The row prior: a baseline whose training is special."""

from typing import Any

from torch import Tensor

from depth360.data.dataset import expand_batch
from depth360.datamodules import PanoramaDataModule
from depth360.errors import InputError
from depth360.lightning_modules.base import DepthModule
from depth360.losses.terms import masked_error, masked_mean
from depth360.networks.base import DepthOutput
from depth360.networks.row_prior import RowPrior


class RowPriorModule(DepthModule):
    """Ignores the image and predicts each row's median training depth.

    Args:
        network: The table of depths.
    """

    network: RowPrior

    def __init__(self, network: RowPrior, **kwargs: Any) -> None:
        super().__init__(network, None, **kwargs)

    def loss_terms(self, output: DepthOutput, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        return {"l1": masked_mean(masked_error(output.depth, truth, mask).abs(), mask)}

    def on_fit_start(self) -> None:
        """Go straight to the medians, which are where this loss is least. Other models need no such step."""
        if self.trainer.ckpt_path:  # the run is being continued
            return
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, PanoramaDataModule):
            raise InputError("RowPriorModule needs one of depth360's DataModules. Otherwise, call RowPrior.fit.")
        loader = data.ordered_loader("train", sharded=False)
        batches = map(expand_batch, loader)
        pairs = (pair for b in batches for pair in zip(b["depth"], self.training_mask(b), strict=True))
        self.network.fit(pairs, self.max_depth)

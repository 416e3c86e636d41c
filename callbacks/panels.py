"""Pictures of a few fixed panoramas."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from torch.utils.data import default_collate

from depth360.data.dataset import PanoramaDataset, expand_batch
from depth360.data.source import Split
from depth360.experiments.panel import save_panel
from depth360.metrics.direct import valid_truth
from depth360.metrics.protocol import STANDARD

_PANORAMAS = 4


class Panels(Callback):
    """Draws RGB, truth, prediction and error for panoramas spread evenly over the split, after each evaluation."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        name = f"val_epoch{trainer.current_epoch:03d}" if trainer.state.fn == "fit" else "panel"
        if not trainer.sanity_checking:
            self._draw(trainer, pl_module, "val", name)

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._draw(trainer, pl_module, "test", "panel")

    def _draw(self, trainer: Any, module: LightningModule, split: Split, name: str) -> None:
        if not trainer.is_global_zero:
            return
        cached = trainer.datamodule.splits[split]
        indices = np.unique(np.arange(_PANORAMAS) * len(cached) // _PANORAMAS).tolist()
        batch = expand_batch(default_collate([PanoramaDataset(cached)[index] for index in indices]))
        with torch.no_grad(), trainer.precision_plugin.forward_context():
            depth = torch.cat(
                [module(rgb.to(module.device, module.dtype)).depth.cpu() for rgb in batch["rgb"].split(1)]
            )
        truth = batch["depth"].where(valid_truth(batch["depth"], STANDARD), torch.nan)
        save_panel(
            self.folder / f"{name}.png",
            [cached.ids[index] for index in indices],
            batch["rgb"].permute(0, 2, 3, 1).numpy(),
            truth[:, 0].numpy(),
            depth[:, 0].float().clamp(min=STANDARD.floor).numpy(),
        )

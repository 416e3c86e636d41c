"""Pictures of a few fixed panoramas, and of the worst ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from torch.utils.data import default_collate

from callbacks.mirror import mirror_image
from callbacks.schedule import is_due
from depth360.data.cache import CachedSplit
from depth360.data.dataset import PanoramaDataset, expand_batch
from depth360.experiments.labels import dataset_label
from depth360.experiments.storage import replacing
from depth360.figures.sheet import Picture, depth_limit, save_sheet
from depth360.metrics.protocol import FLOOR, STANDARD


class Figures(Callback):
    """Draws a panel of RGB, truth, prediction and error, and for each panorama in it the module's own pictures.

    The fixed panoramas are spread evenly over the split. Their truth sets the one colour scale of all figures. After
    ``validate`` and ``test``, their predictions are saved, and the panoramas with the worst AbsRel are drawn too.

    Args:
        folder: Where to write.
        panoramas: How many of each; 0 switches figures off.
        inside_every_n_epochs: The interval of the module's own pictures during training. 0 switches them off.
    """

    def __init__(self, folder: Path, panoramas: int = 4, inside_every_n_epochs: int = 10) -> None:
        self.folder, self.panoramas, self.inside_every_n_epochs = folder, panoramas, inside_every_n_epochs

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """In training, draw before an averaging callback takes the scored weights away again."""
        if trainer.state.fn == "fit" and self.panoramas and trainer.is_global_zero and not trainer.sanity_checking:
            self._draw_all(trainer, pl_module)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Otherwise, draw once the scores are there to tell the worst panoramas."""
        if trainer.state.fn != "fit" and self.panoramas and trainer.is_global_zero:
            self._draw_all(trainer, pl_module)

    on_test_end = on_validation_end

    def _draw_all(self, trainer: Any, module: Any) -> None:
        split = "test" if trainer.testing else "val"
        cached, self._caption = trainer.datamodule.splits[split], dataset_label(trainer.datamodule.describe(split))
        fixed = np.unique(np.arange(self.panoramas) * len(cached) // self.panoramas).tolist()
        truth = torch.tensor(np.array([cached[index][1] for index in fixed]))
        farthest = depth_limit(truth.where(module.protocols[0].valid(truth), torch.nan))
        inside = is_due(trainer, self.inside_every_n_epochs)
        if trainer.state.fn == "fit":
            self._draw(trainer, module, cached, fixed, f"val_epoch{trainer.current_epoch:03d}", farthest, inside)
            return
        prediction = self._draw(trainer, module, cached, fixed, "panel", farthest, inside=False)
        with replacing(self.folder / "predictions.npz") as file:
            rgb, ids = np.array([cached[index][0] for index in fixed]), [cached.ids[index] for index in fixed]
            np.savez(file, ids=ids, rgb=rgb, truth=truth.numpy(), prediction=prediction)
        table = module.scores[STANDARD.name]
        ranked = table.index[table.scored][np.argsort(-table.columns["absrel"][table.scored], kind="stable")]
        if ranked.size:
            self._draw(trainer, module, cached, ranked[: self.panoramas].tolist(), "worst", farthest, inside)

    def _draw(
        self,
        trainer: Trainer,
        module: Any,
        cached: CachedSplit,
        indices: Sequence[int],
        name: str,
        farthest: float,
        inside: bool,
    ) -> np.ndarray:
        """Write ``name``.png and, if ``inside``, ``name_1``.png onwards. Returns the n×H×2H predictions."""
        panel: list[Picture] = []
        for number, index in enumerate(indices, 1):
            sample = default_collate([PanoramaDataset(cached)[index]])
            batch = expand_batch({key: value.to(module.device) for key, value in sample.items()})
            truth = batch["depth"].where(module.protocols[0].valid(batch["depth"]), torch.nan)
            batch["rgb"] = batch["rgb"].to(module.dtype)
            with torch.no_grad():
                with trainer.precision_plugin.forward_context():
                    output = module.infer(batch)
                    single = module(batch["rgb"]) if inside and module.averaging.views > 1 else output
                own = module.pictures(batch["rgb"], truth, single) if inside else []
            depth = output.depth.float().clamp(min=FLOOR)
            row = [
                Picture(cached.ids[index], batch["rgb"][0], "rgb"),
                Picture("Truth", truth[0], "depth"),
                Picture("Prediction", depth[0], "depth"),
                Picture(
                    f"Error (AbsRel {((depth - truth).abs() / truth).nanmean():.3f})", (depth - truth)[0].abs(), "error"
                ),
            ]
            panel += row
            if own:
                self._save(trainer, f"{name}_{number}", row + own, farthest)
        self._save(trainer, name, panel, farthest)
        return torch.cat([picture.image for picture in panel[2::4]]).cpu().numpy()

    def _save(self, trainer: Trainer, name: str, pictures: list[Picture], farthest: float) -> None:
        save_sheet(path := self.folder / f"{name}.png", pictures, farthest, self._caption)
        mirror_image(trainer, name.replace(f"_epoch{trainer.current_epoch:03d}", ""), path)

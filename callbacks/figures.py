"""Pictures of a few fixed panoramas, and of the worst ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from depth360.callbacks.loggers import log_picture
from depth360.callbacks.schedule import is_due
from depth360.data.dataset import Panoramas
from depth360.figures.scales import depth_limit
from depth360.figures.sheet import Picture, save_sheet
from depth360.metrics.protocol import FLOOR, STANDARD
from depth360.runs.labels import dataset_label
from depth360.storage import replacing


class Figures(Callback):
    """Draws a panel of RGB, truth, prediction and error, and for each panorama in it the module's own pictures.

    The fixed panoramas are spread evenly over the split. Their truth sets the one colour scale of all figures. After
    ``validate`` and ``test``, their predictions are saved, and the panoramas with the worst AbsRel are drawn too.

    Args:
        folder: Where to write.
        panoramas: How many of each; 0 switches figures off.
        inside_every_n_epochs: The interval of the module's own pictures during training. 0 switches them off.
    """

    def __init__(self, folder: str | Path, panoramas: int = 4, inside_every_n_epochs: int = 10) -> None:
        self.folder = Path(folder)
        self.panoramas = panoramas
        self.inside_every_n_epochs = inside_every_n_epochs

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
        dataset, caption = _scored_dataset(trainer)
        fixed = np.unique(np.arange(self.panoramas) * len(dataset) // self.panoramas).tolist()
        samples = [_sample(dataset, index) for index in fixed]
        truth = torch.cat([sample["depth"] for sample in samples])
        farthest = depth_limit(truth.where(module.protocols[0].valid(truth), torch.nan))
        inside = is_due(trainer, self.inside_every_n_epochs)
        rows: dict[int, list[Picture]] = {}  # a fixed panorama that is among the worst is predicted only once

        def save(name: str, pictures: list[Picture]) -> None:
            save_sheet(path := self.folder / f"{name}.png", pictures, farthest, caption)
            log_picture(trainer, name.replace(f"_epoch{trainer.current_epoch:03d}", ""), path)

        def draw(name: str, samples: Sequence[dict[str, Any]], inside: bool) -> list[Picture]:
            """Write ``name``.png and, if ``inside``, ``name_1``.png onwards."""
            panel = []
            for number, sample in enumerate(samples, 1):
                index = int(sample["index"])
                row, own = (rows[index], []) if index in rows else _pictures(trainer, module, sample, inside)
                rows[index] = row
                panel += row
                if own:
                    save(f"{name}_{number}", row + own)
            save(name, panel)
            return panel

        if trainer.state.fn == "fit":
            draw(f"val_epoch{trainer.current_epoch:03d}", samples, inside)
            return
        table = module.scores[STANDARD.name]
        ranked = table.index[table.scored][np.argsort(-table.columns["absrel"][table.scored], kind="stable")]
        if worst := [index for index in ranked.tolist() if index < len(dataset)][: self.panoramas]:
            draw("worst", [_sample(dataset, index) for index in worst], inside)
        prediction = torch.cat([picture.image for picture in draw("panel", samples, inside=False)[2::4]])
        rgb = (255 * torch.stack([sample["rgb"] for sample in samples])).round().byte().permute(0, 2, 3, 1)
        with replacing(self.folder / "predictions.npz") as file:
            ids = [sample["id"] for sample in samples]
            np.savez(file, ids=ids, rgb=rgb.numpy(), truth=truth.numpy(), prediction=prediction.cpu().numpy())


def _scored_dataset(trainer: Any) -> tuple[Any, str]:
    """The split that is being scored, and a caption if it is one of ours."""
    split = "test" if trainer.testing else "val"
    if cached := getattr(trainer.datamodule, "splits", {}).get(split):
        return Panoramas(cached), dataset_label(trainer.datamodule.describe(split))
    return (trainer.test_dataloaders if trainer.testing else trainer.val_dataloaders).dataset, ""


def _sample(dataset: Any, index: int) -> dict[str, Any]:
    """One item, with its depth 0 where it is masked."""
    item = dataset[index]
    depth = item["depth"].where(item["mask"], 0) if "mask" in item else item["depth"]
    return {"rgb": item["rgb"], "depth": depth, "id": str(item.get("id", index)), "index": torch.tensor(index)}


@torch.no_grad()
def _pictures(
    trainer: Trainer, module: Any, sample: dict[str, Any], inside: bool
) -> tuple[list[Picture], list[Picture]]:
    """A panorama's row of the panel and, if ``inside``, the network's own pictures of it."""
    batch = {key: sample[key][None].to(module.device) for key in ("rgb", "depth", "index")}
    rgb = batch["rgb"].to(module.dtype)
    truth = batch["depth"].where(module.protocols[0].valid(batch["depth"]), torch.nan)
    with trainer.precision_plugin.forward_context():
        output = module.infer(batch)
        single = module(rgb) if inside and module.averaging.views > 1 else output
    depth = output.depth.float().clamp(min=FLOOR)
    error = (depth - truth).abs()
    row = [
        Picture(sample["id"], rgb[0], "rgb"),
        Picture("Truth", truth[0], "depth"),
        Picture("Prediction", depth[0], "depth"),
        Picture(f"Error (AbsRel {(error / truth).nanmean():.3f})", error[0], "error"),
    ]
    return row, module.pictures(rgb, truth, single) if inside else []

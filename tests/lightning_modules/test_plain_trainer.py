"""The modules and callbacks under a Trainer of the user's own."""

from pathlib import Path

import pytest
import torch
from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from pytest import approx
from torch.utils.data import DataLoader

import depth360
from depth360.callbacks import BoundaryMetrics, Convergence, Figures
from depth360.datamodules import FolderDataModule, RoomsDataModule
from depth360.errors import InputError
from depth360.lightning_modules import DepthModule
from depth360.networks.contourlet import ContourletLoss
from tests.support import miniature as mini
from tests.support.commands import logged
from tests.support.networks import small_network

QUIET = {"accelerator": "cpu", "logger": False, "enable_progress_bar": False, "enable_model_summary": False}


def test_it_trains_with_our_data_and_callbacks_and_lightnings():
    module = DepthModule(small_network("panodpt"), depth360.BerHuLoss(), lr=1e-2)
    data = RoomsDataModule(
        height=16, train_size=8, val_size=2, test_size=2, batch_size=2, effective_batch_size=4, max_depth=20
    )
    saver = ModelCheckpoint("saved", monitor="val/absrel")
    callbacks = [saver, BoundaryMetrics(), Figures("out", 1), Convergence("out", {"d1": 0.1})]
    trainer = Trainer(max_epochs=2, callbacks=callbacks, **QUIET)
    trainer.fit(module, datamodule=data)
    assert (trainer.global_step, module.max_depth) == (4, 20)
    assert trainer.callback_metrics["train/loss"].item() == approx(logged("out", "train/loss")[-1])
    assert all(Path("out", name).exists() for name in ("val_epoch001.png", "figures/convergence.png"))

    again = DepthModule.load_from_checkpoint(saver.best_model_path, network=small_network("panodpt"), loss=module.loss)
    [scores] = Trainer(**QUIET).validate(again, datamodule=data, verbose=False)
    assert scores["val/absrel"] == approx(saver.best_model_score.item())


def test_it_scores_the_users_own_loader_as_score_does():
    items = depth360.dataset("configs/data/rooms.yaml", "test", height=16, test_size=3)
    bare = DataLoader([{"rgb": item["rgb"], "depth": item["depth"]} for item in items], batch_size=2)
    module = DepthModule(
        small_network("panodpt"), lambda output, truth, mask: (output.depth - truth)[mask].abs().mean()
    )
    trainer = Trainer(
        max_epochs=1, callbacks=[BoundaryMetrics(), Figures("out", 1)], enable_checkpointing=False, **QUIET
    )
    trainer.fit(module, bare, bare)
    [scores] = trainer.test(module, bare, verbose=False)
    with torch.no_grad():
        each = [depth360.score(module.eval()(item["rgb"][None]).depth[0, 0], item["depth"][0]) for item in items]
    assert scores["test/rmse"] == approx(sum(one["rmse"] for one in each) / 3, rel=1e-4)
    assert Path("out/worst.png").exists()


def test_its_mistakes_are_named_and_shared_pictures_refused():
    with pytest.raises(InputError, match="needs a loss"):
        DepthModule(small_network("panodpt"))
    with pytest.raises(InputError, match="ContourletLoss needs a ContourletOutput, which PanoDPT does not give"):
        DepthModule(small_network("panodpt"), ContourletLoss())
    mini.noise_folder("data")
    Path("data/train/rgb/train0.png").write_bytes(Path("data/test/rgb/test0.png").read_bytes())
    module = DepthModule(small_network("panodpt"), depth360.BerHuLoss())
    with pytest.raises(InputError, match="in both train and test: test0"):
        Trainer(max_epochs=1, **QUIET).fit(module, datamodule=FolderDataModule(root=Path("data"), height=16))

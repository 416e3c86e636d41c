"""Tests on a CUDA GPU. DEPTH360_TEST_DEVICE=cpu rehearses them without one."""

import copy
import os
from functools import partial

import numpy as np
import pytest
import torch
from lightning import Trainer
from torch.optim import SGD
from torch.testing import assert_close
from torch.utils.data import DataLoader

import depth360
from depth360.cuda_graphs import Replay, ReplayedLoss, record
from depth360.data.rooms import Rooms
from depth360.lightning_modules import DepthModule
from tests.engine.test_gpu_path import NETWORKS, batch, module, step
from tests.support.commands import logged, read_json
from tests.support.networks import small_fit, small_module

DEVICE = os.environ.get("DEPTH360_TEST_DEVICE", "cuda")
pytestmark = pytest.mark.skipif(DEVICE == "cuda" and not torch.cuda.is_available(), reason="needs a CUDA GPU")


def test_the_transform_stays_in_float32_under_autocast():
    transform, x = depth360.ContourletTransform(), torch.rand(2, 1, 64, 128)
    with torch.autocast(DEVICE, torch.bfloat16):
        coefficients = transform(x.to(DEVICE))
        rebuilt = transform.inverse(*coefficients)
    assert_close((coefficients, rebuilt), (transform(x), x), atol=1e-5, rtol=0, check_device=False)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_equals_the_cpus(name):
    results = [
        step(module(name).to(device, torch.float64), batch(device) | {"rgb": batch(device)["rgb"].double()})
        for device in (DEVICE, "cpu")
    ]
    assert_close(*results, atol=1e-5, rtol=1e-5, check_device=False)


@pytest.mark.skipif(DEVICE != "cuda", reason="only a GPU can be waited for")
@pytest.mark.parametrize("name", NETWORKS)
def test_a_bfloat16_step_never_waits_for_the_gpu(name):
    model, samples = module(name).to(DEVICE), batch(DEVICE)
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    try:
        for mode in ("default", "error"):
            torch.cuda.set_sync_debug_mode(mode)
            with torch.autocast(DEVICE, torch.bfloat16):
                loss = model.training_step(samples)["loss"]
            loss.backward()
            optimiser.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.parametrize("name", depth360.networks.NETWORKS)
def test_fit_test_and_predict(run, name):
    run(*small_fit(name), f"--trainer.accelerator={DEVICE}", "--run_dir=run")
    run("test", "--ckpt_path=run/checkpoints/best.ckpt", f"--trainer.accelerator={DEVICE}", "--out=there")
    run("test", "--ckpt_path=run/checkpoints/best.ckpt", "--trainer.accelerator=cpu", "--out=here")
    there, here = (read_json(f"{out}/metrics.json")["scores"]["standard"]["absrel"] for out in ("there", "here"))
    assert there == pytest.approx(here, abs=1e-4)
    assert np.isfinite(logged("run", "train/loss")).all()
    depth = depth360.predict(Rooms("test", 1).read(0, 32).rgb, depth360.load("run/checkpoints/best.ckpt", DEVICE))
    assert np.abs(depth - np.load("here/predictions.npz")["prediction"][0]).mean() < 1e-3


TRAINED = [name for name in depth360.networks.NETWORKS if name != "row_prior"]
needs_cuda = pytest.mark.skipif(DEVICE != "cuda", reason="has no counterpart on a CPU")


@pytest.fixture
def replays(monkeypatch):
    calls = []
    replay = Replay.__call__
    monkeypatch.setattr(Replay, "__call__", lambda *arguments: calls.append(1) or replay(*arguments))
    return calls


@needs_cuda
@pytest.mark.parametrize("name", TRAINED)
def test_replayed_training_equals_plain_training(name, replays):
    """With accumulated gradients, a smaller last batch, and weights that change between the steps."""
    generator = torch.Generator().manual_seed(0)
    pairs = [torch.rand(4, 32, 64, generator=generator, dtype=torch.float64).split([3, 1]) for _ in range(9)]
    loader = DataLoader([{"rgb": rgb, "depth": 1 + depth} for rgb, depth in pairs], 2)
    states = []
    for cuda_graph in (False, True):
        torch.manual_seed(0)
        shipped = small_module(name)
        model = DepthModule(shipped.network, shipped.loss, optimizer=partial(SGD, lr=0.01), cuda_graph=cuda_graph)
        quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        Trainer(max_epochs=2, devices=1, precision="64-true", accumulate_grad_batches=2, **quiet).fit(model, loader)
        states.append(model.state_dict())
    assert len(replays) == 7
    assert_close(*states, atol=1e-5, rtol=1e-4)


@needs_cuda
def test_a_replayed_bfloat16_step_follows_the_weights():
    model, samples, replayed = module("contourlet").cuda(), batch("cuda"), ReplayedLoss()
    with torch.autocast("cuda", torch.bfloat16):
        assert replayed(model, model.batch_loss_terms, samples) is None
        before = replayed(model, model.batch_loss_terms, samples)[0]
    model.network.bottleneck.weight.data.normal_(std=0.1)
    model.network.spatial.conv.weight.data.normal_(std=0.5)
    with torch.autocast("cuda", torch.bfloat16):
        after = replayed(model, model.batch_loss_terms, samples)[0]
        assert_close(after, model.training_step(samples)["loss"], atol=0, rtol=1e-3)
    assert abs(after - before) > 0.01 * before


@needs_cuda
@pytest.mark.parametrize("precision", ["32", "bf16"])
@pytest.mark.parametrize("name", TRAINED)
def test_replayed_inference_equals_plain_inference(name, precision, replays):
    model = depth360.optimize(small_module(name).network, precision=precision).cuda()
    inputs = torch.rand(4, 1, 3, 32, 64, device="cuda")
    replayed = [model(rgb) for rgb in inputs]
    model = copy.deepcopy(model)
    model.cuda_graph = False
    assert_close(replayed, [model(rgb) for rgb in inputs], atol=1e-4, rtol=0)
    assert len(replays) == 3


@needs_cuda
def test_a_function_that_waits_for_the_gpu_is_not_recorded():
    assert record(lambda x: [x * x.sum().item()], [torch.ones(2, device="cuda")]) is None


@needs_cuda
def test_what_a_gpu_cannot_do_is_explained(run):
    fit = [*small_fit("contextfusion"), "--trainer.accelerator=cuda"]
    try:
        assert "--trainer.deterministic warn" in run(*fit, "--trainer.deterministic=true", status=2)
        torch.use_deterministic_algorithms(False)
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(1e-6)
        assert "ran out of memory" in run(*fit, "--model.network.patch_size=512", status=2)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)

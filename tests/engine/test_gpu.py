"""Tests on a CUDA GPU. DEPTH360_TEST_DEVICE=cpu rehearses them without one."""

import os

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import depth360
from depth360.data.rooms import Rooms
from tests.engine.test_gpu_path import NETWORKS, batch, module, step
from tests.support.commands import logged, read_json
from tests.support.networks import small_fit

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


@pytest.mark.skipif(DEVICE != "cuda", reason="has no counterpart on a CPU")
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

"""What every network must do. An entry in depth360.networks.NETWORKS enrols it here."""

import pkgutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import depth360
from depth360.errors import InputError
from depth360.inference.export import export
from depth360.networks import NETWORKS
from tests.support.commands import absrel, read_json
from tests.support.networks import small_fit, small_module, small_network

every_network = pytest.mark.parametrize("name", NETWORKS)


def batch(device="cpu"):
    depth = 1 + torch.rand(2, 1, 32, 64)
    samples = {"rgb": torch.rand(2, 3, 32, 64), "depth": depth, "mask": depth > 1.1}
    return {key: value.to(device) for key, value in samples.items()}


def stirred(network):
    """Off its initial zeros, which would hide mistakes."""
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.01 * torch.randn_like(parameter)
    return network.eval()


def test_every_folder_is_registered_under_a_public_name():
    assert {found.name for found in pkgutil.iter_modules(depth360.networks.__path__) if found.ispkg} <= set(NETWORKS)
    assert all(isinstance(small_network(name), getattr(depth360, NETWORKS[name])) for name in NETWORKS)


@every_network
def test_it_refuses_what_is_no_batch_of_panoramas(name):
    with pytest.raises(InputError, match="B×3×H×2H"):
        small_network(name)(torch.rand(1, 3, 32, 32))


@every_network
def test_bfloat16_keeps_depth_in_float32_and_reaches_every_weight(name):
    module, samples = small_module(name), batch()
    with torch.autocast("cpu", torch.bfloat16):
        depth, loss = module(samples["rgb"]).depth, module.training_step(samples)["loss"]
    loss.backward()
    assert (depth.shape, depth.dtype, loss.dtype) == ((2, 1, 32, 64), torch.float32, torch.float32)
    assert all(p.grad.isfinite().all() for p in module.parameters() if p.requires_grad)  # DDP needs every one


@every_network
def test_masked_truth_changes_no_loss(name):
    module, samples = small_module(name).eval(), batch()
    spoilt = samples | {"depth": samples["depth"].where(samples["mask"], torch.nan)}
    assert_close(module.batch_loss_terms(spoilt), module.batch_loss_terms(samples), atol=0, rtol=0)


@every_network
def test_a_step_reads_nothing_back_from_the_device(name):
    loss = small_module(name).to("meta").training_step(batch("meta"))["loss"]  # reading a meta tensor raises
    loss.backward()
    assert loss.is_meta


@every_network
def test_panoramas_do_not_mix_and_the_inference_form_is_the_same_function(name):
    network, rgb = stirred(small_network(name)), torch.rand(3, 3, 32, 64)
    depth = network(rgb).depth
    assert_close(depth[1:2], network(rgb[1:2]).depth, atol=1e-4, rtol=1e-4)
    assert_close(depth360.optimize(network)(rgb), depth, atol=2e-4, rtol=2e-4)


@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "row_prior"])
def test_bfloat16_inference_is_close_and_is_used_only_where_it_is_fast(name, monkeypatch):
    network, rgb = stirred(small_network(name)), torch.rand(1, 3, 32, 64)
    exact, model = depth360.optimize(network)(rgb), depth360.optimize(network, precision="bf16")
    monkeypatch.setattr("depth360.inference.optimized.has_fast_bfloat16", lambda _: False)
    assert torch.equal(model(rgb), exact)
    monkeypatch.setattr("depth360.inference.optimized.has_fast_bfloat16", lambda _: True)
    types = []
    first = next(layer for layer in model.modules() if isinstance(layer, torch.nn.Conv2d))
    first.register_forward_hook(lambda _layer, _inputs, output: types.append(output.dtype))
    assert (model(rgb).dtype, types[0]) == (torch.float32, torch.bfloat16)
    assert 0 < (model(rgb) - exact).abs().mean() / exact.abs().mean() < 0.01


@every_network
def test_it_exports(name):
    pytest.importorskip("onnxruntime", reason="export needs onnxruntime, which has no build for Python 3.15")
    mean, _ = export(stirred(small_network(name)), 32, Path("model.onnx"))
    assert mean < 1e-4


@every_network
def test_it_trains_validates_and_predicts_through_the_command_line(run, name):
    run(*small_fit(name), "--run_dir=r", "--trainer.max_epochs=1", "--evaluation.panoramas=0")
    run(
        "validate",
        "--ckpt_path=r/checkpoints/best.ckpt",
        "--trainer.accelerator=cpu",
        "--evaluation.panoramas=1",
        "--out=out",
    )
    assert absrel("out") == pytest.approx(read_json("r/run.json")["best"]["val/absrel"], rel=1e-3)
    saved = np.load("out/predictions.npz")
    assert np.abs(depth360.predict(saved["rgb"][0], "r/checkpoints/best.ckpt") - saved["prediction"][0]).mean() < 1e-3

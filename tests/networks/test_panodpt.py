from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch.testing import assert_close

import depth360
from depth360.errors import InputError
from depth360.geometry.resize import resize_panorama
from depth360.inference.export import export
from depth360.networks.layers import PointwiseLinear
from tests.networks.test_networks import panodpt, perturbed, train_step


@given(st.integers(2, 24), st.integers(2, 24), st.sampled_from([1, 8]))
def test_resizing_is_pytorchs_on_an_endless_strip(old, new, channels):
    x = torch.rand(2, channels, old, 2 * old, dtype=torch.float64)
    strip = F.interpolate(x.repeat(1, 1, 1, 3), (new, 6 * new), mode="bilinear", antialias=True)
    assert_close(resize_panorama(x, new), strip[..., 2 * new : 4 * new])


def test_the_pointwise_layer_is_a_linear_one():
    layer, x = PointwiseLinear(6, 4), torch.rand(2, 5, 3, 6).transpose(1, 2)
    assert_close(layer(x), F.linear(x, layer.weight, layer.bias))


def test_it_starts_as_an_empty_round_room():
    depth = panodpt()(torch.rand(1, 3, 48, 96)).depth[0, 0, :, 0]
    latitude = torch.pi * (0.5 - (torch.arange(48) + 0.5) / 48)
    height, radius = depth * latitude.sin(), depth * latitude.cos()
    assert (height.max().item(), height.min().item(), radius.max().item()) == pytest.approx((1.25, -1.5, 2.4))


@pytest.mark.parametrize("height", [8, 31, 100])
def test_it_takes_any_height_and_each_panorama_alone(height):
    net, rgb = perturbed(panodpt(contourlet_cue=True)), torch.rand(2, 3, height, 2 * height, dtype=torch.float64)
    depth = net(rgb).depth
    assert depth.shape == (2, 1, height, 2 * height) and (depth > 0).all()
    assert_close(depth[1:], net(rgb[1:]).depth)


def test_only_the_position_embedding_depends_on_longitude():
    net, rgb = perturbed(panodpt(circular_encoder=False)), torch.rand(1, 3, 32, 64, dtype=torch.float64)
    net.encoder.body.pos_embed.data.zero_()
    assert_close(net(rgb.roll(24, -1)).depth, net(rgb).depth.roll(24, -1))  # by three patches


def test_a_circular_encoder_spreads_the_position_embeddings_jump_at_the_seam():
    def jump(circular):
        encoder = panodpt(encoder_height=256, circular_encoder=circular).encoder
        ramp = torch.linspace(-0.05, 0.05, 32 + 2 * encoder.margin).repeat(16)[:, None] * torch.randn(encoder.channels)
        encoder.body.pos_embed.data[0, 1:] = ramp
        tokens = encoder(torch.full((1, 3, 32, 64), 0.9))[-1]
        steps = (tokens - tokens.roll(1, -1)).norm(dim=1)[0, 0]
        return steps[0] / steps.sum()

    assert jump(circular=False) > 0.4
    assert jump(circular=True) < 0.15


def test_the_tokens_are_timms_own_from_a_local_file():
    reference = timm.create_model("test_vit", dynamic_img_size=True).eval()
    save_file(reference.state_dict(), "vit.safetensors")
    encoder = panodpt(encoder_weights=Path("vit.safetensors"), circular_encoder=False).encoder
    rgb = torch.rand(1, 3, 64, 128)
    expected = reference.forward_intermediates((rgb - 0.5) / 0.5, [1, 2, 4, 5], norm=True, intermediates_only=True)
    assert_close(encoder(rgb), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"contourlet_cue": True},
        {"image_cue": False, "context_blocks": 0},
        {"encoder": "test_vit3"},  # it pools by attention, which must not be left over
        {"encoder": "vit_small_patch14_reg4_dinov2"},
        {"encoder": "eva02_tiny_patch14_224"},
    ],
    ids=str,
)
def test_every_parameter_gets_a_gradient(options):
    net = perturbed(panodpt(**options)).float()
    train_step(panodpt, net)
    assert [name for name, p in net.named_parameters() if p.grad is None or not p.grad.any()] == []


@pytest.mark.parametrize(("count", "blocks"), [(0, set()), (2, {"4", "5"})])
def test_only_the_last_blocks_train(count, blocks):
    trained = [name for name, p in panodpt(trained_blocks=count).encoder.body.named_parameters() if p.requires_grad]
    assert {name.split(".")[1] for name in trained} == blocks


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "resnet18"}, "not a plain vision transformer"),
        ({"encoder": "swin_tiny_patch4_window7_224"}, "not a plain vision transformer"),
        ({"encoder": "vit_small_patch14_dino2"}, "Try vit_small_patch14_dinov2"),
        ({"encoder_height": 8}, "choose from 32 to 2048"),
        ({"trained_blocks": 7}, "Give 0 to 6"),
        ({"width": 40}, "multiple of 32"),
    ],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        panodpt(**options)


def test_the_inference_form_and_the_onnx_file_keep_its_function():
    net, rgb = perturbed(panodpt("test_vit")).float().eval(), torch.rand(2, 3, 36, 72)
    assert_close(depth360.optimize(net)(rgb), net(rgb).depth)
    pytest.importorskip("onnxruntime", reason="export needs onnxruntime, which has no build for Python 3.15")
    assert np.max(export(net, 36, Path("model.onnx"))) < 1e-4

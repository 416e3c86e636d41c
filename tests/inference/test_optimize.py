import copy
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

import depth360
from depth360.inference.folding import fold_batch_norms
from depth360.inference.packing import pack_convolutions
from tests.networks.test_networks import ENCODERS, contextfusion, contourlet
from tests.support import oracle


def used(net):
    """With BatchNorm statistics and scales that folding could get wrong."""
    for module in net.modules():
        if isinstance(module, nn.BatchNorm2d):
            for tensor in (module.running_mean, module.running_var, module.weight.data, module.bias.data):
                tensor += 0.2 * torch.rand_like(tensor)
    return net.eval().requires_grad_(False)


def test_the_contourlet_inference_form_is_the_plain_network():
    net, rgb = used(contourlet("resnet18")), torch.rand(1, 3, 256, 512)
    model = depth360.optimize(net)
    assert not any(isinstance(module, nn.BatchNorm2d) for module in model.modules())
    assert_close(model(rgb), oracle.contourlet_net(net, rgb, net.mask, aspp=False)[0], atol=1e-4, rtol=1e-4)


def test_the_contextfusion_inference_form_is_the_plain_network():
    net, rgb = used(contextfusion("resnet18", patches=10, fov=100, patch_size=128)), torch.rand(1, 3, 24, 48)
    expected = oracle.contextfusion(net, rgb, [3, 4, 3], 100, xyz=False)[-1]
    assert_close(depth360.optimize(net)(rgb), expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(
    "options", [*({"encoder": name} for name in ENCODERS), {"spherical_encoder": True}, {"fusion": "aspp"}], ids=str
)
def test_other_networks_keep_their_function(options):
    net, rgb = used(contourlet(**options)), torch.rand(2, 3, 64, 128)
    assert_close(depth360.optimize(net)(rgb), net(rgb).depth, atol=2e-4, rtol=2e-4)


def test_the_inference_form_is_an_ordinary_module_apart_from_its_network():
    net, rgb = contourlet("test_resnet"), torch.rand(1, 3, 32, 64)
    before = copy.deepcopy(net.state_dict())
    with torch.inference_mode():
        model = depth360.optimize(net)
    depth = model(rgb)
    assert net.training
    assert_close(net.state_dict(), before, atol=0, rtol=0)
    assert_close(pickle.loads(pickle.dumps(model))(rgb), depth)
    assert_close(copy.deepcopy(model).double()(rgb.double()).float(), depth, atol=1e-4, rtol=1e-4)
    with torch.autocast("cpu", torch.bfloat16):
        assert (model(rgb) - depth).abs().mean() < 0.02
    model.network.bottleneck.weight.mul_(-1)
    assert not torch.allclose(model(rgb), depth)


@given(st.integers(1, 3), st.integers(33, 50), st.integers(63, 90), st.integers(0, 2), st.integers(0, 1), st.booleans())
def test_wide_convolutions_of_any_size(batch, height, width, rows, columns, bias):
    conv = nn.Conv2d(256, 128, 3, padding=(rows, columns), bias=bias).requires_grad_(False)
    x = torch.randn(batch, 256, height, width)
    expected = conv(x)
    pack_convolutions(conv)
    assert_close(conv(x), expected, atol=1e-4, rtol=0)


def test_a_convolution_that_two_layers_read_is_not_folded():
    class Shortcut(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = nn.Conv2d(2, 2, 1), nn.BatchNorm2d(2)

        def forward(self, x):
            x = self.conv(x)
            return x + self.norm(x)

    net, x = used(nn.Sequential(Shortcut())), torch.rand(1, 2, 3, 3)
    expected = net(x)
    fold_batch_norms(net)
    assert_close(net(x), expected)

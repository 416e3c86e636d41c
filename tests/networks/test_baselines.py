"""What the golden depth of UniFuse, HoHoNet and PanoFormer does not show: losses, switches and the other code paths."""

import pytest
import torch
import torch.nn.functional as F
from pytest import approx
from torch.testing import assert_close

from depth360 import ContextFusion, DepthOutput, HoHoNet, PanoFormer, UniFuse
from depth360.errors import InputError
from depth360.geometry import sampling
from depth360.networks.hohonet import HoHoNetLoss
from depth360.networks.panoformer import PanoFormerLoss
from depth360.networks.unifuse import UniFuseLoss
from tests.support.networks import small_network


def count(network):
    return sum(parameter.numel() for parameter in network.parameters())


def test_the_variants_without_a_golden_file_have_their_authors_sizes():
    assert count(UniFuse(pretrained=False, cube=False)) == 14_327_217
    assert count(HoHoNet("hardnet68", pretrained=False)) == 30_808_317


def test_unifuses_and_hohonets_losses_by_hand():
    truth = torch.tensor([2.0, 2, 2, 12]).view(2, 1, 1, 2)
    output = DepthOutput(torch.tensor([2.5, 50, 4, 7]).view(2, 1, 1, 2))
    mask = output.depth < 50
    # The errors are 0.5, 2 and 5, so the threshold is 1.
    assert UniFuseLoss()(output, truth, mask)["berhu"].item() == approx((0.5 + 5 / 2 + 26 / 2) / 3)
    assert HoHoNetLoss()(output, truth, mask)["l1"].item() == approx((0.5 + 2 + 5) / 3)
    assert HoHoNetLoss(clamp_truth=10)(output, truth, mask)["l1"].item() == approx((0.5 + 2 + 3) / 3)


def test_panoformers_loss_equals_a_plain_version():
    depth, truth = 1 + torch.rand(2, 2, 1, 8, 16)
    mask = truth > 1.2
    kernel = torch.tensor([[1.0, 2, 1], [0, 0, 0], [-1, -2, -1]])

    def berhu(first, second):
        error = (first - second).abs()
        threshold = 0.2 * error.max()
        return torch.where(error < threshold, error, (error**2 + threshold**2) / (2 * threshold)).mean()

    maps = depth * mask, truth * mask
    edges = [berhu(*(F.conv2d(x, k[None, None], padding=1).abs() for x in maps)) for k in (kernel, kernel.T)]
    assert_close(PanoFormerLoss()(DepthOutput(depth), truth, mask), {"berhu": berhu(*maps), "gradient": sum(edges)})


@pytest.mark.parametrize("height", [1, 5])
def test_the_cpus_sampling_equals_that_of_gpus_and_onnx_with_its_gradients(height):
    values = torch.rand(2, height, 7, 3, 4, dtype=torch.float64)
    rows, columns, weights = torch.rand(3, 2, 30, 3, 9, dtype=torch.float64)
    inputs = [x.requires_grad_() for x in (values, (height + 4) * rows - 2, 11 * columns - 2, weights)]
    results = [method(*inputs) for method in (sampling._by_lookup, sampling._by_grid)]
    assert_close(*([result, *torch.autograd.grad(result.square().sum(), inputs)] for result in results))


def test_masked_poles_hide_those_rows_and_no_others():
    network = small_network("panoformer", masked_poles=0.15).eval()
    rgb = torch.rand(1, 3, 32, 64).repeat(3, 1, 1, 1)
    rgb[1, :, :4] = rgb[1, :, -4:] = rgb[2, :, 4] = 0
    plain, poles, next_row = network(rgb).depth
    assert_close(poles, plain)
    assert (next_row - plain).abs().max() > 1e-3


@pytest.mark.parametrize("wrap_pools", [False, True])
def test_hohonets_encoder_turns_with_its_input_only_if_its_pools_wrap(wrap_pools):
    encoder = small_network("hohonet", wrap_pools=wrap_pools).encoder.eval()
    rgb = torch.rand(1, 3, 32, 64)
    assert torch.allclose(encoder(rgb.roll(32, -1), {})[4], encoder(rgb, {})[4].roll(8, -1), atol=1e-4) == wrap_pools


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: small_network("hohonet")(torch.rand(1, 3, 64, 128)), "height 32 only; got 64"),
        (lambda: small_network("unifuse", cube=False, round_faces=True), "needs the cube"),
        (lambda: PanoFormer(width=2).check_height(96), "at least 128"),
        (lambda: HoHoNet("hardnet68"), "no weights for hardnet68"),
        (lambda: ContextFusion(geometry="omnifusion", feather=True), "Set feather to false"),
    ],
)
def test_settings_that_cannot_work_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()

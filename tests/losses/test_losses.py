import pytest
import torch
import torch.nn.functional as F
from pytest import approx
from torch.testing import assert_close

from depth360.losses.terms import berhu, sobel
from depth360.networks.contextfusion import ContextFusionOutput
from depth360.networks.contextfusion.loss import ContextFusionLoss
from depth360.networks.contourlet import ContourletOutput
from depth360.networks.contourlet.loss import ContourletLoss
from depth360.networks.panodpt.loss import PanoDPTLoss
from depth360.spectral.pyramid import reduce

TRUTH, EVERYWHERE = torch.full((1, 1, 32, 64), 2.0), torch.ones(1, 1, 32, 64, dtype=torch.bool)


def fused(depth, contourlet):
    scales = [contourlet]
    for _ in range(4):
        scales.append(reduce(scales[-1]))
    return ContourletOutput(depth, scales, depth, torch.ones_like(depth), [], [])


def alone(depth):
    return ContourletOutput(depth, [], depth, None, [], [])


def iterated(*depths):
    return ContextFusionOutput(depths[-1], list(depths), torch.empty(0), None, torch.empty(0))


def values(terms):
    return {name: term.item() for name, term in terms.items()}


def test_berhu_by_hand():
    assert berhu(torch.tensor([0.1, -0.2, 0.4, -1.0]), 0.2).tolist() == approx([0.1, 0.2, 0.5, 2.6])


def test_sobel_matches_the_four_kernels():
    down, across = [[-1, -2, -1], [0, 0, 0], [1, 2, 1]], [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]
    falling, rising = [[-2, -1, 0], [-1, 0, 1], [0, 1, 2]], [[0, 1, 2], [-1, 0, 1], [-2, -1, 0]]
    x, kernels = torch.rand(2, 1, 6, 12), torch.tensor([down, across, falling, rising]).float()[:, None]
    expected = F.conv2d(F.pad(x, (1, 1, 0, 0), mode="circular"), kernels)
    assert_close(sobel(x, diagonals=True), expected)
    assert_close(sobel(x, diagonals=False), expected[:, :2])


def test_contourlet_loss_of_offsets_by_hand():
    # B(0.1) = 0.1 and B(1) = 2.6. Offsets have no gradient, and every scale is 1 m off.
    output = fused(TRUTH + 0.1, TRUTH + 1)
    expected = {"berhu": 0.2 * 0.1 + 0.8 * 2.6, "gradient": 0, "multiscale": 0.1 * 4 * 2.6}
    assert values(ContourletLoss()(output, TRUTH, EVERYWHERE)) == approx(expected, abs=1e-4)
    # With the low-pass gain left in, the scales are 2, 4, 8 and 16 off.
    literal = ContourletLoss(normalise_scales=False)(output, TRUTH, EVERYWHERE)["multiscale"]
    assert literal.item() == approx(0.1 * (4 + 16 + 64 + 256 + 4 * 0.04) / 0.4, rel=1e-4)


@pytest.mark.parametrize(("directions", "expected"), [(8, (0.08 + 0 + 0.06 + 0.06) / 4), (2, (0.08 + 0) / 2)])
def test_gradient_loss_of_a_ramp_by_hand(directions, expected):
    ramp = TRUTH + 0.01 * torch.arange(32)[:, None]
    terms = ContourletLoss(gradient_directions=directions)(alone(ramp), TRUTH, EVERYWHERE)
    assert terms["gradient"].item() == approx(expected, rel=1e-4)


def test_gradient_loss_sees_the_seam_and_skips_the_rim_of_holes():
    depth, mask = TRUTH.clone(), EVERYWHERE.clone()
    depth[..., 0] += 0.01  # a response of 0.04 in columns 1 and 63, for one kernel of the two
    loss = ContourletLoss(gradient_directions=2)
    assert loss(alone(depth), TRUTH, mask)["gradient"].item() == approx(0.04 * 2 / 128, rel=1e-3)
    mask[..., 2] = False  # rules out columns 1 to 3
    assert loss(alone(depth), TRUTH, mask)["gradient"].item() == approx(0.04 / 122, rel=1e-3)


def test_holes_do_not_smear_into_coarse_scales():
    mask = torch.rand(TRUTH.shape) < 0.5
    assert ContourletLoss()(fused(TRUTH, TRUTH), TRUTH * mask, mask)["multiscale"].item() == approx(0, abs=1e-6)


def test_contextfusion_loss_by_hand():
    truth = torch.full((3, 1, 1, 2), 2.0)
    mask = torch.tensor([[True, True], [True, False], [False, False]]).view(truth.shape)
    error = torch.tensor([[1.0, -0.1], [0.4, 50], [50, 50]]).view(truth.shape)
    # The threshold is 0.2, so the images give (2.6 + 0.1)/2 and 0.5. Halving the errors halves everything.
    terms = ContextFusionLoss()(iterated(truth + error, truth + error / 2), truth, mask)
    assert values(terms) == approx({"iteration1": 0.925, "iteration2": 0.4625})


CASES = [
    (ContourletLoss(), lambda d: fused(d, d)),
    (ContextFusionLoss(), iterated),
    (PanoDPTLoss(latitude_weighted=True), alone),
    (ContextFusionLoss(latitude_weighted=True), iterated),
]


def loss_and_gradient(loss, wrap, depth, truth, mask):
    depth = depth.clone().requires_grad_()
    total = sum(loss(wrap(depth), truth, mask).values())
    return total, torch.autograd.grad(total, depth)[0]


@pytest.mark.parametrize("junk", [torch.nan, torch.inf, 1e10])
@pytest.mark.parametrize(("loss", "wrap"), CASES)
def test_what_lies_under_the_mask_changes_nothing(loss, wrap, junk):
    depth, mask = 1 + torch.rand(TRUTH.shape), torch.rand(TRUTH.shape) < 0.9
    clean = loss_and_gradient(loss, wrap, depth, TRUTH, mask)
    assert_close(loss_and_gradient(loss, wrap, depth, TRUTH.where(mask, junk), mask), clean, atol=0, rtol=0)


@pytest.mark.parametrize(("loss", "wrap"), CASES)
def test_an_empty_mask_gives_zero(loss, wrap):
    total, gradient = loss_and_gradient(loss, wrap, TRUTH, TRUTH * torch.nan, ~EVERYWHERE)
    assert total == 0
    assert not gradient.any()


@pytest.mark.parametrize(("loss", "wrap"), CASES)
def test_a_perfect_bfloat16_prediction_has_a_finite_gradient(loss, wrap):
    total, gradient = loss_and_gradient(loss, wrap, TRUTH.bfloat16(), TRUTH, EVERYWHERE)
    assert total.dtype == torch.float32
    assert gradient.isfinite().all()


def test_panodpt_loss_by_hand():
    ramp = 0.01 * torch.arange(32.0)[:, None]  # Sobel gives 0.08 downwards, 0 across and 0.06 along each diagonal
    output = alone(TRUTH * ramp.exp())
    assert values(PanoDPTLoss(2)(output, TRUTH, EVERYWHERE)) == approx({"log_l1": 0.155, "gradient": 0.1}, rel=1e-4)
    assert values(PanoDPTLoss(0)(output, TRUTH, EVERYWHERE)) == approx({"log_l1": 0.155}, rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "output", "term"),
    [(ContourletLoss, alone, "berhu"), (ContextFusionLoss, iterated, "iteration1"), (PanoDPTLoss, alone, "log_l1")],
)
def test_latitude_weights_count_a_cap_by_its_area(kind, output, term):
    depth = TRUTH.clone()
    depth[..., :8, :] += 0.1  # a quarter of the rows, and (1 − sin 45°)/2 of the sphere
    plain, weighted = (kind(latitude_weighted=on)(output(depth), TRUTH, EVERYWHERE)[term] for on in (False, True))
    assert (weighted / plain).item() == approx((1 - 0.5**0.5) / 2 / 0.25, rel=1e-4)

import numpy as np
import pytest
import timm
import torch
from torch.testing import assert_close

from depth360 import ContextFusion, ContourletNet
from depth360.errors import InputError
from depth360.networks.contextfusion.loss import ContextFusionLoss
from depth360.networks.contourlet.loss import ContourletLoss
from depth360.networks.encoder import Encoder
from depth360.networks.panodpt.loss import PanoDPTLoss
from depth360.networks.row_prior import RowPrior
from tests.support import oracle
from tests.support.networks import small_network


def contourlet(encoder="resnet10t", **options):
    return small_network("contourlet", encoder=encoder, **options)


def contextfusion(encoder="resnet10t", **options):
    return small_network("contextfusion", encoder=encoder, **options)


def panodpt(encoder="test_vit", **options):
    return small_network("panodpt", encoder=encoder, **options)


LOSSES = {contourlet: ContourletLoss(), contextfusion: ContextFusionLoss(), panodpt: PanoDPTLoss()}


def train_step(make, net, height=32):
    output = net(torch.rand(2, 3, height, 2 * height))
    truth = 1 + torch.rand(2, 1, height, 2 * height)
    loss = sum(LOSSES[make](output, truth, truth > 0).values())
    loss.backward()
    return output, loss


def assert_same_function(net, fast, plain):
    """Compare two lists of outputs, and the gradients of a random projection of them."""
    assert_close(fast, plain, atol=1e-8, rtol=1e-8)
    weights = [torch.randn_like(output) for output in fast]
    gradients = [torch.autograd.grad(outputs, list(net.parameters()), weights) for outputs in (fast, plain)]
    assert_close(*gradients, atol=1e-6, rtol=1e-6)


def perturbed(net):
    """Move off the initial identities and zeros, which would hide mistakes."""
    with torch.no_grad():
        for parameter in net.double().parameters():
            parameter += 0.01 * torch.randn_like(parameter)
    return net


def test_parameter_counts():
    nets = (
        ContourletNet(pretrained=False),
        ContextFusion(pretrained=False),
        ContextFusion(pretrained=False, embedding="xyz"),
    )
    assert [sum(p.numel() for p in net.parameters()) for net in nets] == [60_270_564, 42_465_690, 42_466_730]


@pytest.mark.parametrize(
    ("mask", "fusion", "height"), [("peak", "attention", 128), ("paper", "aspp", 64), ("visu", "attention", 32)]
)
def test_contourlet_matches_the_plain_network(mask, fusion, height):
    net = perturbed(contourlet("resnet18", mask=mask, fusion=fusion))
    rgb = torch.rand(2, 3, height, 2 * height, dtype=torch.float64) ** 40  # sparse, so that thresholds pass something
    output = net(rgb)
    assert 0 < output.masks[0][0].float().mean() < 1
    depth, scales = oracle.contourlet_net(
        net, rgb, oracle.batched(getattr(oracle, f"{mask}_mask")), aspp=fusion == "aspp"
    )
    assert_same_function(net, [output.depth, *output.scales], [depth, *scales])


@pytest.mark.parametrize(("embedding", "size"), [("spherical", 64), ("xyz", 32)])
def test_contextfusion_matches_the_plain_network(embedding, size):
    net = perturbed(contextfusion("resnet18", patches=10, fov=100, patch_size=size, embedding=embedding))
    rgb = torch.rand(2, 3, 24, 48, dtype=torch.float64)
    assert_same_function(net, net(rgb).iterations, oracle.contextfusion(net, rgb, [3, 4, 3], 100, embedding == "xyz"))


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (contourlet, {}),
        (contourlet, {"mask": "none", "fusion": "aspp", "wrap": "toolbox"}),
        (contourlet, {"fusion": "none"}),
        (contourlet, {"ssfm": False, "mhsa": False, "cgm": False, "fusion": "none"}),
        (contextfusion, {}),
        (contextfusion, {"embedding": "xyz", "iterations": 3, "feather": True, "patch_size": 96}),
        (contextfusion, {"iterations": 1}),
        (contextfusion, {"embedding": "none", "transformer": False, "confidence": False, "iterations": 1}),
    ],
)
def test_every_parameter_gets_a_gradient(make, options):
    net = make(**options)
    train_step(make, net)
    assert [name for name, p in net.named_parameters() if p.grad is None or not p.grad.any()] == []


# One for each way in which timm hands over features.
ENCODERS = [
    "convnext_atto",
    "mobilenetv3_small_050",
    "dpn48b",
    "mambaout_femto",
    "repvgg_a0",
    "vgg11",
    "legacy_xception",
]


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("make", [contourlet, contextfusion])
def test_trains_with_other_encoders(make, encoder):
    net = make(encoder)
    output, loss = train_step(make, net, height=64)
    assert output.depth.shape == (2, 1, 64, 128)
    assert loss.isfinite()
    assert all(p.grad is not None for p in net.parameters())


@pytest.mark.parametrize("name", [*ENCODERS, "resnet18"])
def test_encoder_gives_timms_features_and_passes_edits_on(name):
    encoder, rgb = Encoder(name, pretrained=False).eval(), torch.rand(1, 3, 64, 64)
    with torch.no_grad():
        features, edited = encoder(rgb, {}), encoder(rgb, {8: lambda x: x + torch.randn_like(x)})
        expected = dict(
            zip(encoder.body.feature_info.reduction(), encoder.body((rgb - encoder.mean) / encoder.std), strict=True)
        )
    last = expected[32].permute(0, 3, 1, 2) if name == "mambaout_femto" else expected[32]
    assert_close(features[32], last, atol=1e-4, rtol=1e-3)
    assert_close(edited[4], features[4])
    assert not torch.equal(edited[32], features[32])


def test_local_encoder_weights(tmp_path):
    weights = timm.create_model("resnet10t").state_dict()
    torch.save(weights, tmp_path / "weights.pth")
    net = ContourletNet("resnet10t", encoder_weights=tmp_path / "weights.pth")
    assert_close(net.encoder.body.layer4[0].conv1.weight.detach(), weights["layer4.0.conv1.weight"])
    with pytest.raises(InputError, match=r"weights\.pth must hold a state dict"):
        ContourletNet("resnet18", encoder_weights=tmp_path / "weights.pth")


def test_weights_serve_any_number_of_iterations():
    trained, rgb = contextfusion().eval(), torch.rand(1, 3, 32, 64)
    for iterations in (1, 3):
        net = contextfusion(iterations=iterations).eval()
        net.load_state_dict(trained.state_dict())
        assert_close(net(rgb).iterations[:2], trained(rgb).iterations[:iterations])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: contourlet("resnet5O"), "no encoder 'resnet5O'. Try resnet50"),
        (lambda: contourlet("hf-hub:someone/model"), "no encoder"),
        (lambda: contourlet("test_vit"), "not a convolutional network"),
        (lambda: contourlet(mask="best"), "choose one of peak, visu, paper, none"),
        (lambda: contourlet(cgm=False), "Set fusion to none"),
        (lambda: contourlet()(torch.rand(1, 3, 48, 96)), "multiple of 32; got 48"),
        (lambda: contourlet()(torch.rand(1, 3, 32, 32)), "B×3×H×2H"),
        (lambda: contextfusion(patch_size=40), "Set patch_size to 32 or 64"),
        (lambda: contextfusion(embedding="none"), "Set iterations to 1"),
        (lambda: contextfusion(fov=100)(torch.rand(1, 3, 32, 64)), "unseen"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_row_prior_predicts_each_rows_median():
    depth, mask = 0.5 + 9 * torch.rand(5, 1, 12, 24), torch.rand(5, 1, 12, 24) < 0.7
    mask[:, :, 0] = False
    net = RowPrior()
    net.fit(zip(depth.where(mask, torch.nan), mask, strict=True))
    medians = [depth[:, 0, row][mask[:, 0, row]].median() for row in (1, *range(1, 12))]
    np.testing.assert_allclose(net(torch.rand(2, 3, 12, 24)).depth[1, 0, :, 5].detach(), medians, atol=5.1e-4)

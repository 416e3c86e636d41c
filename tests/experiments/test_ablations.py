"""The switches that only studies use, and every row of every shipped study."""

import itertools

import numpy as np
import pytest
import torch
import torch.distributed as dist
from pytest import approx
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close

from depth360 import ContourletNet, optimize
from depth360.commands.fit import Fit
from depth360.engine.arguments import Arguments, as_options
from depth360.engine.validation import validate
from depth360.errors import InputError
from depth360.experiments.study.file import read_study
from depth360.geometry import sphere
from depth360.geometry.patch_layout import CubeFaces
from depth360.geometry.tangent import cut_patches, merge_patches
from depth360.networks import NETWORKS
from depth360.networks.spherical import SphericalConv
from depth360.runs.config import flatten
from depth360.spectral.haar import HaarTransform
from tests.networks.test_networks import contourlet
from tests.support.commands import LOOPBACK, ROOT, SMALL_NETWORK

STUDIES = sorted((ROOT / "configs/study").glob("*.yaml"))
PAPERS = [file for file in STUDIES if file.stem.startswith(("contourlet", "contextfusion"))]


def test_haar_by_hand_and_back():
    haar = HaarTransform()
    low, details = haar(torch.tensor([[1.0, 2], [4, 8]]))
    assert [x.item() for x in (low, *details)] == [7.5, -2.5, -4.5, 1.5]
    x = torch.rand(2, 3, 4, 8, dtype=torch.float64)
    assert_close(haar.inverse(*haar(x)), x)
    block_means = nn.functional.avg_pool2d(x, 2).repeat_interleave(2, -1).repeat_interleave(2, -2)
    assert_close(haar.split(x)[1], x - block_means)


def test_cube_faces_are_a_cube_and_cover_the_sphere():
    distance_to_cube = 1 / np.abs(sphere.pixel_directions(128)).max(-1)
    panorama = torch.from_numpy(distance_to_cube)[None, None]
    faces = cut_patches(panorama, CubeFaces(), 64)
    steps = (2 * torch.arange(64.0).double() + 1) / 64 - 1
    assert_close(faces[0, :, 0], (1 + steps**2 + steps[:, None] ** 2).sqrt().expand(6, -1, -1), atol=0.02, rtol=0)
    assert (merge_patches(faces, CubeFaces(), 128) - panorama).abs().mean() < 1e-3


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (7, 2)])
def test_a_spherical_kernel_spans_the_same_angle_at_every_latitude(size, stride):
    """Its taps, applied to the image of the rays themselves, return the rays that they look along."""
    height, reach = 64, size // 2
    rays = torch.from_numpy(sphere.pixel_directions(height)).permute(2, 0, 1)[None]

    def tap(row, column):
        conv = nn.Conv2d(3, 3, size, stride, reach, groups=3, bias=False).double().requires_grad_(False)
        conv.weight.zero_()[:, 0, row, column] = 1
        return nn.functional.normalize(SphericalConv(conv)(rays))[0]

    centre, right, above = tap(reach, reach), tap(reach, -1), tap(0, reach)
    assert_close(centre, rays[0, :, ::stride, ::stride])
    for other in (right, above):
        assert (centre * other).sum(0).acos().numpy() == approx(np.arctan(reach * np.pi / height), rel=5e-3)
    equator, middle = height // stride // 2, height // stride
    assert above[1, equator, middle] > centre[1, equator, middle]
    assert right[0, equator, middle] > centre[0, equator, middle]


def test_the_spherical_encoder_has_no_seam_and_keeps_the_weights_names():
    plain, net = (ContourletNet("resnet18", False, spherical_encoder=switch).eval() for switch in (False, True))
    assert list(net.state_dict()) == list(plain.state_dict())
    rgb = torch.rand(1, 3, 64, 128)
    assert_close(net.encoder(rgb.roll(32, -1), {})[2], net.encoder(rgb, {})[2].roll(16, -1), atol=1e-4, rtol=0)
    with pytest.raises(InputError, match="Choose a ResNet"):
        ContourletNet("convnext_atto", False, spherical_encoder=True)


@pytest.fixture
def process_group(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", LOOPBACK)
    dist.init_process_group("gloo", f"file://{tmp_path}/group", world_size=1, rank=0)
    yield
    dist.destroy_process_group()


@pytest.mark.parametrize("file", [file for file in STUDIES if file not in PAPERS], ids=lambda path: path.stem)
def test_every_other_studys_rows_are_valid_and_differ(file):
    study = read_study(file)
    assert len({repr(validate([*study.base, *changes], "names").config) for changes in study.rows.values()}) == len(
        study.rows
    )


@pytest.mark.parametrize("file", PAPERS, ids=lambda path: path.stem)
def test_every_row_trains_under_ddp_is_tested_and_differs_from_the_others(file, process_group):
    study, outcomes = read_study(file), {}
    small = ["--config=configs/small_rooms.yaml", *SMALL_NETWORK]
    if "contextfusion" in file.stem:
        small.append("--model.network.transformer_blocks=1")
    rgb, truth = torch.rand(1, 3, 128, 256) ** 8, 1 + torch.rand(1, 1, 128, 256)
    batch = {"rgb": rgb, "depth": truth, "mask": truth > 0, "index": torch.tensor([0])}
    for name, changes in study.rows.items():
        options = [*as_options(study.base), *Arguments(small).for_training(), *as_options(changes)]
        command = Fit.__new__(Fit)
        super(Fit, command).__init__(options)
        module = command.model
        network, optimiser = DistributedDataParallel(module.network), torch.optim.Adam(module.parameters())
        for _ in range(2):  # DDP finds an unused parameter at the start of the second step
            loss = sum(module.loss_terms(network(rgb), truth, batch["mask"]).values())
            loss.backward()
            optimiser.step()
        module.eval().on_test_epoch_start()
        with torch.no_grad():
            depth = module.test_step(batch)
            assert module.pictures(rgb, truth, module(rgb))
        assert module._scoring["standard"].compute()["rmse"].isfinite()
        outcomes[name] = loss.item(), depth
    for first, second in itertools.combinations(outcomes, 2):
        assert outcomes[first][0] != outcomes[second][0], (first, second)
        assert not torch.equal(outcomes[first][1], outcomes[second][1]), (first, second)


def test_the_architecture_study_has_every_network_under_equal_conditions_on_any_dataset():
    study = read_study(ROOT / "configs/study/architectures.yaml")
    rooms = ["--config=configs/data/rooms.yaml", "--data.height=128"]
    rows = {name: validate([*study.base, rooms, *changes], "names").config for name, changes in study.rows.items()}
    networks = {flatten(row)["model.network.class_path"] for row in rows.values()}
    assert networks == {f"depth360.{name}" for name in NETWORKS.values()}
    assert flatten(rows["HoHoNet"])["model.network.height"] == 128
    del rows["row prior"]  # it needs one epoch
    ranges = {(flatten(row)["model.min_depth"], flatten(row)["model.max_depth"]) for row in rows.values()}
    assert len(ranges) == len({repr(row | {"model": None}) for row in rows.values()}) == 1


def test_the_patch_study_has_the_articles_sizes_at_its_height():
    study = read_study(ROOT / "configs/study/contextfusion_patches.yaml")
    rows = [flatten(validate([*study.base, *changes], "names").config) for changes in study.rows.values()]
    layouts = [tuple(row[f"model.network.{key}"] for key in ("patches", "patch_size", "fov")) for row in rows]
    assert layouts == [(18, 256, 80), (9, 256, 130), (10, 128, 90), (10, 256, 90), (33, 256, 70), (56, 128, 60)]


@pytest.mark.parametrize("encoder", ["resnet10t", "convnext_atto", "mobilenetv3_small_050"])
def test_a_circular_encoder_has_no_seam_and_keeps_the_weights_names(encoder):
    plain, circular = (contourlet(encoder, circular_encoder=on, ssfm=False, mask="none") for on in (False, True))
    circular.load_state_dict(plain.state_dict())
    rgb = torch.rand(2, 3, 32, 64, dtype=torch.float64)

    def seam(net):
        features = net.double().encoder(rgb, {})[8], net.encoder(rgb.roll(32, -1), {})[8]
        return (features[0].roll(4, -1) - features[1]).abs().max() / features[0].abs().max()

    assert seam(circular) < 1e-10 < 1e-7 < seam(plain)
    assert_close(optimize(circular.eval())(rgb), circular(rgb).depth)


def test_an_encoder_that_pads_by_itself_cannot_be_circular():
    with pytest.raises(InputError, match="pads in another way"):
        contourlet("tf_mobilenetv3_small_minimal_100", circular_encoder=True)

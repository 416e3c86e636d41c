"""Opening other people's files, telling their variant, and refusing the rest."""

import os
import re
import zipfile
from collections import OrderedDict
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from depth360 import ContourletNet
from depth360.errors import InputError
from depth360.networks.foreign_files import read_entries
from depth360.networks.hohonet.released import HoHoNetReader
from depth360.networks.released import read_released
from depth360.networks.unifuse.released import UniFuseReader
from tests.support.peers import Peer, write_released

both_formats = pytest.mark.parametrize("legacy", [False, True], ids=["zip", "legacy"])


def test_the_contourlet_network_equals_its_release():
    peer = Peer("contourlet_release_256")
    network = ContourletNet(pretrained=False, wrap="toolbox").eval()
    network.load_state_dict(peer.state_dict())
    with torch.no_grad():
        assert peer.gap(network(peer.rgb()).depth).max() < 1e-4


def test_omnifusion_with_its_confidence_head():
    peer = Peer("omnifusion_256")
    released = read_released(peer.write("model.pth", prefix=""), changes={"confidence": True})
    with torch.no_grad():
        gap = peer.gap(released.network()(peer.rgb()).depth, "depth_confidence")
    assert (released.unused, gap.max() < 1e-3, gap.mean() < 3e-5) == ({}, True, True)


@both_formats
@pytest.mark.parametrize(("prefix", "wrapper"), [("", None), ("module.", "state_dict")])
def test_either_format_gives_the_tensors_that_were_saved(legacy, prefix, wrapper):
    shared = torch.rand(4, 6)
    tensors = OrderedDict(
        whole=shared,
        view=shared[1:, ::2].T,
        parameter=torch.nn.Parameter(torch.rand(2)),
        count=torch.tensor(7),
        half=torch.rand(3).half(),
        empty=torch.zeros(0, 2),
    )
    entries, _ = read_entries(write_released("model.pth", tensors | {"height": 512}, legacy, prefix, wrapper))
    assert entries["height"] == 512
    assert_close({key: entries[key] for key in tensors}, dict(tensors), atol=0, rtol=0)


def test_a_legacy_file_from_a_gpu_opens_on_the_cpu():
    path = write_released("model.pth", {"weight": torch.arange(3.0)}, legacy=True)
    assert b"X\x03\x00\x00\x00cpu" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"X\x03\x00\x00\x00cpu", b"X\x06\x00\x00\x00cuda:0"))
    assert read_entries(path)[0]["weight"].tolist() == [0, 1, 2]


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@both_formats
def test_no_code_in_a_file_is_run(legacy):
    with pytest.raises(InputError, match=r"unsupported.*mkdir.*could run code"):
        read_released(write_released("model.pth", {"weight": torch.ones(1), "extra": MakesAFolder()}, legacy))
    assert not Path("ran").exists()


@both_formats
def test_a_file_cut_anywhere_is_called_truncated(legacy):
    whole = write_released("model.pth", {"a": torch.rand(50), "b": torch.rand(50)}, legacy).read_bytes()
    for length in (0, *range(20, len(whole), 37), len(whole) - 1):
        Path("model.pth").write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            read_released("model.pth")


def test_a_file_of_another_kind_is_named():
    Path("page.pth").write_text("<!DOCTYPE html>")
    with zipfile.ZipFile("archive.pth", "w") as archive:
        archive.writestr("ep60.pth", "")
    torch.save(torch.optim.Adam([torch.zeros(1)]).state_dict(), "adam.pth")
    torch.save([1, 2], "list.pth")
    torch.save({"fc.weight": torch.ones(1)}, "other.pth")
    torch.save({"depth360": {}}, "ours.pth")
    causes = {
        "page": "not a PyTorch file",
        "archive": "Unpack it",
        "adam": "optimiser's state",
        "list": "no state dict",
        "other": "unknown network, with keys fc.weight",
        "ours": "a depth360 checkpoint already",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_released(f"{name}.pth")


@pytest.mark.parametrize(
    ("name", "dropped", "added", "cause"),
    [
        ("omnifusion_256", None, {"mlp_points.0.weight": torch.ones(1)}, "single-pass"),
        ("omnifusion_256", None, {"module.transformer.pos_emb": torch.ones(1, 26, 512)}, "26 patches"),
        ("unifuse_256", r"equi_encoder\..*", {"layers": 2}, "MobileNetV2"),
        ("unifuse_256", r".*\.res_.*", {"fusion": "biproj"}, "fusion is biproj"),
        ("unifuse_256", r".*selayer.*", {}, "without squeeze"),
        ("unifuse_256", None, {"projectors.0.sample_grid": torch.zeros(1, 1, 8, 16, 3)}, "table projectors.0"),
        ("hohonet_256", r".*\.basis", {}, "layout or segmentation"),
        ("panoformer", r"input_proj.*bias", {}, "lacks the tensor input_proj.proj.0.bias"),
        ("panoformer", None, {"input_proj.proj.0.bias": torch.ones(1)}, r"shape \(1,\) of input_proj"),
        ("panoformer", None, {"input_proj.proj.0.bias": torch.full([32], torch.nan)}, "NaN"),
        ("panoformer", None, {"conv.blocks.2.norm1.bias": torch.ones(1)}, "no place for conv.blocks.2"),
    ],
)
def test_a_variant_that_is_not_built_is_refused_by_name(name, dropped, added, cause):
    kept = {
        key: v for key, v in Peer(name).entries(hollow=True).items() if not (dropped and re.fullmatch(dropped, key))
    }
    with pytest.raises(InputError, match=cause):
        read_released(write_released("model.pth", kept | added))


def test_the_dataset_selects_what_its_weights_need_and_spare_tensors_are_named():
    entries = Peer("panoformer").entries(hollow=True) | {"left_over": torch.ones(1)}
    released = read_released(write_released("model.pth", entries), "stanford2d3d")
    assert (released.arguments["masked_poles"], list(released.unused)) == (0.15, ["left_over"])
    with pytest.raises(InputError, match="trained on 3d60, not matterport3d"):
        read_released(Peer("unifuse_256").write("model.pth", hollow=True), "matterport3d")


def test_only_the_released_variants_have_published_rows():
    def absrel(reader, entries):
        evaluations = reader(Path(), entries).variant().evaluations
        return {name: [row.absrel for row in one.published] for name, one in evaluations.items() if one.published}

    assert absrel(HoHoNetReader, Peer("hohonet_256").entries(hollow=True)) == {"stanford2d3d": [0.1040, 0.1114]}
    unifuse = Peer("unifuse_256").entries(hollow=True)
    equi = {key: value for key, value in unifuse.items() if not key.startswith("cube_")} | {
        "height": 512,
        "width": 1024,
    }
    assert absrel(UniFuseReader, unifuse) == absrel(UniFuseReader, equi) == {}

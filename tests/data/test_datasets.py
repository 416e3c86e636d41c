import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depth360 import datamodules as dm
from depth360.data.layouts.matterport3d import HOUSES
from depth360.errors import InputError
from tests.support import miniature as mini


def load(module, root, *splits, **options):
    data = module(root=root, height=mini.HEIGHT, **options)
    data.load(*splits or ("train", "val", "test"))
    return data


def ids(data):
    return {split: cached.ids for split, cached in data.splits.items()}


def listing(name, lines):
    Path(name).write_text("\n".join(lines), "utf-8")
    return Path(name)


STANFORD = {
    "train": ["area_6/a1/hallway_2", "area_6/a2/hallway_2"],
    "val": ["area_1/b1/office_1"],
    "test": ["area_5a/c1/WC_1", "area_5b/c2/WC_2"],
}
MATTERPORT = {"train": ["17DRP5sb8fy/10", "17DRP5sb8fy/2"], "val": ["2azQ1b91cZZ/3"], "test": ["2t7WUuJeko7/4"]}
STRUCTURED = {"train": ["scene_00000/1", "scene_02999/7"], "val": ["scene_03000/2"], "test": ["scene_03250/3"]}


@pytest.mark.parametrize(
    ("module", "write", "splits"),
    [
        (dm.Stanford2D3DDataModule, mini.stanford, STANFORD),
        (dm.Stanford2D3DDataModule, partial(mini.stanford, rgb="rgb", depth="depth"), STANFORD),
        (dm.Stanford2D3DDataModule, partial(mini.stanford, rgb="rgb_", depth="depth"), STANFORD),
        (dm.Matterport3DDataModule, mini.unifuse_matterport, MATTERPORT),
        (dm.Matterport3DDataModule, mini.bifuse_matterport, MATTERPORT),
        (dm.Structured3DDataModule, mini.structured3d, STRUCTURED),
        (dm.Pano3DDataModule, mini.pano3d, MATTERPORT),
    ],
)
def test_each_layout_gives_its_splits_in_metres(tmp_path, module, write, splits):
    for name in (name for names in splits.values() for name in names):
        write(tmp_path / "my données", name)
    data = load(module, tmp_path / "my données")
    assert ids(data) == splits
    for split, cached in data.splits.items():
        assert data.describe(split)["partial"]
        for index, name in enumerate(cached.ids):
            assert_allclose(cached[index][0], mini.content(name)[0], atol=2)  # some are JPEG
            assert_allclose(cached[index][1], mini.content(name)[1], rtol=2e-7)


def test_official_splits_and_default_heights():
    assert [list(HOUSES.values()).count(split) for split in ("train", "val", "test")] == [61, 11, 18]
    assert dm.Stanford2D3DDataModule().layout(Path()).official == {"train": 1040, "test": 373}
    layout = dm.Structured3DDataModule().layout(Path())
    assert [layout.split_of(f"scene_{n:05d}/1") for n in (1155, 3249, 3398, 3499)] == [None, "val", None, "test"]
    modules = dm.Stanford2D3DDataModule, dm.Matterport3DDataModule, dm.Structured3DDataModule, dm.ThreeD60DataModule
    assert [module().height for module in modules] == [512, 512, 256, 256]


def test_a_complete_test_split_is_not_partial_and_needs_no_other(tmp_path, monkeypatch):
    lines = [mini.stanford(tmp_path, f"area_5a/{k}/office_{k % 9}") for k in range(373)]
    monkeypatch.setenv("DEPTH360_STANFORD2D3D", str(tmp_path))
    assert not load(dm.Stanford2D3DDataModule, None, "test").describe("test")["partial"]
    short = listing("short.txt", lines[:345])
    assert load(dm.Stanford2D3DDataModule, None, "test", test_list=short).describe("test")["partial"]


def test_held_out_rooms_are_whole_and_the_same_in_a_smaller_copy(tmp_path):
    for area in ("area_1", "area_2"):
        for k in range(200):
            mini.stanford(tmp_path, f"{area}/{k}/office_{k // 2}")
    whole = load(dm.Stanford2D3DDataModule, tmp_path, "train", "val").splits
    assert len(whole["train"]) + len(whole["val"]) == 400
    assert 8 <= len(whole["val"]) <= 40
    assert not whole["train"].scenes() & whole["val"].scenes()
    shutil.rmtree(tmp_path / "area_2")
    assert load(dm.Stanford2D3DDataModule, tmp_path, "val").splits["val"].ids == [
        n for n in whole["val"].ids if "area_1" in n
    ]


def test_lists_written_for_another_arrangement_and_validation_leaves_training(tmp_path):
    names = [*STANFORD["train"], *STANFORD["val"], *STANFORD["test"]]
    lines = [mini.stanford(tmp_path, name) for name in names]
    unifuse = listing("val.txt", [lines[0].replace("pano/rgb", "rgb_").replace("pano/", "")])
    omnifusion = listing("test.txt", [f"/{line.replace(' ', ' /')} /semantic.png" for line in lines[3:]])
    data = load(dm.Stanford2D3DDataModule, tmp_path, val_list=unifuse, test_list=omnifusion)
    assert ids(data) == {"train": sorted(names[1:3]), "val": names[:1], "test": names[3:]}
    with pytest.raises(InputError, match=r"test\.txt names 2 panoramas of the test split"):
        load(dm.Stanford2D3DDataModule, tmp_path, "val", val_list=omnifusion)


def test_a_list_that_names_other_files_is_never_given_the_usual_ones(tmp_path):
    line = mini.unifuse_matterport(tmp_path, "2t7WUuJeko7/4").replace("pano_depth", "filled_depth")
    with pytest.raises(InputError, match=r"line 1: there is no 2t7WUuJeko7/filled_depth/4\.png"):
        load(dm.Matterport3DDataModule, tmp_path, "test", test_list=listing("test.txt", [line]))


def test_3d60_aliases_turned_copies_and_subsets(tmp_path):
    stems = "Stanford2D3D/area3/33_area_31", "Matterport3D/86_fa1", "SunCG/ab1"
    lines = [mini.three_d60(tmp_path / "Center", stem) for stem in stems]
    color, depth = lines[1].replace("Matterport3D/", "D:\\Data\\3D60\\Matteport3D\\").split()
    nine = " ".join([color, "r.png", "u.png", depth, *["x.exr"] * 5])
    turned = lines[0].replace("Stanford2D3D", "/Stanford").replace("_0.0", "_90.0")
    test_list = listing("test.txt", [turned, nine, lines[2].replace("SunCG/", ".\\SunCG\\")])
    data = load(dm.ThreeD60DataModule, tmp_path, "test", test_list=test_list)
    assert ids(data)["test"] == ["matterport3d/86_fa1", "stanford2d3d/area3/33_area_31@90", "suncg/ab1"]
    assert_array_equal(data.splits["test"][0][1], mini.content(stems[1])[1])
    assert_array_equal(data.splits["test"][1][1], np.roll(mini.content(stems[0])[1], 8, 1))
    assert not data.describe("test")["partial"]

    shutil.rmtree(tmp_path / "Center/SunCG")
    assert load(dm.ThreeD60DataModule, tmp_path, "test", test_list=test_list).describe("test")["partial"]
    subset = load(dm.ThreeD60DataModule, tmp_path, "test", test_list=test_list, subset="stanford2d3d").describe("test")
    assert (subset["panoramas"], subset["partial"]) == (1, False)
    with pytest.raises(InputError, match=r"Give data\.train_list"):
        load(dm.ThreeD60DataModule, tmp_path, "val")


def test_pano3d_gibson_lists_and_parts(tmp_path):
    for name in ("Allensville/0", "Allensville/12", "Annona/1", "Annona/2"):
        mini.pano3d(tmp_path, name, "GV2")
    mini.write(tmp_path / "GV2_filmic/Allensville/0_spherical_1_emission_center_0.png", mini.content("filmic")[0])
    tiny = partial(load, dm.Pano3DDataModule, tmp_path, "test", subset="gibson_tiny")
    assert ids(tiny())["test"] == ["Allensville/0", "Allensville/12"]
    rgb, depth = tiny(part="GV2_filmic", skip_damaged=True).splits["test"][0]
    assert_array_equal(rgb, mini.content("filmic")[0])
    assert_array_equal(depth, mini.content("Allensville/0")[1])

    medium = listing("GV2_medium_v1.yaml", ["Annona:", "  - 2_spherical_1_emission_center_0.png"])
    assert ids(load(dm.Pano3DDataModule, tmp_path, "test", subset="gibson_medium", test_list=medium))["test"] == [
        "Annona/2"
    ]
    with pytest.raises(InputError, match=r"GV2_medium_v1\.yaml"):
        load(dm.Pano3DDataModule, tmp_path, "test", subset="gibson_medium")
    mini.pano3d(tmp_path, "Allensville/0", "GV2_low")
    with pytest.raises(InputError, match=r"Choose one folder with data\.part"):
        tiny()


def test_folder_pairs_by_stem_through_links_and_odd_names(tmp_path):
    root = tmp_path / "data"
    mini.pair(root, "a.1", "test/rgb/a.1.JPG", "test/depth/a.1.PNG", units=1000)
    mini.pair(root, "é 2", "test/rgb/e\u0301 2.png", "test/depth/é 2.exr")
    mini.pair(tmp_path, "house/b", "far/rgb/b.jpeg", "far/depth/b.npy")
    for kind in ("rgb", "depth"):
        (root / "test" / kind / "house").symlink_to(tmp_path / "far" / kind)
        (root / "test" / kind / "loop").symlink_to(root / "test")
    for junk in ("._a.1.JPG", ".DS_Store", "Thumbs.db"):
        (root / "test/rgb" / junk).write_bytes(b"junk")
    cached = load(dm.FolderDataModule, root, "test", depth_scale=0.001).splits["test"]
    assert cached.ids == ["a.1", "house/b", "é 2"]
    for index, name in enumerate(cached.ids):
        assert_allclose(cached[index][1], mini.content(name)[1], rtol=2e-7)


def test_folder_lists_take_any_arrangement(tmp_path):
    lines = [mini.pair(tmp_path, k, f"photos/{k}.png", f"scans/{9 - k}.npy") for k in range(3)]
    absolute = " ".join(str(tmp_path / path) for path in lines[1].split())
    cached = load(dm.FolderDataModule, tmp_path, "test", test_list=listing("a.txt", [lines[0], absolute])).splits[
        "test"
    ]
    assert_array_equal([cached[k][1] for k in range(2)], [mini.content(k)[1] for k in range(2)])
    with pytest.raises(InputError, match=r"line 2: there is no x\.png and no x\.npy"):
        load(dm.FolderDataModule, tmp_path, "test", test_list=listing("b.txt", [lines[0], "x.png x.npy"]))
    with pytest.raises(InputError, match="line 2: repeats"):
        load(dm.FolderDataModule, tmp_path, "test", test_list=listing("c.txt", [lines[0]] * 2))


def test_faulty_files_are_all_listed_or_else_skipped_on_the_record(tmp_path):
    root = mini.folder(tmp_path, train=6)
    sound = load(dm.FolderDataModule, root).describe("train")
    (root / "train/rgb/train0.png").write_bytes(b"")
    (root / "train/depth/train0.npy").write_bytes(b"")
    (root / "train/depth/train1.npy").unlink()
    shutil.copy(root / "train/rgb/train2.png", root / "train/rgb/train2.jpg")
    (root / "val/rgb/val0.png").unlink()
    with pytest.raises(InputError, match="skip_damaged") as refusal:
        load(dm.FolderDataModule, root)
    assert all(
        name in str(refusal.value) for name in ("train0.png", "train0.npy", "train1.png", "train2.jpg", "val0.npy")
    )
    skipped = load(dm.FolderDataModule, root, skip_damaged=True).describe("train")
    assert (sorted(skipped["skipped"]), skipped["panoramas"]) == (["train0", "train1", "train2"], 3)
    assert skipped["partial"] and not sound["partial"]
    assert skipped["fingerprint"] != sound["fingerprint"]


def test_the_fingerprint_follows_content_and_unit_but_not_place_or_height(tmp_path):
    def fingerprint(root, height=16, depth_scale=0.001):
        return dm.FolderDataModule(root=root, height=height, depth_scale=depth_scale).cache("test").fingerprint()

    mini.pair(tmp_path / "a", 0, "test/rgb/0.png", "test/depth/0.png", 1000)
    first = fingerprint(tmp_path / "a")
    assert fingerprint(shutil.copytree(tmp_path / "a", tmp_path / "b"), height=8) == first
    assert fingerprint(tmp_path / "a", depth_scale=0.002) != first
    mini.pair(tmp_path / "a", 1, "test/rgb/0.png", "test/depth/0.png", 1000)
    assert fingerprint(tmp_path / "a") != first


@pytest.mark.parametrize("factor", [100, 1000, 0.01])
def test_depth_that_cannot_be_metres_is_refused(tmp_path, factor):
    root = mini.folder(tmp_path, test=1)
    mini.write(root / "test/depth/test0.npy", factor * mini.content(0)[1])
    with pytest.raises(InputError, match="unit looks wrong"):
        load(dm.FolderDataModule, root, "test")

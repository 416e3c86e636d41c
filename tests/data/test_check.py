from pathlib import Path

import numpy as np
import pytest

from depth360.data.geometry_check import Evidence, examine
from depth360.datamodules import FolderDataModule, RoomsDataModule
from depth360.geometry.sphere import pixel_directions
from depth360.runs.config import read_config
from depth360.storage import write_yaml
from tests.support import miniature as mini
from tests.support.commands import read_json
from tests.support.networks import small_options

FOLDER = ["--config=configs/data/folder.yaml", "--data.root=d", "--data.height=32", "--data.num_workers=0"]
FIT = ["fit", "--config=configs/model/row_prior.yaml", *FOLDER, "--trainer.max_epochs=1", "--evaluation.panoramas=0"]
NETWORK = small_options("unifuse")
FAULTS = {
    "looks upside down against": lambda depth: depth[::-1],
    "looks mirrored against": lambda depth: depth[:, ::-1],
    "looks turned about 90° to the right against": lambda depth: np.roll(depth, 16, 1),
    "looks turned about 45° to the left and then mirrored against": lambda depth: np.roll(depth, -8, 1)[:, ::-1],
    "looks inverted": lambda depth: 1 / depth,
    "each face of a cube": lambda depth: depth * np.abs(pixel_directions(32)).max(2).astype(np.float32),
}


@pytest.fixture(scope="module")
def rooms():
    cached = RoomsDataModule(height=32, test_size=7).cache("test")
    return [cached[index] for index in range(len(cached))]


def write_rooms(rooms, change=lambda depth: depth, suffix="npy"):
    splits = ["train"] * 3 + ["val"] * 2 + ["test"] * 2
    for number, (split, (rgb, depth)) in enumerate(zip(splits, rooms, strict=True)):
        mini.write(f"d/{split}/rgb/p{number}.png", rgb)
        mini.write(f"d/{split}/depth/p{number}.{suffix}", change(depth))


def test_sound_panoramas_raise_no_alarm_alone_or_together(rooms):
    with_holes = [(rgb, np.where(np.arange(32)[:, None] % 24 < 8, 0, depth)) for rgb, depth in rooms]
    evidence = [examine(*panorama) for panorama in rooms + with_holes]
    assert not any(one.findings() for one in [*evidence, Evidence.mean(evidence)])


@pytest.mark.parametrize("finding", FAULTS)
def test_each_fault_is_told_from_the_others(rooms, finding):
    (found,) = Evidence.mean([examine(rgb, FAULTS[finding](depth)) for rgb, depth in rooms]).findings()
    assert finding in found


def test_one_faulty_panorama_is_named(run, rooms):
    write_rooms(rooms)
    assert "note" not in run("data", "check", *FOLDER)
    mini.write("d/train/depth/p1.npy", 1 / rooms[1][1])
    mini.write("d/val/depth/p3.npy", np.ones((32, 64), np.float32))
    printed = run("data", "check", *FOLDER, status=2)
    assert "note: In the train split, the depth of p1 looks inverted" in printed
    assert "has faults (1):\nThe depth of 1 val panoramas is constant: p3." in printed


def test_fit_and_test_warn_and_the_setting_converts(run, rooms):
    write_rooms(rooms, lambda depth: FAULTS["each face of a cube"](depth) / 10)
    printed = run(*FIT, "--run_dir=r")
    assert "warning: The train split has a typical depth of 0.1" in printed
    assert "warning: The depth of the train split looks measured along the axis" in printed
    test = ["test", "--ckpt_path=r/checkpoints/best.ckpt"]
    assert "warning: The depth of the test split looks measured" in run(*test, "--out=a")
    assert len(read_json("a/metrics.json")["warnings"]) == 2
    assert "warning" not in run(*test, "--data.depth_kind=cube_face", "--data.depth_scale=10", "--out=b")
    assert (
        read_json("a/metrics.json")["dataset"]["fingerprint"] != read_json("b/metrics.json")["dataset"]["fingerprint"]
    )
    converted = FolderDataModule(root=Path("d"), height=32, depth_scale=10, depth_kind="cube_face").cache("test")
    np.testing.assert_allclose(converted[0][1], rooms[5][1], rtol=1e-5)


def test_depth_scale_is_that_of_floats_unless_the_dataset_has_integers(rooms):
    def nearest(**settings):
        return FolderDataModule(root=Path("d"), height=32, **settings).cache("test").entries[0].nearest

    write_rooms(rooms, lambda depth: 100 * depth, "exr")
    metres = rooms[5][1].min()
    assert nearest(depth_scale=0.01) == pytest.approx(metres)
    assert nearest(depth_scale=0.01, float_scale=1) == pytest.approx(100 * metres)
    mini.write("d/train/depth/other.tif", np.ones((32, 64), np.uint16))
    assert nearest(depth_scale=0.01) == pytest.approx(100 * metres)


def test_scan_lines_survive_resizing(rooms):
    assert not examine(rooms[0][0], np.where(np.arange(32)[:, None] % 4, 0, rooms[0][1][:, ::-1])).match.any()
    write_rooms(rooms, lambda depth: np.where(np.arange(32)[:, None] % 4, 0, depth))
    kept, lost = (FolderDataModule(root=Path("d"), height=16, keep_sparse=k).cache("test") for k in (True, False))
    assert (kept.entries[0].valid, lost.entries[0].valid) == (0.5, 0)
    np.testing.assert_array_equal(kept[0][1][::2], rooms[5][1][::4, ::2])
    assert kept.fingerprint() != lost.fingerprint()


def test_no_file_that_looks_like_a_sample_drops_out_unseen(run, rooms):
    write_rooms(rooms)
    unread = ["train/depth/p0.tif", "train/rgb/lone.heic", "valid/Depth/x.png"]
    litter = ["Thumbs.db", "desktop.ini", "@eaDir/p0.png/SYNOPHOTO_THUMB_M.jpg", "p0.png:Zone.Identifier", "notes.txt"]
    for name in (*unread, *(f"train/rgb/{name}" for name in litter)):
        Path("d", name).parent.mkdir(parents=True, exist_ok=True)
        Path("d", name).touch()
    assert f"note: 3 files look like samples but are not read: {', '.join(unread)}." in run("data", "check", *FOLDER)
    Path("d/train/depth/p1.npy").rename("d/train/depth/p1.mat")
    assert "p1.mat: is of an unsupported type" in run(*FIT, status=2)


def test_a_public_datasets_file_of_another_type_is_named(run):
    for name in ("area_1/a/office_1", "area_5a/b/office_2"):
        depth = mini.stanford(Path("d"), name).split()[1]
    Path("d", depth).rename(Path("d", depth).with_suffix(".exr"))
    mini.stanford(Path("d"), "area_5a/c/office_3")
    printed = run("data", "check", "--config=configs/data/stanford2d3d.yaml", *FOLDER[1:], status=2)
    assert "domain_depth.exr: is of an unsupported type" in printed


def test_a_run_from_when_floats_were_always_metres_keeps_that_meaning(run, rooms):
    write_rooms(rooms)
    run(*FIT, "--run_dir=r", "--data.depth_scale=0.001", "--data.float_scale=1", *NETWORK)
    config = read_config(Path("r/config.yaml"))
    for section, setting in (("data", "float_scale"), ("data", "allow_overlap"), ("model", "monitor")):
        del config[section]["init_args"][setting]
    write_yaml(Path("r/config.yaml"), config)
    assert "is finished" in run("fit", "--config=r/config.yaml", "--run_dir=r")

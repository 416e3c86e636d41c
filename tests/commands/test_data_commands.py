import shutil
from pathlib import Path

from tests.support import miniature as mini

FOLDER = "--config=configs/data/folder.yaml", "--data.root=data", "--data.height=16"


def test_a_sound_dataset_passes_even_if_its_splits_reuse_file_names(run):
    for split in ("train", "val", "test"):
        mini.pair(Path("data"), split, f"{split}/rgb/0.png", f"{split}/depth/0.npy")
    printed = run("data", "check", *FOLDER)
    assert "No faults found" in printed
    assert "99.8%" in printed  # one hole in 16×32
    assert "0.75–3.62" in printed
    assert Path("runs/data/folder.png").stat().st_size > 5000


def test_every_kind_of_fault_is_named(run):
    root = mini.folder(Path("data"))
    (root / "train/rgb/train0.png").write_bytes(b"junk")
    (root / "train/depth/train1.npy").unlink()
    for name in ("val0", "val1"):
        mini.write(root / f"val/depth/{name}.npy", 4 * mini.content(name)[1])
    for split in ("train", "test"):
        mini.pair(root, f"{split} view", f"{split}/rgb/house/{split}.png", f"{split}/depth/house/{split}.npy")
    for kind, suffix in (("rgb", "png"), ("depth", "npy")):
        shutil.copy(root / f"train/{kind}/train2.{suffix}", root / f"test/{kind}/renamed.{suffix}")
    printed = run("data", "check", *FOLDER, status=2)
    assert "train0.png: cannot be read" in printed
    assert "train1.png: has no depth file" in printed
    assert "The val split has a typical depth of" in printed
    assert "scenes are in both train and test: house" in printed
    assert "panoramas are in both train and test: renamed" in printed


def test_an_incomplete_copy_is_counted_against_the_official_split(run):
    mini.unifuse_matterport(Path("data"), "2t7WUuJeko7/4")
    printed = run("data", "check", "--config=configs/experiment/contourlet_matterport3d.yaml", *FOLDER[1:])
    assert "test (PARTIAL)" in printed
    assert "1 / 2014" in printed
    assert "The train split is empty" in printed


def test_prepare_builds_the_cache_where_it_is_told(run):
    mini.folder(Path("data"))
    assert "train: 4 panoramas" in run("data", "prepare", *FOLDER, "--data.cache_dir=cache")
    [slots] = Path("cache").glob("*/slots.bin")
    assert slots.stat().st_size == 9 * 16 * 32 * 7

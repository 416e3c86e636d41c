import shutil
import signal
import time
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

from depth360.storage import hold
from tests.support.commands import PLAIN, SMALL_NETWORK, finish, logged, read_json, start
from tests.support.matterport import CAMERAS, DEPTH, SKYBOX, Room, conf, pack, write_house

TRAIN, VAL, TEST = "17DRP5sb8fy", "2azQ1b91cZZ", "2t7WUuJeko7"
A, B, C, D = (letter * 32 for letter in "abcd")
STITCH = "data", "stitch", "--root=download", "--out=out"
SCANS = Path("download/v1/scans")
HOUSE = SCANS / TRAIN
CONF = HOUSE / CAMERAS / f"{TRAIN}.conf"
SHRINK = 8


@pytest.fixture(scope="module")
def houses(tmp_path_factory):
    """An unpacked house for each split, with small views."""
    folder = tmp_path_factory.mktemp("houses")
    for name, rooms in {TRAIN: {A: 0, B: 1}, VAL: {C: 2}, TEST: {D: 3}}.items():
        write_house(folder / name, {viewpoint: Room(index, SHRINK, 256) for viewpoint, index in rooms.items()})
    return folder


@pytest.fixture
def house(houses, monkeypatch):
    """A download of the training house. Its panoramas are small, to be quick."""
    monkeypatch.setattr("depth360.data.stitching.job.HEIGHT", 32)
    shutil.copytree(houses / TRAIN, HOUSE)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("[!.]*.*")}


def stitched():
    return sorted(path.stem for path in Path("out").glob("*/pano_depth/*.png"))


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_byte(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 255
    path.write_bytes(data)


def test_exact_mode_recovers_a_room_seen_from_a_tilted_tripod(run):
    room = Room(0, shrink=2, detail=1024)
    write_house(HOUSE, {A: room})
    pack(HOUSE)
    run(*STITCH, "--mode=exact")
    assert read_json(f"out/{TRAIN}/stitching.json") == {"mode": "exact"}
    depth = cv2.imread(f"out/{TRAIN}/pano_depth/{A}.png", cv2.IMREAD_UNCHANGED) / 4000
    valid = depth > 0
    assert np.abs(depth / room.true_depth(1024) - 1)[valid].mean() < 0.002
    assert valid[180:-180].mean() > 0.99  # within 58° of the horizon
    assert not valid[:100].any()
    rgb = cv2.imread(f"out/{TRAIN}/pano_skybox_color/{A}.jpg", cv2.IMREAD_COLOR_RGB)
    assert np.abs(rgb.astype(float) - room.true_color(1024)).mean() < 3


def test_a_stitched_download_passes_the_check_and_trains(run, houses):
    shutil.copytree(houses, SCANS)
    pack(HOUSE)
    assert "out (unifuse): 4 stitched" in run(*STITCH)
    assert read_json(f"out/{VAL}/stitching.json") == {"mode": "unifuse"}
    data = "--config=configs/data/matterport3d.yaml", "--data.root=out", "--data.height=32", "--data.num_workers=0"
    assert "No faults found" in run("data", "check", *data)
    model = "--config=configs/model/contourlet.yaml", *SMALL_NETWORK
    run("fit", *model, *data, *PLAIN, "--data.batch_size=2", "--trainer.max_epochs=1", "--run_dir=run")
    [absrel] = logged("run", "val/absrel")
    assert np.isfinite(absrel)
    assert read_json("run/run.json")["datasets"]["train"]["variant"] == "unifuse stitching"


def zipped():
    pack(HOUSE)


def unzipped_in_place():
    pack(HOUSE)
    for archive in list(HOUSE.glob("*.zip")):
        shutil.unpack_archive(archive, HOUSE)
        archive.unlink()


def unzipping_was_cut_short():
    pack(HOUSE)
    shutil.unpack_archive(HOUSE / f"{DEPTH}.zip", HOUSE)
    cut_short(HOUSE / TRAIN / DEPTH / f"{A}_d1_1.png")
    (HOUSE / TRAIN / DEPTH / f"{B}_d1_1.png").unlink()


def saved_on_windows():
    CONF.write_text(CONF.read_text().partition("\n\n")[2], "utf-8-sig", newline="\r\n")


def in_upper_case():
    pack(HOUSE, [SKYBOX])
    for path in sorted(HOUSE.rglob("*"), reverse=True):
        path.rename(path.with_name(path.name.upper()))


def with_litter():
    pack(HOUSE, [DEPTH])
    with zipfile.ZipFile(HOUSE / f"{DEPTH}.zip", "a") as archive:
        archive.writestr(f"__MACOSX/{TRAIN}/{DEPTH}/._{C}_d0_0.png", "litter")
    shutil.copytree(HOUSE / CAMERAS, SCANS / "__MACOSX" / VAL / CAMERAS)
    for name in (".DS_Store", "Thumbs.db", f"._{C}_skybox0_sami.jpg", f"@eaDir/{C}_skybox0_sami.jpg"):
        path = HOUSE / SKYBOX / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("litter")


@pytest.mark.usefixtures("house")
@pytest.mark.parametrize(
    "change", [zipped, unzipped_in_place, unzipping_was_cut_short, saved_on_windows, in_upper_case, with_litter]
)
def test_every_form_of_a_download_gives_the_same_files(run, change):
    run("data", "stitch", f"--root={HOUSE}", "--out=plain", "--workers=1")
    change()
    run(*STITCH, "--workers=2")
    assert stitched() == [A, B]
    assert contents("out") == contents("plain")


@pytest.mark.usefixtures("house")
def test_every_bad_file_is_named_and_a_second_run_adds_its_viewpoint(run, houses):
    views = HOUSE / DEPTH
    (views / f"{B}_d0_0.png").unlink()
    cut_short(views / f"{B}_d0_1.png")
    flip_a_byte(views / f"{B}_d0_2.png", -13)  # in the pixels' checksum, so the file still decodes
    cv2.imwrite(views / f"{B}_d0_3.png", np.ones((128, 160), np.uint8))
    cv2.imwrite(views / f"{B}_d0_4.png", np.ones((64, 80), np.uint16))
    cut_short(HOUSE / SKYBOX / f"{B}_skybox0_sami.jpg")
    cv2.imwrite(HOUSE / SKYBOX / f"{B}_skybox1_sami.jpg", np.ones((64, 128, 3), np.uint8))
    cv2.imwrite(HOUSE / SKYBOX / f"{B}_skybox2_sami.jpg", np.ones((64, 64, 3), np.uint8))
    printed = run(*STITCH, status=2)
    for fault in (
        f"lacks {B}_d0_0.png. Download it again. Not stitched: {B}",
        f"{B}_d0_1.png is damaged",
        f"{B}_d0_2.png is damaged",
        f"{B}_d0_3.png is not a 16-bit grey image",
        f"{B}_d0_4.png is 64×80, which does not fit its intrinsics",
        f"{B}_skybox0_sami.jpg is damaged",
        f"{B}_skybox1_sami.jpg is 64×128, but a skybox face is square",
        f"{B}_skybox*_sami.jpg differ in size",
        "Viewpoints not stitched: 1.",
    ):
        assert fault in printed
    assert stitched() == [A]
    shutil.copytree(houses / TRAIN, HOUSE, dirs_exist_ok=True)
    assert "1 stitched, 1 already there" in run(*STITCH)


@pytest.mark.usefixtures("house")
def test_a_bad_archive_or_house_is_named_once_and_stops_no_other(run, houses):
    pack(HOUSE)
    cut_short(HOUSE / f"{DEPTH}.zip")
    (SCANS / VAL).mkdir()
    shutil.copytree(houses / TEST, SCANS / TEST)
    printed = run(*STITCH, status=2)
    assert printed.count(f"{DEPTH}.zip is damaged or cut short. Download it again. Not stitched: {A}, {B}") == 1
    assert f"{VAL}/{CAMERAS} is missing or empty" in printed
    assert f"Incomplete houses: {TRAIN}, {VAL}." in printed
    assert stitched() == [D]


@pytest.mark.usefixtures("house")
def test_a_damaged_member_of_an_archive_costs_one_viewpoint(run):
    pack(HOUSE)
    member = f"{TRAIN}/{SKYBOX}/{A}_skybox3_sami.jpg"
    with zipfile.ZipFile(HOUSE / f"{SKYBOX}.zip") as archive:
        position = archive.getinfo(member).header_offset + 700
    flip_a_byte(HOUSE / f"{SKYBOX}.zip", position)
    assert f"{member} in {HOUSE.absolute() / SKYBOX}.zip is damaged" in run(*STITCH, status=2)
    assert stitched() == [B]


@pytest.mark.usefixtures("house")
@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (conf([A], SHRINK), "lacks poses. Download it again."),
        (conf([A, B], SHRINK)[:-20], "has no sound pose and intrinsics for d2_5."),
    ],
    ids=["no line", "cut short"],
)
def test_a_viewpoint_without_poses_is_named(run, text, fault):
    CONF.write_text(text)
    [line] = [line for line in run(*STITCH, status=2).splitlines() if f"{CONF} {fault}" in line]
    assert line.endswith(f"Not stitched: {B}")
    assert stitched() == [A]


@pytest.mark.usefixtures("house")
def test_a_folder_never_mixes_two_stitchings(run):
    run(*STITCH, "--mode=exact")
    before = contents("out")
    assert "Continue with --mode exact, or choose another --out" in run(*STITCH, status=2)
    assert contents("out") == before
    Path(f"out/{TRAIN}/stitching.json").unlink()
    assert "holds panoramas but no stitching.json" in run(*STITCH, status=2)


@pytest.mark.usefixtures("house")
def test_mistakes_on_the_command_line(run):
    Path("empty").mkdir()
    assert "empty holds no Matterport3D house" in run(*STITCH, "--root=empty", status=2)
    assert "nowhere is not a folder" in run(*STITCH, "--root=nowhere", status=2)
    assert "--workers must be 1 or more" in run(*STITCH, "--workers=0", status=2)
    assert f"Cannot write in {CONF}" in run(*STITCH, f"--out={CONF}", status=2)
    with hold(Path("out")):
        assert "Another job is writing in out" in run(*STITCH, status=2)


def test_a_killed_job_continues_without_repeating_its_work(run, houses):
    shutil.copytree(houses, SCANS)
    process = start(*STITCH, "--workers=1")
    first = Path(f"out/{TRAIN}/pano_skybox_color/{A}.jpg")
    while not first.exists() and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    finish(process, -signal.SIGKILL)
    written = first.stat().st_mtime_ns
    # What a kill between the two files of a pair leaves.
    Path(f"out/{TRAIN}/pano_skybox_color/{B}.jpg").unlink(missing_ok=True)
    Path(f"out/{TRAIN}/pano_skybox_color/.{B}.jpg.partial").write_text("half")
    Path(f"out/{TRAIN}/pano_depth/{B}.png").write_text("old")
    run(*STITCH)
    assert first.stat().st_mtime_ns == written
    assert [cv2.imread(path).shape for path in Path("out").glob("*/pano_*/*")] == [(1024, 2048, 3)] * 8

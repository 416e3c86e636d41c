import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import depth360
from depth360.data.depth_files import DepthEncoding, decode_depth
from depth360.data.rooms import Rooms
from depth360.errors import InputError
from depth360.inference.averaging import Averaging
from depth360.inference.photos import read_photo
from depth360.inference.prediction import resize_keeping_edges
from tests.support.commands import ROOT, read_csv, read_json
from tests.support.miniature import write

RGB, DEPTH, _ = Rooms("test", 1).read(0, 128)
XMP = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description {}</rdf:Description></x:xmpmeta>'


@pytest.fixture
def predict(run, trained):
    def predict(*arguments, status=0):
        return run("predict", *arguments, f"--ckpt_path={trained}/checkpoints/best.ckpt", status=status)

    return predict


def contents(folder):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_every_output_holds_the_same_depth(predict, trained):
    write("photos/day 1/Küche.v2.JPG", RGB)
    assert "value × 0.001 m" in predict("photos", "--out=out", "--exr")
    name = "out/day 1/Küche.v2"
    depth, png, exr = np.load(f"{name}.npy"), Image.open(f"{name}.png"), Path(f"{name}.exr")
    assert (depth.shape, depth.dtype, png.mode) == ((32, 64), np.float32, "I;16")
    assert np.abs(np.array(png) * float(png.info["metres_per_unit"]) - depth).max() < 0.00051
    np.testing.assert_array_equal(decode_depth(exr.read_bytes(), exr, DepthEncoding()).metres, depth)
    assert Image.open(f"{name}.preview.jpg").width == 768
    np.testing.assert_array_equal(
        depth360.predict("photos/day 1/Küche.v2.JPG", trained / "checkpoints/best.ckpt"), depth
    )


def test_depth_past_the_pngs_range_saturates(predict):
    write("a.png", RGB)
    assert "past their range" in predict("a.png", "--out=out", "--png_scale=0.00001", "--full_size")
    depth, png = np.load("out/a.npy"), np.array(Image.open("out/a.png"))
    assert depth.shape == png.shape == (128, 256)
    assert (depth > 0.66).any()
    assert (png[depth > 0.66] == 65535).all()


@pytest.mark.parametrize("averaged", [False, True])
def test_predict_test_and_score_agree(run, predict, trained, averaged):
    write("data/test/rgb/a.jpg", RGB)
    write("data/test/depth/a.npy", DEPTH)
    shutil.copytree(trained, "run", ignore=shutil.ignore_patterns("eval"))
    data = "--config=configs/data/folder.yaml", "--data.root=data", "--data.height=32"
    views = ["--evaluation.flip=true", "--evaluation.yaws=3"] * averaged
    run("test", "--ckpt_path=run/checkpoints/best.ckpt", *data, *views)
    predict("data/test/rgb", "--out=out", *["--flip", "--yaws=3"] * averaged)
    tested = np.load("run/eval/folder-test/predictions.npz")["prediction"][0]
    np.testing.assert_allclose(np.load("out/a.npy"), tested, atol=2e-5)
    run("score", "--pred=out", *data, "--out=scored", "--evaluation.panoramas=0")
    result, scored = read_json("run/eval/folder-test/metrics.json"), read_json("scored/metrics.json")
    assert scored["scores"]["standard"]["rmse"] == pytest.approx(result["scores"]["standard"]["rmse"], rel=1e-5)
    assert result["overrides"] == ({"evaluation.flip": True, "evaluation.yaws": 3} if averaged else {})
    run("compare", "run", "--out=report", "--no_pictures")
    assert read_csv("report/table.csv")[0]["row"] == "run" + ", flip True, yaws 3" * averaged


def test_averaging_undoes_each_view():
    rgb, bias = torch.rand(2, 3, 4, 8), torch.arange(8.0)
    depth = Averaging(flip=True, yaws=4)(lambda view: view[:, :1] + bias, rgb)
    torch.testing.assert_close(depth, rgb[:, :1] + 3.5)  # every column meets every bias once


def exif_turned(path, turn, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).transpose(turn).save(path, exif=exif, quality=95)


HABITS = {
    "a.JPG": lambda p: Image.fromarray(RGB).save(p, quality=95),
    "progressive.jpeg": lambda p: Image.fromarray(RGB).save(p, quality=95, progressive=True),
    "rgba.png": lambda p: Image.fromarray(RGB).convert("RGBA").save(p),
    "cmyk.jpg": lambda p: Image.fromarray(RGB).convert("CMYK").save(p, quality=95),
    "cmyk.tif": lambda p: Image.fromarray(RGB).convert("CMYK").save(p),
    "deep.png": lambda p: write(p, RGB.astype(np.uint16) * 257),
    "deep.TIFF": lambda p: write(p, RGB.astype(np.uint16) * 257),
    "a.webp": lambda p: Image.fromarray(RGB).save(p, quality=95),
    "quarter.jpg": lambda p: exif_turned(p, Image.Transpose.ROTATE_90, 6),
    "half.jpg": lambda p: exif_turned(p, Image.Transpose.ROTATE_180, 3),
    "quarter.png": lambda p: exif_turned(p, Image.Transpose.ROTATE_270, 8),
    "quarter.tif": lambda p: exif_turned(p, Image.Transpose.ROTATE_90, 6),
    "short.png": lambda p: write(p, cv2.resize(RGB, (256, 126))),
    "wide.jpg": lambda p: write(p, cv2.resize(RGB, (257, 128))),
    "whole.jpg": lambda p: Image.fromarray(RGB).save(
        p, xmp=XMP.format('GPano:CroppedAreaImageWidthPixels="256" GPano:FullPanoWidthPixels="256">').encode()
    ),
}


@pytest.mark.parametrize("name", HABITS)
def test_photos_read_alike_however_they_were_saved(name):
    HABITS[name](name)
    photo = read_photo(Path(name), 32)
    assert np.abs(photo.rgb - RGB.reshape(32, 4, 64, 4, 3).mean((1, 3))).mean() < 2.5
    assert photo.size == {"short.png": (126, 256), "wide.jpg": (128, 257)}.get(name, (128, 256))


def test_bad_photos_are_listed_and_stop_no_other(predict):
    write("in/good.jpg", RGB)
    Image.fromarray(RGB).convert("L").save("in/grey.png")
    write("in/ordinary.jpg", RGB[:, :170])
    write("in/portrait.jpg", RGB.transpose(1, 0, 2))
    cropped = "><GPano:CroppedAreaImageHeightPixels>128</GPano:CroppedAreaImageHeightPixels>"
    xmp = XMP.format(f"{cropped}<GPano:FullPanoHeightPixels>200</GPano:FullPanoHeightPixels>")
    Image.fromarray(RGB).save("in/cropped.jpg", xmp=xmp.encode())
    Image.fromarray(RGB).save("in/cylinder.jpg", xmp=XMP.format('GPano:ProjectionType="cylindrical">').encode())
    whole, huge = Path("in/good.jpg").read_bytes(), bytearray(Path("in/grey.png").read_bytes())
    huge[16:24] = struct.pack(">II", 60000, 30000)
    huge[29:33] = struct.pack(">I", zlib.crc32(huge[12:29]))
    others = {
        "cut.jpg": whole[: len(whole) // 2],
        "empty.png": b"",
        "huge.png": huge,
        "raw.DNG": b"x",
        "notes.txt": b"x",
    }
    for name, data in others.items():
        Path("in", name).write_bytes(data)
    Path("in/dangling.jpg").symlink_to("nowhere")

    printed = predict("in", "--out=out", "--batch_size=3", status=2)
    assert sorted(path.name for path in Path("out").glob("*.npy")) == ["good.npy", "grey.npy"]
    for reason in (
        *("ordinary.jpg: is 128×170", "portrait.jpg: is 256×128", "cropped.jpg: is cropped to 128 of 200"),
        *("cylinder.jpg: has the projection cylindrical", "cut.jpg: cannot be read", "empty.png: cannot be read"),
        *("huge.png: is too large", "raw.DNG: is in a format", "dangling.jpg: cannot be read", "failed (9)"),
    ):
        assert reason in printed


def test_equal_stems_never_collide_within_or_across_calls(predict, trained):
    photos = {"x/a.jpg": "a", "x/a.png": "x_a", "y/A.png": "y_A", "z/a.png": "z_a"}
    for shift, photo in enumerate(photos):
        write(photo, np.roll(RGB, 50 * shift, 1))
    assert "y/A.png -> out/y_A.*" in predict("x", "y", "x/a.jpg", "--out=out")
    predict("z/a.png", "--out=out")
    predict("x/a.png", "--out=out")
    assert len(list(Path("out").glob("*.npy"))) == 4
    model = depth360.load(trained / "checkpoints/best.ckpt")
    for photo, name in photos.items():
        np.testing.assert_allclose(np.load(f"out/{name}.npy"), depth360.predict(photo, model), atol=2e-5)


def test_results_among_the_photos_overwrite_nothing_and_are_no_photos(predict):
    write("in/a.png", RGB)
    write("in/b.jpg", RGB)
    write("in/b.npy", DEPTH)
    before = contents("in")
    predict("in", "--out=in")
    after = contents("in")
    assert before.items() < after.items()
    assert "2 of 2 photos" in predict("in", "--out=in")
    assert contents("in") == after


def test_a_rerun_spares_your_files_and_another_photos_results(predict):
    write("a.png", RGB)
    predict("a.png", "--out=out", "--exr")
    assert "usual name" not in predict("a.png", "--out=out") + predict("a.png", "--out=out", "--exr")
    Path("out/a.ply").write_text("mine")
    before = contents("out")
    predict("a.png", "--out=out", "--ply")
    assert before.items() < (before := contents("out")).items()
    write("a.png", RGB[::-1])
    predict("a.png", "--out=out")
    assert before.items() < contents("out").items()


def test_a_photo_past_pillows_own_limit_is_read(monkeypatch):
    write("a.jpg", RGB)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_photo(Path("a.jpg"), 32).size == (128, 256)
    assert Image.MAX_IMAGE_PIXELS == 100


def test_python_takes_arrays_of_every_kind(trained):
    write("a.png", RGB)
    model = depth360.load(trained / "checkpoints/best.ckpt")
    expected = depth360.predict("a.png", model)
    for image in (RGB, RGB / 255, RGB.astype(np.uint16) * 257, np.dstack([RGB, RGB[..., 0]]), Image.open("a.png")):
        np.testing.assert_array_equal(depth360.predict(image, model), expected)
    big_endian = Image.fromarray((RGB[..., 0].astype(np.uint16) * 257).astype(">u2"))
    np.testing.assert_array_equal(depth360.predict(big_endian, model), depth360.predict(RGB[..., 0], model))
    assert depth360.predict(RGB[..., 0], model, full_size=True).shape == (128, 256)
    for image, message in ((RGB.astype(float), r"floats in \[0, 1\]"), (RGB.T, "H×2H×3"), (RGB[:90], "twice as wide")):
        with pytest.raises(InputError, match=message):
            depth360.predict(image, model)


def test_loading_needs_no_lightning_and_builds_no_foreign_class(trained):
    checkpoint = torch.load(trained / "checkpoints/best.ckpt", weights_only=True)
    checkpoint["depth360"]["config"]["model"]["init_args"]["network"]["class_path"] = "intruder.Network"
    torch.save(checkpoint, "foreign.ckpt")
    with pytest.raises(InputError, match=r"--trust intruder\.Network"):
        depth360.load("foreign.ckpt")
    program = "import sys, depth360; print(depth360.load(sys.argv[1]).height, 'lightning' in sys.modules)"
    command = [sys.executable, "-c", program, trained / "checkpoints/best.ckpt"]
    assert subprocess.check_output(command, cwd=ROOT, text=True).split() == ["32", "False"]


@given(st.integers(5, 90), st.integers(-2, 2))
def test_resizing_invents_no_depth_between_surfaces(height, extra):
    depth = np.where(np.random.default_rng(0).random((16, 32)) < 0.5, 1, 1.5).astype(np.float32)
    assert set(np.unique(resize_keeping_edges(depth, (height, 2 * height + extra)))) == {1, 1.5}


def test_resizing_interpolates_surfaces_across_the_seam():
    def surface(height):
        v, u = (np.mgrid[:height, : 2 * height] + 0.5) * np.pi / height
        return (3 + 0.3 * np.sin(u) + 0.3 * np.cos(v)).astype(np.float32)

    np.testing.assert_allclose(resize_keeping_edges(surface(32), (200, 400)), surface(200), atol=1e-3)

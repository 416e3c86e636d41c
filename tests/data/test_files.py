import io
import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from depth360.data import files
from depth360.data.lists import read_list
from depth360.errors import InputError
from tests.support.miniature import content, write

GREY = np.arange(128, dtype=np.uint8).reshape(8, 16) * 2


def color_of(path):
    return files.decode_color(Path(path).read_bytes(), Path(path), 8)


def depth_of(path, scale=None):
    return files.without_holes(files.decode_depth(Path(path).read_bytes(), Path(path), scale))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "I;16"])
def test_colour_modes_read_alike(mode):
    image = Image.fromarray(GREY.astype(np.uint16) * 257) if mode == "I;16" else Image.fromarray(GREY).convert(mode)
    if "A" in mode:
        image.putalpha(7)
    image.save("a.png")
    assert_array_equal(color_of("a.png"), np.dstack([GREY] * 3))


def test_channel_order_in_8_and_16_bits():
    Image.new("RGB", (16, 8), (200, 100, 0)).save("a.png")
    write("b.png", np.full((8, 16, 3), (200 * 257, 100 * 257, 0), np.uint16))
    assert color_of("a.png")[0, 0].tolist() == color_of("b.png")[0, 0].tolist() == [200, 100, 0]


@pytest.mark.parametrize(
    ("name", "channels"), [("a.NPY", ""), ("a.exr", "Y"), ("a.exr", "BGR"), ("a.exr", "RGBZ"), ("a.exr", "RA")]
)
def test_float_depth_is_metres_and_codes_are_holes(name, channels):
    depth = content("a")[1]
    depth[0, :5] = np.nan, np.inf, -np.inf, 1e10, -1
    write(name, depth, channels)
    depth[0, :5] = 0
    assert_array_equal(depth_of(name, scale=0.001), depth)


def test_integer_depth_is_scaled():
    write("a.png", np.array([[0, 1500, 65535, 65534]] * 2, np.uint16))
    np.testing.assert_allclose(depth_of("a.png", 0.001)[0], [0, 1.5, 0, 65.534], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("a.png", GREY, "uint8 values, too coarse"),
        ("a.png", GREY.astype(np.uint16), "Give data.depth_scale"),
        ("a.npy", GREY.astype(np.int32), "Give data.depth_scale"),
        ("a.npy", np.ones((8, 8)), "twice as wide"),
        ("a.npy", np.arange(384.0).reshape(8, 16, 3), "one channel"),
    ],
)
def test_unusable_depth_is_refused_by_name(name, array, message):
    write(name, array)
    with pytest.raises(InputError, match=f"^{name}: .*{message}"):
        depth_of(name)


@pytest.mark.parametrize("kept", [0, 0.1, 0.7])
@pytest.mark.parametrize("name", ["rgb.jpg", "rgb.png", "depth.exr", "depth.npy"])
def test_truncated_files_are_refused_by_name(name, kept):
    noise = np.random.default_rng(0).random((64, 128), np.float32)
    write(name, (255 * noise).astype(np.uint8) if "rgb" in name else noise)
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: int(kept * len(data))])
    with pytest.raises(InputError, match=f"^{name}: cannot be read"):
        color_of(name) if "rgb" in name else depth_of(name)


class Toucher:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


def test_a_depth_file_runs_no_code():
    np.save("a.npy", np.array([Toucher()]))
    Path("b.npy").write_bytes(pickle.dumps(Toucher()))
    for name in ("a.npy", "b.npy"):
        with pytest.raises(InputError, match="cannot be read"):
            depth_of(name)
    assert not Path("touched").exists()


@pytest.mark.parametrize("height", [12300, 40000])
def test_an_oversized_image_is_refused_from_its_header(height):
    Image.new("L", (2, 1)).save(buffer := io.BytesIO(), "PNG")
    data = bytearray(buffer.getvalue())
    data[16:24] = struct.pack(">II", 2 * height, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InputError, match="Reduce it to 12288×24576"):
        files.decode_color(bytes(data), Path("a.png"), 8)


@given(st.integers(8, 120), st.integers(8, 120))
def test_resizing_invents_no_depth_and_keeps_it_under_its_colour(source, height):
    columns = np.tile(np.arange(2 * source), (source, 1))
    depth = files.resize_depth(columns.astype(np.float32), height)
    centres = (np.arange(2 * height) + 0.5) * source / height - 0.5
    assert np.isin(depth, columns).all()
    assert np.abs(depth - centres).max() <= 0.5 + 1e-9
    assert np.abs(files.resize_color(np.dstack([columns] * 3).astype(np.uint8), height)[..., 0] - centres).max() <= 1


@pytest.mark.parametrize(
    "text",
    [
        "my é/a 1.png my é/a 1.exr\nb.JPG b.npy",
        "\ufeffmy é\\a 1.png\tmy é\\a 1.exr\r\n\r\n# a comment\r\n  b.JPG   b.npy  \r\n\r\n",
        '"my é/a 1.png","my é/a 1.exr"\n,\nb.JPG;b.npy\n',
        "my é/a 1.png my é/a 1.exr my é/labels.png\nb.JPG b.npy cut/sho",
        "my é/a 1.png r.png u.png my é/a 1.exr r.exr u.exr n.exr n.exr n.exr\nb.JPG b.npy\n",
    ],
)
def test_lists_read_alike_however_they_were_saved(text):
    Path("list.txt").write_bytes(text.encode())
    assert [entry[:2] for entry in read_list(Path("list.txt"))] == [
        ("my é/a 1.png", "my é/a 1.exr"),
        ("b.JPG", "b.npy"),
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a.png a.exr\n\nb_color_0_Le", "line 3.*cut short"),
        (b"a_color_0_Left_Down_0.0.png a_color_0_Right_0.0.png a_col", "line 1"),
        (b"\n\n", "is empty"),
        ("a.png a.exr".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_bad_lists_are_refused(data, message):
    Path("list.txt").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_list(Path("list.txt"))

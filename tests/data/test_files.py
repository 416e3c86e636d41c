import io
import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from depth360.data import files
from depth360.data.depth_files import DepthEncoding, decode_depth, without_holes
from depth360.data.depth_resize import is_sparse, resize_depth, resize_sparse_depth
from depth360.data.lists import read_list
from depth360.errors import InputError
from depth360.geometry.sphere import pixel_directions
from tests.support.miniature import content, write

GREY = np.arange(128, dtype=np.uint8).reshape(8, 16) * 2


def color_of(path):
    return files.decode_color(Path(path).read_bytes(), Path(path), 8)


def depth_of(path, scale=None, **encoding):
    return without_holes(decode_depth(Path(path).read_bytes(), Path(path), DepthEncoding(scale, **encoding)).metres)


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
    ("name", "channels"),
    [
        ("a.NPY", ""),
        ("a.npz", ""),
        ("a.TIF", ""),
        ("a.pfm", ""),
        ("a.exr", "Y"),
        ("a.exr", "BGR"),
        ("a.exr", "RGBZ"),
        ("a.exr", "RA"),
    ],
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
@pytest.mark.parametrize(
    "name", ["rgb.jpg", "rgb.png", "rgb.tif", *(f"depth.{s}" for s in ("exr", "npy", "npz", "tif", "pfm"))]
)
def test_truncated_files_are_refused_by_name(name, kept):
    noise = np.random.default_rng(0).random((64, 128), np.float32)
    write(name, (255 * noise).astype(np.uint8) if "rgb" in name else noise)
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: int(kept * len(data))])
    with pytest.raises(InputError, match=f"^{name}: cannot be read"):
        color_of(name) if "rgb" in name else depth_of(name)


DEPTH = content("a")[1]
COLOR = dict(zip("RGB", np.random.default_rng(0).random((3, *DEPTH.shape), np.float32), strict=True))


def layer(name, channels):
    return {f"{name}.{letter}": pixels for letter, pixels in channels.items()}


def write_exr(*parts):
    """Each part is a dict of channels, or a name and that."""
    named = [part if isinstance(part, tuple) else ("", part) for part in parts]
    OpenEXR.File(
        [OpenEXR.Part({}, {k: v.copy() for k, v in channels.items()}, name) for name, channels in named]
    ).write("a.exr")


VECTOR = dict(zip("XYZ", COLOR.values(), strict=True))
GREY_DEPTH = dict.fromkeys("RGB", DEPTH)
BLENDER = layer("ViewLayer.Combined", COLOR) | layer("ViewLayer.Normal", VECTOR) | {"ViewLayer.Mist.Z": COLOR["R"]}


@pytest.mark.parametrize(
    "parts",
    [
        [("rgba", COLOR), ("second", {"Z": DEPTH})],
        [("rgba", COLOR), ("depth", GREY_DEPTH)],
        [("normal", VECTOR), ("depth", {"Z": DEPTH})],
        [BLENDER | {"ViewLayer.Depth.Z": DEPTH, "ViewLayer.Denoising Depth.Z": DEPTH + 1}],
        [("Combined", layer("Combined", COLOR)), ("Depth", {"Depth.V": DEPTH})],
        [COLOR | layer("FinalImageMovieRenderQueue_WorldDepth", GREY_DEPTH | {"A": COLOR["R"]})],
        [COLOR | {"depth": DEPTH}],
        [{"R": DEPTH, "G": 0 * DEPTH, "B": 0 * DEPTH}],
        [{"Z": DEPTH.astype(np.float16)}],
    ],
)
def test_depth_is_found_by_name_in_any_part_or_layer(parts):
    write_exr(*parts)
    assert_array_equal(depth_of("a.exr"), DEPTH)


@pytest.mark.parametrize(
    ("channels", "message", "choice"),
    [
        (COLOR | {"R": DEPTH}, "a colour is no depth", "R"),
        (VECTOR | {"Z": DEPTH}, "none of which is named as depth", "Z"),
        (BLENDER | {"ViewLayer.Range.V": DEPTH}, "ViewLayer.Mist.Z.*none of which", "Range"),
        ({"left.Depth.Z": DEPTH, "right.Depth.Z": DEPTH + 1}, "any of left.Depth.Z, right.Depth.Z", "left.Depth.Z"),
    ],
)
def test_any_other_channel_is_the_users_choice(channels, message, choice):
    write_exr(channels)
    with pytest.raises(InputError, match=f"^a.exr: .*{message}.*data.depth_channel"):
        depth_of("a.exr")
    with pytest.raises(InputError, match="has no channel Q"):
        depth_of("a.exr", channel="Q")
    assert_array_equal(depth_of("a.exr", channel=choice), DEPTH)


def test_an_archives_depth_is_found_by_name_or_chosen():
    np.savez("a.npz", rgb=COLOR["R"], depth_sensor=DEPTH[..., None])
    np.savez("b.npz", COLOR["R"], DEPTH)
    np.save("c.npy", np.dstack([*COLOR.values(), DEPTH]))
    assert_array_equal(depth_of("a.npz"), DEPTH)
    for name, choice in (("b.npz", "arr_1"), ("c.npy", "A")):
        with pytest.raises(InputError, match="choose its channel"):
            depth_of(name)
        assert_array_equal(depth_of(name, channel=choice), DEPTH)


@pytest.mark.parametrize(("order", "scale"), [("<", b"-1.0"), (">", b"1.0")])
def test_pfm_rows_run_upwards_in_either_byte_order(order, scale):
    Path("a.pfm").write_bytes(b"Pf\n32 16\n" + scale + b"\n" + DEPTH[::-1].astype(f"{order}f4").tobytes())
    assert_array_equal(depth_of("a.pfm"), DEPTH)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_colour_and_depth_are_turned_upright_alike(orientation, suffix):
    stored = np.ascontiguousarray(GREY.T if orientation > 4 else GREY)
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(stored).save(f"rgb.{suffix}", exif=exif)
    Image.fromarray(stored.astype(np.uint16)).save(f"depth.{suffix}", exif=exif)
    turned_over = {2: 1, 3: (0, 1), 4: 0, 6: 1, 7: (0, 1), 8: 0}.get(orientation, ())
    assert_array_equal(color_of(f"rgb.{suffix}")[..., 0], np.flip(GREY, turned_over))
    assert_array_equal(depth_of(f"depth.{suffix}", 1.0), np.flip(GREY, turned_over))


@pytest.mark.parametrize(("name", "pixels"), [("a.tif", np.dstack([DEPTH] * 3)), ("a.tif", DEPTH), ("a.exr", DEPTH)])
def test_float_colour_is_unsupported_and_not_damaged(name, pixels):
    write(name, pixels)
    with pytest.raises(InputError, match=f"^{name}: .*unsupported for colour. Export"):
        color_of(name)


def test_scaled_floats_keep_their_codes_for_missing():
    write("a.exr", np.array([[250, 65504]], np.float16))
    write("b.npy", np.array([[250, 65535, 1, 1]] * 2, np.float32))
    assert depth_of("a.exr", float_scale=0.01).tolist() == [[2.5, 0]]
    assert depth_of("b.npy", float_scale=0.01)[0, :2].tolist() == [2.5, 0]


def test_depth_along_the_axes_of_cube_faces_is_converted():
    write("a.npy", np.full((32, 64), 2, np.float32))  # so the camera is at the centre of a cube, 2 m from each wall
    points = depth_of("a.npy", kind="cube_face")[..., None] * pixel_directions(32)
    np.testing.assert_allclose(np.abs(points).max(2), 2, rtol=1e-6)


def test_an_oversized_array_is_refused_from_its_header():
    with Path("a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (40000, 80000)})
    with pytest.raises(InputError, match="Reduce it to"):
        depth_of("a.npy")


@given(st.integers(8, 60), st.integers(4, 30), st.integers(0, 99))
def test_each_pixel_keeps_the_sparse_point_nearest_its_centre(source, height, seed):
    rng = np.random.default_rng(seed)
    depth = (rng.uniform(1, 9, (source, 2 * source)) * (rng.random((source, 2 * source)) < 0.1)).astype(np.float32)
    assert is_sparse(depth > 0)
    resized = resize_sparse_depth(depth, height)
    points = (np.argwhere(depth) + 0.5) * height / source
    for pixel in np.unique(points.astype(int), axis=0):
        inside = (points.astype(int) == pixel).all(1)
        distance = np.linalg.norm(points - pixel - 0.5, axis=1)
        assert resized[*pixel] in depth[depth > 0][inside & (distance <= distance[inside].min() + 1e-9)]
    assert np.isin(resized, depth).all()


def test_depth_with_holes_is_not_sparse():
    measured = np.random.default_rng(0).random((64, 128)) < 0.9
    measured[:24] = measured[-24:] = False
    assert not is_sparse(measured)


class Toucher:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


def test_a_depth_file_runs_no_code():
    np.save("a.npy", np.array([Toucher()]))
    Path("b.npy").write_bytes(pickle.dumps(Toucher()))
    np.savez("c.npz", np.array([Toucher()]))
    for name in ("a.npy", "b.npy", "c.npz"):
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
    depth = resize_depth(columns.astype(np.float32), height)
    centres = (np.arange(2 * height) + 0.5) * source / height - 0.5
    assert np.isin(depth, columns).all()
    assert np.abs(depth - centres).max() <= 0.5 + 1e-9
    assert np.abs(files.resize_color(np.dstack([columns] * 3).astype(np.uint8), height)[..., 0] - centres).max() <= 1


@pytest.mark.parametrize(
    "text",
    [
        "my é/a 1.png my é/a 1.exr\nb.JPG b.npy",
        "\ufeffmy é\\a 1.png\tmy é\\a 1.exr\r\n\r\n# a comment\r\n  b.JPG   b.npy  \r\n\r\n",
        'sep=,\n"RGB_path","Depth_path"\n"my é/a 1.png","my é/a 1.exr"\n,\nb.JPG;b.npy\n',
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

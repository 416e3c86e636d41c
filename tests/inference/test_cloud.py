import io
import socket
import urllib.request
from pathlib import Path

import cv2
import numpy as np
import pytest
from plyfile import PlyData

from depth360.data.rooms import materials
from depth360.data.rooms.raycast import cast
from depth360.data.rooms.scene import Piece, Scene
from depth360.inference.cloud import CloudFilter, as_ply, point_cloud
from depth360.inference.viewer import serve
from tests.support.miniature import write

HEIGHT = 128
# A pixel that looks straight at each wall of a box room, the wall's distance, and where it must lie in the cloud.
WALLS = {
    (64, 128): (4.0, (0, 1, 0)),  # the panorama's centre is ahead,
    (64, 192): (1.0, (1, 0, 0)),  # and a quarter of its width to the right is to the right
    (64, 0): (3.0, (0, -1, 0)),
    (64, 64): (2.0, (-1, 0, 0)),
    (0, 0): (1.2, (0, 0, 1)),
    (127, 0): (1.5, (0, 0, -1)),
}


def box_room():
    """Rendered depth, and colour whose red channel numbers the walls."""
    room, inside = Piece(), [(-2, 1), (-1.5, 1.2), (-3, 4)]
    for axis, (low, high) in enumerate(inside):
        for slab in ((low - 1, low), (high, high + 1)):
            room.box(*[slab if k == axis else (-9, 9) for k in range(3)], materials.plain((1, 1, 1)))
    depth, hit = cast(Scene(room.solids, [], (0, 0, 0), 0, 1), (0, 0, 0), 0.0, HEIGHT)
    return depth, np.dstack([hit, 0 * hit + 100, 0 * hit + 200]).astype(np.uint8)


def read_back(content):
    ply = PlyData.read(io.BytesIO(content))
    assert not ply.text
    return (np.column_stack([ply["vertex"][key] for key in keys]) for keys in ("xyz", ("red", "green", "blue")))


def test_a_box_room_has_flat_unmirrored_walls():
    depth, rgb = box_room()
    points, colors = read_back(as_ply(*point_cloud(depth, rgb, CloudFilter())))
    assert len(points) == depth.size
    for pixel, (distance, direction) in WALLS.items():
        assert depth[pixel] == pytest.approx(distance, rel=1e-3)
        np.testing.assert_allclose(points[(colors == rgb[pixel]).all(1)] @ direction, distance, atol=1e-5)


def test_flying_pixels_go_also_at_the_seam():
    depth = np.full((HEIGHT, 2 * HEIGHT), 4, np.float32)
    depth[40:80, :60] = 1
    depth = cv2.blur(np.tile(depth, 3), (3, 3))[:, 2 * HEIGHT : 4 * HEIGHT]

    def flying(rules):
        distance = np.linalg.norm(point_cloud(depth, np.zeros((*depth.shape, 3), np.uint8), rules)[0], axis=1)
        assert len(distance) > 0.95 * depth.size
        return ((distance > 1.01) & (distance < 3.6)).sum()

    assert flying(CloudFilter(edge_angle=0)) > 350
    assert flying(CloudFilter()) == 0


def test_thinning_keeps_one_point_in_every_occupied_cube():
    points, thinned = (point_cloud(*box_room(), CloudFilter(voxel=voxel))[0] for voxel in (0, 0.23))
    assert sorted(map(tuple, np.floor(thinned / 0.23))) == sorted(set(map(tuple, np.floor(points / 0.23))))


def test_nadir_and_mask(run, trained):
    write("in/a.png", box_room()[1])
    write("in/mask.png", np.tile(np.repeat([0, 255], 20), (20, 1)).astype(np.uint8))
    options = "--nadir=45", "--mask=in/mask.png", "--edge_angle=0", f"--ckpt_path={trained}/checkpoints/best.ckpt"
    assert "1 of 1 photos" in run("predict", "in", "--out=out", *options)
    points, _ = read_back(Path("out/a.ply").read_bytes())
    assert len(points) == (np.load("out/a.npy")[:24, 32:] > 0.0011).sum() > 0
    assert (points[:, 0] > 0).all()
    assert (points[:, 2] > -np.hypot(points[:, 0], points[:, 1])).all()


def test_the_viewer_serves_on_loopback(run):
    Path("a.ply").write_bytes(as_ply(*point_cloud(*box_room(), CloudFilter())))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = serve([Path("a.ply")], port)
    try:
        assert server.get_host() == "127.0.0.1"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"<html" in opener.open(f"http://127.0.0.1:{server.get_port()}").read()
    finally:
        server.stop()
    Path("b.ply").write_text("no cloud")
    assert "b.ply: cannot be read" in run("view", "b.ply", status=2)

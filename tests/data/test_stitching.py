"""The stitcher's geometry, against an independent renderer and values worked out by hand."""

import numpy as np
import pytest

from depth360.data.stitching.cameras import Camera, parse_conf, place_cameras
from depth360.data.stitching.depth import stitch_depth
from depth360.data.stitching.skybox import stitch_color
from depth360.errors import InputError
from tests.support import matterport

# It looks at the panorama's middle. UniFuse crops its view to 1200×960.
AHEAD = Camera(np.array([[1000, 0, 600], [0, 1000, 480], [0, 0, 1.0]]), np.eye(3), np.zeros(3))


def wall(metres):
    return np.full((1024, 1280), 4000 * metres, np.uint16)


def depth_at(depth, longitude, latitude):
    """A 180-row panorama's value at angles in degrees that end in .5, which are its pixel centres."""
    return int(depth[int(90 - latitude), int(180 + longitude)])


def scans(text):
    return parse_conf(text.encode())["a"]


# At longitude 25.5° and latitude 15.5°, X = tan 25.5° = 0.47698 and Y = tan 15.5° / cos 25.5° = 0.30726.
@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("exact", 9198),  # 8000 / (cos 25.5° cos 15.5°)
        ("unifuse", 8982),  # 8000 √(1 + (476.98 / 1200)² + (307.26 / 960)²)
    ],
)
def test_z_depth_becomes_distance_along_the_ray(mode, expected):
    assert depth_at(stitch_depth([wall(2)], [AHEAD], mode, 180), 25.5, 15.5) == expected


# At latitude 0.5° the ray passes 8.7 rows above the principal point.
@pytest.mark.parametrize(("mode", "row"), [("exact", 1023 - 480 - 9), ("unifuse", 480 - 9)])
def test_cy_counts_from_the_bottom_except_for_unifuse(mode, row):
    view = wall(0)
    view[row, 609] = 8000
    depth = stitch_depth([view], [AHEAD], mode, 180)
    assert np.argwhere(depth).tolist() == [[89, 180]]


def test_only_unifuse_crops_a_view():
    column_at_1250 = 33.5, 0.5
    assert depth_at(stitch_depth([wall(2)], [AHEAD], "exact", 180), *column_at_1250) == 9594
    assert depth_at(stitch_depth([wall(2)], [AHEAD], "unifuse", 180), *column_at_1250) == 0


@pytest.mark.parametrize("mode", ["exact", "unifuse"])
def test_views_are_averaged_without_their_holes_and_far_depth_saturates(mode):
    depth = stitch_depth([wall(2), wall(0), wall(3)], [AHEAD] * 3, mode, 180)
    assert depth_at(depth, 0.5, 0.5) == 10001
    assert depth_at(depth, 179.5, 0.5) == 0  # the same line, behind the camera
    assert depth_at(stitch_depth([wall(16)], [AHEAD], mode, 180), 25.5, 15.5) == 65535


def test_exact_depth_is_measured_from_the_middle_of_the_tripod():
    three_centimetres_ahead = AHEAD._replace(origin=np.array([0, 0, -0.03]))
    depth = stitch_depth([wall(2)], [three_centimetres_ahead], "exact", 180)
    assert depth_at(depth, 25.5, 15.5) == 9336  # 8120 / (cos 25.5° cos 15.5°)


def test_a_camera_beside_the_middle_sees_with_parallax():
    three_centimetres_left = AHEAD._replace(origin=np.array([0.03, 0, 0]))
    view = wall(2)
    view[534, 624] = 8040  # 8.7 columns from the principal point for the ray, and 15 more for 3 cm at 2 m
    assert depth_at(stitch_depth([view], [three_centimetres_left], "exact", 180), 0.5, 0.5) == 8041


def test_every_ray_finds_its_place_on_the_skybox():
    """Each face's colour is the direction in which it is seen, so the panorama's colour must be its own ray."""
    steps = (2 * np.arange(64) + 1) / 64 - 1
    rays = matterport.plane(steps, -steps)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    faces = [np.float32(rays @ matterport.looking(*turn).as_matrix().T) for turn in matterport.FACES]
    error = np.abs(stitch_color(faces, 64) - matterport.sphere(64))
    assert error.mean() < 2e-4  # half a pixel off would give 0.004
    assert error.max() < 0.01  # at the faces' edges, which are clamped


def test_poses_in_the_convention_of_the_distorted_images_are_refused():
    y_down = {
        view: scan._replace(pose=scan.pose * (1, -1, -1, 1)) for view, scan in scans(matterport.conf("a")).items()
    }
    with pytest.raises(InputError, match="does not describe Matterport's rig: d0_0 is turned"):
        place_cameras(y_down)


def test_a_damaged_line_of_intrinsics_does_not_lend_a_camera_those_of_another():
    first, second, third = matterport.conf("a").split("\nintrinsics_matrix")[1:]
    text = f"intrinsics_matrix{first}\nintrin#ics_matrix{second}\nintrinsics_matrix{third}"
    with pytest.raises(InputError, match=r"for d1_0, d1_1, d1_2, d1_3, d1_4, d1_5\. "):
        place_cameras(scans(text))

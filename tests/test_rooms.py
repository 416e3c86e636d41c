import numpy as np
import pytest

from depth360.data.rooms import Rooms
from depth360.data.rooms.materials import plain
from depth360.data.rooms.raycast import cast
from depth360.data.rooms.scene import Bounds, Light, Lighting, Piece, Scene, Shape
from depth360.data.rooms.shading import shade
from tests import oracle


def inside_any(scene, points):
    """Whether each of n points lies in some solid, from the solids' definitions alone."""
    inside = np.zeros(len(points), bool)
    for solid in scene.solids:
        dx, dy, dz = (points - solid.centre).T
        cos, sin = np.cos(solid.yaw), np.sin(solid.yaw)
        x, y, z = np.abs([dx * cos - dz * sin, dy, dx * sin + dz * cos]) / np.array(solid.half)[:, None]
        size = {Shape.BOX: np.maximum(np.maximum(x, z), y), Shape.CYLINDER: np.maximum(np.hypot(x, z), y)}
        inside |= size.get(solid.shape, np.sqrt(x * x + y * y + z * z)) <= 1
    return inside


@pytest.mark.parametrize(("index", "height"), [(0, 32), (1, 31), (2, 32)])
def test_depth_is_the_distance_to_the_first_surface(index, height):
    rooms = Rooms("train", 3)
    scene, depth = rooms.scene(index), rooms.read(index, height).depth.reshape(-1, 1)
    x, y, z = oracle.erp_directions(height).numpy().reshape(-1, 3).T
    cos, sin = np.cos(scene.heading), np.sin(scene.heading)
    rays = np.stack([x * cos + z * sin, y, z * cos - x * sin], 1)
    assert inside_any(scene, scene.camera + rays * (depth + 2e-5)).all()
    for share in np.linspace(0, 1, 12):
        assert not inside_any(scene, scene.camera + rays * (share * (depth - 2e-5))).any()


def test_an_obstacle_casts_a_shadow_away_from_the_lamp():
    def floor_brightness(obstacle):
        piece, grey = Piece(), plain((0.5, 0.5, 0.5))
        piece.box((-9, 9), (-1, 0), (-9, 9), grey)
        piece.box((-9, 9), (3, 4), (-9, 9), grey)
        for side in (-1, 1):
            piece.box((4 * side, 5 * side), (-1, 4), (-9, 9), grey)
            piece.box((-9, 9), (-1, 4), (4 * side, 5 * side), grey)
        if obstacle:
            piece.box((0.7, 1.3), (1.2, 1.3), (-0.3, 0.3), grey)  # halfway between the lamp and the nadir
        lighting = Lighting(Bounds((-5, 5), (0, 3), (-5, 5)), (0.2, 0.2, 0.2), [Light((2, 2.5, 0), (2, 2, 2))])
        scene = Scene(piece.solids, [lighting], (0, 1.5, 0), 0.0, 0.2)
        return shade(scene, *cast(scene, scene.camera, 0.0, 32))[-1].mean()

    assert floor_brightness(obstacle=True) < 0.7 * floor_brightness(obstacle=False)


def test_houses_are_closed_varied_and_not_lit_from_the_camera():
    rooms = Rooms("train", 60)
    scenes, panoramas = [rooms.scene(k) for k in range(60)], [rooms.read(k, 24) for k in range(60)]
    assert all(np.isfinite(p.depth).all() and 0.25 < p.depth.min() < p.depth.max() < 15 for p in panoramas)
    heights = [scene.camera[1] for scene in scenes]
    assert 1.2 <= min(heights) < 1.3 and 1.7 < max(heights) <= 1.8
    assert len({len(scene.lighting) for scene in scenes}) >= 3
    lights = [(s.camera, light.position) for s in scenes for room in s.lighting for light in room.lights]
    assert min(np.linalg.norm(np.subtract(*pair)) for pair in lights) >= 1
    correlations = [np.corrcoef(p.rgb.mean(2).ravel(), np.log(p.depth).ravel())[0, 1] for p in panoramas]
    assert abs(np.mean(correlations)) < 0.15


def test_a_house_depends_on_seed_split_and_index_alone():
    cameras = [
        Rooms(split, 5, seed).scene(k).camera for split in ("train", "val", "test") for seed in (0, 1) for k in range(5)
    ]
    assert len(set(cameras)) == 30
    first, again = Rooms("val", 5).read(3, 16), Rooms("val", 50).read(3, 16)
    np.testing.assert_array_equal(first.rgb, again.rgb)
    # Every third pixel centre at three times the height is a pixel centre of the smaller picture.
    np.testing.assert_allclose(Rooms("val", 5).read(3, 48).depth[1::3, 1::3], first.depth, rtol=1e-5)

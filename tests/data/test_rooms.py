import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from depth360.data.augment import Augmentation, tilted
from depth360.data.rooms import Rooms
from depth360.data.rooms.materials import plain
from depth360.data.rooms.raycast import cast
from depth360.data.rooms.realism import FEATURES
from depth360.data.rooms.scene import Bounds, Light, Lighting, Piece, Pose, Scene, Shape
from depth360.data.rooms.shading import shade
from tests.support import oracle


def inside_any(scene, points):
    """Whether each of n points lies in some solid, from the solids' definitions alone."""
    inside = np.zeros(len(points), bool)
    for solid in scene.solids:
        axes = Rotation.from_euler("xy", [solid.pitch, solid.yaw]).as_matrix()
        x, y, z = np.abs((points - solid.centre) @ axes / solid.half).T
        size = {Shape.BOX: np.maximum(np.maximum(x, z), y), Shape.CYLINDER: np.maximum(np.hypot(x, z), y)}
        inside |= size.get(solid.shape, np.sqrt(x * x + y * y + z * z)) <= 1
    return inside


@pytest.mark.parametrize(
    ("index", "height", "realism"), [(0, 32, ()), (1, 31, ()), (0, 32, FEATURES), (3, 32, FEATURES)]
)
def test_depth_is_the_distance_to_the_first_surface(index, height, realism):
    rooms = Rooms("train", 4, realism=realism)
    scene, depth = rooms.scene(index), rooms.read(index, height).depth.reshape(-1, 1)
    x, y, z = oracle.erp_directions(height).numpy().reshape(-1, 3).T
    cos, sin = np.cos(scene.heading), np.sin(scene.heading)
    rays = np.stack([x * cos + z * sin, y, z * cos - x * sin], 1)
    assert inside_any(scene, scene.camera + rays * (depth + 2e-5)).all()
    for share in np.linspace(0, 1, 12):
        assert not inside_any(scene, scene.camera + rays * (share * (depth - 2e-5))).any()


@pytest.mark.parametrize("shape", Shape)
def test_leaning_solids_are_hit_where_they_are(shape):
    strut, piece = Piece(), Piece()
    strut.strut((-0.6, 0.8), (-0.9, 0.7), (1.2, 1.9), 0.5, plain((0.5, 0.5, 0.5)), shape)
    piece.add(strut, Pose(0.1, -0.2, 2.9))  # across the seam
    scene, rays = Scene(piece.solids, [], (0, 0, 0), 0.0, 0.2), oracle.erp_directions(32).numpy().reshape(-1, 3)
    marched = np.stack([inside_any(scene, rays * step) for step in np.arange(0, 3, 0.002)])
    depth, seen = cast(scene, scene.camera, 0.0, 32)[0].ravel(), marched.any(0)
    assert seen.sum() > 40 and (np.isfinite(depth) != seen).sum() <= 1
    np.testing.assert_allclose(depth[seen], 0.002 * marched.argmax(0)[seen], atol=0.0021)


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


def test_plain_rooms_are_those_that_stored_runs_were_trained_on():
    rooms = Rooms("train", 3)
    assert rooms.key == "rooms 1 0"
    means = [(p.rgb.mean(), p.depth.mean()) for p in (rooms.read(index, 16) for index in range(3))]
    np.testing.assert_allclose(means, [(113.55, 1.7213), (109.11, 1.5776), (157.08, 2.0172)], rtol=1e-3)


def test_realistic_houses_are_closed_spare_the_camera_and_are_not_lit_from_it():
    rooms = Rooms("train", 40, realism=FEATURES, supersample=False)
    panoramas = [rooms.read(k, 24) for k in range(40)]
    assert all(0.2 < p.depth.min() < p.depth.max() < 25 and p.rgb.std() > 5 for p in panoramas)
    assert not any(inside_any(scene, np.array([scene.camera])) for scene in map(rooms.scene, range(10)))
    correlations = [np.corrcoef(p.rgb.mean(2).ravel(), np.log(p.depth).ravel())[0, 1] for p in panoramas]
    assert abs(np.mean(correlations)) < 0.15


def test_each_feature_changes_the_picture_and_the_cache_key_and_textures_no_depth():
    sources = [Rooms("val", 1, realism=realism) for realism in [(), *zip(FEATURES)]]
    plain, *others = (source.read(0, 16) for source in sources)
    assert len({source.key for source in sources}) == len(sources)
    assert all((other.rgb != plain.rgb).mean() > 0.2 for other in others)
    np.testing.assert_array_equal(others[FEATURES.index("textures")].depth, plain.depth)
    assert Rooms("val", 1, realism=FEATURES[::-1]).key == Rooms("val", 1, realism=FEATURES).key


def test_a_tilted_panorama_is_the_room_seen_by_a_leaning_camera():
    rays = oracle.erp_directions(128).numpy()
    depth = (2 + rays[..., 1]).astype(np.float32)  # it grows towards the zenith
    rgb, leaning = tilted((100 + 100 * rays).astype(np.uint8), depth, np.radians(30), longitude=0)  # about +z
    up = rays[..., 1] * np.cos(np.radians(30)) + rays[..., 0] * np.sin(np.radians(30))
    np.testing.assert_allclose(leaning, 2 + up, atol=0.015)
    np.testing.assert_allclose(rgb[..., 1], 100 + 100 * up, atol=2)
    assert np.isin(leaning, depth).all()


@pytest.mark.parametrize(("fault", "rows"), [("noise", slice(30, 34)), ("blank_poles", slice(2))])
def test_a_cameras_faults_repeat_from_a_seed_and_leave_the_depth(fault, rows):
    room, augment = Rooms("val", 1).read(0, 64), Augmentation("none", False, 0, **{fault: 1})
    (rgb, depth), again, other = (augment(room.rgb, room.depth, np.random.default_rng(seed)) for seed in (4, 4, 5))
    np.testing.assert_array_equal(depth, room.depth)
    np.testing.assert_array_equal(rgb, again[0])
    assert (rgb != other[0]).any() and (rgb[rows] != room.rgb[rows]).mean() > 0.3
    assert np.abs(rgb[16:48].astype(int) - room.rgb[16:48]).mean() < 15

"""Generated rooms, rendered into the format of Matterport3D's download. Nothing here comes from the stitcher.

The world and the tripod are right-handed with z up. The middle of the panorama looks along the tripod's +y.
"""

import shutil
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from depth360.data.rooms import Rooms
from depth360.data.rooms.raycast import cast

SKYBOX = "matterport_skybox_images"
DEPTH = "undistorted_depth_images"
CAMERAS = "undistorted_camera_parameters"
FACES = (-90, 90), (-90, 0), (0, 0), (90, 0), (180, 0), (-90, -90)  # yaw and pitch in degrees
TRIPOD = Rotation.from_euler("xyz", (4, -3, 70), degrees=True)  # tilted by 5°
# For each camera: pitch and roll in degrees, metres ahead of the tripod's axis and above its middle, and fx, fy, cx, cy
# of a 1024×1280 view.
RIG = (
    (41.5, 0.6, 0.015, -0.033, (1076, 1070, 634.3, 521.6)),
    (0, 0, 0.004, 0, (1072, 1079, 627.2, 499.8)),
    (-42, -0.8, 0.015, 0.033, (1074, 1068, 648.7, 524.4)),
)


def looking(yaw, pitch, roll=0):
    """A camera that looks along its −z, turned right by ``yaw`` and up by ``pitch`` from the tripod's +y."""
    return Rotation.from_euler("ZXZ", (-yaw, 90 + pitch, roll), degrees=True)


def rig(shrink=1):
    """Each view's name, (fx, fy, cx, cy), camera-to-world rotation, and position from the middle of the tripod."""
    for camera, (pitch, roll, ahead, above, (fx, fy, cx, cy)) in enumerate(RIG):
        intrinsics = fx / shrink, fy / shrink, (cx + 0.5) / shrink - 0.5, (cy + 0.5) / shrink - 0.5
        for step in range(6):
            yaw = 60 * step - 30
            position = TRIPOD.apply((ahead * np.sin(np.radians(yaw)), ahead * np.cos(np.radians(yaw)), above))
            yield f"{camera}_{step}", intrinsics, TRIPOD * looking(yaw, pitch, roll), position


def conf_lines(viewpoint, shrink=1):
    for view, (fx, fy, cx, cy), rotation, position in rig(shrink):
        if view.endswith("_0"):
            yield f"\nintrinsics_matrix {fx} 0 {cx}  0 {fy} {cy}  0 0 1"
        pose = np.column_stack([rotation.as_matrix(), np.add(position, (3, -7, 1.5))])
        numbers = " ".join(f"{number:.6g}" for number in pose.flat)
        yield f"scan {viewpoint}_d{view}.png {viewpoint}_i{view}.jpg {numbers} 0 0 0 1"


def conf(viewpoints, shrink=1):
    header = ["dataset matterport", f"n_images {18 * len(viewpoints)}", f"depth_directory {DEPTH}"]
    lines = [line for viewpoint in viewpoints for line in conf_lines(viewpoint, shrink)]
    return "\n".join([*header, "color_directory undistorted_color_images", *lines, ""])


class Room:
    """A generated room as Matterport's rig sees it, with views ``shrink`` times smaller than real ones.

    Depth is looked up in level panoramas of ``detail`` rows, which are cast from each camera's own position. Colour is
    looked up in one of half as many.
    """

    def __init__(self, index, shrink, detail):
        rooms = Rooms("test", index + 1, supersample=False)
        self.scene = rooms.scene(index)
        self.rgb = rooms.read(index, detail // 2).rgb
        self.shrink = shrink
        self.detail = detail

    def views(self):
        """Each view's name and z-depth."""
        height = 1024 // self.shrink
        width = 1280 // self.shrink
        for view, (fx, fy, cx, cy), rotation, position in rig(self.shrink):
            rays = plane((np.arange(width) - cx) / fx, (np.arange(height)[::-1] - cy) / fy)
            z = self._look_up(self._cast(position), rotation, rays) / np.linalg.norm(rays, axis=-1)
            yield view, np.where(z < 16, np.round(4000 * z), 0).astype(np.uint16)

    def faces(self):
        size = 1024 // self.shrink
        steps = (2 * np.arange(size) + 1) / size - 1
        return [self._look_up(self.rgb, TRIPOD * looking(*turn), plane(steps, -steps)) for turn in FACES]

    def true_depth(self, height):
        """Metres from the middle of the tripod, in the tripod's frame."""
        return self._look_up(self._cast(np.zeros(3)), TRIPOD, sphere(height))

    def true_color(self, height):
        return self._look_up(self.rgb, TRIPOD, sphere(height))

    def write(self, house, viewpoint):
        for kind in (SKYBOX, DEPTH):
            (house / kind).mkdir(parents=True, exist_ok=True)
        for view, z in self.views():
            cv2.imwrite(house / DEPTH / f"{viewpoint}_d{view}.png", z)
        for number, face in enumerate(self.faces()):
            cv2.imwrite(house / SKYBOX / f"{viewpoint}_skybox{number}_sami.jpg", face[..., ::-1])

    def _cast(self, position):
        x, y, z = position
        origin = np.add(self.scene.camera, (x, z, y))  # the scene has y up
        return cast(self.scene, tuple(origin), self.scene.heading, self.detail)[0]

    def _look_up(self, panorama, rotation, rays):
        x, y, z = np.moveaxis(rays @ rotation.as_matrix().T.astype(np.float32), -1, 0)
        height = len(panorama)
        columns = ((np.arctan2(x, y) - self.scene.heading) / np.pi + 5) * height
        rows = np.arctan2(np.sqrt(x * x + y * y), z) / np.pi * height
        return panorama[rows.astype(int).clip(max=height - 1), columns.astype(int) % (2 * height)]


def plane(right, up):
    """A camera's rays through a grid one unit ahead."""
    return np.stack(np.broadcast_arrays(right, up[:, None], -1), -1, dtype=np.float32)


def sphere(height):
    """A panorama's unit rays in the tripod's frame."""
    azimuth = np.pi * ((np.arange(2 * height) + 0.5) / height - 1)
    polar = np.pi * (np.arange(height)[:, None] + 0.5) / height
    parts = np.sin(polar) * np.sin(azimuth), np.sin(polar) * np.cos(azimuth), np.cos(polar)
    return np.stack(np.broadcast_arrays(*parts), -1, dtype=np.float32)


def write_house(house, rooms):
    """Write an unpacked house, with one room for each viewpoint in ``rooms``."""
    for viewpoint, room in rooms.items():
        room.write(house, viewpoint)
    (house / CAMERAS).mkdir()
    (house / CAMERAS / f"{house.name}.conf").write_text(conf(rooms, room.shrink))


def pack(house, kinds=(SKYBOX, DEPTH, CAMERAS)):
    """Turn a house's folders into the download's archives, whose members lie under HOUSE/TYPE/."""
    house = Path(house).absolute()
    for kind in kinds:
        shutil.make_archive(house / kind, "zip", house.parent, f"{house.name}/{kind}")
        shutil.rmtree(house / kind)

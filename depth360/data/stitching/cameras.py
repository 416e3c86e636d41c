"""The cameras of a Matterport3D viewpoint, read from the house's ``.conf`` file."""

import codecs
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from depth360.errors import InputError
from depth360.geometry import sphere

VIEWS = tuple((camera, step) for camera in range(3) for step in range(6))
VIEWPOINT = r"[0-9a-z][0-9a-z_-]{0,63}"  # becomes a file's name, so it has no dot and no slash
_DEPTH_NAME = re.compile(rf"({VIEWPOINT})_d([0-2])_([0-5])\.png")
_SKYBOX_VIEW = VIEWS.index((1, 5))  # oriented like skybox face 1, at longitude −90°
_CAMERA_LATITUDES = (41, 0, -41)  # degrees
_MOST_DEGREES_OFF = 10
_MOST_METRES_OFF = 0.25
_REMEDY = "Download undistorted_camera_parameters again."


class Scan(NamedTuple):
    """One view as the ``.conf`` gives it.

    Attributes:
        intrinsics: 3×3, in pixels. Whole numbers are pixel centres, and cy counts from the bottom row.
        pose: 4×4 camera-to-world, in metres. The camera has x right and y up, and looks along −z.
    """

    intrinsics: np.ndarray
    pose: np.ndarray


class Camera(NamedTuple):
    """One view in relation to its panorama: the point p has the camera coordinates ``axes @ p + origin``.

    Attributes:
        intrinsics: As in :class:`Scan`.
        axes: 3×3: the right, up and forward axes, as rows, in the panorama's frame.
        origin: The panorama's centre along those axes, in metres from the camera.
    """

    intrinsics: np.ndarray
    axes: np.ndarray
    origin: np.ndarray


def parse_conf(data: bytes) -> dict[str, dict[tuple[int, int], Scan]]:
    """Each viewpoint's scans by camera and yaw step, under its id in lower case.

    A damaged line costs only the scans that rest on it.
    """
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    viewpoints: dict[str, dict[tuple[int, int], Scan]] = defaultdict(dict)
    intrinsics = None
    for line in data.decode(encoding, errors="replace").splitlines():
        match line.lower().split():
            case ["intrinsics_matrix", *numbers]:
                intrinsics = _matrix(numbers, 3)
            case ["scan", depth_name, _, *numbers] if name := _DEPTH_NAME.fullmatch(depth_name):
                scans = viewpoints[name[1]]
                if intrinsics is not None and (pose := _matrix(numbers, 4)) is not None:
                    scans[int(name[2]), int(name[3])] = Scan(intrinsics, pose)
            case [_, *_]:
                intrinsics = None  # the line may have been the next camera's
    return dict(viewpoints)


def place_cameras(scans: dict[tuple[int, int], Scan]) -> list[Camera]:
    """A viewpoint's cameras, in the order of ``VIEWS``, if they form Matterport's rig.

    The panorama has the skybox's orientation, so it follows the tripod's axis and not the world's vertical. Its centre
    is the mean of the camera centres.
    """
    if absent := [f"d{camera}_{step}" for camera, step in VIEWS if (camera, step) not in scans]:
        which = "any view" if len(absent) == len(VIEWS) else ", ".join(absent)
        raise InputError(f"has no sound pose and intrinsics for {which}. {_REMEDY}")
    poses = np.stack([scans[view].pose for view in VIEWS])
    world_axes = (poses[:, :3, :3] * (1, 1, -1)).swapaxes(1, 2)  # right, up and forward, as rows
    to_world = world_axes[_SKYBOX_VIEW].T @ _upright_axes(-90, 0)
    centres = poses[:, :3, 3]
    cameras = [
        Camera(scans[view].intrinsics, axes @ to_world, axes @ (centres.mean(0) - centre))
        for view, axes, centre in zip(VIEWS, world_axes, centres, strict=True)
    ]
    for view, camera in zip(VIEWS, cameras, strict=True):
        if fault := _rig_fault(camera, *view):
            raise InputError(f"does not describe Matterport's rig: d{view[0]}_{view[1]} {fault}. {_REMEDY}")
    return cameras


def _rig_fault(camera: Camera, number: int, step: int) -> str | None:
    """What is wrong with a camera, if anything. Poses in another convention fail here."""
    if camera.intrinsics.diagonal().min() <= 0:
        return "has no positive focal length"
    if not np.allclose(camera.axes @ camera.axes.T, np.eye(3), atol=0.01):
        return "has a pose that is no rotation"
    longitude = (60 * step - 30 + 180) % 360 - 180
    latitude = _CAMERA_LATITUDES[number]
    expected = _upright_axes(longitude, latitude)
    off = np.degrees(np.arccos(np.clip((np.trace(camera.axes @ expected.T) - 1) / 2, -1, 1)))
    if off > _MOST_DEGREES_OFF:
        return f"is turned {off:.0f}° from an upright view at longitude {longitude}° and latitude {latitude}°"
    if (distance := np.linalg.norm(camera.origin)) > _MOST_METRES_OFF:
        return f"lies {distance:.2f} m from the middle of the cameras"
    return None


def _upright_axes(longitude: float, latitude: float) -> np.ndarray:
    """3×3: the right, up and forward axes, as rows, of a view without roll. The angles are in degrees."""
    return sphere.tangent_frames(*np.radians([longitude, latitude]))


def _matrix(numbers: list[str], size: int) -> np.ndarray | None:
    try:
        matrix = np.array(numbers, float).reshape(size, size)
    except ValueError:
        return None
    return matrix if np.isfinite(matrix).all() else None

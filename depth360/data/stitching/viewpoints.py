"""A house's viewpoints: which there are, and the panorama of each."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial

import numpy as np

from depth360.data.layouts.matterport3d import Mode
from depth360.data.stitching.cameras import VIEWPOINT, VIEWS, Camera, Scan, parse_conf, place_cameras
from depth360.data.stitching.depth import stitch_depth
from depth360.data.stitching.download import CAMERAS, DEPTH, SKYBOX, File, House, Part
from depth360.data.stitching.images import decode_face, decode_view
from depth360.data.stitching.skybox import FACES, stitch_color
from depth360.errors import InputError

_IMAGE_NAME = re.compile(rf"({VIEWPOINT})_(?:d[0-2]_[0-5]\.png|skybox[0-5]_sami\.jpg)")


class ViewpointError(InputError):
    """A viewpoint cannot be stitched. Each of ``args`` is one cause, with its remedy."""


class Viewpoints:
    """The viewpoints of one house, readable from several threads for as long as ``stack`` is open.

    Attributes:
        ids: Every viewpoint that has a pose or an image, sorted. Only those in the ``.conf`` can be stitched.
        no_pose: Why the others are not in it, for a message.
    """

    def __init__(self, house: House, stack: ExitStack) -> None:
        self._skybox = Part(house, SKYBOX, stack)
        self._depth = Part(house, DEPTH, stack)
        self._scans: dict[str, tuple[File, dict[tuple[int, int], Scan]]] = {}
        self.no_pose = self._read_poses(Part(house, CAMERAS, stack), f"{house.name}.conf")
        images = (_IMAGE_NAME.fullmatch(name) for name in (*self._skybox.files, *self._depth.files))
        self.ids = sorted({*self._scans, *(image[1] for image in images if image)})

    def stitch(self, viewpoint: str, mode: Mode, height: int) -> tuple[np.ndarray, np.ndarray]:
        """height×2·height×3 uint8 RGB, and height×2·height uint16 distance along the ray in 1/4000 m."""
        cameras = self._cameras(viewpoint)
        face_files = {f"{viewpoint}_skybox{face}_sami.jpg": decode_face for face in range(len(FACES))}
        view_files = {
            f"{viewpoint}_d{number}_{step}.png": partial(decode_view, camera=camera)
            for (number, step), camera in zip(VIEWS, cameras, strict=True)
        }
        faults: list[str] = []
        faces = list(_load_all(self._skybox, face_files, faults))
        views = list(_load_all(self._depth, view_files, faults))
        if len({face.shape for face in faces}) > 1:
            faults.append(f"The files {viewpoint}_skybox*_sami.jpg differ in size. Download {SKYBOX} again.")
        if faults:
            raise ViewpointError(*dict.fromkeys(faults))
        return stitch_color(faces, height), stitch_depth(views, cameras, mode, height)

    def _cameras(self, viewpoint: str) -> list[Camera]:
        if viewpoint not in self._scans:
            raise ViewpointError(self.no_pose)
        file, scans = self._scans[viewpoint]
        try:
            return place_cameras(scans)
        except InputError as error:
            raise ViewpointError(f"{file} {error}") from None

    def _read_poses(self, part: Part, usual_name: str) -> str:
        """Keep each viewpoint's fullest entry in any copy of the ``.conf``. Return why a viewpoint may have none."""
        names = [name for name in part.files if name.endswith(".conf")]  # a house's folder may have been renamed
        cause = part.explain_absence(usual_name)
        for file in (file for name in names for file in part.files[name]):
            try:
                viewpoints = parse_conf(file.read())
            except InputError as error:
                cause = str(error)
                continue
            cause = f"{file} lacks poses. Download it again."
            for viewpoint, scans in viewpoints.items():
                if viewpoint not in self._scans or len(scans) > len(self._scans[viewpoint][1]):
                    self._scans[viewpoint] = file, scans
        return cause


def _load_all(
    part: Part, decoders: Mapping[str, Callable[[File], np.ndarray]], faults: list[str]
) -> Iterator[np.ndarray]:
    """The images that can be decoded. The others add to ``faults``, so that one run names them all."""
    for name, decode in decoders.items():
        try:
            yield part.load(name, decode)
        except InputError as error:
            faults.append(str(error))

"""Point clouds in a browser, served on loopback."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from depth360.data.files import naming
from depth360.errors import InputError, require_extra

_MAX_POINTS = 2_000_000  # larger clouds are thinned for the browser


def serve(paths: Sequence[Path], port: int) -> Any:
    """Start a viser server that shows the first PLY file and offers the rest, and return it."""
    require_extra("view", "viser")
    import viser

    read = lru_cache(maxsize=1)(_read)  # a slider calls back at every notch
    first = read(paths[0])
    server = viser.ViserServer("127.0.0.1", port, label="depth360", verbose=False)
    server.gui.configure_theme(show_share_button=False, show_logo=False)  # sharing would go through viser's relay
    server.scene.set_up_direction("+z")
    server.initial_camera.position = (0, -3, 7)
    server.initial_camera.look_at = (0, 0, -0.5)
    choice = server.gui.add_dropdown("Cloud", [str(path) for path in paths])
    size = server.gui.add_slider("Point size (m)", 0.002, 0.2, 0.002, 0.02)
    ceiling = server.gui.add_checkbox("Ceiling", False)

    def show(points: np.ndarray, colors: np.ndarray) -> None:
        shown = slice(None) if ceiling.value else points[:, 2] <= 0.5  # the cut lies half a metre above the camera
        server.scene.add_point_cloud("/cloud", points[shown], colors[shown], point_size=size.value, precision="float32")

    for control in (choice, size, ceiling):
        control.on_update(lambda _: show(*read(Path(choice.value))))
    show(*first)
    return server


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with naming(path), path.open("rb") as file:
        cloud = trimesh.load(file, "ply", skip_materials=True)
        if not isinstance(cloud, trimesh.PointCloud) or not len(cloud.colors):
            raise InputError("is not a coloured point cloud. Make one with predict --ply.")
    step = -(-len(cloud.vertices) // _MAX_POINTS)
    return np.asarray(cloud.vertices[::step], np.float32), np.asarray(cloud.colors[::step, :3])

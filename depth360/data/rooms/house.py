"""A random furnished and lit house, with a camera in one of its rooms."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from depth360.data.rooms import materials, textures
from depth360.data.rooms.interior import Interior, spot
from depth360.data.rooms.plan import Room, floor_plan
from depth360.data.rooms.realism import Realism
from depth360.data.rooms.scene import (
    Material,
    Optics,
    Pattern,
    Piece,
    Scene,
    with_materials,
)
from depth360.data.rooms.shell import shell

CAMERA_HEIGHTS = 1.2, 1.8
_TRIPOD_HEIGHTS = 1.25, 1.52, 1.75  # the lowest, the likeliest and the highest


def random_scene(rng: Generator, realism: Realism = ()) -> Scene:
    varied = "architecture" in realism
    rooms = floor_plan(rng, varied)
    areas = np.array([room.area for room in rooms]) ** (0.3 if varied else 1)  # or halls would take every camera
    home = rooms[rng.choice(len(rooms), p=areas / areas.sum())]
    x, z = spot(rng, home, margin=0.55 if varied else 0.7)
    camera = x, rng.triangular(*_TRIPOD_HEIGHTS) if "tripod" in realism else rng.uniform(*CAMERA_HEIGHTS), z
    house = Piece()
    lighting = []
    view = materials.outdoors(rng)
    for room in rooms:
        interior = Interior(rng, room, camera, realism)
        lighting.append(interior.varied_light(room is home) if "light" in realism else interior.light())
        if varied:
            interior.build()
        if "furniture" in realism:
            interior.furnish_for_a_use()
        else:
            interior.furnish()
        if varied:
            interior.fit_out()
        house.solids += shell(rng, room, view).solids + interior.contents.solids
    scene = Scene(house.solids, lighting, camera, rng.uniform(-math.pi, math.pi), rng.uniform(0.16, 0.42))
    if "light" in realism:
        scene = _with_optics(rng, scene, home)
    return replace(scene, solids=textures.dress(rng, scene.solids)) if "textures" in realism else scene


def _with_optics(rng: Generator, scene: Scene, home: Room) -> Scene:
    def finished(material: Material) -> Material:
        glossy = not material.bevel and rng.random() < (0.3 if material.pattern == Pattern.MOTTLED else 0.6)
        return material._replace(gloss=glossy * rng.uniform(0.2, 1), glow=material.glow * rng.uniform(0.5, 3))

    solids = with_materials(scene.solids, finished)
    warmth, green = rng.normal((0.05, 0), (0.12, 0.04)).tolist()
    balance = math.exp(warmth), math.exp(green), math.exp(-warmth)
    optics = Optics(home.bounds, rng.uniform(0, 1.2), rng.uniform(0, 0.12), rng.uniform(0, 0.45), balance)
    return replace(scene, solids=solids, optics=optics, exposure=rng.triangular(0.03, 0.3, 0.6))

"""Miniature copies of each dataset, in its own layout and encoding."""

import zlib
from pathlib import Path

import cv2
import numpy as np
import OpenEXR

HEIGHT = 16
HOLE = 3, 5


def content(name):
    """Colour and depth that only this name has. Depth is a multiple of 1/8 m, which every encoding holds exactly."""
    rng = np.random.default_rng(zlib.crc32(str(name).encode()))
    depth = (rng.integers(6, 30, (HEIGHT, 2 * HEIGHT)) / 8).astype(np.float32)
    depth[HOLE] = 0
    return np.full((HEIGHT, 2 * HEIGHT, 3), rng.integers(256, size=3), np.uint8), depth


def write(path, array, channels="Y"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".npy":
        with path.open("wb") as file:
            np.save(file, array)
    elif path.suffix.lower() == ".npz":
        np.savez_compressed(path, array)
    elif path.suffix.lower() == ".exr":
        OpenEXR.File({}, {channel: array.copy() for channel in channels}).write(str(path))
    else:
        path.write_bytes(cv2.imencode(path.suffix, array[..., ::-1] if array.ndim == 3 else array)[1])


def pair(root, name, rgb_path, depth_path, units=None, hole=0.0, channels="Y"):
    """Write one sample and return its line in a list."""
    rgb, depth = content(name)
    stored = np.where(depth > 0, depth * (units or 1), hole).astype(np.uint16 if units else np.float32)
    write(root / rgb_path, rgb)
    write(root / depth_path, stored, channels)
    return f"{rgb_path} {depth_path}"


def folder(root, train=4, val=2, test=3):
    for split, count in (("train", train), ("val", val), ("test", test)):
        for name in (f"{split}{k}" for k in range(count)):
            pair(root, name, f"{split}/rgb/{name}.png", f"{split}/depth/{name}.npy")
    return root


def stanford(root, name, rgb="pano/rgb", depth="pano/depth"):
    area, camera, room = name.split("/")
    stem = f"camera_{camera}_{room}_frame_equirectangular_domain"
    return pair(root, name, f"{area}/{rgb}/{stem}_rgb.png", f"{area}/{depth}/{stem}_depth.png", 512, 65535)


def unifuse_matterport(root, name):
    house, view = name.split("/")
    return pair(root, name, f"{house}/pano_skybox_color/{view}.jpg", f"{house}/pano_depth/{view}.png", 4000)


def bifuse_matterport(root, name):
    return pair(root, name, f"{name}/color.jpg", f"{name}/depth.npy", hole=0.01)


def structured3d(root, name):
    scene, room = name.split("/")
    below = f"Structured3D/{scene}/2D_rendering/{room}/panorama"
    pair(root, "other", f"{below}/empty/rgb_rawlight.png", f"{below}/empty/depth.png", 1000)
    return pair(root, name, f"{below}/full/rgb_rawlight.png", f"{below}/full/depth.png", 1000)


def three_d60(root, stem):
    return pair(
        root, stem, f"{stem}_color_0_Left_Down_0.0.png", f"{stem}_depth_0_Left_Down_0.0.exr", hole=np.inf, channels="R"
    )


def pano3d(root, name, part="M3D_high"):
    stem = f"{part}/{name}_spherical_1"
    return pair(root, name, f"{stem}_emission_center_0.png", f"{stem}_depth_center_0.exr", hole=1e10, channels="BGR")


def noise_folder(root, gain=1.0):
    """Three pairs in each split, of random colour and of depths from 2 to 3 m times ``gain``."""
    for number, split in enumerate(("train", "val", "test")):
        for index in range(3):
            rng = np.random.default_rng([number, index])
            write(f"{root}/{split}/rgb/{split}{index}.png", rng.integers(0, 255, (HEIGHT, 2 * HEIGHT, 3), "uint8"))
            write(
                f"{root}/{split}/depth/{split}{index}.npy", gain * rng.uniform(2, 3, (HEIGHT, 2 * HEIGHT)).astype("f4")
            )
    return root

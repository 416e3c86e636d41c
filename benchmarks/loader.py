"""The loader's rate against plain PNG decoding, and how start-up time and memory grow with the dataset."""

import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.timing import alternate, in_fresh_process, memory_mb
from depth360.data.rooms import Rooms
from depth360.datamodules import Stanford2D3DDataModule

SAMPLES = 64
LARGE_HEIGHT = 64  # 20,000 panoramas then take 1.1 GB


def paths(root: Path, index: int) -> tuple[Path, Path]:
    stem = f"camera_{index:032x}_office_{index // 4}_frame_equirectangular_domain"
    return root / f"area_1/pano/rgb/{stem}_rgb.png", root / f"area_1/pano/depth/{stem}_depth.png"


def write_dataset(root: Path, count: int, height: int) -> None:
    """Stanford2D3D's layout, filled with one generated room. Noise makes it compress like a photograph."""
    rgb, depth, _ = Rooms("train", 1).read(0, height)
    noisy = (rgb + np.random.default_rng(0).normal(0, 2, rgb.shape)).clip(0, 255).astype(np.uint8)
    images = [
        cv2.imencode(".png", image, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes()
        for image in (noisy, (512 * depth).astype(np.uint16))
    ]
    for index in range(count):
        for path, image in zip(paths(root, index), images, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(image + str(index).encode())  # the tail keeps the cache from seeing one content


def rate(root: Path) -> None:
    write_dataset(root, SAMPLES, 2048)
    data = Stanford2D3DDataModule(root=root, num_workers=0)
    start = time.perf_counter()
    data.load("train")
    count = len(data.splits["train"])
    print(f"Building the cache from 2048×4096 PNG pairs: {count / (time.perf_counter() - start):.1f} panoramas/s")
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    seconds = alternate(
        {
            "decode": lambda: [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in paths(root, 0)],
            "load": lambda: sum(1 for _ in data.train_dataloader()),
        }
    )
    decoded = 1 / seconds["decode"]
    loaded = count / seconds["load"]
    print(
        f"One core: PNG decoding {decoded:.1f}/s; augmented 512×1024 samples {loaded:.0f}/s ({loaded / decoded:.0f}×)"
    )


def start_and_read(root: Path) -> tuple[float, float]:
    """Seconds to the first batch, and the growth of peak memory in MB over a whole epoch."""
    before = memory_mb()
    start = time.perf_counter()
    data = Stanford2D3DDataModule(root=root, height=LARGE_HEIGHT, num_workers=0)
    data.load("train", "val")
    data.describe("train")
    batches = iter(data.train_dataloader())
    next(batches)
    seconds = time.perf_counter() - start
    sum(1 for _ in batches)
    return seconds, memory_mb() - before


def growth(root: Path, count: int) -> None:
    write_dataset(root, count, LARGE_HEIGHT)
    for label in ("first", "second"):
        seconds, memory = in_fresh_process(start_and_read, root)
        print(f"{count:6} panoramas, {label:6} start: first batch after {seconds:5.2f} s, peak memory +{memory:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DEPTH360_CACHE"] = f"{scratch}/cache"
        for count in (2_000, 20_000):
            growth(Path(scratch, str(count)), count)
        rate(Path(scratch, "large"))


if __name__ == "__main__":
    main()

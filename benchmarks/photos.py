"""What large and many photos cost predict. The model is the row prior at height 512, so that no network hides it."""

import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.timing import call, in_fresh_process

_HEIGHTS = {"1K": 512, "8K": 3840, "12K": 5952}


def write_photos(folder: Path) -> None:
    """One room at each size. Noise makes it compress like a photograph."""
    import cv2
    import numpy as np

    from depth360.data.rooms import Rooms

    rgb = Rooms("test", 1).read(0, 512).rgb
    for name, height in _HEIGHTS.items():
        noise = np.random.default_rng(0).integers(0, 12, (height, 2 * height, 3), np.uint8)
        photo = cv2.add(cv2.resize(rgb, (2 * height, height)), noise)
        cv2.imwrite(f"{folder}/{name}.jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, 95])


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DEPTH360_CACHE"] = f"{scratch}/cache"
        in_fresh_process(write_photos, Path(scratch))
        configs = "--config=configs/model/row_prior.yaml", "--config=configs/data/rooms.yaml"
        call(
            "fit", *configs, "--data.height=512", "--data.train_size=1", "--data.val_size=1", f"--run_dir={scratch}/run"
        )
        options = f"--ckpt_path={scratch}/run/checkpoints/best.ckpt", f"--out={scratch}/out"
        rounds = [[call("predict", f"{scratch}/{name}.jpg", *options)[:2] for name in _HEIGHTS] for _ in range(5)]
        for name, calls in zip(_HEIGHTS, zip(*rounds, strict=True), strict=True):
            seconds, peak = map(statistics.median, zip(*calls, strict=True))
            size = Path(scratch, f"{name}.jpg").stat().st_size / 1e6
            print(f"One {name} JPEG of {size:.1f} MB: {seconds:.2f} s, {peak:.0f} MB")
        for count in (10, 1000):
            (folder := Path(scratch, str(count))).mkdir()
            for index in range(count):
                (folder / f"{index}.jpg").hardlink_to(f"{scratch}/1K.jpg")
            seconds, peak, *_ = call("predict", folder, *options)
            print(f"{count} photos of 1K: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    main()

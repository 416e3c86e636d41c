"""Whole commands, start-up included, at small and large sizes and with other encoders and patch layouts."""

import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.timing import call, in_fresh_process

_COUNTS = {"train": 2, "val": 1, "test": 4}
_CASES: list[tuple[str, int, dict[str, object]]] = [
    ("contourlet", 128, {"encoder": "convnext_tiny"}),
    ("contextfusion", 128, {"encoder": "efficientnet_b0", "patches": 46, "fov": 60, "patch_size": 32}),
    ("contourlet", 1024, {"encoder": "resnet18"}),
    ("contextfusion", 1024, {"encoder": "resnet18", "patches": 10, "fov": 100, "patch_size": 256}),
]


def write_dataset(root: Path) -> None:
    """A folder dataset of 1024×2048 PNG pairs: one room, turned."""
    import numpy as np

    from depth360.data.rooms import Rooms
    from tests.support.miniature import write

    rgb, depth, _ = Rooms("train", 1).read(0, 1024)
    for turn, (split, index) in enumerate((split, k) for split, count in _COUNTS.items() for k in range(count)):
        write(root / f"{split}/rgb/{split}{index}.png", np.roll(rgb, 200 * turn, 1))
        write(root / f"{split}/depth/{split}{index}.png", np.roll(1000 * depth, 200 * turn, 1).astype(np.uint16))


def main() -> None:
    for arguments in (["--help"], ["compare", "--help"], ["predict", "--help"], ["fit", "--help"]):
        print(f"{' '.join(arguments)}: {call(*arguments).seconds:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "data")
        run = Path(scratch, "run")
        os.environ["DEPTH360_CACHE"] = f"{run}/cache"
        in_fresh_process(write_dataset, root)
        for name, height, network in _CASES:
            data = ["--config=configs/data/folder.yaml", f"--data.root={root}", "--data.depth_scale=0.001"]
            data += [f"--data.height={height}", "--data.batch_size=1"]
            model = [f"--model.network.{key}={value}" for key, value in (network | {"pretrained": "false"}).items()]
            checkpoint = f"--ckpt_path={run}/checkpoints/best.ckpt"
            commands: dict[str, list[object]] = {
                "data prepare": [*data],
                "fit": [
                    f"--config=configs/model/{name}.yaml",
                    *model,
                    *data,
                    "--trainer.max_epochs=1",
                    f"--run_dir={run}",
                ],
                "test": [checkpoint],
                "predict": [root / "test/rgb", checkpoint, f"--out={run}/depth"],
                "score": [f"--pred={run}/depth", *data, f"--out={run}/scored"],
                "compare": [run, f"--out={run}/report"],
            }
            print(f"{name} at height {height}, {network}")
            for command, options in commands.items():
                seconds, peak, *_ = call(*command.split(), *options)
                print(f"  {command:13}{seconds:6.1f} s{peak:7.0f} MB", flush=True)
            shutil.rmtree(run)


if __name__ == "__main__":
    main()

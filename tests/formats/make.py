"""Store a study and a sweep, as this release writes it, for later releases to open: python -m tests.formats.make

Run it once for each new format version. The archives of released versions never change.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch

from depth360.data.rooms import Rooms
from depth360.runs.folder import RunFolder
from depth360.storage import FORMAT_VERSION, write_yaml
from tests.support.commands import finish, start
from tests.support.miniature import write

SMALL = {"encoder": "test_resnet", "pretrained": False}
ROWS = {
    "contourlet": {"extends": "configs/model/contourlet.yaml", "model.network": SMALL},
    "contextfusion": {
        "extends": "configs/model/contextfusion.yaml",
        "model.network": SMALL | {"patches": 9, "fov": 130, "patch_size": 32, "transformer_blocks": 1},
    },
}
BASE = {
    "extends": "configs/data/folder.yaml",
    "data": {"root": "data", "height": 32, "batch_size": 2},
    "trainer": {"max_epochs": 1, "accelerator": "cpu"},
    "evaluation": {"panoramas": 1, "figures_every": 0},
}
SWEEP = {
    "command": ["fit", "--config=base.yaml", "${args}"],
    "method": "grid",
    "metric": {"name": "val/absrel"},
    "parameters": {"model.max_depth": {"values": [3, 10]}},
}


def repetitive(value):
    """The same structure with every large tensor repeating its first values, so that megabytes compress to little.

    Paths become relative.
    """
    if isinstance(value, str):
        return value.removeprefix(f"{Path.cwd()}/")
    if isinstance(value, dict):
        return {key: repetitive(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(repetitive, value))
    if isinstance(value, torch.Tensor) and value.is_floating_point() and value.numel() > 101:
        return value.flatten()[torch.arange(value.numel()) % 101].view(value.shape)
    return value


def write_data():
    for split in ("train", "val", "test"):
        for index in range(2):
            rgb, depth, _ = Rooms(split, 2).read(index, 32)
            write(f"data/{split}/rgb/{split}{index}.png", rgb)
            write(f"data/{split}/depth/{split}{index}.npy", depth.astype(np.float16))


def make_study():
    write_yaml(Path("study.yaml"), {"base": BASE, "seeds": [0], "rows": ROWS})
    finish(start("study", "study.yaml", "--out=study"))
    for path in Path("study").rglob("*.ckpt"):
        torch.save(repetitive(torch.load(path, weights_only=True)), path)
    for file in Path("study").rglob("run.json"):
        run = RunFolder(file.parent)
        run.finish(run.record()["best"])  # records the changed files
        shutil.rmtree(run.evaluations)
    finish(start("study", "study.yaml", "--out=study"))  # tests the changed weights


def make_sweep():
    """The first of two trials."""
    write_yaml(Path("base.yaml"), BASE | {"extends": ["configs/model/row_prior.yaml", BASE["extends"]]})
    write_yaml(Path("sweep.yaml"), SWEEP)
    finish(start("sweep", "sweep.yaml", "--out=sweep", "--count=1"))
    for path in Path("sweep").rglob("*.ckpt"):
        torch.save(repetitive(torch.load(path, weights_only=True)), path)


def store(make, archive):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_data()
        make()
        for path in [*Path().rglob("job.log"), *(path for path in Path().rglob("*.png") if path.parts[0] != "data")]:
            path.unlink()
        for path in [*Path().rglob("*.yaml"), *Path().rglob("metrics.json")]:
            path.write_text(path.read_text().replace(f"{Path.cwd()}/", ""))
        shutil.make_archive(str(archive), "xztar", owner="root", group="root")


if __name__ == "__main__":
    here = Path(__file__).parent.absolute()
    store(make_study, here / str(FORMAT_VERSION))
    store(make_sweep, here / "sweeps" / str(FORMAT_VERSION))

from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib import colormaps
from PIL import Image
from pytest import approx
from torch import nn

from depth360.figures.sheet import Picture, save_sheet
from depth360.networks.base import DepthOutput
from depth360.runs.cost import measure_latency, measure_size
from tests.support.commands import PRIOR, TINY, read_csv, read_json


@pytest.fixture
def sheets(monkeypatch):
    """Each sheet that is drawn, by name: its titles and the end of its colour scale."""
    drawn = {}

    def record(path, pictures, farthest, caption):
        drawn[path.stem] = [picture.title for picture in pictures], farthest
        save_sheet(path, pictures, farthest, caption)

    monkeypatch.setattr("depth360.callbacks.figures.save_sheet", record)
    return drawn


@pytest.mark.parametrize(
    ("network", "titles"),
    [
        ("contourlet", ["Subbands", "Masks", "depth at 1/16", "Attention", "Decoder feature D4"]),
        ("contextfusion", ["Tangent patches", "Patch depths", "confidences", "Merged features", "of iteration 2"]),
        ("panodpt", ["Encoder tap 4", "Decoder"]),
    ],
)
def test_each_module_draws_its_inside_on_fixed_and_worst_panoramas(run, sheets, network, titles):
    run("fit", *TINY[network], "--run_dir=a")
    assert list(sheets) == ["val_epoch000", "val_epoch001_1", "val_epoch001"]
    assert len({farthest for _, farthest in sheets.values()}) == 1
    run("test", "--ckpt_path=a/checkpoints/best.ckpt", "--evaluation.panoramas=2", "--out=out")
    for sheet in ("val_epoch001_1", "worst_2"):
        assert all(title in " | ".join(sheets[sheet][0]) for title in titles)
    ranked = sorted(read_csv("out/per_image.csv"), key=lambda row: -float(row["absrel"]))
    assert sheets["worst"][0][::4] == [row["id"] for row in ranked[:2]]
    assert sheets["worst"][0][3] == f"Error (AbsRel {float(ranked[0]['absrel']):.3f})"
    assert sheets["worst"][1] == sheets["panel"][1]


def test_a_depth_has_one_colour_whatever_else_is_in_its_picture():
    near, far = torch.full((1, 8, 16), 2.0), torch.full((1, 8, 16), 2.0)
    near[0, 0, 0], far[0, 0, 0] = 0.1, 50
    save_sheet(Path("sheet.png"), [Picture("a", near, "depth"), Picture("b", far, "depth")], farthest=8)
    image = np.array(Image.open("sheet.png"))
    assert image[130, 200].tolist() == image[130, 580].tolist() == list(colormaps["turbo"](0.25, bytes=True))


def test_boundaries_follow_their_interval_and_targets_are_timed(run):
    options = ["--trainer.max_epochs=5", "--evaluation.boundaries_every=2", "--evaluation.targets={d1: 0.01, rmse: 0}"]
    run("fit", *PRIOR, *options, "--evaluation.panoramas=0", "--run_dir=a")
    rows = read_csv("a/metrics.csv")
    assert [row["epoch"] for row in rows if row["name"] == "val/rec_050"] == ["1", "3", "4"]
    first = next(row for row in rows if row["name"] == "val/d1")
    targets = read_json("a/run.json")["targets"]
    assert targets["d1"]["reached"]["wall_time"] == float(first["wall_time"])
    assert targets["rmse"] == {"target": 0, "reached": None}
    assert sorted(path.name for path in Path("a/figures").iterdir()) == ["convergence.csv", "convergence.png"]


def test_cost_counts_two_operations_per_multiply_add():
    class Network(nn.Conv2d):
        def forward(self, rgb):
            return DepthOutput(super().forward(rgb))

    cost = measure_size(Network(3, 1, 3, padding=1), torch.zeros(1, 3, 8, 16))
    assert (cost["parameters"], cost["gflop"]) == (28, approx(2 * 27 * 128 / 1e9))
    assert measure_latency(torch.exp, torch.zeros(1))["device"].endswith("threads")

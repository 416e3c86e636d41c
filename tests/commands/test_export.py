from pathlib import Path

import numpy as np
import pytest
import torch

import depth360
from depth360.errors import InputError
from depth360.inference.export import export
from depth360.networks.base import DepthNetwork, DepthOutput
from depth360.spectral.masks import MASKS
from tests.support.commands import ROOT

onnxruntime = pytest.importorskip("onnxruntime", reason="export needs onnxruntime, which has no build for Python 3.15")


def run_onnx(path, rgb):
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(["depth"], {"rgb": rgb.numpy()})[
        0
    ]


def test_the_exported_file_alone_gives_the_checkpoints_depth(run, lab):
    run("fit", "--config=mine.yaml", "--run_dir=r")
    run("export", "--ckpt_path=r/checkpoints/best.ckpt", "--trust=mine.Tiny", "--out=onnx/model.onnx")
    assert [path.name for path in Path("onnx").iterdir()] == ["model.onnx"]
    assert str(ROOT).encode() not in Path("onnx/model.onnx").read_bytes()
    rgb = torch.rand(5, 3, 16, 32)
    expected = depth360.load("r/checkpoints/best.ckpt", trust=["mine.Tiny"])(rgb)
    assert np.abs(run_onnx("onnx/model.onnx", rgb) - expected.numpy()).mean() < 1e-5


class Masks(DepthNetwork):
    def forward(self, rgb):
        return DepthOutput(sum(2.0**k * mask(rgb[:, :1] ** 8) for k, mask in enumerate(MASKS.values())))


def test_every_mask_exports():
    rgb = torch.rand(2, 3, 16, 32)
    export(Masks(), 16, Path("model.onnx"))
    np.testing.assert_array_equal(run_onnx("model.onnx", rgb), Masks()(rgb).depth)


class Unfaithful(DepthNetwork):
    def forward(self, rgb):
        return DepthOutput(rgb[:, :1] + 0.002 * torch.compiler.is_exporting())


def test_a_mismatch_fails_and_keeps_the_old_file():
    Path("model.onnx").write_text("old")
    with pytest.raises(InputError, match=r"differs from the checkpoint by 2\.00 mm"):
        export(Unfaithful(), 16, Path("model.onnx"))
    assert Path("model.onnx").read_text() == "old"

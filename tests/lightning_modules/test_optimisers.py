import math

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from depth360.muon import Muon, hidden_matrices, orthogonalise
from tests.support.commands import PRIOR, logged, read_csv, read_json


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    matrices = torch.randn(3, *shape, dtype=torch.float64) * torch.tensor([1e-6, 1, 1e3])[:, None, None]
    u, _, vh = torch.linalg.svd(matrices, full_matrices=False)
    core = u.mT @ orthogonalise(matrices) @ vh.mT
    values = core.diagonal(dim1=1, dim2=2)
    assert_close(core, values.diag_embed())
    assert values.min() > 0.65 and values.max() < 1.25


def test_muon_moves_matrices_as_pytorchs_does_and_the_rest_as_adamw():
    start = [torch.randn(16, 4, 3, 3), torch.randn(16, 4, 3, 3), torch.randn(5)]
    ours = [nn.Parameter(x.clone(memory_format=torch.channels_last) if x.ndim == 4 else x.clone()) for x in start]
    theirs = [nn.Parameter(x.flatten(-min(x.ndim, 3)).clone()) for x in start]
    shared = {"lr": 0.01, "weight_decay": 0.1}
    optimisers = [
        Muon([{"params": ours[:2], "orthogonal": True}, {"params": ours[2:]}], **shared, fused=True),
        torch.optim.Muon(theirs[:2], momentum=0.9, adjust_lr_fn="match_rms_adamw", **shared),
        torch.optim.AdamW(theirs[2:], **shared),
    ]
    for _ in range(4):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.reshape(other.shape).clone()
        for optimiser in optimisers:
            optimiser.step()
    for first, one, other in zip(start, ours, theirs, strict=True):
        assert (one.flatten() - other.flatten()).norm() < 0.03 * (one - first).norm()  # PyTorch's is in bfloat16


def test_heads_and_norms_are_no_hidden_matrices():
    net = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.Linear(16, 16), nn.Conv2d(16, 1, 3))
    assert [id(weight) for weight in hidden_matrices(net)] == [id(net[0].weight), id(net[2].weight)]


@pytest.mark.parametrize("schedule", ["cosine", "cosine_in_time"])
def test_the_rate_warms_up_under_a_cosine_that_ends_with_the_epochs(run, schedule):
    options = [
        "--model.lr=1",
        f"--model.schedule={schedule}",
        "--trainer.max_time=99:00:00:00",
        "--model.warmup_steps=3",
        "--model.final_lr_fraction=0",
    ]
    options += ["--trainer.max_epochs=2", "--trainer.log_every_n_steps=1", "--evaluation.panoramas=0"]
    run("fit", *PRIOR, *options, "--run_dir=a")
    expected = [min((step + 1) / 3, 1) * (1 + math.cos(math.pi * step / 6)) / 2 for step in range(6)]
    assert logged("a", "train/lr") == pytest.approx(expected, rel=1e-5)


def test_the_polynomial_schedule_falls_with_the_power_of_the_share_that_is_left(run):
    options = ["--model.lr=1", "--model.schedule=polynomial", "--model.final_lr_fraction=0", "--evaluation.panoramas=0"]
    run("fit", *PRIOR, *options, "--trainer.log_every_n_steps=1", "--run_dir=a")
    assert logged("a", "train/lr") == pytest.approx([1, (2 / 3) ** 0.9, (1 / 3) ** 0.9], rel=1e-5)


def test_the_cosine_in_time_follows_the_clock_and_the_end_is_validated(run, monkeypatch):
    monkeypatch.setattr("lightning.pytorch.callbacks.Timer.time_elapsed", lambda *_: 15.0 * len(steps))
    monkeypatch.setattr("depth360.callbacks.run_record.RunRecord.on_train_batch_end", lambda *_: steps.append(1))
    steps, options = [], ["--model.lr=1", "--model.schedule=cosine_in_time", "--model.final_lr_fraction=0"]
    options += ["--trainer.max_epochs=9", "--trainer.log_every_n_steps=1", "--evaluation.panoramas=0"]
    assert "Set trainer.max_time" in run("fit", *PRIOR, *options, "--run_dir=a", status=2)
    run("fit", *PRIOR, *options, "--trainer.max_time=00:00:01:00", "--run_dir=a")
    assert logged("a", "train/lr") == pytest.approx([1, 0.853553, 0.5, 0.146447], rel=1e-5)
    assert [row["step"] for row in read_csv("a/metrics.csv") if row["name"] == "val/absrel"] == ["3", "4"]
    assert read_json("a/run.json")["status"] == "finished"
    assert len(logged("a", "val/rec_025")) == 1


def test_several_processes_do_not_validate_by_the_clock(run):
    options = ["--trainer.devices=2", "--trainer.accelerator=cpu", "--trainer.val_check_interval=00:00:00:30"]
    assert "in batches" in run("fit", *PRIOR, *options, status=2)

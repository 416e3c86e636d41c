import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from pytest import approx
from scipy import stats

from depth360.engine.validation import validate
from depth360.experiments.sweep.file import as_flags, read_sweep
from depth360.experiments.sweep.hyperband import Hyperband
from depth360.experiments.sweep.search import propose
from depth360.experiments.sweep.space import Parameter
from tests.support.commands import PRIOR, ROOT, logged, read_csv, read_json

BASE = {"method": "grid", "metric": {"name": "val/rmse"}, "parameters": {"model.max_depth": {"values": [10, 3, 1]}}}
BASE["command"] = ["${env}", "depth360", "fit", *PRIOR, "--evaluation.panoramas=0", "${args}"]


def write_sweep(**changes):
    Path("sweep.yaml").write_text(yaml.safe_dump(BASE | changes, sort_keys=False))
    return Path("sweep.yaml")


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"min": 2, "max": 5}, stats.randint(2, 6).ppf),
        ({"min": 2, "max": 5.0}, stats.uniform(2, 3).ppf),
        ({"distribution": "q_uniform", "min": 0, "max": 9, "q": 4}, lambda x: 4 * np.round(9 * x / 4)),
        ({"distribution": "log_uniform", "min": -3, "max": 1}, stats.loguniform(math.exp(-3), math.e).ppf),
        ({"distribution": "log_uniform_values", "min": 1e-5, "max": 0.1}, stats.loguniform(1e-5, 0.1).ppf),
        ({"distribution": "q_log_uniform_values", "min": 8, "max": 512, "q": 8}, lambda x: 8 * np.round(64**x)),
        ({"distribution": "inv_log_uniform", "min": 1, "max": 3}, stats.loguniform(math.exp(-3), math.exp(-1)).ppf),
        ({"distribution": "normal", "mu": 3, "sigma": 2}, stats.norm(3, 2).ppf),
        ({"distribution": "log_normal", "mu": 1}, stats.lognorm(1, scale=math.e).ppf),
        ({"values": [5, 7], "probabilities": [0.2, 0.8]}, lambda x: np.where(x < 0.2, 5, 7)),
    ],
)
def test_distributions_have_the_quantiles_that_wandb_defines(entry, expected):
    shares = np.linspace(0.013, 0.987, 12)
    assert [Parameter.read("x", entry).at(share) for share in shares] == approx(expected(shares), rel=1e-8)


def test_a_grid_has_every_combination_once():
    parameters = {"a": {"values": [None, "x"]}, "b": {"min": 1, "max": 3}, "c": {"value": 0.5}}
    sweep = read_sweep(write_sweep(parameters=parameters))
    trials = [propose(sweep, [({}, 1.0)] * number)[1] for number in range(sweep.grid_size)]
    assert trials == [{"a": a, "b": b, "c": 0.5} for a in (None, "x") for b in (1, 2, 3)]


def test_bayes_closes_in_on_the_best_values_and_random_does_not():
    parameters = {"x": {"distribution": "log_uniform_values", "min": 1e-6, "max": 1}, "y": {"values": [0, 1, 2]}}
    late_losses = {}
    for method in ("bayes", "random"):
        sweep, trials = read_sweep(write_sweep(method=method, parameters=parameters)), []
        for number in range(50):
            draw, values = propose(sweep, trials)
            trials.append((draw, math.inf if number == 2 else abs(math.log10(values["x"]) + 4) + values["y"]))
        late_losses[method] = np.median([loss for _, loss in trials[30:]])
        assert propose(sweep, [*trials, (trials[0][0], None)]) == propose(sweep, [*trials, (trials[0][0], None)])
    assert late_losses["bayes"] < 0.7 * late_losses["random"]


def test_hyperband_keeps_about_one_in_eta():
    hyperband = Hyperband.read({"type": "hyperband", "max_iter": 27, "s": 2})
    assert hyperband.bands == [3, 9] == Hyperband.read({"type": "hyperband", "min_iter": 3}).bands[:2]
    others = [[9, 9, k] for k in (1, 2, 3, 4, 5)]
    assert [hyperband.stops([9, 9, x], others) for x in (0.5, 2.5, 3.5)] == [False, False, True]
    assert not hyperband.stops([9, 9], others)
    assert not hyperband.stops([1, 9, 9], others)
    assert Hyperband([3], 3, strict=True).stops([1, 9, 9], others)


def test_a_local_sweep_stops_poor_trials_resumes_and_writes_the_best(run):
    file = write_sweep(early_terminate={"type": "hyperband", "min_iter": 1})
    sweep = ["sweep", file, "--out=out", "--trainer.max_epochs=12"]
    run(*sweep, "--count=1")
    first = Path("out/trial000/checkpoints/last.ckpt").stat().st_mtime_ns
    assert "1 of 3 trials finished" in run(*sweep, "--jobs=2")
    assert Path("out/trial000/checkpoints/last.ckpt").stat().st_mtime_ns == first
    assert [trial["state"] for trial in read_json("out/sweep.json")["trials"]] == ["finished", "stopped", "stopped"]
    assert len(logged("out/trial002", "val/rmse")) < 12
    assert "Training" not in run("fit", "--config=out/best.yaml", "--run_dir=out/trial000")  # it is that very run
    assert "trainer.max_epochs" in run(*sweep, "--trainer.max_epochs=13", status=2)

    run("compare", "out", "--metrics", "rmse", "--out=report", "--no_pictures")
    table = [(row["row"], row["split"], row["missing"]) for row in read_csv("report/table.csv")]
    assert table == [("trial000", "val", ""), *[(f"trial00{k}", "val", "seed 0 stopped") for k in (1, 2)]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parameters": {"model.lrr": {"values": [1]}}}, "lrr"),
        ({"parameters": {"model.schedule": {"values": ["cosine", "cosin"]}}}, "cosin"),
        ({"parameters": {"model.lr": {"min": 0.0, "max": 1.0}}}, "A grid cannot list every value of model.lr"),
        ({"parameters": {"model.lr": {"values": [1], "step": 2}}}, "unsupported key step"),
        ({"parameters": {"model.lr": {"distribution": "beta"}}}, "choose one of constant"),
        ({"metric": {"name": "val/rsme"}}, "val/rmse"),
        ({"metric": {"name": "test/rmse"}}, "a validation score"),
        ({"metric": {"name": "val/d1"}}, "Set metric.goal to maximize"),
        ({"scheduler": {}}, "unsupported key scheduler"),
        ({"early_terminate": {"type": "hyperband"}}, "min_iter"),
        ({"method": "random"}, "needs an end"),
        ({"command": ["fit", "${args_json}"]}, "${args}"),
    ],
)
def test_mistakes_are_refused_before_the_first_trial(run, changes, message):
    assert message in run("sweep", write_sweep(**changes), "--out=out", status=2)
    assert not Path("out").exists()


@pytest.mark.parametrize("file", sorted((ROOT / "configs/sweep").glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_sweeps_build_at_both_ends_of_their_ranges(file):
    sweep, rates = read_sweep(file), []
    for share in (0, 1):
        flags = as_flags({name: parameter.at(share) for name, parameter in sweep.parameters.items()})
        config = validate([sweep.options, flags], "model").config
        rates.append(config["model"]["init_args"]["lr"])
    assert rates == approx([5e-5, 2e-3], rel=1e-6)

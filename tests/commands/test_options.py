"""An option that is given takes effect, or is refused in one message."""

import itertools
import math
import random
from pathlib import Path

import pytest
import torch
from pytest import approx

from depth360.engine.checks import check_deterministic
from depth360.engine.validation import validate
from depth360.errors import InputError
from depth360.runs.config import read_config
from tests.engine.test_gpu_path import module
from tests.support import faults
from tests.support.commands import PLAIN, TRUST, absrel, logged, read_json, start, weights

pytestmark = pytest.mark.usefixtures("lab")
FIT = ["fit", "--config=mine.yaml", "--run_dir=r"]
EARLY = "--trainer.callbacks+=EarlyStopping"
CHOICES = {
    "precision": ["32-true", "bf16-mixed", "64-true"],
    "gradient_clip_val": ["null", 0.5],
    "accumulate_grad_batches": [1, 2],
    "val_check_interval": ["null", 2, 0.5],
    "limit_train_batches": ["null", 3, 0.5],
    "limit_val_batches": ["null", 1, 0.3],
    "callbacks": ["null", "EMAWeightAveraging"],
    "devices": [1, 2],
}


def pairwise_cases():
    """A few combinations in which every two values meet. Two processes are used as seldom as that allows."""
    rng, cases = random.Random(0), []
    values = [[(name, value) for value in values] for name, values in CHOICES.items()]
    unmet = {pair for a, b in itertools.combinations(values, 2) for pair in itertools.product(a, b)}
    while unmet:
        drawn = [[rng.choice(options) for options in values] for _ in range(300)]
        case = max(drawn, key=lambda c: len(unmet & set(itertools.combinations(c, 2))) - 0.5 * c[-1][1])
        unmet -= set(itertools.combinations(case, 2))
        cases.append(dict(case))
    return cases


@pytest.mark.parametrize("case", pairwise_cases(), ids=lambda case: "-".join(map(str, case.values())))
def test_every_pair_of_trainer_options_trains_and_tests_or_is_refused(run, case):
    rooms = ["--config=configs/data/rooms.yaml", "--data.height=16", "--data.train_size=8", "--data.val_size=4"]
    fit = [*FIT, *rooms, "--data.batch_size=1", "--data.test_size=2", "--data.num_workers=0", "--trainer.max_epochs=2"]
    fit += [f"--trainer.{name}={value}" for name, value in case.items()]
    limit, devices = case["limit_train_batches"], case["devices"]
    batches = {"null": 8 // devices, 3: 3, 0.5: 4 // devices}[limit]
    if case["limit_val_batches"] == 0.3 and devices == 2:
        assert "limit_val_batches is 0.3, which leaves none of the 2 batches" in run(*fit, status=2)
        return
    if devices == 1:
        run(*fit)
    else:
        process = start(*fit)
        printed = process.communicate(timeout=120)[0]
        assert process.returncode == 0, printed

    last = torch.load("r/checkpoints/last.ckpt", weights_only=True)
    assert last["global_step"] == 2 * math.ceil(batches / case["accumulate_grad_batches"])
    assert ("averaging_state" in last) == (case["callbacks"] != "null")
    assert weights("r")["network.layers.0.weight"].dtype == (
        torch.float64 if case["precision"] == "64-true" else torch.float32
    )
    same = [*TRUST, *PLAIN, f"--trainer.precision={case['precision']}"]
    validated = 4 if case["limit_val_batches"] == "null" else devices
    for name, score in (("best", min(logged("r", "val/absrel"))), ("last", logged("r", "val/absrel")[-1])):
        checkpoint = f"--ckpt_path=r/checkpoints/{name}.ckpt"
        run("validate", checkpoint, *same, f"--trainer.limit_val_batches={validated}", f"--out={name}")
        assert absrel(name) == approx(score, rel=1e-2 if case["precision"] == "bf16-mixed" else 1e-5)
    assert "2 panoramas" in run("test", "--ckpt_path=r/checkpoints/best.ckpt", *same)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--seed_everything=-1"], "seed_everything is -1"),
        (["--seed_everything=false"], "seed_everything is False"),
        *(
            ([f"--trainer.{name}=0"], f"trainer.{name} is 0")
            for name in (
                *("accumulate_grad_batches", "check_val_every_n_epoch", "val_check_interval"),
                *("max_epochs", "max_steps", "limit_train_batches"),
            )
        ),
        (["--trainer.limit_train_batches=0.1"], "limit_train_batches is 0.1, which leaves none"),
        (["--trainer.limit_val_batches=0.1"], "limit_val_batches is 0.1, which leaves none"),
        (["--trainer.val_check_interval=100"], "an epoch has 1 batches"),
        (["--trainer.precision=bf16-true"], "Use bf16-mixed"),
        (["--trainer.precision=16-true"], "Use bf16-mixed"),
        (["--trainer.precision=16-mixed"], "needs a GPU"),
        (["--trainer.gradient_clip_algorithm=value"], "does nothing alone"),
        (["--trainer.min_epochs=5"], "min_epochs is above"),
        (["--trainer.enable_checkpointing=false"], "always keeps best.ckpt"),
        (["--trainer.default_root_dir=here"], "Give --run_dir"),
        (["--trainer.overfit_batches=1"], "allow_overlap"),
        (["--trainer.max_epochs=-1", "--model.schedule=cosine"], "needs an end"),
        ([EARLY, "--trainer.callbacks.monitor=val_loss"], "monitors val_loss, which this run does not log"),
        ([EARLY, "--trainer.callbacks.monitor=val/d1"], "Set its mode to max"),
        (["--trainer.callbacks+=StochasticWeightAveraging", "--trainer.callbacks.swa_lrs=0.1"], "Use WeightAveraging"),
    ],
)
def test_a_mistake_gives_one_message_before_any_folder_is_made(run, options, message):
    assert message in run("fit", "--config=prior.yaml", *options, status=2)
    assert not Path("runs").exists()


def test_mistakes_that_show_late_give_one_message_too(run, monkeypatch):
    assert "Monitor a score" in run(*FIT, EARLY, "--trainer.callbacks.monitor=val_loss", status=2)
    assert "before its first step" in run(*FIT, "--run_dir=t", "--trainer.max_time=00:00:00:00", status=2)
    monkeypatch.setenv("FAULT", "memory 0 0")
    printed = run(*FIT, "--run_dir=m", "--data.batch_size=2", faults.OPTION, status=2)
    assert "out of memory at data.batch_size 2" in printed
    assert "model.activation_checkpointing" in printed
    assert {read_json(f"{folder}/run.json")["status"] for folder in "rtm"} == {"failed"}


def test_scoring_and_predicting_refuse_what_they_cannot_use(run):
    run("fit", "--config=prior.yaml", "--trainer.fast_dev_run=true", "--run_dir=r")
    best = "--ckpt_path=r/checkpoints/best.ckpt"
    assert "leaves none" in run("test", best, "--trainer.limit_test_batches=0.1", status=2)
    assert "Use bf16-mixed" in run("test", best, "--trainer.precision=bf16-true", status=2)
    assert "does nothing in test" in run("test", best, "--trainer.max_epochs=3", status=2)
    assert "does nothing in test" in run("test", best, "--trainer.limit_val_batches=1", status=2)
    assert "limit_test_batches 1" in run("test", best, "--trainer.fast_dev_run=true", status=2)
    assert "no device meta" in run("predict", "a/test/rgb", best, "--device=meta", status=2)


def test_clipping_takes_effect_in_bfloat16(run):
    clipped = ["--trainer.precision=bf16-mixed", "--trainer.gradient_clip_val=0.001"]
    run(*FIT, *clipped)
    state = torch.load("r/checkpoints/last.ckpt", weights_only=True)["optimizer_states"][0]["state"]
    first_moments = torch.cat([one["exp_avg"].flatten() for one in state.values()])
    assert first_moments.norm().item() == approx(0.1 * 0.001, rel=1e-3)  # after one step, 1 − β₁ of the gradient


@pytest.mark.parametrize("name", ["contourlet", "haar cube", "contextfusion", "panodpt"])
def test_determinism_on_a_gpu_is_refused_exactly_where_grid_sample_is_trained_through(name):
    model = module(name)
    nodes, seen = [model(torch.rand(1, 3, 32, 64)).depth.grad_fn], set()
    while nodes:
        if (node := nodes.pop()) is not None and node not in seen:
            seen.add(node)
            nodes += [earlier for earlier, _ in node.next_functions]
    if any("GridSampler" in node.name() for node in seen):
        with pytest.raises(InputError, match="deterministic warn"):
            check_deterministic(model)
    else:
        check_deterministic(model)


def test_yaml_numbers_are_decimal_and_names_and_times_stay_text(run):
    Path("a").rename("0755")
    settings = "seed_everything: 010\ndata.height: 040\ndata.root: 0755\ntrainer.max_time: 1:00:00:00\nmodel.lr: 1e-3\n"
    Path("odd.yaml").write_text(f"extends: prior.yaml\n{settings}")
    run("fit", "--config=odd.yaml", "--run_dir=r")
    config = read_config(Path("r/config.yaml"))
    assert config == validate([["--config=r/config.yaml"]], "names").config
    assert (config["seed_everything"], config["trainer"]["max_time"]) == (10, "1:00:00:00")
    data = config["data"]["init_args"]
    assert (data["height"], Path(data["root"]).name, config["model"]["init_args"]["lr"]) == (40, "0755", 0.001)
    Path("study.yaml").write_text("base: {extends: odd.yaml}\nrows: {one: {}}\nseeds: [010, 09]")
    listing = run("study", "study.yaml", "--dry_run")
    assert ("one/seed10" in listing, "one/seed9" in listing) == (True, True)

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from pytest import approx
from torch.testing import assert_close

import depth360
from tests.support import miniature as mini
from tests.support.commands import PRIOR, ROOT, SHORT, SMALL_ROOMS, TINY, logged, read_json, weights
from tests.support.networks import small_options

ON_PUBLIC_DATA = [path for path in sorted((ROOT / "configs/experiment").iterdir()) if "_rooms_" not in path.name]


def printed_config(run, capsys, *arguments):
    with pytest.raises(SystemExit):
        run("fit", *arguments, "--print_config")
    return yaml.safe_load(capsys.readouterr().out)


def test_the_run_folder_is_the_record(trained, run):
    record = read_json(trained / "run.json")
    assert (record["status"], record["seed"], record["effective_batch_size"]) == ("finished", 0, 2)
    assert record["versions"]["torch"] == torch.__version__.partition("+")[0]
    assert record["datasets"]["train"]["panoramas"] == 6
    assert record["best"]["val/absrel"] == approx(min(logged(trained, "val/absrel")))
    terms = [logged(trained, f"train/{term}") for term in ("berhu", "gradient", "multiscale")]
    assert logged(trained, "train/loss") == approx([sum(values) for values in zip(*terms, strict=True)], rel=1e-5)
    # Steps 2 and 5 of a cosine over 6, which ends at 1% of the rate.
    assert logged(trained, "train/lr") == approx([5e-4 * (0.01 + 0.99 * share) for share in (0.75, 0.0669873)])
    assert (trained / "figures/val_epoch001.png").stat().st_size > 10_000

    run("fit", "--config", trained / "config.yaml", "--run_dir=again")
    assert_close(weights("again"), weights(trained), atol=0, rtol=0)


@pytest.mark.parametrize(
    "text",
    [
        "model.network: {mask: none}\nmodel: {lr: 0.5, network: {mhsa: false}}",
        "model: {lr: 0.5, network: {mhsa: false}}\nmodel.network.mask: none",
        "model: {network.mask: none, lr: 0.5, network: {mhsa: false}}",
        "model.init_args.network.init_args.mask: none\nmodel.network: {mhsa: false}\nmodel.lr: 0.5",
        "model.init_args: {network: {mhsa: false}}\nmodel: {network.mask: none, lr: 0.5}",
        "model: {init_args: {lr: 0.5, network: {mhsa: false}}, network.mask: none}",
    ],
)
def test_dotted_and_nested_keys_of_one_section_all_count(run, capsys, text):
    Path("mine.yaml").write_text(f"extends: configs/quickstart.yaml\n{text}")
    model = printed_config(run, capsys, "--config=mine.yaml")["model"]["init_args"]
    network = model["network"]["init_args"]
    assert (model["lr"], network["mask"], network["mhsa"], network["encoder"]) == (
        0.5,
        "none",
        False,
        "resnet18.a1_in1k",
    )


@pytest.mark.parametrize("network", TINY)
def test_training_lowers_the_loss(run, network):
    still = "--data.augmentation={yaw: none, flip: false, color: 0, tilt: 0, noise: 0, blank_poles: 0}"
    run(
        "fit",
        *TINY[network],
        still,
        "--trainer.max_epochs=16",
        "--trainer.limit_val_batches=0",
        "--model.lr=2e-3",
        "--run_dir=a",
    )
    losses = logged("a", "train/loss")
    assert losses[-1] < 0.8 * losses[0]


def test_each_iteration_is_scored(run):
    run("fit", *TINY["contextfusion"], "--trainer.precision=bf16-mixed", "--run_dir=a")
    assert logged("a", "val/iteration2/rmse") == logged("a", "val/rmse") != logged("a", "val/iteration1/rmse")
    run("test", "--ckpt_path=a/checkpoints/best.ckpt", "--model.network.iterations=3", "--out=out")
    result = read_json("out/metrics.json")
    assert list(result["stages"]) == ["iteration1", "iteration2", "iteration3"]
    assert result["overrides"] == {"model.network.iterations": 3}


def test_freezing_and_the_encoders_own_rate(run):
    one_step = [*TINY["contourlet"], "--trainer.max_epochs=1", "--trainer.limit_train_batches=1"]
    run("fit", *one_step, "--model.lr=0", "--run_dir=start")
    run("fit", *one_step, "--model.freeze_encoder=true", "--run_dir=frozen")
    run("fit", *one_step, "--model.lr=1e-2", "--model.encoder_lr=1e-3", "--run_dir=slow")

    def moved(folder, key):  # Adam's first step is as long as its rate
        return (weights(folder)[f"network.{key}"] - weights("start")[f"network.{key}"]).abs().max().item()

    assert (moved("slow", "encoder.body.bn1.bias"), moved("slow", "bottleneck.bias")) == approx((1e-3, 1e-2), rel=1e-2)
    assert (moved("frozen", "encoder.body.bn1.bias"), moved("frozen", "bottleneck.bias")) == approx((0, 5e-4), rel=1e-2)
    assert not weights("frozen")["network.encoder.body.bn1.running_mean"].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*TINY["contourlet"], "--model.network.maks=peak"], "maks"),
        ([*TINY["contourlet"], "--config=typo.yaml"], "max_epoch"),
        ([*TINY["contourlet"], "--data.height=48"], "Set data.height to 32 or 64"),
        ([*TINY["contextfusion"], "--model.network.fov=100"], "Raise fov to at least"),
        ([*TINY["contourlet"], "--data.train_size=0"], "The train split is empty"),
        ([*PRIOR[:2], "--config=configs/data/folder.yaml", "--data.root=."], "The train split is empty"),
        ([*PRIOR[:2], "--config=configs/data/folder.yaml"], "--data.root"),
        ([*TINY["contourlet"], "--model.network.pretrained=true"], "set encoder_weights to a local file"),
        ([*TINY["contourlet"], "--trainer.accelerator=abacus"], "trainer settings"),
        (["--config=configs/model/contorlet.yaml"], "configs/model/contourlet.yaml"),
        (["--config=configs/model/contourlet.yaml"], "data"),
    ],
)
def test_mistakes_are_refused_before_any_training(run, arguments, message):
    Path("typo.yaml").write_text("trainer:\n  max_epoch: 3\n")
    printed = run("fit", *arguments, status=2)
    assert message in printed
    assert not Path("runs").exists() or not any(Path("runs").iterdir())


def test_a_new_class_starts_from_its_defaults_and_flags_beat_files(run, capsys):
    layers = "--config=configs/quickstart.yaml", "--config=configs/model/contextfusion.yaml"
    config = printed_config(
        run, capsys, "--data.root=here", "--model.lr=3e-5", *layers, "-c", "configs/data/folder.yaml"
    )
    data, model = config["data"]["init_args"], config["model"]["init_args"]
    assert (data["height"], data["batch_size"], model["lr"], data["root"]) == (256, 4, 3e-5, "here")
    assert printed_config(run, capsys, layers[0], "--data=FolderDataModule")["data"]["init_args"]["height"] == 256
    assert printed_config(run, capsys, *PRIOR)["model"]["init_args"]["schedule"] == "constant"


def test_configs_extend_interpolate_and_may_come_from_windows(run):
    text = (
        "extends: configs/quickstart.yaml\nmodel:\n  init_args:\n    lr: 1e-3\n    encoder_lr: ${model.init_args.lr}\n"
    )
    Path("mine é.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    run("fit", "--config=mine é.yaml", *TINY["contourlet"][1:], "--model.lr=2e-3", "--trainer.max_epochs=1")
    [folder] = Path("runs").iterdir()
    assert yaml.safe_load((folder / "config.yaml").read_text())["model"]["init_args"]["encoder_lr"] == 2e-3


@pytest.mark.parametrize("recipe", ON_PUBLIC_DATA, ids=lambda path: path.stem)
def test_every_paper_recipe_trains_and_tests_on_a_miniature_of_its_dataset(run, tmp_path, recipe):
    network, dataset = recipe.stem.split("_")
    houses = ["17DRP5sb8fy/1", "2azQ1b91cZZ/2", "2t7WUuJeko7/3"]
    write, names = {
        "stanford2d3d": (mini.stanford, ["area_1/a/office_1", "area_2/b/office_1", "area_5a/c/office_1"]),
        "matterport3d": (mini.unifuse_matterport, houses),
        "structured3d": (mini.structured3d, ["scene_00001/1", "scene_03001/1", "scene_03251/1"]),
        "3d60": (mini.three_d60, ["SunCG/a1", "SunCG/b1", "SunCG/c1"]),
        "pano3d": (mini.pano3d, houses),
    }[dataset]
    lines = [write(tmp_path / "data", name) for name in names]
    options = [
        "--data.root=data",
        "--data.height=32",
        "--trainer.max_epochs=1",
        "--trainer.accelerator=cpu",
        *small_options(network)[1:],
        "--evaluation.panoramas=0",
    ]
    if dataset == "3d60":
        Path("train.txt").write_text("\n".join([*lines[:2], lines[0].replace("a1", "gone1")]))
        Path("test.txt").write_text("\n".join([lines[2], lines[0].replace("a1", "lost1")]))
        options += ["--data.train_list=train.txt", "--data.test_list=test.txt"]
    assert "(PARTIAL)" in run("fit", "--config", recipe, *options, "--run_dir=a")
    assert "1 panoramas (PARTIAL)" in run("test", "--ckpt_path=a/checkpoints/best.ckpt", "--out=out")
    assert read_json("out/metrics.json")["partial"]


@pytest.mark.parametrize(("recipe", "frozen"), [("cpu", True), ("gpu", False)])
def test_panodpts_recipes_train_test_and_predict(run, recipe, frozen):
    small = ["encoder=test_vit", "pretrained=false", "encoder_height=32", "width=32"]
    fit = ["fit", f"--config=configs/experiment/panodpt_rooms_{recipe}.yaml", *SMALL_ROOMS, *SHORT]
    run(*fit, *(f"--model.network.{setting}" for setting in small), "--evaluation.panoramas=0", "--run_dir=a")
    run("test", "--ckpt_path=a/checkpoints/best.ckpt", "--evaluation.figures_every=0", "--out=out")
    assert weights("a")["network.encoder.body.norm.bias"].any() != frozen
    saved = np.load("out/predictions.npz")
    assert depth360.predict(saved["rgb"][0], "a/checkpoints/best.ckpt") == pytest.approx(
        saved["prediction"][0], rel=1e-3
    )


def test_the_papers_variant_trains(run):
    run(
        "fit",
        "--config=configs/model/contourlet_paper.yaml",
        "--config=configs/data/rooms.yaml",
        *TINY["contourlet"][1:],
        "--run_dir=a",
    )
    assert "network.fusion.refine.0.weight" in weights("a")


def test_help_imports_no_heavy_library():
    code = "import sys, cli; cli.main(['--help']); sys.exit(bool({'torch', 'numpy', 'lightning'} & set(sys.modules)))"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    assert "data check" in done.stdout


@pytest.mark.parametrize("command", [["fit"], ["test"], ["data", "check"]])
def test_each_command_has_help(run, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        run(*command, "--help")
    assert f"usage: depth360 {' '.join(command)}" in capsys.readouterr().out

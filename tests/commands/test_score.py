import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from tests.support import miniature as mini
from tests.support.commands import read_csv, read_json

SCORE = ["score", "--pred=pred", "--config=configs/data/folder.yaml", "--data.root=data", "--data.height=16"]
SCORE += ["--evaluation.panoramas=0"]


def prediction(name):
    """A quarter of a metre too far on the left half."""
    depth = mini.content(name)[1]
    return np.where(depth > 0, depth, 1) + 0.25 * (np.arange(32) < 16).astype(np.float32)


@pytest.fixture(autouse=True)
def three_predictions(tmp_path):
    mini.folder(tmp_path / "data", train=0, val=0)
    for name in ("test0", "test1", "test2"):
        mini.write(tmp_path / f"pred/{name}.npy", prediction(name))


def test_every_format_scores_as_worked_out_by_hand(run):
    for path in ("pred/test1.npy", "pred/test2.npy"):
        Path(path).unlink()
    mini.write("pred/deeper/test1.EXR", prediction("test1"))
    mini.write("pred/test2.png", (1000 * prediction("test2")).astype(np.uint16))
    mini.write("pred/unrelated.npy", np.zeros(3))
    assert "test2.png: holds integers of unknown unit. Give --pred_scale" in run(*SCORE, status=2)
    assert "folder, test split: 3 panoramas at 16×32" in run(*SCORE, "--pred_scale=0.001")
    share = 255 / 511  # of the valid pixels, on the left
    for row in read_csv("runs/pred/eval/folder-test/per_image.csv"):
        assert (float(row["mae"]), float(row["rmse"]), float(row["seam"])) == approx(
            (share / 4, share**0.5 / 4, 0.25), rel=1e-5
        )


def test_saved_predictions_score_as_their_checkpoint_does(run, trained):
    run(
        "test",
        f"--ckpt_path={trained}/checkpoints/best.ckpt",
        "--evaluation.panoramas=7",
        "--evaluation.figures_every=0",
        "--out=tested",
    )
    saved = np.load("tested/predictions.npz")
    assert len(saved["ids"]) == 7
    for name, depth in zip(saved["ids"], saved["prediction"], strict=True):
        mini.write(f"mine/{name}.npy", depth)
    run("score", "--pred=mine", f"--config={trained}/config.yaml", "--out=scored")
    tested, scored = (read_json(f"{folder}/metrics.json") for folder in ("tested", "scored"))
    assert scored["dataset"] == tested["dataset"]
    for protocol, scores in tested["scores"].items():
        assert scored["scores"][protocol] == approx(scores, rel=1e-5, abs=2e-4)


def test_every_faulty_prediction_is_named_and_nothing_is_scored(run):
    Path("pred/test0.npy").unlink()
    mini.write("pred/test1.npy", np.ones((8, 8)))
    mini.write("pred/test2.npy", np.full((16, 32), np.inf))
    printed = run(*SCORE, status=2)
    assert "test0: has no prediction" in printed
    assert "test1.npy: is 8×8. A full equirectangular" in printed
    assert "test2.npy: holds NaN or infinite" in printed
    assert not Path("runs").exists()


def test_two_files_for_one_panorama_are_ambiguous(run):
    mini.write("pred/test0.exr", prediction("test0"))
    assert "test0.exr and pred/test0.npy: both predict test0" in run(*SCORE, status=2)
    run(*SCORE, "--pred_format=npy")


def test_a_stem_that_several_panoramas_share_needs_its_id(run, tmp_path):
    for name in ("scene_03251/1", "scene_03251/2"):
        mini.structured3d(tmp_path / "s3d", name)
    shutil.rmtree("pred")
    mini.write("pred/rgb_rawlight.npy", prediction("scene_03251/1"))
    score = [*SCORE, "--config=configs/data/structured3d.yaml", "--data.root=s3d", "--out=out"]
    assert "could belong to scene_03251/1 or scene_03251/2" in run(*score, status=2)
    mini.write("pred/scene_03251_1.npy", prediction("scene_03251/1"))
    mini.write("pred/2/panorama/full/rgb_rawlight.npy", prediction("scene_03251/2"))
    run(*score)
    assert read_json("out/metrics.json")["scores"]["standard"]["mae"] == approx(255 / 511 / 4)


def test_a_protocol_from_yaml(run):
    protocols = "evaluation:\n  protocols:\n    - hohonet\n    - {name: %s, max_depth: 2, clip: [0.5, 1.5]}\n"
    Path("mine.yaml").write_text(protocols % "near")
    assert "near: each image alone, truth in (0, 2] m, clipped to [0.5, 1.5] m" in run(
        *SCORE, "-c", "mine.yaml", "--out=out"
    )
    scores = read_json("out/metrics.json")["scores"]
    assert list(scores) == ["standard", "hohonet", "near"]
    pairs = [(prediction(f"test{k}"), mini.content(f"test{k}")[1]) for k in range(3)]
    errors = [np.abs(p.clip(0.5, 1.5) - g.clip(0.5, 1.5))[(g > 0) & (g <= 2)].mean() for p, g in pairs]
    assert scores["near"]["mae"] == approx(np.mean(errors))
    Path("mine.yaml").write_text(protocols % "unifuse")
    assert "already called unifuse" in run(*SCORE, "-c", "mine.yaml", status=2)
    Path("mine.yaml").write_text(protocols % "near, pole_crop: 0.7")
    assert "0 ≤ pole_crop < 0.5" in run(*SCORE, "-c", "mine.yaml", status=2)


def test_truth_without_edges_is_left_out_of_the_boundary_scores(run):
    step = np.where(np.arange(32) < 16, 1, 4) * np.ones((16, 1), np.float32)
    for name, truth in (("test0", step), ("test1", np.full_like(step, 2)), ("test2", step)):
        mini.write(f"data/test/depth/{name}.npy", truth)
        mini.write(f"pred/{name}.npy", step)
    run(*SCORE, "--out=out")
    result = read_json("out/metrics.json")
    assert [result["scores"]["standard"][key] for key in ("dbe_acc", "dbe_comp", "prec_100", "rec_025")] == [0, 0, 1, 1]
    assert (result["panoramas"], result["left_out"]["standard"]["dbe_acc"]) == (3, 1)


@pytest.mark.parametrize("scale", [10, 0.001])
def test_the_scale_applies_to_float_files(run, scale):
    for name in ("test0", "test1", "test2"):
        mini.write(f"pred/{name}.npy", mini.content(name)[1] / scale)
    assert "note" not in run(*SCORE, f"--pred_scale={scale}", "--out=out")
    assert read_json("out/metrics.json")["scores"]["standard"]["absrel"] == approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("behind", "note"),
    [
        (0, "zero at 49.9% of the scored pixels, which count as 1 mm. Is a part of the sphere missing?"),
        (-1, "negative at 49.9% of the scored pixels, which count as 1 mm. Depth must be along the ray, not a z"),
    ],
)
def test_predictions_that_are_no_depth_are_counted_beside_the_score(run, behind, note):
    for name in ("test0", "test1", "test2"):
        mini.write(f"pred/{name}.npy", mini.content(name)[1] * np.where(np.arange(32) < 16, behind, 1))
    assert note in run(*SCORE, "--out=out")
    [kept] = read_json("out/metrics.json")["notes"]
    assert note in kept
    assert note in run("compare", "out")


def write_predictions(change):
    for name in ("test0", "test1", "test2"):
        depth = mini.content(name)[1]
        mini.write(f"pred/{name}.npy", change(np.where(depth > 0, depth, 1)).astype(np.float32))


def test_an_exact_disparity_scores_0_under_every_protocol_and_is_never_taken_for_depth(run):
    write_predictions(lambda depth: 3 / depth - 1)
    Path("own.yaml").write_text("evaluation.protocols: [hohonet, omnifusion, {name: fitted, align: scale_shift}]")
    printed = run(*SCORE, "-c", "own.yaml", status=2)
    assert "negative scale for 3 of 3 panoramas" in printed
    assert "Give --pred_kind disparity" in printed
    assert not Path("runs").exists()
    assert "Most predictions fall where the truth rises" in run(*SCORE, "--evaluation.protocols=[]")
    run(*SCORE, "-c", "own.yaml", "--pred_kind=disparity")
    result = read_json("runs/pred/eval/folder-test-2/metrics.json")
    assert (result["kind"], set(result["alignment"].values()), result["notes"]) == ("disparity", {"disparity"}, [])
    assert [scores["absrel"] for scores in result["scores"].values()] == approx([0] * 4, abs=1e-6)
    assert "aligned in inverse depth" in result["descriptions"]["omnifusion"]


def test_disparity_is_resized_as_disparity_and_fitted_on_each_protocols_own_pixels(run):
    rng = np.random.default_rng(0)
    expected = {10: [], 2: []}
    for name in ("test0", "test1", "test2"):
        truth = mini.content(name)[1].astype(float)
        large = np.kron(900 / np.maximum(truth, 0.5), np.ones((2, 2))) + rng.uniform(0, 400, (32, 64))
        mini.write(f"pred/{name}.png", large := large.astype(np.uint16))
        wrapped = Image.fromarray(np.tile(large, 3).astype(np.float32))
        small = np.array(wrapped.resize((96, 16), Image.Resampling.BILINEAR))[:, 32:64]
        for limit, errors in expected.items():
            valid = (truth > 0) & (truth <= limit)
            inverse = np.polyval(np.polyfit(small[valid], 1 / truth[valid], 1), small[valid])
            errors.append(np.abs(1 / np.maximum(inverse, 1 / limit) - truth[valid]).mean())
    options = ["--pred_kind=disparity", "--pred_format=png", "--evaluation.protocols=[{name: near, max_depth: 2}]"]
    assert "Resized 3 of 3 predictions, as disparity, from 32×64 to 16×32" in run(*SCORE, *options, "--out=out")
    result = read_json("out/metrics.json")
    assert result["predictions"]["resized"] == {"32×64": 3}
    assert [scores["mae"] for scores in result["scores"].values()] == approx(np.mean([*expected.values()], 1), rel=1e-4)


def test_relative_depth_is_aligned_and_wrong_kinds_are_refused(run):
    write_predictions(lambda depth: 40 * depth)
    assert "note" not in run(*SCORE, "--pred_align=median", "--evaluation.protocols=[]", "--out=out")
    result = read_json("out/metrics.json")
    assert (result["scores"]["standard"]["absrel"], result["alignment"]) == (
        approx(0, abs=1e-6),
        {"standard": "median"},
    )
    assert "probably hold depth" in run(*SCORE, "--pred_kind=disparity", status=2)
    assert "Leave out --pred_scale" in run(*SCORE, "--pred_kind=disparity", "--pred_scale=2", status=2)
    mini.write("pred/test1.npy", -mini.content("test1")[1])
    assert "1 of 3 panoramas (test1): near and far are swapped. Check" in run(
        *SCORE, "--pred_align=scale_shift", status=2
    )


def test_error_by_distance_pools_the_pixels_of_each_bin(run):
    run(*SCORE, "--evaluation.protocols=[]", "--data.batch_size=2", "--out=out")
    profile = read_json("out/metrics.json")["by_distance"]
    truth = np.array([mini.content(f"test{k}")[1] for k in range(3)])
    error = np.abs(np.array([prediction(f"test{k}") for k in range(3)]) - truth)
    bins = [(truth > 0.5 * k) & (truth <= 0.5 * (k + 1)) for k in range(20)]
    assert profile["pixels"] == [inside.sum() for inside in bins]
    assert profile["absrel"] == approx([(error[b] / truth[b]).mean() if b.any() else None for b in bins])

"""A stored result stands only while its weights, data, settings and code are what they were."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import depth360
from depth360.runs.folder import RunFolder
from depth360.runs.user_code import fingerprints
from depth360.storage import write_json
from tests.support.commands import PLAIN, TRUST, absrel, edit_mine, read_csv, read_json

pytestmark = pytest.mark.usefixtures("lab", "jobs_in_process")
STUDY = ["study", "study.yaml", "--out=out"]
BEST = "--ckpt_path=out/one/seed0/checkpoints/best.ckpt"


def table(run, *folders):
    printed = run("compare", *folders, "--out=report", "--no_pictures")
    return read_csv("report/table.csv"), printed


def test_a_study_tests_again_on_changed_truth_and_keeps_the_old_result_aside(run):
    run(*STUDY)
    before = absrel("out/one/seed0/eval/test")
    shutil.copytree("b/test/depth", "a/test/depth", dirs_exist_ok=True)
    assert "test again (dataset.fingerprint changed)" in run(*STUDY, "--dry_run")
    run(*STUDY)
    run("test", BEST, *TRUST, *PLAIN, "--out=fresh")
    [row], _ = table(run, "out")
    assert float(row["absrel"]) == approx(absrel("fresh")) != approx(before)
    assert absrel("out/one/seed0/outdated/test-1") == before
    assert "test again (averaging changed)" in run(*STUDY, "--evaluation.flip=true", "--dry_run")


def test_moved_data_and_a_new_release_void_nothing(run, monkeypatch):
    run(*STUDY)
    Path("a").rename("moved")
    monkeypatch.setattr("depth360.runs.folder.__version__", "9.9")
    printed = run(*STUDY, "--data.root=moved")
    assert "done" in printed
    assert "started" not in printed


def test_seeds_trained_on_other_data_are_refused_and_never_averaged(run):
    run(*STUDY)
    for more in ([], ["--dry_run"], ["--slurm"]):
        assert "datasets.train.fingerprint" in run(*STUDY, "--data.root=b", "--seeds", "0", "1", *more, status=2)
    run(*STUDY, "--data.root=b", "--seeds", "1")
    manifest = Path("out/study.json")
    manifest.write_text(manifest.read_text().replace('"seeds": [', '"seeds": [0,'))
    [row], _ = table(run, "out")
    assert row["n"] == "1"
    assert row["missing"].startswith("seed 1 unlike seed0 in datasets.train.fingerprint")


def test_a_sweep_keeps_to_its_data_and_code(run):
    sweep = ["sweep", "sweep.yaml", "--out=out"]
    run(*sweep, "--count=1")
    assert "datasets.val.fingerprint" in run(*sweep, "--data.root=b", status=2)
    Path("a").rename("moved")
    assert "2 of 2 trials finished" in run(*sweep, "--data.root=moved")
    edit_mine("2 +", "5 +")
    assert "code of mine.Tiny: edited" in run(*sweep, "--data.root=moved", status=2)


def test_an_edit_to_the_users_class_is_named_by_every_command(run):
    run(*STUDY)
    before = absrel("out/one/seed0/eval/test")
    edit_mine("class TinyModule", "# a comment\nclass Unrelated: ...\nclass TinyModule")
    assert "started" not in run(*STUDY)

    edit_mine("2 +", "5 +")
    assert "code of mine.Tiny: edited" in run(*STUDY, status=2)
    [row], _ = table(run, "out")
    assert (row["n"], row["missing"]) == ("0", "seed 0 outdated: mine.Tiny was edited")
    assert "Outdated: mine.Tiny was edited" in table(run, "out/one/seed0")[1]
    assert "Changed since training: the code of mine.Tiny" in run("test", BEST, *TRUST, *PLAIN, "--out=fresh")
    assert "mine.Tiny was edited" in run("predict", "a/test/rgb/test0.png", BEST, TRUST[0])

    run(*STUDY, "--accept_edits")
    [row], _ = table(run, "out")
    assert float(row["absrel"]) == approx(absrel("fresh")) != approx(before)
    assert "edited between training and this score" in row["caveats"]
    assert read_json("out/one/seed0/run.json")["edits"][0]["classes"] == ["mine.Tiny"]


def test_runs_of_different_code_are_not_taken_for_seeds(run):
    for seed in (0, 1):
        run("fit", "--config=mine.yaml", f"--seed_everything={seed}", f"--run_dir=runs/seed{seed}")
        edit_mine("* self", "* 2 * self")
    assert [row["n"] for row in table(run, "runs")[0]] == ["1", "1"]


FILES = {
    "pkg/__init__.py": "from .net import Net",
    "pkg/net.py": (
        "import torch.nn.functional as F\nimport helpers\nfrom .blocks import Block, SIZES\n"
        "class Net(Block):\n    'About.'\n    def f(self): return helpers.act(F.relu(SIZES[0]))\n"
        "class Other: x = 1\nif __name__ == '__main__': SIZES = [7]"
    ),
    "pkg/blocks.py": "SIZES = [1]\nSIZES.append(2)\nclass Block: depth = 3",
    "helpers.py": "GAIN = 4\ndef act(x): return GAIN * x\ndef unused(): return 5\nopen('imported', 'w')",
}


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("depth = 3", "depth = 4", True),
        ("GAIN = 4", "GAIN = 5", True),
        ("append(2)", "append(3)", True),
        ("torch.nn.functional as", "jax.nn as", True),
        ("'About.'", "'More.'  # and a comment", False),
        ("x = 1", "x = 2", False),
        ("return 5", "return 6", False),
        ("[7]", "[8]", False),
        ("\n", "\r\n\r\n", False),
    ],
)
def test_a_fingerprint_covers_what_a_class_uses_and_nothing_else(old, new, counts):
    sys.path.append(str(Path.cwd()))
    Path("pkg").mkdir()
    digests = []
    for change in (("", ""), (old, new)):
        for name, text in FILES.items():
            Path(name).write_bytes(text.replace(*change).encode())
        digests.append(fingerprints(["pkg.Net", "pkg.Absent", "depth360.PanoDPT", "lightning.Trainer"]))
    assert list(digests[0]) == ["pkg.Net"]
    assert (digests[0] != digests[1]) == counts
    assert not Path("imported").exists()


def test_predict_names_the_files_of_another_model(run):
    for name in ("prior", "mine"):
        run("fit", f"--config={name}.yaml", f"--run_dir={name}_run")
    prior, mine = (
        ["predict", "a/test/rgb/test0.png", f"--ckpt_path={x}_run/checkpoints/best.ckpt"] for x in ("prior", "mine")
    )
    run(*prior, "--ply", "--exr")
    assert "OUTDATED" not in run(*prior)
    assert "predictions/test0.exr, predictions/test0.ply" in run(*mine, TRUST[0])
    assert "1 files are from another model or averaging, and do not match the new depth: predictions/test0.exr" in run(
        *mine, TRUST[0], "--ply"
    )
    assert "OUTDATED" not in run(*mine, TRUST[0], "--exr")
    model = depth360.load("mine_run/checkpoints/best.ckpt", trust=["mine.Tiny"])
    np.testing.assert_array_equal(np.load("predictions/test0.npy"), depth360.predict("a/test/rgb/test0.png", model))


def test_a_test_has_the_trained_height_unless_the_user_writes_another(run):
    tests = "tests: {rooms: {extends: configs/data/rooms.yaml, data.test_size: 2}, fit: {data.height: 8}}"
    Path("study.yaml").write_text(f"base: {{extends: prior.yaml}}\nrows: {{one: {{}}}}\n{tests}")
    run(*STUDY)
    assert [(row["dataset"], row["height"]) for row in table(run, "out")[0]] == [("rooms", "16"), ("folder", "8")]
    Path("h.yaml").write_text("data.height: 24")
    rooms = ["--config=configs/data/rooms.yaml", "--data.test_size=2"]
    for options, height in ((rooms, 16), (["--config=h.yaml"], 24), (["--config=h.yaml", *rooms], 24)):
        assert f"at {height}×{2 * height}" in run("test", BEST, *PLAIN, *options)


def test_trusting_a_class_changes_nothing_else(run):
    run("fit", "--config=mine.yaml", "--data.root=b", "--trainer.precision=bf16-mixed", "--run_dir=r")
    test = ["test", "--ckpt_path=r/checkpoints/best.ckpt", *PLAIN]
    assert "add --trust mine.TinyModule --trust mine.Tiny" in run(*test, status=2)
    assert f"data.root from the checkpoint: {Path.cwd() / 'b'}" in run(*test, *TRUST, "--out=trusted")
    assert absrel("trusted") > 0.5
    run(*test, "--config=r/config.yaml", "--out=own")
    assert absrel("own") == absrel("trusted")
    assert read_json("own/metrics.json")["precision"] == "32-true"


def test_a_checkpoint_chooses_no_folder_to_write_and_shows_those_it_reads(run):
    Path("list.txt").write_text("test/rgb/test0.png test/depth/test0.npy\n")
    run("fit", "--config=prior.yaml", "--data.cache_dir=theirs", "--data.test_list=list.txt", "--run_dir=r")
    shutil.copy("r/checkpoints/best.ckpt", "gift.ckpt")
    shutil.rmtree("theirs")
    for command in ("validate", "test"):
        printed = run(command, "--ckpt_path=gift.ckpt", *PLAIN)
        assert f"data.test_list from the checkpoint: {Path.cwd() / 'list.txt'}" in printed
    assert not Path("theirs").exists()


def test_a_replaced_checkpoint_is_tested_again_and_a_touched_one_is_not(run):
    run(*STUDY)
    best = Path("out/one/seed0/checkpoints/best.ckpt")
    best.touch()
    assert "started" not in run(*STUDY)
    run("fit", "--config=mine.yaml", "--seed_everything=1", "--run_dir=other")
    shutil.copy("other/checkpoints/best.ckpt", best)
    assert table(run, "out")[0][0]["n"] == "0"
    assert "test again (checkpoint.sha256 changed)" in run(*STUDY)


def test_a_run_too_old_to_record_its_code_notices_edits_from_then_on(run):
    run(*STUDY)
    RunFolder(Path("out/one/seed0")).update(code={})
    run(*STUDY)
    edit_mine("2 +", "5 +")
    assert "code of mine.Tiny: edited" in run(*STUDY, status=2)


def test_a_sweep_keeps_to_its_first_weights_its_devices_and_the_data_of_its_trials(run):
    Path("sweep.yaml").write_text(Path("sweep.yaml").read_text().replace("model.max_depth", "data.batch_size"))
    sweep = ["sweep", "sweep.yaml", "--out=out"]
    run(*sweep, "--count=1")
    assert "init_from (sha256)" in run(*sweep, "--init_from=out/trial000/checkpoints/best.ckpt", status=2)
    assert "devices per trial: 1 -> 2" in run(*sweep, "--trainer.devices=2", status=2)
    record = read_json("out/sweep.json")
    del record["basis"]["data"]  # as in format 1
    write_json(Path("out/sweep.json"), record)
    assert "datasets.train.fingerprint" in run(*sweep, "--data.root=b", status=2)

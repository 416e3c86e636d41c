"""Figures from a paper file."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from pytest import approx

from depth360.experiments.compare import paper_figures
from depth360.experiments.compare.charts import common_curve
from depth360.experiments.compare.panoramas import most_telling
from depth360.figures.grid import Window
from tests.support import miniature as mini
from tests.support.commands import ROOT, logged, read_csv, read_json
from tests.support.results import edit, scores


@pytest.fixture
def drawn(monkeypatch):
    """Every Matplotlib figure of the paper files that are compared, in order."""
    figures = []
    render = paper_figures.render

    def recording(draw, style, formats):
        return render(lambda style: figures.append(draw(style)) or figures[-1], style, formats)

    monkeypatch.setattr(paper_figures, "render", recording)
    return figures


def write_paper(methods, **figures):
    Path("p.yaml").write_text(yaml.safe_dump({"methods": methods, "figures": figures}, sort_keys=False))
    return ["compare", "p.yaml", "--out=out"]


def test_charts_show_the_stored_numbers_at_the_width_asked_for(run, runs, drawn):
    name = r"_$\frac{"
    paper = write_paper({name: str(runs[0])}, curves={"width": "254pt"}, latitude={}, distance={}, latency={})
    run(*paper)
    curves, latitude, distance, latency = (figure.axes[0] for figure in drawn)
    seeds = np.array([logged(runs[0] / f"seed{k}", "val/absrel") for k in (0, 1)])
    assert curves.lines[0].get_xdata()[:2] == approx([2 / 3, 5 / 3])  # after two of an epoch's three steps
    assert curves.lines[0].get_ydata() == approx(seeds.mean(0))
    assert sorted(set(curves.collections[0].get_paths()[0].vertices[:, 1])) == approx(sorted(set(seeds.flat)))
    assert dict(latitude.lines[0].get_xydata())[-45] == approx(np.mean(scores(runs[0], "absrel_s30")))
    results = [read_json(path) for path in runs[0].glob("*/eval/*/metrics.json")]
    assert dict(distance.lines[0].get_xydata())[1.75] == approx(
        np.mean([r["by_distance"]["absrel"][3] for r in results])
    )
    point = [np.mean([r["cost"]["latency_ms"] for r in results]), np.mean(scores(runs[0], "absrel"))]
    assert latency.lines[0].get_xydata()[0] == approx(point)
    assert all(
        "generated" in figure.get_suptitle() and figure.legends[0].texts[0].get_text() == name for figure in drawn
    )

    pdf = Path("out/curves.pdf").read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == approx(254 / 72.27 * 72)
    assert (b"/FontFile2" in pdf, b"/Type3" in pdf, "<text" in Path("out/curves.svg").read_text()) == (
        True,
        False,
        False,
    )
    assert Image.open("out/latitude.png").width == 975
    edit(next(runs[0].glob("*/eval/*/metrics.json")), lambda result: result.update(by_distance=None))
    assert "has no error by distance" in run(*write_paper({"a": str(runs[0])}, distance={}), status=2)


def test_seeds_that_logged_at_other_steps_meet_where_all_have_values():
    one = np.array([[1, 2, 3], [1, 2, 3], [10, 20, 30.0]])
    other = np.array([[2, 5], [1.5, 4.5], [0, 6.0]])
    places, values = common_curve([one, other])
    assert (places.tolist(), values.tolist()) == ([1.5, 2, 3], [[15, 20, 30], [0, 1, 3]])


def test_a_detail_is_where_methods_differ_most_even_across_the_seam():
    errors = np.zeros((2, 16, 32))
    errors[:, 2:6, 10:14] = 5
    errors[0, 6:10, [30, 31, 0, 1]] = 1
    assert most_telling(errors, 4) == Window(6, 30, 4) == Window.around(180, 0, 45, 16)
    assert Window(6, 30, 4).cut(errors[0]).sum() == 16
    assert most_telling(errors[1:], 4) == Window.around(-45, 45, 45, 16)


@pytest.mark.usefixtures("lab")
def test_the_grid_predicts_the_chosen_panoramas_again_from_what_was_scored(run, drawn):
    run("fit", "--config=mine.yaml", "--run_dir=r")
    test = ["test", "--ckpt_path=r/checkpoints/best.ckpt", "--config=mine.yaml", "--evaluation.flip=true"]
    run(*test, "--evaluation.panoramas=0")
    for k, factor in enumerate((1.1, 1.9, 1.5)):
        mini.write(f"theirs/test{k}.npy", factor * np.load(f"a/test/depth/test{k}.npy"))
    run("score", "--pred=theirs", "--config=prior.yaml")
    Path("r").rename("moved")
    paper = write_paper({"mine": "moved", "theirs": "runs"}, grid={"worst": "theirs", "errors": True})
    assert "add --trust mine." in run(*paper, status=2)
    paper.append("--trust=mine.Tiny,mine.TinyModule")
    assert "shows test1, test2" in run(*paper)
    images = [axes.images[0] for axes in drawn[0].axes if axes.images]
    truth, mine, _, theirs, error = (image.get_array() for image in images[2::2])  # of the first panorama
    assert (np.allclose(theirs, 1.9 * truth), np.allclose(error, 0.9 * truth)) == (True, True)
    scored = read_csv("moved/eval/folder-test/per_image.csv")[1]
    assert (abs(mine - truth) / truth).mean() == approx(float(scored["absrel"]), rel=1e-5)
    assert {images[k].get_clim() for k in (2, 3, 4, 5, 8, 9)} == {(0, 3)}
    mini.write("theirs/test0.npy", np.load("a/test/depth/test0.npy"))
    assert "have changed since" in run(*write_paper({"theirs": "runs"}, grid={}), status=2)


def test_a_sweep_is_drawn_from_its_folder(run, runs, drawn):
    """Four trials, of which one failed and the one with the best score was stopped."""
    trials = [("finished", 0.5, 1e-3), ("failed", 0.1, 1e-4), ("stopped", 0.2, 1e-2), ("finished", 0.4, 1e-1)]
    for number, (status, score, rate) in enumerate(trials):
        folder = shutil.copytree(runs[0] / "seed0", Path(f"sweep/trial{number}"))
        edit(folder / "run.json", lambda record, status=status: record.update(status=status))
        (folder / "metrics.csv").write_text(f"header\n0,1,1,val/absrel,{score}\n1,2,2,val/absrel,0.9\n")
        (config := folder / "config.yaml").write_text(config.read_text().replace("lr: 0.02", f"lr: {rate}"))
    parameters = {"model.init_args.lr": {"distribution": "log_uniform_values", "min": 1e-4, "max": 1}}
    search = {"metric": repr({"name": "val/absrel"}), "parameters": repr(parameters)}
    Path("sweep/sweep.json").write_text("{}")
    edit("sweep/sweep.json", lambda record: record.update(format_version=2, search=search, basis={}))
    run(*write_paper({}, sweep={"from": "sweep"}))
    by_trial, by_rate = drawn[0].axes
    assert by_trial.lines[0].get_xydata().tolist() == [[0, 0.5], [2, 0.5], [3, 0.4]]
    assert [line.get_xydata().tolist() for line in by_rate.lines] == [[[1e-3, 0.5]], [[1e-2, 0.2]], [[1e-1, 0.4]]]
    assert by_rate.get_xscale() == "log"


@pytest.mark.usefixtures("jobs_in_process")
def test_the_manuals_recipe(run, tmp_path, monkeypatch, drawn):
    monkeypatch.setattr("depth360.runs.cost._SECONDS", 0)
    monkeypatch.setattr("depth360.callbacks.convergence.save_curves", lambda *arguments: None)
    for k in range(3):
        mini.stanford(tmp_path / "s", name := f"area_5a/{k}/office_{k}")
        mini.write(f"theirs/stanford/{name}.npy", 1 / (0.1 + mini.content(name)[1].clip(0.5)))
        mini.unifuse_matterport(tmp_path / "m", name := f"2t7WUuJeko7/{k}")
        mini.write(f"theirs/matterport/{name}.npy", 1 / (0.1 + mini.content(name)[1].clip(0.5)))
    monkeypatch.setenv("DEPTH360_STANFORD2D3D", str(tmp_path / "s"))
    monkeypatch.setenv("DEPTH360_MATTERPORT3D", str(tmp_path / "m"))
    # One seed, one step and no pictures, to be quick.
    smaller = {
        r"(_size): \d+": r"\1: 2",
        r"(height:?) 64": r"\1 32",
        r"seeds: \[0, 1\]": "seeds: [0]",
        "_realistic": "",
    }
    smaller["max_epochs: 3, val_check_interval: 0.5"] = "max_epochs: 1, accelerator: cpu"
    quick = ["--evaluation.panoramas=0", "--evaluation.protocols=[]", "--evaluation.boundaries_every=0"]
    recipe = (ROOT / "docs/paper.md").read_text("utf-8").partition("## A recipe")[2]
    for pattern, replacement in smaller.items():
        recipe = re.sub(pattern, replacement, recipe)
    printed = ""
    for code in re.findall(r"^```\w+\n(.*?)^```", recipe, re.MULTILINE | re.DOTALL):
        if file := re.match(r"# (\S+\.yaml)\n", code):
            Path(file[1]).write_text(code, "utf-8")
        for line in re.findall(r"^depth360 (.*)", code, re.MULTILINE):
            printed += run(*shlex.split(line), *quick * line.startswith(("study", "score")))

    assert "zero_shot --datasets" in printed
    results = read_csv("paper/results.csv")
    assert [row["Stanford2D3D (PARTIAL)/alignment"] for row in results] == ["none", "none", "none", "disparity", "none"]
    assert results[4]["Matterport3D (PARTIAL)/absrel"] == "0.1488"
    assert "| + SSFM | ✓ | – |" in Path("paper/ablation.md").read_text("utf-8")
    assert len(drawn) == 3
    ours, theirs = (
        {row["id"]: float(row["absrel"]) for row in read_csv(next(Path("runs").glob(f"{folder}/per_image.csv")))}
        for folder in ("zero_shot/contourlet/seed0/eval/matterport*", "theirs/matterport")
    )
    assert f"shows {max(ours, key=lambda name: abs(ours[name] - theirs[name]))}," in printed
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "page.tex"]
        done = subprocess.run(command, cwd="paper", capture_output=True, text=True, check=False)
        assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout

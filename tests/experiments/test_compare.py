import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from depth360.experiments.compare.interval import Sample, half_width, scene_effects
from tests.support import miniature as mini
from tests.support.commands import PRIOR, ROOT, read_csv, read_json
from tests.support.results import AWKWARD, FORMULA, edit, scores


def sample(scores, scenes):
    return Sample(scores.mean(1), scene_effects(scores, scenes, np.ones(len(scenes))))


@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize(
    ("by_seed", "by_scene", "noise"),
    [(1, 0, 1), (0.05, 1, 1), (0.2, 1, 1), (0, 0, 1)],
    ids=["seeds", "scenes", "both", "noise"],
)
def test_the_interval_covers_95_percent_when_rows_do_not_differ(seeds, by_seed, by_scene, noise):
    rng = np.random.default_rng(0)
    scenes, covered = np.repeat(np.arange(30), rng.integers(1, 9, 30)), []
    for _ in range(1500):
        difficulty = 3 * rng.normal(size=30)[scenes]
        rows = [
            difficulty
            + by_seed * rng.normal(size=(seeds, 1))
            + by_scene * rng.normal(size=30)[scenes]
            + noise * rng.normal(size=(seeds, len(scenes)))
            for _ in range(2)
        ]
        covered.append(abs(rows[0].mean() - rows[1].mean()) <= half_width(*(sample(row, scenes) for row in rows)))
    assert 0.93 < np.mean(covered) < 0.975


def test_the_interval_is_welchs_without_scene_effects_and_the_paired_one_without_seeds():
    rng, scenes = np.random.default_rng(0), np.arange(20)
    a, b = rng.normal(size=(4, 1)), 3 * rng.normal(size=(3, 1))
    low, high = stats.ttest_ind(a[:, 0], b[:, 0], equal_var=False).confidence_interval()
    assert half_width(*(sample(x + np.sin(scenes), scenes) for x in (a, b))) == approx((high - low) / 2)
    a, b = rng.normal(size=(2, 1, 20))
    low, high = stats.ttest_rel(a[0], b[0]).confidence_interval()
    assert half_width(sample(a, scenes), sample(b, scenes)) == approx((high - low) / 2)


def test_a_pooled_root_is_pulled_as_its_derivative_says():
    rng = np.random.default_rng(0)
    values, weights = 1 + rng.random((1, 6)), 1 + rng.random(6)
    nudged = weights * (1 + 1e-6 * np.eye(6))
    pooled = [np.average(values[0] ** 2, weights=w) ** 0.5 for w in (weights, *nudged)]
    assert scene_effects(values, np.arange(6), weights, 2)[0] == approx(
        6e6 * (np.array(pooled[1:]) - pooled[0]), rel=1e-4
    )


@pytest.mark.parametrize("protocol", ["standard", "omnifusion"])
def test_seeds_are_gathered_and_set_against_the_baseline(run, runs, protocol):
    run(
        "compare",
        *runs,
        runs[0] / "seed0",
        "--metrics",
        "rmse",
        "d1",
        "--protocol",
        protocol,
        "--baseline",
        FORMULA,
        "--out=out",
        "--no_pictures",
    )
    first, second = read_csv("out/table.csv")
    assert (first["row"], second["row"], first["baseline"]) == (AWKWARD, f"'{FORMULA}", f"'{FORMULA}")
    assert [key for key in first if key.startswith(("model.", "data.", "trainer."))] == ["model.max_depth"]
    mine, theirs = (scores(folder, "rmse", protocol) for folder in runs)
    assert np.std(mine) > 0
    expected = 2, np.mean(mine), np.std(mine, ddof=1), np.mean(mine) - np.mean(theirs)
    assert [float(first[key]) for key in ("n", "rmse", "rmse_std", "rmse_delta")] == approx(expected)
    assert float(first["delta_low"]) < float(first["rmse_delta"]) < float(first["delta_high"])


def test_names_stay_text_in_every_format_and_the_report_stands_alone(run, runs):
    run("compare", *runs, "--out=out")
    best = min(np.mean(scores(folder, "rmse")) for folder in runs)
    latex, markdown, page = (Path("out", name).read_text() for name in ("table.tex", "table.md", "report.html"))
    assert r"a\_b \& \textless{}c\textgreater{} 50\%" in latex
    assert f"\\textbf{{{best:.4f}}}" in latex
    assert "Protocol: standard (each image alone" in latex.partition(r"\caption")[2]
    assert r"| a\_b \& \<c\> 50% |" in markdown
    assert f"**{best:.4f} ±" in markdown
    texts, sources, parser = [], [], HTMLParser()
    parser.handle_data = texts.append
    parser.handle_starttag = lambda tag, attributes: sources.extend(v for k, v in attributes if k in ("src", "href"))
    parser.feed(page)
    assert AWKWARD in texts
    assert [source[:22] for source in sources] == ["data:image/png;base64,"] * 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(run, runs):
    runs[1].rename(r"runs/[x] \input{y} $#~^ 80° λ é")
    run("compare", "runs", "--out=out", "--no_pictures")
    document = (
        r"\documentclass{article}\usepackage{amssymb,booktabs,graphicx}\begin{document}\input{out/table}\end{document}"
    )
    Path("paper.tex").write_text(document)
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], capture_output=True, check=False
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "change",
    [
        lambda result: result["dataset"].update(fingerprint="other"),
        lambda result: result["dataset"].update(height=64),
        lambda result: result["protocols"]["standard"].update(max_depth=8),
        lambda result: result.update(evaluated=2, partial=True),
    ],
)
def test_unlike_results_are_never_ranked_together(run, runs, change):
    for path in runs[1].glob("*/eval/*/metrics.json"):
        edit(path, change)
    run("compare", *runs, "--out=out", "--no_pictures")
    assert [row["table"] for row in read_csv("out/table.csv")] == ["1", "2"]
    assert "**" not in Path("out/table.md").read_text()


def test_killed_outdated_and_repeated_seeds_stay_out_of_the_mean_and_in_view(run, runs):
    shutil.copytree(runs[0] / "seed0", runs[0] / "seed0 copy")
    edit(runs[0] / "seed1/run.json", lambda record: record.update(status="running"))
    edit(runs[1] / "seed1/eval/rooms-test/metrics.json", lambda result: result["checkpoint"].update(sha256="earlier"))
    printed = run("compare", *runs, "--out=out", "--no_pictures")
    table = [(row["row"], row["n"], row["missing"]) for row in read_csv("out/table.csv") if row["split"] == "test"]
    assert table == [
        (AWKWARD, "1", "seed 1 interrupted"),
        ("seed0 copy", "1", ""),
        (f"'{FORMULA}", "1", "seed 1 not tested"),
    ]
    assert "† Too narrow" in printed


def test_outside_predictions_stand_beside_runs_and_published_scores_apart(run, runs, tmp_path):
    for k in range(3):
        mini.stanford(tmp_path / "data", name := f"area_5a/{k}/office_{k}")
        mini.write(f"theirs/camera_{k}_office_{k}_frame_equirectangular_domain_rgb.npy", mini.content(name)[1] + 0.5)
    data = [
        "--config=configs/data/stanford2d3d.yaml",
        "--data.root=data",
        "--data.height=16",
        "--evaluation.panoramas=0",
    ]
    run("fit", *PRIOR, "--run_dir=runs/mine")
    run("test", "--ckpt_path=runs/mine/checkpoints/best.ckpt", *data)
    run("score", "--pred=theirs", *data)
    printed = run("compare", "runs", "--published", "--metrics", "mae", "--out=out")
    rows = {row["row"]: row for row in read_csv("out/table.csv")}
    assert rows["theirs"]["table"] == rows["mine"]["table"] != rows["HoHoNet"]["table"]
    assert (float(rows["theirs"]["mae"]), rows["theirs"]["partial"], rows["HoHoNet"]["rmse"]) == (
        approx(0.5),
        "True",
        "0.3834",
    )
    assert "3 panoramas (PARTIAL)" in printed
    assert "HoHoNet" not in run("compare", *runs, "--published")


def test_settings_can_be_left_out(run, runs):
    run("compare", *runs, "--no_settings", "--no_pictures", "--out=out")
    assert "max" not in Path("out/table.md").read_text("utf-8")


def test_mistakes_name_their_remedy(run, runs):
    assert "nowhere holds no run" in run("compare", "nowhere", status=2)
    assert "Choose from mae" in run("compare", *runs, "--metrics", "rsme", status=2)
    assert "Choose one of standard" in run("compare", *runs, "--protocol=mine", status=2)
    assert f"one of {AWKWARD!r}" in run("compare", *runs, "--baseline=b", status=2)
    (runs[0] / "seed0/eval/rooms-test/per_image.csv").unlink()
    assert "per_image.csv cannot be read" in run("compare", *runs, status=2)


def test_tables_need_no_pytorch_and_reach_wandb(run, runs):
    code = "import sys, cli; sys.exit(cli.main(sys.argv[1:]) or 'torch' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code, "compare", Path("runs").resolve()], cwd=ROOT, check=True, capture_output=True
    )
    run("compare", *runs, "--wandb", "--out=out", "--no_pictures")
    [table] = Path("out/wandb").glob("offline-run-*/files/media/table/comparison*")
    assert [row[1] for row in read_json(table)["data"]] == [AWKWARD, FORMULA]

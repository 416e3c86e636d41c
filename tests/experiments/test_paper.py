"""Tables from a paper file."""

import shutil
from pathlib import Path

import pytest
import yaml
from pytest import approx

from tests.support.commands import read_csv, read_json
from tests.support.results import FORMULA, edit


def add_result(folder, dataset, absrel, alignment="none"):
    """A scored prediction on a whole public test set, made from one of the runs' results."""
    shutil.copytree(Path("runs", FORMULA, "seed0/eval/rooms-test"), folder)

    def change(result):
        for key in ("checkpoint", "model", "cost"):
            del result[key]
        result["dataset"].update(name=dataset, generated=False, fingerprint=dataset)
        result["scores"]["standard"]["absrel"] = absrel
        result["alignment"]["standard"] = alignment
        result.update(predictions={"name": Path(folder).parent.name, "sha256": folder}, kind="depth")

    edit(f"{folder}/metrics.json", change)


@pytest.fixture
def table(run, runs):
    """Make one table of these methods, and return its Markdown as rows of cells."""

    def table(methods, status=0, **keys):
        Path("p.yaml").write_text(yaml.safe_dump({"methods": methods, "tables": {"t": keys}}, sort_keys=False))
        printed = run("compare", "p.yaml", "--out=out", status=status)
        if status:
            return printed
        lines = Path("out/t.md").read_text("utf-8").splitlines()
        return [line[2:-2].split(" | ") for line in lines if line.startswith("| ") and ":--" not in line]

    return table


def test_places_follow_the_printed_numbers_and_unlike_scores_are_marked_and_unranked(table):
    for name, stanford, matterport in (("a", 0.2004, 0.31), ("b", 0.1996, 0.33), ("c", 0.21, None), ("d", 0.22, 0.32)):
        add_result(f"r/{name}/s", "stanford2d3d", stanford)
        if matterport:
            add_result(f"r/{name}/m", "matterport3d", matterport, "median" if name == "d" else "none")
    add_result("r/e/s", "stanford2d3d", 0.05, "disparity")
    methods = {name: f"r/{name}" for name in "abcde"} | {"HRDFuse": {"published": "HRDFuse", "cite": "ai23"}}
    keys = {"datasets": {"S": "stanford2d3d", "M": "matterport3d"}, "metrics": "absrel", "decimals": 3}
    assert table(methods, rows={"Ours": list("bacd"), "Theirs": ["e", "HRDFuse"]}, **keys) == [
        ["Method", "S<br>AbsRel ↓", "M<br>AbsRel ↓"],
        ["*Ours*", "", ""],
        ["b", "**0.200**", "0.330"],
        ["a", "**0.200**", "**0.310**"],
        ["c", "<ins>0.210</ins>", "–"],
        ["d", "0.220", "0.320<sup>a</sup>"],
        ["*Theirs*", "", ""],
        ["e<sup>b</sup>", "0.050", "–"],
        ["HRDFuse<sup>c</sup>", "0.094", "0.097"],
    ]
    for suffix in ("md", "tex", "html"):
        text = Path(f"out/t.{suffix}").read_text("utf-8")
        assert all(note in text for note in ("Missing from c on M", "aligned in inverse depth", "not measured here"))
    assert r"HRDFuse~\cite{ai23}" in Path("out/t.tex").read_text("utf-8")
    records = {record["row"]: record for record in read_csv("out/t.csv")}
    assert [records[name]["M/alignment"] for name in ("a", "c", "d", "HRDFuse")] == ["none", "", "median", "median"]
    assert (records["a"]["S/absrel"], records["e"]["group"]) == ("0.2004", "Theirs")
    ranked = table(methods, rank="all", **keys)
    assert [ranked[5][1], ranked[6][1], ranked[6][2]] == ["**0.050**", "<ins>0.094</ins>", "**0.097**"]


def test_a_report_on_folders_marks_aligned_scores_and_sets_datasets_across(run, runs):
    add_result("r/aligned/s", "stanford2d3d", 0.1, "disparity")
    add_result("r/plain/s", "stanford2d3d", 0.2)
    printed = run("compare", "r", "--metrics", "absrel")
    assert ("aligned (a)" in printed, "no alignment)" in printed, "Δ" in printed) == (True, True, False)
    add_result("r/plain/m", "matterport3d", 0.3)
    run("compare", "r", "--datasets", "--out=out", "--no_pictures")
    cells = [(row["row"], row["stanford2d3d/absrel"], row["matterport3d/absrel"]) for row in read_csv("out/table.csv")]
    assert cells == [("aligned", "0.1", ""), ("plain", "0.2", "0.3")]


def test_seeds_switches_and_cost_are_shown_as_asked_and_names_stay_text(table, runs):
    edit(runs[1] / "seed1/run.json", lambda record: record.update(status="failed"))
    name = r"<i>\bf $x$ | *y*"
    keys = {"metrics": ["rmse"], "decimals": {"rmse": 5}, "spread": True, "cost": ["gflop"], "caption": "- <b>50%"}
    keys |= {"switches": {"=Near": "model.max_depth", "Compiled": "model.freeze_encoder"}, "datasets": {"<R>": "rooms"}}
    header, first, second = table({name: str(runs[0]), "@b": {"from": "runs", "row": FORMULA}}, **keys)
    assert header == ["Method", "=Near", "Compiled", "GFLOP", r"\<R\> (generated)<br>RMSE (m) ↓"]
    one, other = (read_json(path)["scores"]["standard"]["rmse"] for path in runs[0].glob("*/eval/*/metrics.json"))
    assert first[0] == r"\<i\>\\bf \$x\$ \| \*y\*"
    assert first[-1].strip("*") == f"{(one + other) / 2:.5f} ± {abs(one - other) / 2**0.5:.5f}"
    assert second[:3] == ["@b", "2", "–"]
    markdown, latex, page = (Path(f"out/t.{suffix}").read_text("utf-8") for suffix in ("md", "tex", "html"))
    assert (markdown[:2], "Missing from @b: seed 1 failed." in markdown) == (r"\-", True)
    assert r"\textless{}i\textgreater{}\textbackslash{}bf \$x\$ \textbar{} {*}y{*}" in latex
    assert not any(tag in page for tag in ("<i>", "<R>", "<b>50"))
    assert read_csv("out/t.csv")[1]["row"] == "'@b"


def test_published_scores_never_stand_beside_generated_ones_or_in_another_splits_column(table, runs):
    own = {"published": {"stanford2d3d": {"absrel": 0.1}, "rooms": {"absrel": 0.1}}, "source": "Doe"}
    add_result("r/a/s", "stanford2d3d", 0.2)
    methods = {"a": "r/a", "b": str(runs[0]), "Doe": own}
    assert "never set beside scores on generated scenes" in table(methods, status=2)
    assert table(methods, datasets="stanford2d3d", metrics="absrel")[1:] == [
        ["a", "0.2000"],
        ["b", "–"],
        ["Doe<sup>a</sup>", "0.1000"],
    ]
    edit("r/a/s/metrics.json", lambda result: result["dataset"].update(split="val"))
    assert table(methods, datasets="stanford2d3d", metrics="absrel")[3] == ["Doe", "–"]
    assert "Missing from Doe: none published" in Path("out/t.md").read_text("utf-8")


def test_a_published_row_is_ranked_only_under_its_own_protocol_on_a_whole_test_set(table):
    add_result("r/a/s", "stanford2d3d", 0.2)
    edit("r/a/s/metrics.json", lambda result: result["scores"]["hohonet"].update(absrel=0.2))
    methods = {"a": "r/a", "HoHoNet": {"published": "HoHoNet"}, "UniFuse": {"published": "UniFuse"}}
    keys = {"protocol": "hohonet", "metrics": "absrel"}
    assert [line[1] for line in table(methods, **keys)[1:]] == ["0.2000", "**0.1014**", "0.1114"]
    edit("r/a/s/metrics.json", lambda result: result.update(partial=True))
    assert [line[1] for line in table(methods, **keys)[1:]] == ["0.2000", "0.1014", "0.1114"]


def test_a_column_holds_one_set_of_conditions(table, runs):
    add_result("r/a/s", "stanford2d3d", 0.2)
    add_result("r/b/s", "stanford2d3d", 0.3)
    assert "'ab' has several results on stanford2d3d: 'a', 'b'" in table({"ab": "r"}, status=2)
    edit("r/b/s/metrics.json", lambda result: result["dataset"].update(height=64))
    methods = {"a": "r/a", "b": "r/b"}
    assert "cannot share a column" in table(methods, datasets="stanford2d3d", status=2)
    table(methods, datasets={"S": {"name": "stanford2d3d", "height": 64}})
    assert [row["absrel"] and float(row["absrel"]) for row in read_csv("out/t.csv")] == ["", approx(0.3)]


def test_mistakes_name_the_file_and_the_key_and_nothing_is_written(run, runs):
    methods = f"methods: {{a: 'runs/{FORMULA}'}}\n"
    mistakes = {
        "[]": "must hold sections such as methods",
        methods: "no tables and no figures",
        "methods: {a: nowhere}\ntables: {t: {}}": "methods.a.from: nowhere holds no run",
        "methods: {2024: runs}\ntables: {t: {}}": "reads as 2024, not as text",
        "methods: {a: {from: runs, row: b}}\ntables: {t: {}}": "methods.a.row names 'b'",
        "methods: {a: {published: Nobody}}\ntables: {t: {}}": "choose one of BiFuse",
        "methods: {a: {published: {x: {d1: 91.4}}, source: s}}\ntables: {t: {}}": "not a percentage",
        "methods: {a: {from: runs, cite: 'x}'}}\ntables: {t: {}}": "methods.a.cite",
        methods + "tables: {../t: {}}": "names the files",
        methods + "tables: {t: {metric: rmse}}": "tables.t has the unsupported key metric",
        methods + "tables: {t: {rows: [b]}}": "tables.t.rows names 'b'",
        methods + "tables: {t: {rows: [a, a]}}": "each once",
        methods + "tables: {t: {metrics: [rsme]}}": "tables.t: No result has the metric 'rsme'",
        methods + "tables: {t: {decimals: two}}": "tables.t.decimals is 'two'; give a whole number",
        methods + "tables: {t: {datasets: [room]}}": "Choose among:\n  {name: rooms",
        methods + "tables: {t: {switches: {A: model.lrr}}}": "No row has the setting model.lrr",
        methods + "tables: {t: {}}\nfigures: {f: {}}": "figures.f needs a kind",
        methods + "figures: {curves: {width: 3}}": "figures.curves.width is 3; give column, page",
        methods + "figures: {curves: {metrics: [x]}}": "No run has logged 'x'",
        methods + "figures: {grid: {panoramas: [test_1]}}": "such as test_0000",
        methods + "figures: {grid: {worst: b}}": "figures.grid.worst is 'b'; give one of 'a'",
        methods + "figures: {grid: {worst: a}}": "There is no checkpoint",
        methods + "figures: {sweep: {from: runs}}": "runs holds no sweep",
    }
    for text, message in mistakes.items():
        Path("p.yaml").write_text(text)
        printed = run("compare", "p.yaml", "--out=out", status=2)
        assert ("error: p.yaml" in printed, message in printed) == (True, True), printed
    assert not Path("out").exists()
    Path("p.yaml").write_text(methods + "tables: {main: {}}")
    assert "--metrics is for folders" in run("compare", "p.yaml", "--metrics=d1", status=2)
    Path("main.tex").write_text("my paper")
    assert "main.tex was not written by compare" in run("compare", "p.yaml", "--out=.", status=2)
    assert Path("main.tex").read_text() == "my paper"

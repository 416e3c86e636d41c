"""The manual's code runs as it is printed."""

import doctest
import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import depth360
from depth360.networks import NETWORKS
from tests.support.commands import ROOT, read_csv

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@pytest.fixture
def own_modules():
    yield
    sys.modules.pop("tiny", None)


@pytest.mark.usefixtures("jobs_in_process", "own_modules")
def test_the_tutorial(run):
    for language, code in BLOCK.findall(page("tutorial.md")):
        if file := re.match(r"# (\S+\.(py|yaml))\n", code):
            # Fewer and smaller rooms, to be quick.
            Path(file[1]).write_text(
                re.sub(r"(_size): \d\d+", r"\1: 8", code).replace("height: 32", "height: 16"), "utf-8"
            )
        elif language == "sh":
            for words in map(shlex.split, code.splitlines()):
                if words[0] == "depth360":
                    run(*words[1:], *["--evaluation.panoramas=0"] * (words[1] in ("fit", "test", "study")))
        elif language == "python":
            exec(code, {})
    assert [row["n"] for row in read_csv("report/table.csv")] == ["3", "3"]
    assert r"\toprule" in Path("report/table.tex").read_text("utf-8")


def test_the_reference_covers_every_public_name_and_its_examples_run():
    text = page("reference.md")
    assert {name for name in depth360.__all__ if f"depth360.{name}" not in text} <= set(NETWORKS.values())
    examples = "\n".join(code for language, code in BLOCK.findall(text) if language == "pycon")
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    outcome = runner.run(doctest.DocTestParser().get_doctest(examples, {}, "reference.md", None, 0))
    assert (outcome.failed, outcome.attempted > 30) == (0, True)


def test_every_link_leads_to_a_page_and_a_heading():
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]:
        for target, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", path.read_text("utf-8"))
        ):
            file = path.parent / target if target else path
            assert file.exists(), (path, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], (
                    path,
                    anchor,
                )


def test_a_wheel_has_one_top_level_name_and_leaves_the_users_names_alone(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.partition("/")[0] for name in wheel.namelist()} == {
            "depth360",
            f"depth360-{depth360.__version__}.dist-info",
        }
        assert "depth360/py.typed" in wheel.namelist()
        wheel.extractall("site")
    Path("callbacks.py").write_text(
        "import lightning\nclass Hello(lightning.Callback):\n  def on_fit_start(self, *_): print('hello')"
    )
    for name in ("datamodules.py", "cli.py"):
        Path(name).write_text("raise SystemExit('this file is not depth360')")
    fit = ["fit", "--config=configs/model/row_prior.yaml", "--config=configs/data/rooms.yaml", "--data.height=8"]
    fit += [
        "--data.train_size=2",
        "--data.val_size=1",
        "--evaluation.panoramas=0",
        "--trainer.callbacks+=callbacks.Hello",
    ]
    for launcher in (["-m", "depth360"], [ROOT / "cli.py"]):
        environment = os.environ | {"PYTHONPATH": "site"}
        done = subprocess.run(
            [sys.executable, *launcher, *fit], env=environment, capture_output=True, text=True, check=False
        )
        assert (done.returncode, "hello" in done.stdout) == (0, True), done.stderr

"""The examples, the code in the manual and the docstrings all run."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

import sigmapath

ROOT = Path(__file__).parent.parent
matplotlib.use("Agg")


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_example_is_accurate(script, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    strict = "-W", "error", "-W", "ignore:FigureCanvasAgg is non-interactive"
    output = subprocess.check_output(
        [sys.executable, *strict, "-X", "utf8", script], cwd=tmp_path, encoding="utf-8"
    )
    assert float(re.findall(r"accuracy.*?(\d+\.\d)%", output)[-1]) > 90


PAGES = [
    path
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if "```python" in path.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_manual_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), {})


def test_docstring_examples():
    finder, runner = doctest.DocTestFinder(), doctest.DocTestRunner()
    found = [
        finder.find(getattr(sigmapath, name), module=False, globs=dict(vars(sigmapath)))
        for name in sigmapath.__all__
    ]
    results = [runner.run(test) for tests in found for test in tests]
    assert (
        sum(result.failed for result in results) == 0 < sum(result.attempted for result in results)
    )


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in sigmapath.__all__ if not re.search(rf"`{name}[`(]", reference)] == []


def test_the_architecture_page_lists_the_folders_in_the_order_of_their_layers():
    listed = re.findall(
        r"^\| `((?:cpp|python)/\S+)/`", (ROOT / "DEVELOPERS.md").read_text("utf-8"), re.M
    )
    folders = [*ROOT.glob("cpp/*/"), *ROOT.glob("python/sigmapath/_[a-z]*/")]
    assert set(listed) == {path.relative_to(ROOT).as_posix() for path in folders if path.is_dir()}
    layers = re.search(
        r"^layers = \[(.*?)\]", (ROOT / "pyproject.toml").read_text("utf-8"), re.M | re.S
    )[1]
    python = [folder.rpartition("/")[2] for folder in listed if folder.startswith("python")]
    assert python == re.findall(r"_[a-z]+", layers)[: len(python)]

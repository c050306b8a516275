"""The examples in the README, the manual, the docstrings and examples/ all run."""

import doctest
import importlib
import pkgutil
import runpy
from pathlib import Path

import pytest

import suffice

ROOT = Path(__file__).resolve().parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if ">>>" in page.read_text("utf-8")
]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8").replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0


def test_docstrings():
    names = [module.name for module in pkgutil.walk_packages(suffice.__path__, "suffice.")]
    results = [doctest.testmod(importlib.import_module(name), optionflags=FLAGS) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_demo(capsys):
    final = runpy.run_path(str(ROOT / "examples" / "demo.py"))
    assert "worst radius" in capsys.readouterr().out
    assert final["nlpfc"] < final["pfc"] / 2


def test_examples_redraw_every_picture_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["", str(tmp_path), "3"])
    for script in ROOT.glob("examples/*_figures.py"):
        runpy.run_path(str(script), run_name="__main__")
    assert {path.name for path in tmp_path.iterdir()} == {
        path.name for path in ROOT.glob("docs/figures/*")
    }

"""The examples in docstrings, the README and the manual run, and their links lead somewhere."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    ".".join(["verbgym", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__")
    for folder in ("envs", "wrappers", "agents", "benchmarks")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted and not failed


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for block in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        exec(compile(block, page.name, "exec"), names)


def test_links_lead_to_files():
    links = [(p, link) for p in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", p.read_text("utf-8"))]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_notebook_is_the_tutorial():
    """`make docs` runs these cells, and `make notebook` writes them to the notebook."""
    jupytext = pytest.importorskip("jupytext")
    page, notebook = (
        [(cell.cell_type, cell.source) for cell in jupytext.read(ROOT / "docs" / name).cells]
        for name in ("tutorial.md", "tutorial.ipynb")
    )
    assert any(kind == "code" for kind, _ in page)
    assert notebook == page

"""Runs each page's Python examples in order, as one script, in an empty folder.

A block that needs the reader's own files or cluster follows the line `<!-- not run -->`.
"""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent


def examples(page):
    pattern = r"(?<!<!-- not run -->\n)^```python\n(.*?)^```"
    return "\n".join(re.findall(pattern, page.read_text("utf-8"), re.DOTALL | re.MULTILINE))


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if examples(page)]


def test_the_examples_are_found():
    assert "arviz_stats.ess" in examples(ROOT / "docs/notebooks.md")


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    (tmp_path / "examples.py").write_text(examples(page), "utf-8")
    command = [sys.executable, "-X", "utf8", "examples.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr


@pytest.mark.slow
def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs/first-analysis.ipynb", 4)
    NotebookClient(notebook).execute(cwd=tmp_path)
    assert "K = 3" in notebook.cells[1].outputs[-1].data["text/html"]
    assert "image/png" in notebook.cells[3].outputs[-1].data


def test_every_link_has_its_page_and_heading():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / (file or page.name)
            assert target.exists(), (page.name, file)
            titles = (
                re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
            )
            slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in slugs, (page.name, file, anchor)

"""Runs each page's Python examples in order, as one script, in an empty folder.

A block that needs the reader's own files or cluster follows the line `<!-- not run -->`.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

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

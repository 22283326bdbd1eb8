"""What an editor or a type checker sees of the package."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import popdask

ROOT = Path(__file__).parent.parent


def test_generated_files_are_up_to_date():
    for path, make in runpy.run_path(ROOT / "scripts/generate.py")["FILES"].items():
        assert (ROOT / path).read_text("utf-8") == make(), "run: python scripts/generate.py"


@pytest.mark.slow
def test_a_type_checker_knows_every_verb_and_its_keywords(tmp_path):
    pytest.importorskip("mypy", reason="mypy is in the lint extra")
    right = [f"reveal_type(popdask.{name})" for name in popdask.__all__]
    right.append('popdask.run("a.str", k="1-4", model=["admixture"], seed=1).best_k()')
    wrong = [
        'popdask.run("a.str", sweps=10)',
        'popdask.crossval("a.str", sweeps="many")',
        'popdask.read("a.str", k=3)',
        'popdask.open("a.zarr").export("out", too="csv")',
        "popdask.rn",
    ]
    (tmp_path / "use.py").write_text("\n".join(["import popdask", *wrong, *right]))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "use.py"]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    failed = {
        int(line.split("use.py:")[1].split(":")[0])
        for line in said.splitlines()
        if ": error:" in line
    }
    assert failed == set(range(2, 2 + len(wrong))), said
    assert 'Revealed type is "Any"' not in said

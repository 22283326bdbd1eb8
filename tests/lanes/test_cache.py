"""The cache of compiled kernels never serves stale code, and its absence stops nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import popdask

KERNEL = """
from popdask.lanes.arrays import Table
from popdask.lanes.kernel import Kernel
from popdask.lanes.maths import LOG_2

@Kernel
def fill(out: Table) -> None:
    out[0] = LOG_2
"""
SCRIPT = """
from popdask.lanes.arrays import table
from popdask.models.example import fill
for dtype in ("float32", "float64"):
    out = table(1, dtype=dtype)
    fill(out)
    print(f"{out[0, 0]:.3f}")
"""


@pytest.fixture
def run_copy(tmp_path):
    shutil.copytree(Path(popdask.__file__).parent, tmp_path / "popdask")
    (tmp_path / "popdask/models/example.py").write_text(KERNEL)

    def run(cache):
        environment = os.environ | {"POPDASK_CACHE_DIR": str(cache)}
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return run


def test_a_change_in_another_file_is_noticed_and_each_signature_has_its_own_index(
    run_copy, tmp_path
):
    assert run_copy(tmp_path / "cache") == ["0.693"] * 2
    assert len(list((tmp_path / "cache").rglob("*.nbi"))) == 2
    maths = tmp_path / "popdask/lanes/maths.py"
    maths.write_text(maths.read_text().replace("math.log(2)", "math.log(3.0)"))
    assert run_copy(tmp_path / "cache") == ["1.099"] * 2


def test_kernels_run_uncached_when_the_folder_cannot_be_written(run_copy, tmp_path):
    (tmp_path / "file").touch()
    assert run_copy(tmp_path / "file" / "cache") == ["0.693"] * 2
    assert not list(tmp_path.rglob("example*.nbi"))

"""The cache of compiled kernels never serves stale code, and its absence stops nothing."""

import os
import shutil
import subprocess
import sys
from functools import partial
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

    def run(cache, **options):
        environment = os.environ | {"POPDASK_CACHE_DIR": str(cache)}
        command = [sys.executable, "-c", SCRIPT]
        options |= {"cwd": tmp_path, "env": environment, "text": True}
        return subprocess.check_output(command, **options).split()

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


@pytest.mark.parametrize("kind", ["*.nbi", "*.nbc"])
def test_a_truncated_entry_is_made_again_and_unused_folders_go(run_copy, tmp_path, kind):
    cache = tmp_path / "cache"
    run_copy(cache)
    sizes = {file: file.stat().st_size for file in cache.rglob(kind)}
    for file in sizes:
        os.truncate(file, 40)
    old, recent, mine = cache / ("a" * 20), cache / ("b" * 20), cache / ("c" * 20)
    for folder, name in ((old, "x.nbi"), (recent, "x.nbi"), (mine, "notes.txt")):
        folder.mkdir()
        (folder / name).touch()
        os.utime(folder, None if folder == recent else (0, 0))
    assert run_copy(cache) == ["0.693"] * 2
    assert sizes and all(file.stat().st_size > 40 for file in sizes)
    assert [folder.exists() for folder in (old, recent, mine)] == [False, True, True]


def test_kernels_run_when_the_cache_has_no_room(run_copy, tmp_path):
    resource = pytest.importorskip("resource")
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
    assert run_copy(tmp_path / "cache", preexec_fn=full) == ["0.693"] * 2
    assert not list(tmp_path.rglob("*.nbc"))

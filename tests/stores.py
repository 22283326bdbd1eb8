"""Shared by the tests of the store and of the clusters."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import xarray as xr

import popdask
from popdask.simulate import populations
from popdask.store.reading import Store

SHORT = {"k": 2, "burnin": 20, "sweeps": 60, "draws": 6, "seed": 5, "quiet": True}


def small_data(individuals=24, loci=8):
    return populations(individuals=individuals, loci=loci, k=2, fst=0.2, alleles=3, seed=3)


def assert_same_results(one, other):
    """Every value of every group, bit for bit."""
    one, other = Store(one), Store(other)
    assert sorted(one.groups) == sorted(other.groups)
    for key in one.groups:
        ours, theirs = one.group(*key).load(), other.group(*key).load()
        assert ours["done"].all() and ours["q"].notnull().all()
        xr.testing.assert_identical(ours, theirs)


def stamps(folder, pattern="c.*"):
    """Identifies each file as written, so that one written again shows."""
    return {f: (f.stat().st_ino, f.stat().st_mtime_ns) for f in folder.rglob(pattern)}


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def fraction(store):
    return popdask.status(store).fraction if store.exists() else 0.0


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def background(*arguments, module="popdask_cli", **options):
    """A command in a process group of its own, ended with its children when the block ends."""
    process = psutil.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options,
        text=True,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            for each in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()
        if process.stdout:
            process.stdout.close()

import subprocess
import sys

import pytest

from popdask.simulate import populations


@pytest.fixture(scope="session")
def small():
    """Two clear clusters of ten, with some missing data."""
    return populations(individuals=20, loci=12, k=2, fst=0.4, alleles=3, missing=0.05, seed=1)


@pytest.fixture(scope="session")
def stand_in():
    """Runs popdask-structure in a process of its own."""

    def run(folder, *arguments, status=0):
        command = [sys.executable, "-m", "popdask_cli.structure", *map(str, arguments)]
        done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder that holds `papers/`, `corpus/` and `forms/`."""
    if not os.environ.get("POPDASK_TEST_DATA"):
        pytest.skip("set POPDASK_TEST_DATA to the folder of public data sets")
    return Path(os.environ["POPDASK_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in a process of its own."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "popdask_cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, **{"encoding": "utf-8"} | options)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run

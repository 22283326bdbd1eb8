"""Running a command and measuring it, and choosing which parts of a benchmark to run."""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest single process, workers included."""
    together: float
    """The peak of all the processes' megabytes, with the pages that they share counted once."""


def cost_of(*command, **options):
    start, peak, together = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(member.memory_info().rss for member in family))
                if peak > 5e8:  # Reading the shared pages is slow, and would disturb a short run.
                    together = max(together, sum(m.memory_full_info().pss for m in family))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.1)
                break
        log.seek(0)
        if status:
            raise subprocess.SubprocessError(f"{command} failed:\n{log.read()}")
    return Cost(time.perf_counter() - start, peak / 1e6, together / 1e6)


def popdask_cost(*arguments, **options):
    return cost_of(sys.executable, "-m", "popdask_cli", *arguments, **options)


def run_parts(*parts):
    """Run the functions named on the command line, or all, each in an empty folder."""
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            print(f"== {name}", flush=True)
            print(by_name[name]() or "", flush=True)

"""How SLURM, PBS, SGE and LSF differ: what a job must ask of each, and what their replies mean."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from popdask.cluster.interrupts import keeping_ctrl_c

with keeping_ctrl_c():
    import dask_jobqueue
    from dask_jobqueue.core import Job

__all__ = ["SYSTEMS", "Job", "System"]


@dataclass(frozen=True)
class System:
    job: Any
    query: tuple[str, ...]
    """Given a job's ID, this tells whether the job is still in the queue."""
    unknown: str
    """The query's complaint about a job that the queue has forgotten."""
    ended: str
    """Its answer about a job that is still known, but will never run."""
    submitted: str = r"(?m)(?:batch job |^(?=\d+(?:[.;]\S+)?$))(?P<job_id>\d+)"
    """Finds the ID in the reply to a submission, past any notice that a site prints first."""
    directives: tuple[str, ...] = ()
    own_log: Callable[[Path], list[str]] = lambda logs: ["-o /dev/null", "-e /dev/null"]
    """Directives for the queue's own log. The script sends what it prints to the store."""

    def has_ended(self, status: int, out: str, errors: str) -> bool:
        if re.search(self.unknown, errors + out, re.IGNORECASE):
            return True
        silent_failure = errors.strip() and not out.strip()
        return status == 0 and not silent_failure and bool(re.search(self.ended, out))


def _sge_log(logs: Path) -> list[str]:
    """Only this log tells of a script that could not start. A directive cannot quote a path, so
    with an awkward one the log stays in the current folder."""
    return [f"-o {logs}/"] if re.fullmatch(r"[\w/.+-]+", str(logs), re.ASCII) else []


SYSTEMS = {
    "slurm": System(
        dask_jobqueue.slurm.SLURMJob, ("squeue", "-h", "-j"), "invalid job id", r"\A\s*\Z"
    ),
    "pbs": System(
        dask_jobqueue.pbs.PBSJob,
        ("qstat", "-f"),
        "unknown job id|job has finished",
        r"job_state = [CF]\b",
    ),
    "sge": System(
        dask_jobqueue.sge.SGEJob,
        ("qstat", "-j"),
        "following jobs do not exist",
        r"(?m)^error reason",
        r"(?m)^(?:Your job |(?=\d+$))(?P<job_id>\d+)",
        # SGE ignores the script's first line, and by default runs it with csh.
        ("-S /bin/bash",),
        _sge_log,
    ),
    "lsf": System(
        dask_jobqueue.lsf.LSFJob,
        ("bjobs", "-noheader", "-o", "stat"),
        r"job <\d+> is not found",
        r"(?m)^(DONE|EXIT)\b",
        r"Job <(?P<job_id>\d+)>",
    ),
}

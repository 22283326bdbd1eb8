"""Workers as jobs on SLURM, PBS, SGE or LSF, as many as the work left can use.

dask-jobqueue writes, submits and cancels the jobs. Their number is decided here: its `adapt` does
not notice a job that ends before its workers connect, and would wait for it for ever.
"""

import math
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from distributed import Client, Security
from distributed.utils import get_ip_interface

from popdask.cluster.jobfile import KEY_FILES, JobFile
from popdask.cluster.nodes import Cluster, private_scheduler
from popdask.cluster.queues import Job
from popdask.errors import RunError
from popdask.store.files import explaining_failure
from popdask.store.lease import Lease
from popdask.store.manifest import WORK

_QUERY_SECONDS = 10
"""The queue is asked about one waiting job this often, since sites forbid polling it hard."""
_ANSWER_SECONDS = 15
_FAILURES_IN_A_ROW = 3
_SUBMISSIONS_AT_ONCE = 20
_LEAVING_SECONDS = 60


def job_name(store: Path) -> str:
    return "popdask-" + re.sub(r"[^A-Za-z0-9_-]", "_", store.stem)[:40]


def log_folder(store: Path) -> Path:
    return store / WORK / "logs"


def require_queue(file: JobFile) -> None:
    program = shlex.split(file.system.job.submit_command)[0]
    if not shutil.which(program):
        raise RunError(
            f"{file.path} asks for {file.limits.system}, but this machine has no {program}. "
            "Run popdask on the cluster's login node, or leave out --cluster."
        )


@contextmanager
def queue_cluster(file: JobFile, lease: Lease, say: Callable[[str], None]) -> Iterator[Cluster]:
    security, limits = Security.temporary(), file.limits
    # Deaths are expected here. `Dispatch` tells a pack that advances from one that never will.
    config = {"distributed.scheduler.allowed-failures": 5}
    with _key_folder(security, limits.shared_temp_directory, lease) as keys:
        listen = _listen_address(file)
        with private_scheduler(security, config, **listen) as client:
            jobs = _Jobs(file, client, lease, keys)
            say(f"Submitting up to {limits.jobs} {limits.system} jobs named {jobs.name}.")
            try:
                yield Cluster(client, None, jobs.tend, jobs.where_to_look)
            finally:
                jobs.close()


def _listen_address(file: JobFile) -> dict[str, str]:
    limits = file.limits
    try:
        if limits.interface and not limits.host:
            return {"host": get_ip_interface(limits.interface)}
        with socket.create_server((limits.host or socket.gethostname(), 0)) as trial:
            return {"host": trial.getsockname()[0]}
    except (OSError, ValueError) as error:
        raise RunError(
            f"Cannot listen for workers ({error}). In {file.path}, set interface or host to the "
            "network that this machine shares with the compute nodes."
        ) from None


@contextmanager
def _key_folder(security: Security, parent: str | None, lease: Lease) -> Iterator[Path]:
    """By default inside the lease: workers see it, and the next command clears what a killed one
    left."""
    place = Path(os.path.expandvars(parent)).expanduser().absolute() if parent else lease.folder
    with explaining_failure(place):
        folder = tempfile.TemporaryDirectory(
            prefix="popdask-keys-", dir=place, ignore_cleanup_errors=True
        )
    with folder:
        keys = Path(folder.name)
        if keys.stat().st_mode & 0o077:
            raise RunError(
                f"The file system of {place} cannot hide the cluster's keys from other users. Set "
                "shared_temp_directory in the cluster file to one that can, such as your home."
            )
        with explaining_failure(lease.store):
            for field, name in KEY_FILES.items():
                (keys / name).touch(mode=0o600)
                (keys / name).write_text(getattr(security, field))
        yield keys


@dataclass
class _Submitted:
    job: Job
    asked: float
    connected: bool = False


class _Jobs:
    def __init__(self, file: JobFile, client: Client, lease: Lease, keys: Path) -> None:
        self.file, self.client, self.lease, self.keys = file, client, lease, keys
        self.name, self.logs = job_name(lease.store), log_folder(lease.store)
        self.jobs: dict[str, _Submitted] = {}
        self.leaving: list[tuple[float, Job]] = []
        """Jobs whose workers have left, and when to cancel them; they may still be saving."""
        self.submitted = self.failures = 0
        self.next_query = self.next_submission = 0.0
        with explaining_failure(lease.store):
            self.logs.mkdir(exist_ok=True)

    def where_to_look(self) -> str:
        return f"See the jobs' logs in {self.file.passed.get('log_directory', self.logs)}."

    def tend(self, packs_left: int) -> None:
        busy = self.client.sync(self._busy_by_job)
        for name in busy.keys() & self.jobs.keys():
            if not self.jobs[name].connected:
                self.jobs[name].connected, self.failures = True, 0
        now = time.monotonic()
        for name in [name for name, job in self.jobs.items() if job.connected and name not in busy]:
            self.leaving.append((now + _LEAVING_SECONDS, self.jobs.pop(name).job))
        self._cancel_leaving(now)
        self._drop_stillborn()
        wanted = min(self.file.limits.jobs, math.ceil(packs_left / self.file.limits.cores))
        spare = [name for name in self.jobs if not busy.get(name)]
        spare.sort(key=lambda name: self.jobs[name].connected)
        self.cancel(spare[: max(0, len(self.jobs) - wanted)])
        for _ in range(min(wanted - len(self.jobs), _SUBMISSIONS_AT_ONCE)):
            if time.monotonic() >= self.next_submission:
                self._submit()

    async def _busy_by_job(self) -> dict[str, bool]:
        """For each job with a worker, whether one of them has a task. On the scheduler's loop."""
        busy: dict[str, bool] = {}
        for worker in self.client.cluster.scheduler.workers.values():
            name = str(worker.name).split("-")[0]  # A job's workers are NAME-0, NAME-1, ...
            busy[name] = busy.get(name, False) or bool(worker.processing)
        return busy

    def _submit(self) -> None:
        self.submitted += 1
        name = f"job{self.submitted}_{self.lease.token}"
        job = self.file.job(self.client.scheduler.address, name, self.name, self.keys, self.logs)
        self.jobs[name] = _Submitted(job, time.monotonic())
        try:
            self.client.sync(job.start)
        except (RuntimeError, ValueError, OSError) as error:
            del self.jobs[name]
            # A queue also refuses when the user has many jobs, or for a moment when it is busy.
            self.failures += not self.jobs
            if self.submitted == 1 or self.failures >= _FAILURES_IN_A_ROW:
                reason = str(error).rpartition("stderr:")[2].strip()
                raise RunError(
                    f"The queue refused the job: {reason}\nCheck {self.file.path}."
                ) from None
            self.next_submission = time.monotonic() + 6 * _QUERY_SECONDS

    def _drop_stillborn(self) -> None:
        """Give up a job that has left the queue without ever connecting."""
        now = time.monotonic()
        waiting = [name for name, job in self.jobs.items() if not job.connected]
        if not waiting or now < self.next_query:
            return
        name = min(waiting, key=lambda name: self.jobs[name].asked)
        self.jobs[name].asked, self.next_query = now, now + _QUERY_SECONDS
        if not self._has_ended(self.jobs[name].job):
            return
        self.cancel([name])
        log = self.logs / f"{name}.log"
        self.failures += 1
        if self.failures >= _FAILURES_IN_A_ROW and not any(j.connected for j in self.jobs.values()):
            last = log.read_text(errors="replace").splitlines()[-5:] if log.exists() else []
            advice = (
                f"{self.failures} jobs in a row ended before their workers connected. Compute "
                f"nodes must run the same Python, see {self.lease.store} and reach "
                f"{self.client.scheduler.address}. {self.where_to_look()}"
            )
            raise RunError("\n".join([advice, *last]))

    def _has_ended(self, job: Job) -> bool:
        """A queue that does not answer must not cost a job its place."""
        try:
            query = [*self.file.system.query, job.job_id]
            answer = subprocess.run(query, capture_output=True, text=True, timeout=_ANSWER_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return False
        return self.file.system.has_ended(answer.returncode, answer.stdout, answer.stderr)

    def _cancel_leaving(self, now: float) -> None:
        while self.leaving and self.leaving[0][0] <= now:
            self.client.sync(self.leaving.pop(0)[1].close)

    def close(self) -> None:
        self.cancel(list(self.jobs))
        self._cancel_leaving(math.inf)

    def cancel(self, names: list[str]) -> None:
        for name in names:
            self.client.sync(self.jobs[name].job.close)
            del self.jobs[name]

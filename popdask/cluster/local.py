"""A cluster on this machine: one process a core, on loopback, closed to other users.

Nothing heavy is imported at the top, so that a `WorkerLauncher` can start before the command's own
imports and load the workers' libraries beside them.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from popdask.errors import RunError, SettingError
from popdask.settings.cluster import ClusterOptions

if TYPE_CHECKING:
    from distributed import Client

    from popdask.cluster.nodes import Cluster

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_START_SECONDS = 300
_STOP_SECONDS = 2
"""Windows cannot clear a run's scratch files until its workers have gone."""

OWN_CLUSTERS: "WeakKeyDictionary[Client, Cluster]" = WeakKeyDictionary()
"""The open clusters of `local_cluster`, so that a run knows one when it is given its client."""


@contextmanager
def local_cluster(workers: int | None = None) -> Iterator["Client"]:
    """Start the cluster that `run` would start, to share it among many runs.

    Parameters
    ----------
    workers
        Worker processes of one core each. By default, one for each core that may be used.

    Examples
    --------
    >>> with popdask.local_cluster() as client:  # doctest: +SKIP
    ...     for name in ("north", "south"):
    ...         popdask.run(f"{name}.str", k="1-5", client=client, quiet=True)
    """
    workers = ClusterOptions(workers=workers).workers
    with WorkerLauncher() as launcher:
        cores = workers or usable_cores()
        with launcher.cluster(cores, cores) as cluster:
            OWN_CLUSTERS[cluster.client] = cluster
            try:
                yield cluster.client
            finally:
                del OWN_CLUSTERS[cluster.client]


def usable_cores() -> int:
    """Dask's count respects affinity, as a job queue sets it, and a container's quota."""
    from dask.system import CPU_COUNT

    return CPU_COUNT


def usable_memory(limit: str | None) -> int:
    from distributed.system import MEMORY_LIMIT

    return MEMORY_LIMIT if limit is None else parse_size("--memory", limit)


def parse_size(name: str, size: Any) -> int:
    from dask.utils import parse_bytes

    # A bare number would be bytes, which nobody means.
    if isinstance(size, str) and size[:1].isdigit() and size[-1:].isalpha():
        with suppress(ValueError):
            return parse_bytes(size)
    raise SettingError(f"{name} takes a size with its unit, such as 8GB, not {size!r}.")


class WorkerLauncher:
    """A handle on the process of `worker_launcher.py`. It opens no port until `cluster`."""

    def __enter__(self) -> "WorkerLauncher":
        self.folder = tempfile.TemporaryDirectory(prefix="popdask-", ignore_cleanup_errors=True)
        self.log = Path(self.folder.name) / "workers.log"
        self.has_workers = False
        # The same libraries as this process, and (-P) nothing from the current folder.
        path = os.pathsep.join(filter(None, sys.path))
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "popdask.cluster.worker_launcher"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": path},
            )
        return self

    def __exit__(self, *error: object) -> None:
        self._stop()
        self.folder.cleanup()

    @contextmanager
    def cluster(self, workers: int, cores: int) -> Iterator["Cluster"]:
        from distributed import Security

        from popdask.cluster.nodes import Cluster, private_scheduler

        security = Security.temporary()
        # A laptop that wakes from sleep has not lost its workers.
        config = {"distributed.scheduler.worker-ttl": None}
        with private_scheduler(security, config, host="127.0.0.1") as client:
            try:
                keys = ("tls_ca_file", "tls_worker_cert", "tls_worker_key")
                self._send(
                    scheduler=client.scheduler.address,
                    security={key: getattr(security, key) for key in keys},
                    workers=workers,
                    folder=self.folder.name,
                )
                deadline = time.monotonic() + _START_SECONDS
                while len(client.cluster.scheduler.running) < workers:
                    self._require_alive()
                    if time.monotonic() > deadline:
                        raise RunError(f"The workers did not start. {self._last_words()}")
                    time.sleep(0.01)
                yield Cluster(client, cores, lambda _: self._require_alive(), self._last_words)
            finally:
                self._stop()

    def _send(self, **request: Any) -> None:
        """The keys go through a pipe, since other users can read a command line."""
        assert self.process.stdin
        self.has_workers = True
        with suppress(OSError):  # If it has died, `_require_alive` says why.
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()

    def _require_alive(self) -> None:
        if self.process.poll() is not None:
            raise RunError(f"The workers have stopped. {self._last_words()}")

    def _last_words(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines()
        lines = [line for line in lines if " - INFO - " not in line]
        return "\n".join(["Their log ends:", *lines[-5:]]) if lines else "Their log is empty."

    def _stop(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_STOP_SECONDS if self.has_workers else 0)
        self.process.kill()
        self.process.wait()

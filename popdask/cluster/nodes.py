"""The scheduler and workers of every cluster that popdask starts.

Whoever can talk to a Dask port can run code as its owner, and on a login node loopback is open to
all. So every port demands a certificate made for this one cluster. Dask's web pages cannot be
protected in that way, nor turned off by a setting, so these classes never start them.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import dask
from distributed import Client, Scheduler, Security, SpecCluster, Worker
from distributed.gc import disable_gc_diagnosis

_SCHEDULING = {
    # No task waits behind a long one while another worker could take it.
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.scheduler.work-stealing-interval": "100ms",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}


class PrivateScheduler(Scheduler):
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass


class PrivateWorker(Worker):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["dashboard"] = False
        # The profiler and the clock check would take the interpreter from the pack 150 times a
        # second.
        with dask.config.set(_SCHEDULING):
            super().__init__(*arguments, **options)

    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass


@contextmanager
def private_scheduler(
    security: Security, config: dict[str, Any], **listen: Any
) -> Iterator[Client]:
    """A scheduler in this process, listening on a `host` or an `interface`, and its client."""
    options = {"protocol": "tls://", "port": 0, "security": security, "dashboard": False} | listen
    with ExitStack() as stack:
        # Dask imports from this folder, so it must not lie in one that other users can write.
        folder = stack.enter_context(TemporaryDirectory(prefix="popdask-"))
        options["local_directory"] = folder
        # Dask's own silence covers only its handler, not one that the user's program has set up.
        logger = logging.getLogger("distributed")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        with dask.config.set(_SCHEDULING | config):
            scheduler = {"cls": PrivateScheduler, "options": options}
            cluster = SpecCluster(
                scheduler=scheduler, security=security, silence_logs=logging.CRITICAL
            )
        stack.enter_context(cluster)
        sys.path.remove(cluster.scheduler.local_directory)
        disable_gc_diagnosis()  # It times every collection, and breaks if Ctrl-C lands in one.
        client = Client(cluster, set_as_default=False)
        stack.callback(client.close)
        yield client


@dataclass
class Cluster:
    """Workers as a run sees them. By default they are somebody else's, and need no tending."""

    client: Client
    cores: int | None = None
    """Set when the workers are on this machine: the cores that they share."""
    tend: Callable[[int], None] = lambda packs_left: None
    """Called all through a run, to keep workers coming or to raise if none can."""
    where_to_look: Callable[[], str] = lambda: "See the workers' logs."

"""A Dask cluster that somebody else started, and the checks that it must pass before any work."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import Client

from popdask.cluster.plan import USABLE_SHARE, size
from popdask.cluster.task import Order, check_worker
from popdask.errors import PopdaskError, RunError, SettingError
from popdask.store.files import read_json

_CONNECT_SECONDS = 10


@contextmanager
def connect(scheduler: str) -> Iterator[Client]:
    """`scheduler` is an address or a scheduler file. TLS keys come from Dask's configuration."""
    file = Path(scheduler).expanduser()
    try:
        address = read_json(file)["address"] if file.is_file() else scheduler
    except (PopdaskError, KeyError):
        raise SettingError(f"{file} is not a file from dask scheduler --scheduler-file.") from None
    if ":" not in address:
        raise SettingError(
            f"--scheduler {scheduler} is neither a file nor an address such as tcp://node7:8786."
        )
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise RunError(
            f"Cannot join the Dask scheduler at {address} ({error}). Check that it is running, "
            "and that Dask's configuration names the keys if it uses TLS."
        ) from None
    try:
        yield client
    finally:
        client.close()


def require_memory(client: Client, needed: int) -> None:
    """Each thread of a worker may hold a pack."""
    for worker in client.scheduler_info(n_workers=-1)["workers"].values():
        limit, threads = worker["memory_limit"], worker["nthreads"]
        if limit and needed * threads > USABLE_SHARE * limit:
            raise RunError(
                f"The largest pack needs about {size(needed)}, and worker {worker['name']} has "
                f"{size(limit)} for {threads} at once, of which Dask lets it use "
                f"{USABLE_SHARE:.0%}. Start workers with --nthreads 1 and a --memory-limit above "
                f"{size(needed / USABLE_SHARE)}."
            )


def check_workers(client: Client, order: Order) -> None:
    """Workers that join later make the same check before each pack."""
    try:
        client.run_on_scheduler(_can_read, order)
        client.run(check_worker, order)
    except PopdaskError:
        raise
    except Exception as error:  # Dask passes on a failed import as a bare Exception.
        raise RunError(
            f"The cluster cannot run popdask: {error}. Install the same popdask for the scheduler "
            "and every worker, and restart them."
        ) from None


def _can_read(order: Order) -> None:
    """A scheduler unpacks every task. That it got as far as calling this shows that it can."""

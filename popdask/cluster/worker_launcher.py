"""The process that starts a local cluster's workers, and replaces any that is killed.

Dask's own nannies import the user's script again, which needs a `__main__` guard, and each of
their workers imports every library anew. This process imports them once, while the command is
still reading its input, and then forks where that is safe. It reads one line of JSON on standard
input, and ends with its workers when that pipe closes, so no death of the command leaves any.
"""

import asyncio
import gc
import json
import multiprocessing
import os
import select
import shutil
import signal
import sys
import threading
import time
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

_FAILED = 1
"""The exit code of a worker that raised an error. Any other end counts as a kill."""


def main() -> None:
    # Ctrl-C reaches the whole process group. The command decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    usual = "fork" if sys.platform == "linux" else "spawn"
    context: Any = multiprocessing.get_context(os.environ.get("POPDASK_START_METHOD") or usual)
    if context.get_start_method() == "fork":
        _load_libraries()
    if not (line := sys.stdin.readline()):
        return
    request = json.loads(line)

    def start() -> BaseProcess:
        worker = context.Process(target=_serve, args=(request,))
        worker.start()
        return worker

    workers = [start() for _ in range(request["workers"])]
    # A worker that was killed is replaced. One that failed by itself would only fail again.
    while not (dismissed := _pipe_has_closed()) and all(w.exitcode != _FAILED for w in workers):
        workers = [w if w.exitcode in (None, _FAILED) else start() for w in workers]
    for worker in workers:
        worker.kill()
    for worker in workers:
        worker.join()
    if dismissed:  # Otherwise the command has yet to read the log.
        shutil.rmtree(request["folder"], ignore_errors=True)
    os._exit(0)  # Unloading the libraries would only keep the command waiting.


def _pipe_has_closed() -> bool:
    """Waits a moment, but never in a read: on Windows, a pending read of standard input hangs any
    child that loads numpy or scipy."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        time.sleep(0.05)
        try:
            _winapi.PeekNamedPipe(msvcrt.get_osfhandle(sys.stdin.fileno()))
        except OSError:
            return True
        return False
    return bool(select.select([sys.stdin], [], [], 0.2)[0])


def _load_libraries() -> None:
    gc.disable()
    from numba.core.registry import cpu_target

    import popdask.cluster.nodes
    import popdask.cluster.task
    import popdask.models.runtime.pack  # noqa: F401
    from popdask.models.table import MODELS, load

    for model in MODELS.values():
        load(model.ancestry.sampler), load(model.prior)

    cpu_target.target_context.refresh()  # Otherwise the first kernel of each worker does this.
    gc.freeze()  # The collector would touch, and so copy, every page that workers share.
    gc.enable()


def _serve(request: dict[str, Any]) -> None:
    from distributed import Security

    from popdask.cluster.nodes import PrivateWorker

    async def serve() -> None:
        async with PrivateWorker(
            request["scheduler"],
            security=Security(**request["security"]),
            host="127.0.0.1",
            protocol="tls://",
            nthreads=1,
            memory_limit=0,
            death_timeout=60,
            local_directory=request["folder"],
        ) as worker:
            await worker.finished()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    asyncio.run(serve())


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(0)


if __name__ == "__main__":
    main()

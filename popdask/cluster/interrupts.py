"""Makes sure that Ctrl-C is heard."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_RETRY_SECONDS = 0.02


@contextmanager
def insistent_interrupts() -> Iterator[None]:
    """Python drops an interrupt that lands in a finaliser or in a callback of the garbage
    collector, and Dask has many of both. Such an interrupt is raised again a moment later."""
    usual = sys.unraisablehook

    def hook(dropped: Any) -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            threading.Timer(_RETRY_SECONDS, _thread.interrupt_main).start()
        else:
            usual(dropped)

    # Only the main thread is ever interrupted, and runs in other threads may overlap.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual


@contextmanager
def keeping_ctrl_c() -> Iterator[None]:
    """Importing dask-jobqueue turns Ctrl-C into a silent exit with status 0. This undoes that."""
    usual = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is not usual:
            signal.signal(signal.SIGINT, usual)

"""The right to write a store, and the folder through which a command and its tasks talk.

    work/lock                 locked by the command; the system frees it when the command dies
    work/run-TOKEN/           the command's scratch folder, whose time of change is its pulse
        owner.json            who holds the store
        control.json          what the command asks of its tasks
        failure.json          why a task failed
        active/PACK           the sweep that a running pack has reached

A detached run has no process to hold the lock, and not every network file system carries locks
between machines. In those two cases the pulse decides.
"""

import os
import shutil
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from popdask.errors import StoreError
from popdask.store.files import (
    Damaged,
    Writer,
    command,
    explaining_failure,
    names_in,
    read_json,
)
from popdask.store.manifest import WORK, PackId

SILENCE_SECONDS = 30.0
"""A run that cannot be asked is taken for dead when it has written nothing for this long."""


@dataclass(frozen=True)
class Lease:
    store: Path
    token: str

    @classmethod
    def all_of(cls, store: Path) -> list["Lease"]:
        names = (name for name in names_in(store / WORK) if name.startswith("run-"))
        return [cls(store, name.removeprefix("run-")) for name in names]

    @property
    def folder(self) -> Path:
        return self.store / WORK / f"run-{self.token}"

    @property
    def writer(self) -> Writer:
        return Writer(self.store, self.folder)

    def note(self, name: str) -> dict[str, Any]:
        try:
            return read_json(self.folder / f"{name}.json")
        except Damaged:
            return {}

    def leave_note(self, name: str, **content: Any) -> None:
        self.writer.write_json(self.folder / f"{name}.json", content)

    def report(self, pack: PackId, sweep: int) -> None:
        self.writer.write(self.folder / "active" / pack.name, b"%d" % sweep)

    def withdraw(self, pack: PackId) -> None:
        (self.folder / "active" / pack.name).unlink(missing_ok=True)

    def active(self) -> dict[str, int]:
        """The sweep of each running pack, by the pack's name."""
        sweeps = {}
        for name in names_in(self.folder / "active"):
            with suppress(OSError, ValueError):  # it has just finished
                sweeps[name] = int((self.folder / "active" / name).read_bytes())
        return sweeps

    def keep_alive(self) -> None:
        with suppress(OSError):  # If the lease is gone, the next write will say so.
            os.utime(self.folder)

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        """For long work that writes nothing."""
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(SILENCE_SECONDS / 6):
                self.keep_alive()

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def pulse(self) -> float:
        try:
            return self.folder.stat().st_mtime
        except FileNotFoundError:
            return 0.0

    def is_alive(self) -> bool:
        owner = self.note("owner")
        if not owner:
            return False
        if owner.get("detached") or owner.get("host") != socket.gethostname():
            return time.time() - self.pulse() < SILENCE_SECONDS
        try:
            process = psutil.Process(owner["pid"])
            # A later process can be given the same number.
            same = abs(process.create_time() - owner["born"]) < 2
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def sign(self, *, detached: bool = False) -> None:
        born = psutil.Process().create_time()
        host = socket.gethostname()
        self.leave_note("owner", host=host, pid=os.getpid(), born=born, detached=detached)

    def revoke(self) -> None:
        """From the rename on, no task of this lease can write to the store."""
        with suppress(FileNotFoundError):
            revoked = self.folder.rename(self.folder.with_name(f"ended-{self.token}"))
            shutil.rmtree(revoked, ignore_errors=True)


@contextmanager
def hold(store: Path, say: Callable[[str], None] = lambda line: None) -> Iterator[Lease]:
    """Take a store for writing. The lease ends with the block, unless it was signed as detached."""
    from filelock import FileLock, Timeout

    lock = FileLock(store / WORK / "lock")
    lease = Lease(store, uuid.uuid4().hex[:12])
    try:
        with explaining_failure(store):
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise _in_use(store) from None
            except NotImplementedError:
                pass  # The file system has no locks, which leaves the pulse.
            for earlier in Lease.all_of(store):
                _wait_for_silence(earlier, say)
                earlier.revoke()
            lease.folder.mkdir()
        lease.sign()
        yield lease
    finally:
        if not lease.note("owner").get("detached"):
            lease.revoke()
        lock.release()


def _wait_for_silence(lease: Lease, say: Callable[[str], None]) -> None:
    if not lease.is_alive():
        return
    say(f"Checking whether another run is still writing {lease.store} ...")
    pulse, deadline = lease.pulse(), time.monotonic() + SILENCE_SECONDS
    while lease.is_alive() and time.monotonic() < deadline:
        if lease.pulse() != pulse:
            raise _in_use(lease.store)
        time.sleep(0.1)


def _in_use(store: Path) -> StoreError:
    return StoreError(
        f"{store} is in use by another run. Wait for it or stop it; to follow it, run: "
        + command("status", store)
    )

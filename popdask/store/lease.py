"""The right to write a store, and the folder through which a command and its tasks talk.

    work/lock                 locked by the command; the system frees it when the command dies
    work/run-TOKEN/           the command's scratch folder, whose time of change is its pulse
        owner.json            who holds the store
        failure.json          why a task failed
        control/NAME@NUMBER   what the command asks of its tasks
        active/PACK@SWEEP     how far a running pack has come
        round-TOKEN/          the scratch folder of one round's tasks

What changes many times a second is told by the names of empty files. Nobody opens those, so
Windows, which will not replace or delete a file that is open, has nothing to refuse.

A detached run has no process to hold the lock, and not every network file system has locks. In
those two cases the pulse decides.
"""

import os
import shutil
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from popdask.data.drafts import patiently
from popdask.errors import StoreError
from popdask.store.files import (
    Damaged,
    Writer,
    command,
    explaining_failure,
    names_in,
    read_json,
)
from popdask.store.lock import locking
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

    def report(self, pack: PackId, sweep: int, last: int | None = None) -> None:
        """`last` is the sweep that this task reported before."""
        self._post("active", pack.name, sweep, last)

    def withdraw(self, pack: PackId) -> None:
        for name in names_in(self.folder / "active"):
            if name.startswith(f"{pack.name}@"):
                with suppress(OSError):
                    (self.folder / "active" / name).unlink()

    def active(self) -> dict[str, int]:
        """The sweep of each running pack, by the pack's name."""
        return self._posted("active")

    def ask(self, name: str, number: int = 1) -> None:
        self._post("control", name, number, self.asked().get(name))

    def asked(self) -> dict[str, int]:
        return self._posted("control")

    def _post(self, board: str, name: str, number: int, last: int | None) -> None:
        with self.writer.explaining():
            (self.folder / board).mkdir(exist_ok=True)
            (self.folder / board / f"{name}@{number}").touch()
        if last not in (None, number):
            with suppress(OSError):
                (self.folder / board / f"{name}@{last}").unlink()
        self.keep_alive()

    def _posted(self, board: str) -> dict[str, int]:
        """The highest number beside each name."""
        posts = (name.rpartition("@") for name in names_in(self.folder / board))
        return dict(sorted((name, int(number)) for name, _, number in posts if number.isdecimal()))

    def open_round(self) -> str:
        name = f"round-{uuid.uuid4().hex[:6]}"
        with self.writer.explaining():
            (self.folder / name).mkdir()
        return name

    def close_rounds(self) -> None:
        """A late copy of a task, on a host that was cut off, can then write nothing."""
        with self.writer.explaining():
            for name in names_in(self.folder):
                if name.startswith("round-"):
                    _remove_at_once(self.folder / name)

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
        _remove_at_once(self.folder)


def _remove_at_once(folder: Path) -> None:
    with suppress(FileNotFoundError):
        ended = patiently(folder.rename, folder.with_name("ended-" + folder.name.partition("-")[2]))
        shutil.rmtree(ended, ignore_errors=True)


@contextmanager
def hold(store: Path, say: Callable[[str], None] = lambda line: None) -> Iterator[Lease]:
    """Take a store for writing. The lease ends with the block, unless it was signed as detached."""
    lease = Lease(store, uuid.uuid4().hex[:12])
    with ExitStack() as stack:
        with explaining_failure(store):
            if not stack.enter_context(locking(store / WORK / "lock")):
                raise _in_use(store)
            for earlier in Lease.all_of(store):
                _wait_for_silence(earlier, say)
                earlier.revoke()
            for ended in (store / WORK).glob("ended-*"):
                shutil.rmtree(ended, ignore_errors=True)
            lease.folder.mkdir()
        stack.callback(_release, lease)
        lease.sign()
        # Without a lock two commands can come this far together, and at least one sees the other.
        if Lease.all_of(store) != [lease]:
            raise _in_use(store)
        yield lease


def _release(lease: Lease) -> None:
    with suppress(OSError, StoreError):  # The next command clears what a failing disk leaves.
        if not lease.note("owner").get("detached"):
            lease.revoke()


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

"""What a worker runs: one pack, from its latest checkpoint to its end."""

import gc
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from distributed import Reschedule, Status, get_worker

from popdask.errors import PopdaskError, RunError, StoreError
from popdask.models.cost import memory_bytes
from popdask.store.files import Superseded, Writer
from popdask.store.layout import GroupLayout
from popdask.store.lease import Lease
from popdask.store.manifest import GroupPlan, Manifest, PackId
from popdask.store.provenance import fingerprint, with_ending
from popdask.store.reading import Store
from popdask.store.recording import Recorder
from popdask.store.snapshot import drop_snapshot

if TYPE_CHECKING:
    from popdask.models.runtime.pack import Pack

KERNEL_SECONDS = "popdask-kernel-seconds"
"""The key of a worker's `digests_total` that adds up its time in sweeps and draws."""

_SLICE_SECONDS = 0.2
"""A kernel cannot be interrupted, so each call is sized to return in about this time."""
_THREADED_SWEEP_SECONDS = 0.002
"""In a shorter sweep, handing work to other threads costs more than it saves."""
_LARGE_PACK_BYTES = 10**7

_opening = threading.Lock()


@dataclass(frozen=True)
class Order:
    """What all the tasks of one command share. Everything else they read from the store."""

    lease: Lease
    checkpoint_seconds: float
    report_seconds: float
    fingerprint: str | None
    round: str = ""

    def for_new_round(self) -> "Order":
        return replace(self, round=self.lease.open_round())

    @property
    def writer(self) -> Writer:
        return Writer(self.lease.store, self.lease.folder / self.round)


def check_worker(order: Order) -> None:
    """Refuse to work with another popdask than the command's, or without its store."""
    if order.fingerprint not in (None, fingerprint()):
        raise RunError(
            f"A worker has popdask {fingerprint()}, and this command has {order.fingerprint}. "
            "Install the same popdask everywhere, and restart the workers."
        )
    if not order.lease.store.is_dir():
        raise RunError(
            f"A worker cannot see {order.lease.store}. Put the store on a file system that the "
            "workers share, under the same path."
        )
    order.lease.ask("probe")


def run_pack(order: Order, pack: PackId, plan: GroupPlan) -> None:
    """Returns only once the store marks the pack as done. Any number of copies may run."""
    try:
        check_worker(order)
        with _opening:
            store = _open_store(order.lease)
        problem = store.problems[pack.model]
        layout = GroupLayout(store.path, store.manifest, plan, problem)
        recorder = Recorder(order.writer, layout, pack)
        if not recorder.done:
            from popdask.models.runtime.pack import make_pack

            if memory_bytes(problem, pack.k) > _LARGE_PACK_BYTES:
                gc.collect()  # A pack's parts refer to each other, so the last one may linger.
            _Runner(order, pack, make_pack(problem, *pack[1:], plan.schedule), recorder).run()
    except (Reschedule, Superseded):
        raise
    except Exception as error:
        with suppress(StoreError):
            order.lease.leave_note("failure", cause=describe_failure(pack, error))
        raise
    finally:
        order.lease.withdraw(pack)


def describe_failure(pack: PackId, error: BaseException) -> str:
    kind = "" if isinstance(error, PopdaskError) else f"{type(error).__name__}: "
    return f"{pack}: {kind}{error}"


def end_run(lease: Lease) -> None:
    """Record that the command is complete."""
    manifest = Manifest.read(lease.store)
    ended = replace(manifest, provenance=with_ending(manifest.provenance))
    ended.write(lease.writer, lease.store)
    drop_snapshot(lease)
    with lease.writer.explaining():
        lease.revoke()


@lru_cache(maxsize=1)
def _open_store(lease: Lease) -> Store:
    """A worker reads the genotypes once for each command, however many packs it runs."""
    store = Store(lease.store, live=True)
    _ = store.problems
    return store


class _Runner:
    def __init__(self, order: Order, name: PackId, pack: "Pack", recorder: Recorder) -> None:
        self.order, self.name, self.pack, self.recorder = order, name, pack, recorder
        self.worker = get_worker()
        self.slice = 1
        self.reported: int | None = None
        self.sweep_seconds = self.kernel_seconds = 0.0

    def run(self) -> None:
        pack, recorder = self.pack, self.recorder
        self._check_in()
        saved = reported = time.monotonic()
        while pack.sweep < recorder.length:
            self._advance()
            if self.worker.status not in (Status.running, Status.paused):
                self._save()
                raise Reschedule
            now = time.monotonic()
            if now - saved >= self.order.checkpoint_seconds:
                self._save()
                saved = now
            if now - reported >= self.order.report_seconds:
                self._check_in()
                reported = now
        recorder.write_means(pack.means())
        self._save()
        recorder.mark_done()
        self.worker.digest_metric(KERNEL_SECONDS, self.kernel_seconds)

    def _advance(self) -> None:
        pack, recorder = self.pack, self.recorder
        due = recorder.next_draw(pack.sweep)
        sweeps = int(min(pack.sweep + self.slice, due, recorder.length) - pack.sweep)
        started = time.perf_counter()
        pack.advance(sweeps)
        self.sweep_seconds = max(1e-7, (time.perf_counter() - started) / sweeps)
        # Growth is bounded, since the first sweeps of a burn-in can be cheaper than the rest.
        self.slice = max(1, min(8 * self.slice, int(_SLICE_SECONDS / self.sweep_seconds)))
        draw = pack.draw() if pack.sweep == due else None
        self.kernel_seconds += time.perf_counter() - started
        if draw is not None:
            recorder.add_draw(pack.sweep, draw)

    def _check_in(self) -> None:
        """Do what the command asks, take up any later checkpoint, and report progress."""
        lease = self.order.lease
        control = lease.asked()
        if control.get("stop"):
            self._save()
            raise Superseded(f"The run on {lease.store} was stopped.")
        if self.sweep_seconds * self.pack.threads > _THREADED_SWEEP_SECONDS:
            self.pack.threads = control.get("threads", 1)
        self._catch_up()
        lease.report(self.name, self.pack.sweep, self.reported)
        self.reported = self.pack.sweep

    def _catch_up(self) -> None:
        """Dask starts a replacement before a closing worker has saved, so this is not only for
        the start."""
        checkpoints = self.recorder.checkpoints
        for sweep in reversed(checkpoints.sweeps()):
            if self.pack.sweep < sweep <= self.recorder.length:
                with checkpoints.load(sweep) as saved:
                    if saved is not None:
                        self.pack.restore(saved)
                        self.recorder.restore(sweep, saved)

    def _save(self) -> None:
        if self.pack.sweep and self.pack.sweep not in self.recorder.checkpoints.sweeps():
            self.recorder.save(self.pack.sweep, self.pack.state())

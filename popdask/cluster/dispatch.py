"""Hands a plan's tasks to a cluster, and follows them to their end or leaves them to it."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from distributed import Client, Future, KilledWorker

from popdask.cluster.nodes import Cluster
from popdask.cluster.plan import Plan
from popdask.cluster.progress import Progress
from popdask.cluster.task import Order, describe_failure, run_pack
from popdask.errors import PopdaskError, RunError, StoreError
from popdask.store.checkpoints import Checkpoints
from popdask.store.files import Damaged, command

_GRACE_SECONDS = 0.7
"""How long a command that is told to stop waits for its packs to save."""


def submit(client: Client, order: Order, plan: Plan, rank: int, attempt: int = 0) -> Future:
    task = plan.tasks[rank]
    key = (f"pack-{order.lease.token}", task.pack.name, task.end, attempt)
    group = plan.manifest.plans[task.pack[:2]]
    return client.submit(run_pack, order, task.pack, group, key=key, priority=-rank)


class Dispatch:
    """One attended run. If it ends early, the packs are asked to save and are then dropped."""

    def __init__(self, cluster: Cluster, order: Order, plan: Plan, at_once: int) -> None:
        self.cluster, self.plan, self.at_once = cluster, plan, at_once
        self.order = order.for_new_round()
        self.tasks = tasks = plan.tasks
        self.waiting = deque(enumerate(tasks))
        self.lease = order.lease
        self.pending: dict[Future, tuple[int, int]] = {}
        """Each unfinished task's rank, and the sweep that was saved when it was submitted."""
        self.ended: SimpleQueue[Future] = SimpleQueue()
        self.by_name = {task.pack.name: task for task in tasks}
        self.total = sum(task.seconds_left() for task in tasks) or 1.0
        self.gained = 0.0
        self.threads = 0
        self._resume = f"To continue, run: {command('resume', self.lease.store)}"

    def run(self, progress: Progress, meanwhile: Callable[[], object]) -> None:
        """`meanwhile` is called once the workers have their tasks."""
        try:
            self._share_cores(min(len(self.tasks), self.at_once))
            self._fill()
            self.cluster.tend(len(self.pending))
            meanwhile()
            due = 0.0
            while self.pending:
                if time.monotonic() >= due:
                    self._look_around(progress)
                    due = time.monotonic() + self.order.report_seconds
                with suppress(Empty):
                    self._settle(self.ended.get(timeout=self.order.report_seconds))
                    self._fill()
        except BaseException as error:
            self._stop()
            if isinstance(error, Exception) and self.cluster.client.status != "running":
                raise self._lost() from None
            raise

    def _fill(self) -> None:
        while self.waiting and len(self.pending) < self.at_once:
            rank, task = self.waiting.popleft()
            self._submit(rank, task.start)

    def _lost(self) -> RunError:
        return RunError(f"The scheduler dropped the run, or has stopped. {self._resume}")

    def _submit(self, rank: int, sweep: int) -> None:
        future = submit(self.cluster.client, self.order, self.plan, rank, sweep)
        self.pending[future] = rank, sweep
        future.add_done_callback(self.ended.put)

    def _settle(self, future: Future) -> None:
        rank, submitted_at = self.pending.pop(future)
        task, store = self.tasks[rank], self.lease.store
        if future.status == "cancelled":
            raise self._lost()
        error = future.exception() if future.status == "error" else None
        future.release()
        if error is None:
            self.gained += self.by_name.pop(task.pack.name).seconds_left()
        elif isinstance(error, KilledWorker):
            # Dask gives up after a few deaths, but a long pack may cross any number of them.
            saved = max(Checkpoints(store, task.pack).sweeps(), default=0)
            if saved <= submitted_at:
                raise RunError(
                    f"{task.pack}: its worker died several times with no progress; it may have "
                    f"run out of memory. {self._resume}\n{self.cluster.where_to_look()}"
                )
            self._submit(rank, saved)
        elif isinstance(error, Damaged):
            raise error.with_remedy(store)
        elif isinstance(error, PopdaskError):
            raise error
        else:
            raise RunError(
                f"A task failed. {describe_failure(task.pack, error)}\n{self._resume}"
            ) from error

    def _look_around(self, progress: Progress) -> None:
        self.lease.keep_alive()
        self.cluster.tend(len(self.pending))
        self._share_cores(len(self.pending))
        active = self.lease.active()
        running = [(self.by_name[name], at) for name, at in active.items() if name in self.by_name]
        gained = self.gained + sum(t.seconds_left() - t.seconds_left(at) for t, at in running)
        idle = not active and not self.cluster.client.nthreads()
        progress.show(gained / self.total, [task.pack.k for task, _ in running], idle)

    def _share_cores(self, packs: int) -> None:
        """Cores that no pack is left to fill go to the packs that still run."""
        if self.cluster.cores is None:
            return
        workers = len(self.cluster.client.cluster.scheduler.workers)
        threads = max(1, self.cluster.cores // max(1, min(packs, workers)))
        if workers and threads != self.threads:
            self.lease.ask("threads", threads)
            self.threads = threads

    def _stop(self) -> None:
        with suppress(StoreError):
            self.lease.ask("stop")
            deadline = time.monotonic() + _GRACE_SECONDS
            while self.lease.active() and time.monotonic() < deadline:
                time.sleep(0.02)
        for future in self.pending:
            future.release()

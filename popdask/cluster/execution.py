"""Carries out a plan: finds its workers, takes its store, and runs what is left."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from distributed import Client

from popdask.cluster import external
from popdask.cluster.dispatch import Dispatch
from popdask.cluster.local import OWN_CLUSTERS, WorkerLauncher, usable_cores, usable_memory
from popdask.cluster.nodes import Cluster
from popdask.cluster.plan import USABLE_SHARE, Plan, duration, size
from popdask.cluster.progress import Progress
from popdask.cluster.rounds import Rounds, detach
from popdask.cluster.task import Order, end_run
from popdask.errors import RunError
from popdask.models.variables import FOLDS
from popdask.settings.cluster import ClusterOptions
from popdask.store.files import command, explaining_failure, remove
from popdask.store.flags import flag_file
from popdask.store.lease import Lease, hold
from popdask.store.manifest import Manifest
from popdask.store.provenance import fingerprint
from popdask.store.reading import Store
from popdask.store.recording import Recorder
from popdask.store.snapshot import read_snapshot, rewind, take_snapshot
from popdask.store.status import read_status

if TYPE_CHECKING:
    from popdask.cluster.jobfile import JobFile
    from popdask.reducers.analysis import Analysis

_LOCAL_REPORT_SECONDS = 0.2
_REMOTE_REPORT_SECONDS = 1.0
_REPORTS_A_SECOND = 100
"""A shared file system is slow with small files, so many workers each report less often."""
_LONGEST_REPORT_SECONDS = 10.0


class Execution:
    """`launcher` is given when the run starts a local cluster, and `say` unless it is quiet."""

    def __init__(
        self,
        options: ClusterOptions,
        client: Client | None,
        launcher: WorkerLauncher | None,
        say: Callable[[str], None] | None,
    ) -> None:
        self.options, self.client, self.launcher = options, client, launcher
        self.speaker, self.say = say, say or (lambda line: None)
        self.cores = options.workers or usable_cores()
        self.memory = usable_memory(options.memory)
        self.file: JobFile | None = None
        if options.cluster:
            from popdask.cluster import jobfile

            self.file = jobfile.JobFile(options.cluster)

    def rehearse(self, plan: Plan) -> None:
        """Say what `run` would do, and refuse what it would refuse for want of room."""
        self.say(plan.describe())
        if self.file:
            from popdask.cluster.jobqueue import job_name, log_folder

            logs = log_folder(plan.store)
            script = self.file.script(job_name(plan.store), logs.with_name("KEYS"), logs)
            self.say(f"Up to {self.file.limits.jobs} jobs, each with this script:\n\n{script}")
        self._require_room(plan)

    def run(
        self,
        plan: Plan,
        create: Callable[[], None],
        confirm: Callable[[], None],
        meanwhile: Callable[[], object],
    ) -> "Analysis | None":
        """`create` makes the store if it is new, after every check that can come first.
        `confirm` runs once the store is held, and `meanwhile` once the workers are busy. A search
        returns its last analysis."""
        started = time.monotonic()
        with ExitStack() as stack:
            if self.options.scheduler:
                self.client = stack.enter_context(external.connect(self.options.scheduler))
            self._require_room(plan)
            if self.file:
                from popdask.cluster.jobqueue import require_queue

                require_queue(self.file)
            create()
            lease = stack.enter_context(hold(plan.store, self.say))
            confirm()
            if not plan.fresh:
                with explaining_failure(plan.store):
                    plan = self._mend(plan, lease)
            rounds = Rounds(lease, Store(plan.store, live=True))
            # The command has these already, and on large data a second copy would count.
            rounds.store.problems = dict(plan.problems)
            rounds.store.genotypes = next(iter(plan.problems.values())).genotypes
            if todo := plan if plan.tasks else rounds.next_plan():
                with ExitStack() as workers:
                    cluster = self._cluster(todo, lease, workers)
                    order = self._order(todo, lease, cluster)
                    if self.options.detach:
                        lease.sign(detached=True)
                        detach(cluster.client, order, todo)
                        self.say(f"Submitted. To follow it, run: {command('status', plan.store)}")
                        return None
                    with Progress(self.speaker) as progress:
                        while todo:
                            progress.begin(todo)
                            Dispatch(cluster, order, todo, self._at_once(todo, cluster)).run(
                                progress, meanwhile
                            )
                            todo = rounds.next_plan()
                self.say(f"Finished in {duration(time.monotonic() - started)}.")
            else:
                self.say("Every chain is already finished.")
            end_run(lease)
        return rounds.analysis

    def _at_once(self, plan: Plan, cluster: Cluster) -> int:
        """How many tasks to submit. A search may have reached a K that needs more room."""
        if not cluster.cores:
            self._require_room(plan)
            return len(plan.tasks)
        plan.require_disk()
        fitting = plan.workers_within(self.memory, cluster.cores)
        return fitting if fitting < min(cluster.cores, len(plan.tasks)) else len(plan.tasks)

    def _require_room(self, plan: Plan) -> None:
        if not plan.tasks:
            return
        plan.require_disk()
        if self.file:
            if plan.worker_bytes > USABLE_SHARE * self.file.worker_bytes:
                needed = size(plan.worker_bytes * self.file.limits.cores / USABLE_SHARE)
                raise RunError(
                    f"The largest pack needs about {size(plan.worker_bytes)} of memory a core. "
                    f"In {self.file.path}, set memory to more than {needed}, or lower cores."
                )
        elif self.client and self.client in OWN_CLUSTERS:
            at_once = min(len(plan.tasks), OWN_CLUSTERS[self.client].cores or 1)
            if (fitting := plan.workers_within(self.memory, at_once)) < at_once:
                raise RunError(
                    f"Memory holds only {fitting} workers of {size(plan.worker_bytes)}. "
                    f"Use local_cluster(workers={fitting})."
                )
        elif self.client:
            external.require_memory(self.client, plan.worker_bytes)
        elif not self.options.scheduler:
            plan.workers_within(self.memory, self.cores)

    def _mend(self, plan: Plan, lease: Lease) -> Plan:
        """Lay out every group, and return the plan for what a check of the store leaves to do."""
        writer, held = lease.writer, Manifest.read(plan.store)
        if read_snapshot(plan.store):
            rewind(lease, held, plan.manifest)
        elif _would_hide_results(held, plan):
            take_snapshot(lease, held)
        if held.problems is None:
            _rescore_folds(plan)
        plan.manifest.write(writer, plan.store)
        plan.lay_out(writer)
        for layout in plan.layouts.values():
            for pack in plan.manifest.packs(layout.plan):
                lease.keep_alive()
                if Recorder(writer, layout, pack).repair():
                    self.say(f"Found damage in {pack}, which will be computed again.")
        return replace(plan)

    def _cluster(self, plan: Plan, lease: Lease, stack: ExitStack) -> Cluster:
        if self.file:
            from popdask.cluster.jobqueue import queue_cluster

            return stack.enter_context(queue_cluster(self.file, lease, self.say))
        if self.client:
            return OWN_CLUSTERS.get(self.client) or Cluster(self.client)
        assert self.launcher
        workers = plan.workers_within(self.memory, self.cores)
        if workers < min(self.cores, len(plan.tasks)):
            self.say(f"Memory holds {workers} of the packs at once, at {size(plan.worker_bytes)}.")
        return stack.enter_context(self.launcher.cluster(workers, self.cores))

    def _order(self, plan: Plan, lease: Lease, cluster: Cluster) -> Order:
        checkpoint_seconds = self.options.checkpoint_seconds
        if cluster.cores:
            return Order(lease, checkpoint_seconds, _LOCAL_REPORT_SECONDS, None)
        if self.file:
            workers = self.file.limits.jobs * self.file.limits.cores
        else:
            workers = sum(cluster.client.nthreads().values())
        pause = min(min(workers, len(plan.tasks)) / _REPORTS_A_SECOND, _LONGEST_REPORT_SECONDS)
        order = Order(lease, checkpoint_seconds, max(pause, _REMOTE_REPORT_SECONDS), fingerprint())
        external.check_workers(cluster.client, order)
        return order


def _would_hide_results(held: Manifest, plan: Plan) -> bool:
    """Whether a plan extends a finished store, or lengthens the chains of an unfinished one."""
    wanted = plan.manifest
    if (held.settings, held.plans) == (wanted.settings, wanted.plans):
        return False
    longer = any(wanted.plans[key].schedule != group.schedule for key, group in held.plans.items())
    return longer or read_status(plan.store).finished


def _rescore_folds(plan: Plan) -> None:
    """Format 1 scored held-out loci differently under admixture. Saved states give the new
    score."""
    for (model, _), layout in plan.layouts.items():
        for pack in plan.manifest.packs(layout.plan):
            if pack.role in FOLDS and plan.problems[model].model.admixed:
                remove(flag_file(layout.folder, pack))

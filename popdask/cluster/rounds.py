"""From one round of tasks to the next, for a command that waits and for one that has left."""

from contextlib import suppress
from typing import TYPE_CHECKING

from distributed import Client, fire_and_forget, get_client

from popdask.cluster.dispatch import submit
from popdask.cluster.plan import Plan
from popdask.cluster.task import Order, end_run
from popdask.errors import StoreError
from popdask.store.lease import Lease
from popdask.store.reading import Store

if TYPE_CHECKING:
    from popdask.reducers.analysis import Analysis


class Rounds:
    def __init__(self, lease: Lease, store: Store) -> None:
        self.lease, self.store = lease, store
        self.analysis: Analysis | None = None

    def next_plan(self) -> Plan | None:
        """Once every task has finished: lay out what is to follow, if anything is."""
        store = self.store = Store(self.lease.store, self.store, live=True)
        self.lease.close_rounds()
        if store.manifest.complete:
            return None
        from popdask.cluster.search import next_manifest
        from popdask.reducers.analysis import Analysis

        with self.lease.kept_alive():
            self.analysis = Analysis(store, self.analysis)
            plan = Plan(store.path, next_manifest(self.analysis), store.problems, fresh=False)
        plan.manifest.write(self.lease.writer, store.path)
        plan.lay_out(self.lease.writer, store.manifest)
        return None if plan.manifest.complete else plan


def detach(client: Client, order: Order, plan: Plan) -> None:
    order = order.for_new_round()
    futures = [submit(client, order, plan, rank) for rank in range(len(plan.tasks))]
    # The packs too, so that one failure does not cancel the others.
    fire_and_forget([*futures, client.submit(_carry_on, order, *futures, pure=False)])


def _carry_on(order: Order, *packs: None) -> None:
    """A task that runs after `packs`, and submits the next round or ends the run."""
    try:
        if plan := Rounds(order.lease, Store(order.lease.store, live=True)).next_plan():
            detach(get_client(), order, plan)
        else:
            end_run(order.lease)
    except Exception as error:
        with suppress(StoreError):
            order.lease.leave_note("failure", cause=f"Planning the next round: {error}")
        raise

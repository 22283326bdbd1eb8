"""Runs that are killed, interrupted, duplicated or left alone must equal an undisturbed one."""

import os
import random
import signal
import time
from contextlib import ExitStack
from subprocess import DEVNULL

import psutil
import pytest
from distributed import WorkerPlugin
from stores import assert_same_results, background, fraction, is_gone, wait_for

import popdask
from popdask.cluster.external import connect
from popdask.cluster.task import Order, run_pack
from popdask.errors import RunError, StoreError
from popdask.models.runtime.pack import Pack
from popdask.store.lease import Lease, hold
from popdask.store.manifest import PackId
from popdask.store.reading import Store

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="sends signals")]


def test_twenty_kills_lose_nothing(long_run, client, tmp_path):
    arguments, calm = long_run
    store, rng = tmp_path / "killed.zarr", random.Random(1)
    often = ["--checkpoint-seconds", 0.05, "--workers", 2]
    command, kept = ["run", *arguments, "-o", store], 0.0
    for _ in range(10):
        with background(*command, *often) as process:
            for victim in ("worker", "group"):
                wait_for(lambda kept=kept: fraction(store) > kept)
                time.sleep(rng.uniform(0, 0.05))
                (launcher,) = process.children()
                family = process.children(recursive=True)
                if victim == "worker":
                    rng.choice([w for w in launcher.children() if not is_gone(w)]).kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)
                    wait_for(lambda all_=(process, *family): all(map(is_gone, all_)))
                kept = fraction(store)
        assert popdask.status(store).state == "stopped"
        command = ["resume", store]
    assert kept > 0
    popdask.resume(store, client=client, quiet=True)
    assert_same_results(store, calm)
    assert not list(store.rglob(".popdask-*")) and not Lease.all_of(store)


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_stopped_command_leaves_no_process(long_run, tmp_path, how):
    store = tmp_path / "stopped.zarr"
    with background("run", *long_run[0], "-o", store, "--sweeps", 10**7) as process:
        wait_for(lambda: fraction(store) > 0)
        assert popdask.status(store).state == "running"
        with pytest.raises(StoreError, match="in use"), hold(store):
            pass
        family = process.children(recursive=True)
        if how == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.send_signal(getattr(signal, how))
        output = process.communicate(timeout=60)[0]
        wait_for(lambda: all(map(is_gone, family)), 10)
    assert process.returncode != 0 and "Traceback" not in output
    assert popdask.status(store).state == "stopped"
    if how != "SIGKILL":
        assert "popdask resume" in output and fraction(store) > 0


def test_two_copies_of_a_task_do_no_harm(long_run, client, tmp_path):
    arguments, calm = long_run
    store = tmp_path / "twice.zarr"
    with background("run", *arguments, "-o", store) as process:
        wait_for(lambda: fraction(store) > 0)
        process.terminate()
        process.wait()
    with hold(store) as lease:
        # One copy never looks up from its work, so it stays behind the other and writes late.
        orders = Order(lease, 0.05, 0.05, None), Order(lease, 0.05, 1e9, None)
        copies = []
        for order, worker in zip(orders, client.nthreads(), strict=True):
            pack = PackId("admixture", 3, "fit", 0)
            plan = Store(store).manifest.plans[pack[:2]]
            copies.append(client.submit(run_pack, order, pack, plan, workers=[worker], pure=False))
            time.sleep(0.3)
        client.gather(copies)
    popdask.resume(store, client=client, quiet=True)
    assert_same_results(store, calm)


def test_a_pack_that_always_kills_its_worker_fails_the_run(data, tmp_path):
    with popdask.local_cluster(1) as client:

        class Fatal(WorkerPlugin):
            def setup(self, worker):
                Pack.__init__ = lambda *_: psutil.Process().kill()

        client.register_plugin(Fatal())
        with pytest.raises(RunError, match="died several times with no progress"):
            popdask.run(data, tmp_path / "fatal.zarr", k=2, client=client)


def test_spare_cores_go_to_the_last_pack_and_change_no_draw(client, tmp_path):
    genotypes = popdask.simulate.populations(individuals=200, loci=4000, k=2, seed=1).genotypes
    options = {"k": 2, "burnin": 50, "sweeps": 150, "draws": 3, "seed": 1, "quiet": True}

    def watch():
        def means(pack):
            Pack.means, Pack.last_threads = usual, pack.threads
            return usual(pack)

        usual, Pack.means = Pack.means, means

    def seen():
        return getattr(Pack, "last_threads", 0)

    client.run(watch)
    popdask.run(genotypes, tmp_path / "two", client=client, **options)
    assert max(client.run(seen).values()) == 2
    popdask.run(genotypes, tmp_path / "one", workers=1, **options)
    assert_same_results(tmp_path / "one", tmp_path / "two")


@pytest.fixture(scope="module")
def scheduler_file(tmp_path_factory):
    """`dask scheduler` and two `dask worker`, started as an administrator would, on loopback."""
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    shared = ["--scheduler-file", file, *LOOPBACK]
    with ExitStack() as stack, (folder / "log").open("w") as log:
        options = {"module": "dask", "stdout": log, "cwd": folder}
        stack.enter_context(background("scheduler", "--port", 0, *shared, **options))
        wait_for(file.exists)
        for _ in range(2):
            stack.enter_context(background("worker", "--nthreads", 1, *shared, **options))
        with connect(str(file)) as client:
            client.wait_for_workers(2, timeout=120)
        yield file


def test_a_detached_run_goes_on_without_its_command(long_run, scheduler_file, cli, tmp_path):
    arguments, calm = long_run
    store = tmp_path / "detached.zarr"
    done = cli("run", *arguments, "-o", store, "--scheduler", scheduler_file, "--detach")
    assert "popdask status" in done.stdout and popdask.status(store).state == "running"
    with pytest.raises(StoreError, match="in use"), hold(store):
        pass
    wait_for(lambda: 0 < fraction(store) < 1)
    wait_for(lambda: not Lease.all_of(store))
    assert "finished, 100% done" in cli("status", store).stdout
    assert "seconds" in Store(store).provenance["history"][-1]
    assert_same_results(store, calm)


def test_workers_with_another_popdask_get_no_work(data, scheduler_file, tmp_path, monkeypatch):
    monkeypatch.setattr("popdask.cluster.execution.fingerprint", lambda: "0.0.1 (other)")
    with pytest.raises(RunError, match=r"this command has 0\.0\.1"):
        popdask.run(data, tmp_path / "run.zarr", k=2, scheduler=scheduler_file)
    assert fraction(tmp_path / "run.zarr") == 0


def test_a_worker_without_popdask_is_explained(data, scheduler_file, cli, tmp_path):
    (tmp_path / "popdask.py").touch()  # In the worker's folder, it hides the real one.
    options = {"module": "dask", "stdout": DEVNULL, "cwd": tmp_path}
    flags = ["--scheduler-file", scheduler_file, "--no-nanny", *LOOPBACK]
    with background("worker", *flags, **options), connect(str(scheduler_file)) as client:
        client.wait_for_workers(3, timeout=120)
        store = tmp_path / "run.zarr"
        done = cli("run", data, "-k", 2, "-o", store, "--scheduler", scheduler_file, status=1)
    assert "Install the same popdask" in done.stderr

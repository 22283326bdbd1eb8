"""What Dask and the store cost: python benchmarks/scaling.py [NAME ...]

Run it on a quiet machine with at least two cores. Each line gives a figure and, where there is
one, its target. With no name, every measurement is made; that takes about ten minutes.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from measure import popdask_cost, run_parts

import popdask
from popdask.cluster.task import KERNEL_SECONDS
from popdask.data.encoding import encode
from popdask.simulate import populations
from popdask.store.reading import Store

BRIEF = {"burnin": 20, "sweeps": 40, "draws": 4}


def microsatellites():
    path = Path("microsatellites.str")
    populations(individuals=250, loci=12, alleles=10, k=4, fst=0.05, seed=1).write(path)
    return path


def run(data, store, **options):
    """Seconds of one run from Python, into a store that it may replace."""
    started = time.perf_counter()
    popdask.run(data, store, seed=1, quiet=True, overwrite=True, **options)
    return time.perf_counter() - started


def command(*arguments):
    return [sys.executable, "-m", "popdask_cli", *map(str, arguments)]


def kernel_seconds(client):
    return sum(client.run(lambda dask_worker: dask_worker.digests_total[KERNEL_SECONDS]).values())


def sweeps_a_second(client, data, store, k):
    """Of one pack, after its kernels are compiled on every worker."""
    run(data, store, k=k, replicates=64, client=client, **BRIEF)
    before = kernel_seconds(client)
    run(data, store, k=k, burnin=0, sweeps=5000, client=client)
    return 5000 / (kernel_seconds(client) - before)


def two_workers():
    data = microsatellites()
    with popdask.local_cluster(1) as client:
        sweeps = round(8 * sweeps_a_second(client, data, Path("s"), 4))
    arguments = ["run", data, "-o", Path("s"), "--overwrite", "-k", 4, "--seed", 1]
    arguments += ["--replicates", 128, "--burnin", sweeps // 3, "--sweeps", sweeps - sweeps // 3]
    one, two = (popdask_cost(*arguments, "--workers", workers).seconds for workers in (1, 2))
    print(f"one worker {one:.0f} s, two {two:.0f} s: {one / two:.2f}x (target 1.85x)")


def short_packs(packs=2000, pack_seconds=0.2):
    """The scheduler shares the two cores here, so its time counts as time outside the kernels."""
    data = populations(individuals=100, loci=10, alleles=4, k=3, fst=0.1, seed=1).genotypes
    store = Path("s")
    with popdask.local_cluster(2) as client:
        run(data, store, k="2-5", replicates=64, client=client, **BRIEF)
        sweeps = round(pack_seconds * sweeps_a_second(client, data, store, 4))
        before, own = kernel_seconds(client), time.process_time()
        options = {"k": "2-5", "replicates": packs * 4, "burnin": sweeps // 3}
        seconds = run(data, store, client=client, sweeps=sweeps - sweeps // 3, **options)
        inside, own = kernel_seconds(client) - before, time.process_time() - own
    outside = 2 * seconds - inside
    print(f"{packs} packs of {inside / packs:.2f} s: ", end="")
    print(f"{outside / (2 * seconds):.1%} outside the kernels (target under 10%)")
    print(f"cost of a task: {1000 * outside / packs:.0f} ms, of which ", end="")
    print(f"{1000 * own / packs:.1f} ms in the command and its scheduler")
    print(
        f"so one scheduler feeds about {packs / own:.0f} workers for each second that a pack lasts"
    )
    print(f"files a pack: {sum(len(files) for *_, files in os.walk(store)) / packs:.1f}")
    started = time.perf_counter()
    opened = Store(store)
    assert all(opened.group(*key)["done"].all() for key in opened.groups)
    print(f"opening that store: {time.perf_counter() - started:.2f} s (target under 2 s)")


def shared_cluster(runs=50):
    data = populations(individuals=100, loci=10, k=2, seed=1).genotypes
    with popdask.local_cluster(2) as client:
        times = [run(data, Path("s"), k=2, client=client, **BRIEF) for _ in range(runs)]
    print(f"a tiny run on a shared local cluster: {1000 * np.median(times):.0f} ms")


def interrupt():
    store = Path("s")
    arguments = command("run", microsatellites(), "-o", store, "-k", "3-6", "--sweeps", 10**8)
    process = psutil.Popen(arguments, stdout=subprocess.DEVNULL, start_new_session=True)
    while process.poll() is None and not (store.exists() and popdask.status(store).fraction):
        time.sleep(0.1)
    family, started = process.children(recursive=True), time.perf_counter()
    os.killpg(process.pid, signal.SIGINT)
    try:
        process.wait(30)
    except psutil.TimeoutExpired:
        process.kill()
    seconds, left = time.perf_counter() - started, sum(each.is_running() for each in family)
    print(f"Ctrl-C: {seconds:.2f} s (target under 2 s), {left} processes left (target 0)")


def peak_memory(data, store, **options):
    """The most that a worker held, in MB. Linux reports it in KiB."""
    import resource

    with popdask.local_cluster(1) as client:
        run(data, store, client=client, **options)
        (peak,) = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).values()
    return peak * 1024 / 1e6


def memory():
    data = populations(individuals=1056, loci=377, alleles=12, k=5, seed=1).genotypes
    for draws in (50, 500):
        peak = peak_memory(data, Path("s"), k=10, burnin=0, sweeps=draws, draws=draws)
        print(f"worker on 1,056 x 377, K = 10, {draws} draws: {peak:.0f} MB (target under 500)")
    values = np.random.default_rng(1).integers(2, size=(2000, 100_000, 2), dtype=np.int8)
    data = encode(values, np.broadcast_to(False, values.shape))
    peak = peak_memory(data, Path("s"), k=8, replicates=32, burnin=1, sweeps=2)
    print(f"worker on 2,000 x 100,000 SNPs, K = 8, two packs: {peak:.0f} MB (target under 2,000)")


if __name__ == "__main__":
    run_parts(two_workers, short_packs, shared_cluster, interrupt, memory)

"""A scheduler and two workers on three hosts, which are network namespaces on one disk."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
from stores import assert_same_results, fraction, wait_for

pytestmark = pytest.mark.slow


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


@pytest.fixture
def hosts():
    """The first is joined to each of the others, at 10.0.0.1, 10.0.0.2 and 10.0.0.3."""
    names = [f"popdask-{os.getpid()}-{n}" for n in range(3)]
    with ExitStack() as stack:
        for name in names:
            if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name]).returncode:
                pytest.skip("needs root and iproute2")
            stack.callback(ip, "netns", "delete", name)
            ip("-n", name, "link", "set", "lo", "up")
        for n, name in enumerate(names[1:], 2):
            peer = ["peer", "name", "eth0", "netns", name]
            ip("-n", names[0], "link", "add", f"to{n}", "type", "veth", *peer)
            for host, link, own, other in ((names[0], f"to{n}", 1, n), (name, "eth0", n, 1)):
                ip(
                    "-n",
                    host,
                    "addr",
                    "add",
                    f"10.0.0.{own}",
                    "peer",
                    f"10.0.0.{other}",
                    "dev",
                    link,
                )
                ip("-n", host, "link", "set", link, "up")
        yield names


def test_a_link_that_is_cut_and_restored_changes_no_draw(hosts, long_run, tmp_path):
    arguments, calm = long_run
    store, file, log = tmp_path / "cut.zarr", tmp_path / "scheduler.json", tmp_path / "log"
    impatient = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "2s"}

    def end(process):
        if process.poll() is None:
            process.kill()
        process.wait()

    with ExitStack() as stack, log.open("w") as output:

        def start(n, module, *words):
            command = ["ip", "netns", "exec", hosts[n], sys.executable, "-m", module, *words]
            options = {"stdout": output, "stderr": output, "cwd": tmp_path, "env": impatient}
            stack.callback(end, process := psutil.Popen(list(map(str, command)), **options))
            return process

        def dask(n, *words):
            place = ["--host", f"10.0.0.{n + 1}", "--dashboard-address", "127.0.0.1:0"]
            start(n, "dask", *words, "--scheduler-file", file, "--no-dashboard", *place)

        dask(0, "scheduler")
        for n in (1, 2):
            dask(n, "worker", "--nthreads", 1, "--no-nanny")
        wait_for(lambda: log.read_text().count("Registered to") == 2)
        assert "10.0.0.1" in json.loads(file.read_text())["address"]
        flags = ["-o", store, "--scheduler", file, "--checkpoint-seconds", 0.2]
        run = start(0, "popdask_cli", "run", *arguments, *flags)
        wait_for(lambda: list(store.glob("work/states/admixture.k3/*")))
        # The host that has the long pack.
        workers = [p for p in psutil.Process().children() if "--no-nanny" in p.cmdline()]
        busiest = max(workers, key=lambda worker: worker.cpu_percent(0.3))
        link = "to" + busiest.cmdline()[busiest.cmdline().index("--host") + 1][-1]
        ip("-n", hosts[0], "link", "set", link, "down")
        assert fraction(store) < 1
        wait_for(lambda: "failed to heartbeat" in log.read_text())
        ip("-n", hosts[0], "link", "set", link, "up")
        assert run.wait(180) == 0, log.read_text()
    assert_same_results(store, calm)

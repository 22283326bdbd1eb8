"""Runs through the real SLURM that .ci/slurm.sh starts, and through no other."""

import os
import subprocess

import psutil
import pytest
from stores import assert_same_results, background, fraction, wait_for

import popdask

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not os.environ.get("POPDASK_TEST_SLURM"),
        reason="needs a test SLURM: export POPDASK_TEST_SLURM=$(.ci/slurm.sh start)",
    ),
]


@pytest.fixture
def cluster_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", os.environ["POPDASK_TEST_SLURM"])

    def write(*lines):
        path = tmp_path / "slurm.toml"
        path.write_text("\n".join(['memory = "2GB"', 'interface = "lo"', *lines]))
        return path

    return write


def jobs(name, states="PENDING,RUNNING"):
    query = ["squeue", "-h", "-o", "%i", "--name", f"popdask-{name}", "--states", states]
    return subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()


def test_cancelled_jobs_are_replaced_and_change_nothing(long_run, cluster_file, tmp_path):
    arguments, calm = long_run
    store = tmp_path / "my run's $1.zarr"
    flags = ["--cluster", cluster_file("jobs = 1", "cores = 2"), "--checkpoint-seconds", 0.2]
    with background("run", *arguments, "-o", store, *flags) as process:
        cancelled = set()
        for _ in range(2):
            (job,) = wait_for(lambda: set(jobs("my_run_s__1", "RUNNING")) - cancelled)
            reached = fraction(store)
            wait_for(lambda reached=reached: fraction(store) > reached)
            subprocess.run(["scancel", job], check=True)
            cancelled.add(job)
        output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    assert len(list((store / "work/logs").iterdir())) >= 3
    assert_same_results(store, calm)
    assert not jobs("my_run_s__1") and not list(store.rglob("*.pem"))


def test_a_lifetime_shorter_than_a_task_changes_nothing(long_run, cluster_file, cli, tmp_path):
    arguments, calm = long_run
    store, file = tmp_path / "brief.zarr", cluster_file("jobs = 1", 'lifetime = "4s"')
    # With no timed checkpoint, only what closing workers save can carry the run forward.
    flags = ["--cluster", file, "--checkpoint-seconds", 3600]
    cli("run", *arguments, "-o", store, *flags, timeout=600)
    assert len(list((store / "work/logs").iterdir())) > 1
    assert_same_results(store, calm)


def test_the_cluster_is_private_and_ends_with_the_command(long_run, cluster_file, tmp_path):
    store = tmp_path / "private.zarr"
    flags = ["--cluster", cluster_file("jobs = 1"), "--sweeps", 10**7]
    with background("run", *long_run[0], "-o", store, *flags) as process:
        wait_for(lambda: fraction(store) > 0)
        keys = list(store.rglob("*.pem"))
        assert len(keys) == 3
        assert not any(path.stat().st_mode & 0o077 for path in (*keys, keys[0].parent))
        pids = subprocess.check_output(["scontrol", "listpids", *jobs("private")], text=True)
        family = [process, *(psutil.Process(int(row.split()[0])) for row in pids.splitlines()[1:])]
        listening = [
            connection.laddr.ip
            for member in family
            for connection in member.net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]
        assert listening == ["127.0.0.1"] * 3  # scheduler, nanny and worker: no web page
        process.terminate()
        process.communicate(timeout=60)
    assert not jobs("private") and not list(store.rglob("*.pem"))
    assert popdask.status(store).state == "stopped"


def test_jobs_that_cannot_start_fail_the_run(data, cluster_file, tmp_path, monkeypatch):
    monkeypatch.setattr("popdask.cluster.jobqueue._QUERY_SECONDS", 0.2)
    store = tmp_path / "stillborn.zarr"
    with pytest.raises(popdask.PopdaskError, match=r"(?s)before their workers connected.*nopython"):
        popdask.run(data, store, k=2, cluster=cluster_file('python = "nopython"'))
    with pytest.raises(popdask.PopdaskError, match=r"(?s)queue refused the job.*partition"):
        popdask.resume(store, cluster=cluster_file('queue = "missing"'))

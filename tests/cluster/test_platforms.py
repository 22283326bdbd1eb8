"""What differs on Windows and macOS. `.ci/run` runs part of this under Wine as well."""

import os
import sys
import threading

import pytest
from stores import SHORT, assert_same_results, background, fraction, wait_for

import popdask
from popdask.store.checkpoints import Checkpoints
from popdask.store.lease import Lease, hold
from popdask.store.manifest import PackId
from popdask.store.reading import Store

PACK = PackId("admixture", 2, "fit", 0)


@pytest.mark.slow
def test_spawned_workers_that_are_watched_and_killed_give_the_same_store(data, client, tmp_path):
    store, calm = tmp_path / "Łoś killed.zarr", tmp_path / "calm.zarr"
    options = SHORT | {"k": "2-3", "sweeps": 40_000, "draws": 200}
    flags = [f"--{name}={value}" for name, value in options.items() if name != "quiet"]
    flags += ["--workers=2", "--checkpoint-seconds=0.02"]
    spawning = os.environ | {"POPDASK_START_METHOD": "spawn"}
    with background("run", data, "-o", store, *flags, env=spawning) as process:
        wait_for(lambda: fraction(store) > 0.1 or process.poll() is not None)
    assert popdask.status(store).state == "stopped" and fraction(store) > 0
    popdask.resume(store, client=client, quiet=True, checkpoint_seconds=0.02)
    popdask.run(data, calm, client=client, **options)
    assert_same_results(store, calm)
    assert not Lease.all_of(store)


def test_an_open_file_stops_no_write(run):
    path = run()
    with hold(path) as lease:
        states = Checkpoints(path, PACK)
        with states.file(80).open("rb"):
            states.save(lease.writer, 81, {}, durable=False)
        states.save(lease.writer, 82, {}, durable=False)
        assert states.sweeps() == [82]
        manifest = Store(path).manifest
        reader = (path / "zarr.json").open("rb")
        threading.Timer(0.2, reader.close).start()
        manifest.write(lease.writer, path)
        lease.report(PACK, 5)
        lease.report(PACK, 12, 5)
        assert lease.active() == {PACK.name: 12}
        assert [file.stat().st_size for file in (lease.folder / "active").iterdir()] == [0]


def test_redirected_output_survives_any_letter(cli, run, tmp_path, monkeypatch):
    store = run("Łoś")
    assert "Łoś.zarr: finished" in cli("status", store).stdout
    done = cli("status", store, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert r"\u0141o\u015b.zarr: finished" in done.stdout
    with (tmp_path / "log").open("w", encoding="cp1252") as log:
        monkeypatch.setattr(sys, "stdout", log)
        run("Łoś 2", quiet=False)
    assert r"\u0141o\u015b 2.zarr" in (tmp_path / "log").read_text("cp1252")

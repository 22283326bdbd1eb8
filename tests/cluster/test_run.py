import asyncio
import json
import socket
import ssl
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import xarray as xr
from stores import SHORT, assert_same_results, small_data, stamps

import popdask
from popdask.cluster.local import OWN_CLUSTERS
from popdask.errors import PopdaskError, RunError, StoreError
from popdask.models.runtime.pack import Pack, make_pack
from popdask.store import arrays
from popdask.store.reading import Store


def test_the_store_holds_what_a_pack_computes(run):
    store = Store(run(replicates=20, sweeps=62))
    group = store.group("admixture", 2)
    assert group.sizes["chain"] == 20 and group.attrs == {
        "burnin": 20,
        "sweeps": 62,
        "thinning": 62 / 6,
    }
    pack = make_pack(store.problems["admixture"], 2, "fit", 1)
    pack.advance(20)
    for draw, sweeps in enumerate([11, 10, 10, 11, 10, 10]):
        pack.advance(sweeps)
        for name, values in pack.draw().items():
            np.testing.assert_array_equal(group[name][16:, draw], values[:4])
    for name, values in pack.means().items():
        np.testing.assert_array_equal(group[name][16:], values[:4])


@pytest.mark.filterwarnings("error")
def test_plain_xarray_reads_a_run(run):
    path = run()
    plain = xr.open_zarr(path, group="admixture/k2", consolidated=False).load()
    assert list(plain["sample"].values) == list(Store(path).samples.index)
    assert plain.coords["done"].all()
    for name, values in Store(path).group("admixture", 2).data_vars.items():
        assert plain[name].dims == values.dims
        np.testing.assert_array_equal(plain[name], values)
    xr.open_datatree(path, engine="zarr", consolidated=False)


def test_one_worker_and_two_give_the_same_store_from_a_script_without_a_guard(run, data, tmp_path):
    options = SHORT | {"k": "1-2", "replicates": 20}
    script = tmp_path / "script.py"
    script.write_text(
        "import logging, popdask\nlogging.basicConfig()\nprint('once')\n"
        f"popdask.run({str(data)!r}, workers=1, **{options})"
    )
    (tmp_path / "voles.zarr").write_text("taken")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "once\n", "")
    assert_same_results(tmp_path / "voles-2.zarr", run(**options))


def test_a_run_works_inside_an_event_loop_as_in_a_notebook(run, client):
    async def cell():
        return run()

    assert popdask.status(asyncio.run(cell())).finished
    assert "Client" in client._repr_html_()


def test_the_stored_record_reproduces_a_run_whose_seed_was_drawn(run, client, tmp_path, capsys):
    first = Store(run(seed=None, quiet=False))
    assert f"Seed: {first.settings.seed}\n" in capsys.readouterr().out
    popdask.run(first.genotypes, tmp_path / "again", client=client, **first.settings.as_dict())
    assert_same_results(first.path, tmp_path / "again")
    assert first.provenance["versions"]["popdask"] == popdask.__version__
    assert "seconds" in first.provenance["history"][0]


def test_keywords_override_the_file(run, tmp_path):
    config = tmp_path / "run.toml"
    config.write_text('k = "1-3"\nreplicates = 3\nscheduler = "overridden"\nalpha-max = 5')
    settings = Store(run(config=config)).settings
    assert (settings.k, settings.replicates, settings.alpha_max) == ((2,), 3, 5)


def test_a_finished_store_is_replaced_only_when_asked(run):
    path = run()
    before = stamps(path, "*")
    for change in ({}, {"seed": 6}):
        with pytest.raises(StoreError, match="already exists"):
            run(**change)
    with pytest.raises(PopdaskError, match="nowhere"):
        run(model="admixture-locprior", location="nowhere", overwrite=True)
    assert stamps(path, "*") == before
    assert Store(run(seed=6, overwrite=True)).settings.seed == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"report": "missing/report.html"}, "does not exist"),
        ({"report": "out.zarr"}, "a file of its own"),
        ({"output": "missing/out.zarr"}, "no folder"),
        ({"memory": "10MB"}, "A worker needs about"),
        ({"memory": "8"}, "size with its unit"),
        ({"sweeps": 10**9, "draws": 10**6, "replicates": 10_000, "k": "9-20"}, "would write about"),
        ({"detach": True}, "needs --scheduler"),
        ({"workers": 2, "scheduler": "x"}, "Choose one"),
        ({"scheduler": "missing.json"}, "neither a file nor an address"),
        ({"replicate": 3}, "Did you mean replicates"),
    ],
)
def test_refusals_leave_nothing_behind(data, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    before = psutil.Process().children()
    with pytest.raises(PopdaskError, match=message):
        popdask.run(data, **SHORT | {"output": "out.zarr"} | options)
    assert not list(tmp_path.iterdir()) and psutil.Process().children() == before


def test_a_dry_run_lists_the_longest_task_first_and_writes_nothing(run, tmp_path, capsys):
    run(k="1-3", replicates=40, dry_run=True, quiet=False)
    out = capsys.readouterr().out
    assert "Tasks: 9" in out and out.index("K = 3") < out.index("K = 2") < out.index("K = 1")
    assert all(f"Estimated {what}" in out for what in ("CPU time", "memory", "disk"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [{}, {"model": "hybrids", "k": None}])
def test_a_failed_task_fails_the_run_with_its_cause_and_running_again_resumes(
    run, client, tmp_path, options
):
    model = options.get("model", "admixture")

    def break_packs():
        Pack.working, Pack.advance = Pack.advance, lambda *_: 1 / 0

    def mend_packs():
        Pack.advance = Pack.working

    client.run(break_packs)
    try:
        with pytest.raises(RunError, match=f"{model}, K = 2, pack 0: ZeroDivisionError"):
            run(**options)
    finally:
        client.run(mend_packs)
    path = tmp_path / "run.zarr"
    assert popdask.status(path).state == "stopped"
    group = Store(path).group(model, 2)
    assert not group["done"].any() and group["q_mean"].isnull().all()
    with pytest.raises(StoreError, match="already exists"):
        popdask.run(small_data(loci=9).genotypes, path, client=client, **SHORT)
    assert_same_results(run(seed=None, **options), run("calm", **options))


def test_an_interrupt_that_lands_in_a_finaliser_still_stops_the_run(run):
    class Unlucky:
        def __del__(self):
            raise KeyboardInterrupt

    def on_read(genotypes):
        Unlucky()
        time.sleep(5)

    with pytest.raises(KeyboardInterrupt):
        run(on_read=on_read)


def test_no_chunk_grows_with_the_length_of_a_run(run):
    path = run(burnin=0, sweeps=6000, draws=6000)
    q = arrays.Array.open(path / "admixture/k2/q")
    assert q.blank_chunk().nbytes <= arrays.CHUNK_BYTES and len(list(q.positions())) == 3
    np.testing.assert_allclose(Store(path).group("admixture", 2)["q"].sum("cluster"), 1, atol=1e-5)


def test_the_local_cluster_listens_on_loopback_and_only_with_tls(client):
    assert client in OWN_CLUSTERS
    processes = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
    listening = {
        tuple(connection.laddr)
        for process in (psutil.Process(), *processes, processes[0].parent())
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    # Other tests' clusters may still be open in this process.
    schedulers = (one.scheduler.address for one in OWN_CLUSTERS if one.status == "running")
    addresses = {*schedulers, *client.nthreads()}
    assert {f"tls://{host}:{port}" for host, port in listening} == addresses
    assert {host for host, _ in listening} == {"127.0.0.1"}
    keyless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    keyless.check_hostname, keyless.verify_mode = False, ssl.CERT_NONE
    for address in listening:
        # Dask greets whoever it has let in.
        with socket.create_connection(address, 30) as plain, keyless.wrap_socket(plain) as tls:
            try:
                assert tls.recv(1) == b""
            except (ssl.SSLError, ConnectionError):
                continue


def test_the_command_prints_plain_lines_and_status_follows(cli, data, tmp_path):
    flags = ["-k", "1-2", "--burnin", 20, "--sweeps", 60, "--seed", 5, "--workers", 1]
    done = cli("run", data, "-o", "my [run].zarr", *flags, cwd=tmp_path)
    assert "Seed: 5" in done.stdout and "24 diploid individuals" in done.stdout
    assert "\x1b" not in done.stdout and done.stderr == ""
    status = json.loads(cli("status", tmp_path / "my [run].zarr", "--json").stdout)
    assert status["state"] == "finished" and [g["chains_done"] for g in status["groups"]] == [
        16,
        16,
    ]


@pytest.mark.slow
def test_the_demo_ends_with_a_report_in_a_fresh_folder(cli, tmp_path):
    (tmp_path / "popdask-demo").mkdir()
    last_line = cli("demo", cwd=tmp_path).stdout.splitlines()[-1]
    report = tmp_path / "popdask-demo-2/report.html"
    assert last_line.endswith(str(report)) and "admixture-locprior" in report.read_text()

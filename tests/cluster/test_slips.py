"""Ordinary slips lose no finished result and no file of the user's."""

import json
import os
import random
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from stores import SHORT, assert_same_results, background, small_data, stamps, wait_for

import popdask
from popdask.cluster.task import Order
from popdask.errors import PopdaskError, SettingError, StoreError
from popdask.output.exports.folder import RECORD
from popdask.store.checkpoints import Checkpoints
from popdask.store.files import Superseded
from popdask.store.lease import hold
from popdask.store.manifest import PackId
from popdask.store.reading import Store
from popdask.store.repeating import repeat_command

ENDLESS = 2_000_000


def saved(path, k=2):
    return max(Checkpoints(path, PackId("admixture", k, "fit", 0)).sweeps(), default=0)


def files(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


@pytest.fixture
def extending(run, interrupt, tmp_path):
    """A finished store whose long extension was interrupted, and a copy from before that."""
    path = run()
    shutil.copytree(path, tmp_path / "copy")
    added = {"sweeps": ENDLESS, "replicates": 20}
    assert interrupt(lambda: saved(path) > 1000, popdask.extend, path, **added)
    return path, tmp_path / "copy"


def test_an_unfinished_extension_hides_nothing_and_can_be_given_up(extending, cli):
    path, copy = extending
    assert_same_results(path, copy)
    during = popdask.open(path)
    assert during.methods() == popdask.open(copy).methods()
    assert "--cancel" in during.left_out()[0] and popdask.status(path).state == "stopped"
    cli("extend", path, "--cancel")
    assert files(path) == files(copy)
    with pytest.raises(StoreError, match="changed since it was opened"):
        during.sel().solution.q_interval()
    with pytest.raises(StoreError, match="no unfinished extension"):
        popdask.extend(path, cancel=True)


@pytest.mark.parametrize("end", ["as before", "passed", "just reached", "ahead"])
def test_a_shortened_extension_equals_one_that_asked_for_that(extending, client, end):
    path, copy = extending
    reached = saved(path) - SHORT["burnin"]
    sweeps = {"as before": 60, "passed": 500, "just reached": reached, "ahead": reached + 900}[end]
    with pytest.raises(SettingError, match="already has 60"):
        popdask.extend(path, sweeps=50, client=client)
    popdask.extend(path, sweeps=sweeps, replicates=16, client=client, quiet=True)
    assert popdask.status(path).finished and not popdask.open(path).left_out()
    popdask.extend(copy, sweeps=sweeps, k=1, client=client, quiet=True)
    for added in ({"k": 1}, {"replicates": 20}):
        popdask.extend(path, client=client, quiet=True, **added)
    popdask.extend(copy, replicates=20, client=client, quiet=True)
    assert_same_results(path, copy)


def test_overwrite_for_a_report_keeps_the_unfinished_run(data, interrupt, tmp_path):
    path, report = tmp_path / "run.zarr", tmp_path / "cats.html"
    options = SHORT | {"sweeps": ENDLESS, "seed": None, "report": report}
    assert interrupt(lambda: saved(path) > 1000, popdask.run, data, path, **options)
    report.write_text("by hand")
    with pytest.raises(PopdaskError, match=r"cats\.html exists.*--overwrite"):
        popdask.run(data, path, **options)
    seed, sweep = Store(path).settings.seed, saved(path)
    assert interrupt(lambda: True, popdask.run, data, path, overwrite=True, **options)
    assert Store(path).settings.seed == seed and saved(path) >= sweep
    with pytest.raises(StoreError, match="would be lost"):
        popdask.run(small_data(loci=9).genotypes, path, **options)


def test_subclusters_that_are_replaced_leave_none_of_the_old(run, client, tmp_path):
    path, out = run(), tmp_path / "within"
    options = {"inner_k": 1, "threshold": 0.51, "min_individuals": 4, "quiet": True}
    popdask.subcluster(path, out, k=2, client=client, **options)
    kept = stamps(out / "cluster_1.zarr/data")
    shutil.copytree(out / "cluster_1.zarr", out / "cluster_3.zarr")
    (out / "cluster_3.html").touch()
    with pytest.raises(StoreError, match=r"cluster_3\.zarr.*would be lost"):
        popdask.subcluster(path, out, k=2, client=client, **options)
    popdask.subcluster(path, out, k=2, client=client, overwrite=True, **options)
    assert stamps(out / "cluster_1.zarr/data") == kept and not list(out.glob("cluster_3*"))


def test_no_output_goes_into_a_store(run, tmp_path):
    path, other = run(), popdask.open(run("other"))
    before = stamps(path, "*")
    for write in (
        lambda: popdask.open(path).report(path / "zarr.json", overwrite=True),
        lambda: other.plot.bars(output=path / "admixture/k2/bars.png"),
        lambda: other.export(path / "tables"),
        lambda: other.export(path),
        lambda: small_data().write(path / "data/new.str"),
        lambda: run("run.zarr/inner"),
        lambda: run("third", report=path / "report.html"),
        lambda: popdask.subcluster(other, path / "within", k=2, min_individuals=4),
    ):
        with pytest.raises(PopdaskError, match="inside the store"):
            write()
    assert stamps(path, "*") == before


@pytest.mark.parametrize("place", ["data", "admixture/k2/q", "work/states"])
def test_a_store_that_holds_a_users_file_is_not_replaced(run, data, client, place):
    path = run()
    mine = Path(shutil.copy(data, path / place / "only.str"))
    with pytest.raises(StoreError, match=r"only\.str, which popdask did not write"):
        popdask.run(mine, path, overwrite=True, client=client, **SHORT)
    assert mine.exists()


def test_an_export_takes_the_place_of_the_last_and_of_nothing_else(run, tmp_path):
    many, few = popdask.open(run(k="2-3")), popdask.open(run("few", replicates=4))
    out, fresh = tmp_path / "out", tmp_path / "fresh"
    many.export(out, to="q")
    tables = many.export(out)
    mine = [out / "admixture/q/notes.txt", out / "admixture/q/k3_chain5.Q"]
    for file in mine:
        file.write_text("mine")
    few.export(out, to="q", overwrite=True)
    few.export(fresh, to="q")
    kept = {file.relative_to(out) for file in (*mine, *tables)}
    assert files(out).keys() == files(fresh).keys() | kept
    few.export(out, overwrite=True)
    assert not (out / "admixture/k3").exists()
    # A record cannot lead outside, and without one nothing is guessed.
    record = json.loads((out / RECORD).read_text())
    record["q"]["../fresh/admixture/ids.csv"] = record["q"]["admixture/ids.csv"]
    (out / RECORD).write_text(json.dumps(record))
    few.export(out, to="q", overwrite=True)
    assert (fresh / "admixture/ids.csv").exists()
    (out / RECORD).unlink()
    with pytest.raises(PopdaskError, match=r"k3_chain5\.Q.*Choose a new folder"):
        few.export(out, to="q", overwrite=True)


def test_what_a_killed_writer_left_is_cleared_and_a_living_ones_draft_is_not(run, tmp_path):
    results, place = popdask.open(run()), tmp_path / "place"
    place.mkdir()
    (tmp_path / "writer.py").write_text(
        "import pathlib, time\nfrom popdask.data.drafts import draft_folder\n"
        "with draft_folder(pathlib.Path('place')):\n    time.sleep(600)"
    )
    with background(module="writer", cwd=tmp_path):
        (draft,) = wait_for(lambda: list(place.iterdir()))
        results.export(place / "one")
        assert draft.exists()
    results.export(place / "two")
    assert sorted(path.name for path in place.iterdir()) == ["one", "two"]


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a disk")
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_a_read_only_disk_is_explained(run, client, small_disk):
    path = shutil.copytree(run(), small_disk / "run.zarr")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    with pytest.raises(StoreError, match="read-only"):
        popdask.resume(path, client=client)
    assert len(popdask.open(path).q()) == 24


@pytest.mark.parametrize("name", ["bars.pdf", "bars.png", "bars.svg"])
def test_a_figure_that_does_not_fit_is_explained(run, tmp_path, name):
    resource = pytest.importorskip("resource")
    results, usual = popdask.open(run()), resource.getrlimit(resource.RLIMIT_FSIZE)
    results.plot.bars()
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        with pytest.raises(PopdaskError, match="disk has room"):
            results.plot.bars(output=tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert [path.name for path in tmp_path.iterdir()] == ["run.zarr"]


def test_a_task_of_an_earlier_round_can_write_nothing(run):
    with hold(run()) as lease:
        late = Order(lease, 1, 1, None).for_new_round()
        lease.close_rounds()
        with pytest.raises(Superseded):
            late.writer.write(lease.store / "admixture/k2/done/c.0", b"")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="splits the line as a POSIX shell does")
def test_the_recorded_command_repeats_the_run(client, cli, interrupt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = small_data().genotypes.samples.index
    small_data().write("Ann's voles.str")
    pd.DataFrame({"id": ids, "side": ["a", "b", "c"] * 8}).to_csv("my table.csv", index=False)
    Path("out.txt").write_text(f"{ids[0]}\n")
    options = SHORT | {"seed": None, "alpha_max": 5, "alpha_prior": "uniform", "lambda_": 0.5}
    options |= {"samples": "my table.csv", "drop": ["out.txt", "side=c"], "missing": "-9"}
    path = Path("run.zarr").absolute()
    popdask.run("Ann's voles.str", path, client=client, infer_lambda=True, **options)
    assert interrupt(lambda: True, popdask.extend, path, sweeps=ENDLESS, k=1)
    store = popdask.extend(path, sweeps=65, client=client, quiet=True).store
    assert str(tmp_path) not in repeat_command(path, store.manifest, folders=False)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for line in store.repeat_command.split(" && "):
        program, *words = shlex.split(line)
        assert program == "popdask" and str(ENDLESS) not in words
        cli(*words, cwd=elsewhere)
    assert_same_results(path, elsewhere / "run-again.zarr")
    in_memory = popdask.run(small_data().genotypes, "memory.zarr", client=client, **SHORT)
    assert in_memory.store.repeat_command is None


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("POPDASK_TEST_SEQUENCES", 4))))
def test_no_sequence_of_commands_loses_anything(data, client, interrupt, tmp_path, seed):
    rng = random.Random(seed)
    path, out, finished = tmp_path / "run.zarr", tmp_path / "out", tmp_path / "finished"
    first = {"seed": 1, "quiet": True} if seed % 2 else SHORT
    (out / "admixture").mkdir(parents=True)
    mine = {out / "admixture/notes.txt"}

    def call(verb, *arguments, **options):
        looks = iter(range(rng.choice([0, 1, 2, 10**6]), -1, -1))
        return interrupt(lambda: not next(looks), verb, *arguments, **options)

    def keep_a_file():
        mine.add(file := path / rng.choice(["", "data", "work"]) / "notes.txt")
        file.write_text("mine")

    def export():
        written = popdask.open(path).export(out, to="q", overwrite=True)
        assert {*out.rglob("*.Q")} == {file for file in written if file.suffix == ".Q"}

    more = [{"sweeps": n} for n in (60, 300, 9000)] + [{"k": 1}, {"k": 5}, {"replicates": 20}]
    more += [{"crossval": True}, {"unconverged": True}, {"precision": 0.01}, {"cancel": True}]
    actions = [
        *[lambda: call(popdask.extend, path, **rng.choice(more))] * 6,
        lambda: call(popdask.extend, path, cancel=True),
        lambda: call(popdask.resume, path),
        lambda: call(popdask.run, data, path, **first),
        lambda: call(popdask.run, data, path, overwrite=True, **first),
        keep_a_file,
        export,
    ]
    (out / "admixture/notes.txt").write_text("mine")
    call(popdask.run, data, path, **first)
    for action in [actions[7], *rng.choices(actions, k=12)]:
        before = stamps(path / "data")
        try:
            action()
        except PopdaskError as error:
            assert not any(word in str(error) for word in ("damaged", "failed", "in use"))
        if stamps(path / "data") != before:
            assert action is actions[9]
            shutil.rmtree(finished, ignore_errors=True)
        if popdask.status(path).finished:
            shutil.rmtree(finished, ignore_errors=True)
            shutil.copytree(path, finished)
        elif finished.exists():
            assert_same_results(path, finished)
        assert all(file.read_text() == "mine" for file in mine)
    store = popdask.resume(path, client=client, quiet=True).store
    if " && " not in store.repeat_command and store.settings.fixed_length:
        popdask.run(data, tmp_path / "at_once", client=client, **store.settings.as_dict())
        assert_same_results(path, tmp_path / "at_once")
    assert_same_results(path, path)  # Every chain is done, and no draw is missing.

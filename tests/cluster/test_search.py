"""Runs that choose their own K and length."""

import re

import numpy as np
import pytest
from stores import assert_same_results, background, wait_for

import popdask
from popdask.simulate import populations
from popdask.store.reading import Store

AUTOMATIC = {"seed": 2, "quiet": True}


@pytest.fixture(scope="module")
def searched(tmp_path_factory, client):
    """A file of four populations, and the store of its default run."""
    folder = tmp_path_factory.mktemp("search")
    truth = populations(individuals=120, loci=14, alleles=8, k=4, fst=0.1, admixture=0.1, seed=1)
    truth.write(folder / "four.str")
    popdask.run(folder / "four.str", folder / "calm.zarr", client=client, **AUTOMATIC)
    return folder / "four.str", folder / "calm.zarr"


def rounds(store):
    return {k: len(p.schedule.earlier) + 1 for (_, k), p in Store(store).manifest.plans.items()}


def test_it_goes_two_past_the_answer_and_spends_least_where_it_cannot_matter(searched):
    results = popdask.open(searched[1])
    assert results.best_k() == 4 and list(rounds(searched[1])) == [1, 2, 3, 4, 5, 6]
    row = results.summary().loc["admixture", 4]
    assert row["converged"] and row["q_error"] <= 0.02
    assert rounds(searched[1])[6] == 1
    assert results.verdict().commands == [] and not results.verdict().caveat


@pytest.mark.slow
def test_one_worker_a_kill_and_a_detached_run_all_give_the_same_store(searched, client, tmp_path):
    data, calm = searched
    with background("run", data, "--seed", 2, "--workers", 1, "-o", tmp_path / "killed.zarr"):
        wait_for(lambda: (tmp_path / "killed.zarr/admixture/k5").exists())
    assert not popdask.status(tmp_path / "killed.zarr").finished
    popdask.resume(tmp_path / "killed.zarr", client=client, quiet=True)
    assert_same_results(tmp_path / "killed.zarr", calm)
    popdask.run(data, tmp_path / "left.zarr", client=client, detach=True, **AUTOMATIC)
    wait_for(lambda: popdask.status(tmp_path / "left.zarr").finished)
    assert_same_results(tmp_path / "left.zarr", calm)


@pytest.mark.slow
def test_stopping_early_neither_biases_q_nor_narrows_its_intervals(searched, client, tmp_path):
    data, calm = searched
    early = popdask.open(calm).sel(k=4).solution
    lengths = {name: 10 * early.group.attrs[name] for name in ("burnin", "sweeps")}
    long = popdask.run(data, tmp_path / "a.zarr", k=4, client=client, **AUTOMATIC | lengths)
    late = long.sel(k=4).solution
    order = (early.q.values.T @ late.q.values).argmax(1)
    difference = np.abs(early.q.values - late.q.values[:, order]).max(1)
    assert np.sqrt((difference**2).mean()) < 2 * np.hypot(early.q_error, late.q_error)
    widths = [float(one.q_interval().diff("bound").mean()) for one in (early, late)]
    assert widths[0] == pytest.approx(widths[1], rel=0.05)


@pytest.mark.slow
def test_a_finer_precision_is_reached_by_extending(searched, client, tmp_path):
    path = tmp_path / "a.zarr"
    before = popdask.run(searched[0], path, k=4, client=client, **AUTOMATIC).summary()["q_error"]
    wanted = round(float(before.iloc[0]) / 2, 4)
    after = popdask.extend(path, precision=wanted, client=client, quiet=True).summary()
    assert after["q_error"].iloc[0] <= wanted


def test_a_dry_run_gives_a_range(searched, tmp_path, capsys):
    popdask.run(searched[0], tmp_path / "a.zarr", dry_run=True)
    printed = capsys.readouterr().out
    assert re.search(r"CPU time: \d+ s to \d+ s", printed) and "for the report" in printed

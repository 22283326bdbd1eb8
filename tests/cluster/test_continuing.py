import shutil

import numpy as np
import pytest
from stores import assert_same_results, stamps

import popdask
from popdask.errors import SettingError, StoreError
from popdask.models.runtime.pack import Pack
from popdask.store.reading import Store


@pytest.fixture
def counted(client):
    """Calls a verb on the shared cluster, and gives the number of sweeps that it ran."""

    def count():
        def advance(pack, sweeps):
            Pack.total += sweeps
            Pack.uncounted(pack, sweeps)

        Pack.total, Pack.uncounted, Pack.advance = 0, Pack.advance, advance

    def stop():
        Pack.advance = Pack.uncounted
        return Pack.total

    def counted(verb, path, **options):
        client.run(count)
        try:
            verb(path, client=client, quiet=True, **options)
        finally:
            totals = client.run(stop)
        return sum(totals.values())

    return counted


def test_more_replicates_come_from_spare_lanes_before_any_new_pack(run, counted):
    path = run(replicates=3)
    assert Store(path).group("admixture", 2).sizes["chain"] == 3
    assert counted(popdask.extend, path, replicates=16) == 0
    assert counted(popdask.extend, path, replicates=20) == 80
    assert_same_results(path, run("at_once", replicates=20))


@pytest.mark.parametrize(("sweeps", "draws"), [(60, 6), (50, 40), (64, 32)])
def test_more_sweeps_equal_a_longer_run(run, counted, sweeps, draws):
    path = run(sweeps=sweeps, draws=draws)
    assert counted(popdask.extend, path, sweeps=2 * sweeps) == sweeps
    assert counted(popdask.extend, path, sweeps=3 * sweeps) == sweeps
    longer = run("at_once", sweeps=3 * sweeps, draws=3 * draws)
    assert_same_results(path, longer)
    assert Store(path).settings == Store(longer).settings


def test_more_k_models_and_analyses_leave_finished_chunks_alone(run, counted):
    path = run(burnin=200)
    before = stamps(path / "admixture/k2/q")
    added = {"model": "no-admixture", "crossval": True, "evidence": True}
    assert counted(popdask.extend, path, k=1, ladders=2, **added) == 260 * (2 * 2 * 5 - 1)
    assert stamps(path / "admixture/k2/q") == before
    added["model"] = "admixture,no-admixture"
    assert_same_results(path, run("at_once", k="1-2", ladders=2, burnin=200, **added))
    group = Store(path).group("admixture", 2)
    assert group["fold_done"].all() and group["ladder_done"].all()
    assert np.isfinite(group["validation_score"]).all() and np.isfinite(group["log_evidence"]).all()


def test_only_unconverged_groups_are_lengthened(run, counted):
    path = run(k="1-2", sweeps=40, draws=40, burnin=0, frequencies="independent")
    assert counted(popdask.extend, path, unconverged=True) == 40
    assert [Store(path).group("admixture", k).attrs["sweeps"] for k in (1, 2)] == [40, 80]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to add"),
        ({"sweeps": 10}, "give --sweeps 70"),
        ({"sweeps": 60, "k": 2}, "already has all that"),
        ({"burnin": 50}, "would change the chains"),
        ({"model": "pops"}, "covariates"),
    ],
)
def test_a_refused_extension_changes_nothing(run, client, options, message):
    path = run()
    before = stamps(path, "*")
    with pytest.raises(SettingError, match=message):
        popdask.extend(path, client=client, **options)
    assert stamps(path, "*") == before


def flip(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "sweeps"),
    [
        (lambda group: flip(group / "q/c.1.0.0.0"), 80),
        (lambda group: (group / "log_likelihood/c.0.0").unlink(), 80),
        (lambda group: flip(group / "q_mean/c.0.0.0"), 0),
        (lambda group: (group / "done/c.0").write_bytes(b""), 0),
        (lambda group: (group / "zarr.json").write_bytes(b""), 0),
        (lambda group: flip(group / "sample/c.0"), 0),
        (shutil.rmtree, 160),
    ],
)
def test_damage_is_reported_and_resume_repairs_it(run, counted, tmp_path, damage, sweeps):
    path = run(replicates=32)
    shutil.copytree(path, tmp_path / "copy")
    damage(path / "admixture/k2")
    with pytest.raises(StoreError, match=r"damaged.*popdask resume"):
        Store(path).group("admixture", 2).load()
    assert counted(popdask.resume, path) == sweeps
    assert_same_results(path, tmp_path / "copy")


def test_a_damaged_state_is_computed_again(run, counted):
    path = run()
    flip(next(path.rglob("*.npz")))
    assert counted(popdask.extend, path, sweeps=120) == 140
    assert_same_results(path, run("at_once", sweeps=120, draws=12))


def test_a_full_disk_is_explained_and_resume_finishes(run, client, counted, tmp_path):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    calm = run("calm", draws=60)
    client.run(resource.setrlimit, resource.RLIMIT_FSIZE, (100_000, usual[1]))
    try:
        with pytest.raises(StoreError, match="Free some space, then run popdask resume"):
            run(draws=60)
    finally:
        client.run(resource.setrlimit, resource.RLIMIT_FSIZE, usual)
    counted(popdask.resume, tmp_path / "run.zarr")
    assert_same_results(tmp_path / "run.zarr", calm)
    assert not [*tmp_path.rglob("*.partial"), *tmp_path.rglob(".popdask-*")]

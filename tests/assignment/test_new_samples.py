"""New samples in the clusters of a finished run."""

from dataclasses import replace

import numpy as np
import pytest
from drifted import genotypes_of

import popdask
from popdask.errors import PopdaskError
from popdask.simulate import populations


@pytest.fixture(scope="module", params=[(30, 8), (1_000, 2)], ids=["microsatellites", "SNPs"])
def runs(request, tmp_path_factory):
    """Everyone's alleles; a run on two thirds of them; and the others' ancestry in a run on all."""
    loci, alleles = request.param
    truth = populations(
        individuals=180, loci=loci, alleles=alleles, k=3, fst=0.15, admixture=0.2, seed=1
    )
    values, new = 100 + 2 * truth.genotypes.calls.astype(int), np.arange(180) % 3 == 0
    folder = tmp_path_factory.mktemp("new")
    with popdask.local_cluster(1) as client:
        part, whole = (
            popdask.run(genotypes_of(v), folder / name, k=3, seed=1, client=client, quiet=True)
            for v, name in ((values[~new], "a.zarr"), (values, "b.zarr"))
        )
    order = (part.q().to_numpy().T @ whole.q().to_numpy()[~new]).argmax(1)
    return values[new], part.path, whole.q().to_numpy()[new][:, order]


def test_ancestry_is_that_of_a_run_with_them(runs, tmp_path):
    values, store, expected = runs
    before = {path: path.stat().st_mtime_ns for path in store.rglob("*")}
    found = popdask.assign(genotypes_of(values), tmp_path / "out", to=store).ancestry
    assert np.abs(found.iloc[:, :3].to_numpy() - expected).mean() < 0.03
    assert (found["cluster_1_low"] < found["cluster_1_high"]).all()
    assert (tmp_path / "out/ancestry.csv").read_text().startswith("id,cluster_1,cluster_2,")
    assert before == {path: path.stat().st_mtime_ns for path in store.rglob("*")}


def test_loci_and_alleles_are_matched_by_name(runs):
    values, store, expected = runs
    values = values.copy()
    values[0, 5], values[1] = 999, -1
    data = genotypes_of(values)
    found = popdask.assign(data.take_loci(np.arange(data.num_loci)[:1:-1]), to=store)
    assert np.abs(found.ancestry.iloc[2:, :3].to_numpy() - expected[2:]).mean() < 0.04
    assert found.ancestry.iloc[1, :3].isna().all() and "never saw" in repr(found)
    with pytest.raises(PopdaskError, match="No locus has the name"):
        popdask.assign(replace(data, locus_names=np.char.add("x", data.locus_names)), to=store)


@pytest.mark.parametrize("share", [0.2, 1])
def test_shifted_or_swapped_alleles_are_refused(runs, share):
    values, store, _ = runs
    values, wrong = values.copy(), slice(int(share * values.shape[1]))
    values[:, wrong] = values[:, wrong] + 2 if values.max() > 102 else 202 - values[:, wrong]
    with pytest.raises(PopdaskError, match="shifted or swapped"):
        popdask.assign(genotypes_of(values), to=store)

"""Linkage, selfing, families and low coverage do not make clusters in the default run."""

import numpy as np
import pandas as pd
import pytest
from drifted import alleles, brood, drifted, genotypes_of, inbred, read_logs, write_beagle

from popdask.data.readers.positions import with_map
from popdask.simulate import populations, similarity

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "k", "said"),
    [
        ("linked_tags.vcf.gz", 1, "--all-loci"),
        ("selfing_one.csv", 1, "inbreeding was modelled"),
        ("selfing_two.csv", 2, "inbreeding was modelled"),
        ("unread_calls.vcf.gz", 1, "no evidence of structure"),
        ("two_a_deme.csv", 2, "K = 2"),
    ],
)
def test_known_files(default, answers, name, k, said):
    results = default(answers / name)
    verdict = repr(results.verdict())
    assert results.best_k() == k and said in verdict and "close relatives" not in verdict


@pytest.mark.parametrize(("seed", "k"), [(2, None), (3, "1-4")])
def test_drifted_demes_are_not_grouped_into_further_clusters(default, answers, seed, k):
    assert default(answers / "two_a_deme.csv", seed=seed, k=k).best_k() == 2


def test_three_species_and_their_hybrids_converge_although_f_drifts_on(default, public_data):
    results = default(public_data / "corpus" / "sucker.bed")
    # The three are about equally distinct, but one lacks two thirds of its genotypes.
    assert results.verdict().headline == "The best supported number of clusters is K = 3."


@pytest.mark.parametrize("inversion", [True, False])
def test_clusters_that_rest_on_an_inversion_are_provisional(default, inversion):
    rng = np.random.default_rng(1)
    root = rng.dirichlet([2, 2], 2_000)
    values = np.concatenate([alleles(rng, drifted(rng, root, 0.05), 40) for _ in range(2)])
    if inversion:
        values = alleles(rng, root, 80)
        values[:, 650:750] = rng.integers(1, 3, (80, 1, 2))
    places, values[:, -1] = np.arange(2_000), -9
    data = with_map(genotypes_of(values), (places // 500 + 1).astype(str), places % 500 * 10_000)
    results = default(data)
    assert results.best_k() == 2
    assert ("one stretch of a chromosome" in results.verdict().headline) == inversion
    assert ("on chromosome 2," in repr(results.verdict())) == inversion


def test_inbreeding_is_reported_by_individual_and_by_cluster(default, tmp_path):
    rng = np.random.default_rng(1)
    root = rng.dirichlet(np.ones(2), 400)
    parts = [inbred(rng, alleles(rng, drifted(rng, root, 0.1), 30), f) for f in (0.2, 1)]
    results = default(genotypes_of(np.concatenate(parts)))
    assert results.best_k() == 2 and "Gao" in results.methods()
    each = results.sel().inbreeding()["inbreeding"]
    assert each[:30].mean() == pytest.approx(0.2, abs=0.04) and each[30:].min() > 0.97
    results.export(tmp_path / "tables")
    rates = pd.read_csv(tmp_path / "tables/admixture/k2/selfing.csv")["selfing_rate"]
    assert sorted(rates) == pytest.approx([1 / 3, 1], abs=0.05)
    assert "selfing rate" in results.report(tmp_path / "a.html").read_text()


@pytest.mark.parametrize("kind", ["family", "clone"])
def test_relatives_are_not_a_population(default, kind):
    rng = np.random.default_rng(1)
    people = alleles(rng, rng.dirichlet(np.ones(8), 20), 62)
    kin = brood(rng, *people[:2], 20) if kind == "family" else people[[0] * 20]
    results = default(genotypes_of(np.concatenate([people[2:], kin])))
    assert results.best_k() == 1 and f"is one {kind} (ind61, " in repr(results.verdict())


@pytest.mark.parametrize("k", [1, 3])
def test_depth_is_not_ancestry(default, tmp_path, k):
    truth = populations(individuals=60, loci=3_000, alleles=2, k=k, fst=0.1, seed=1)
    depth = np.resize([0.7, 5], (60, 1))
    logs = read_logs(np.random.default_rng(1), truth.genotypes.calls.sum(2), depth)
    results = default(write_beagle(tmp_path / "a.beagle.gz", logs))
    assert results.best_k() == k and not results.verdict().caveat
    assert k == 1 or similarity(truth.q, results.q().values) > 0.95
    assert {f.level for f in results.verdict().findings if f.topic == "Fit"} == {"good"}


@pytest.mark.parametrize("cause", ["the column Plate", "the share of missing data"])
def test_a_cluster_that_follows_the_laboratory_is_named(default, cause):
    rng = np.random.default_rng(1)
    values, second = alleles(rng, rng.dirichlet(np.ones(8), 20), 60), np.arange(60) % 2
    values[second == 1, :8] += 20
    columns = {"Plate": second} if "Plate" in cause else {}
    if not columns:
        values[second == 1, 15:] = -1
    verdict = default(genotypes_of(values, population=np.arange(60) // 20, **columns)).verdict()
    assert f"{cause} explains" in repr(verdict)
    assert ("technical cause" in verdict.headline) == bool(columns)


def test_ancestry_from_few_reads_keeps_its_scale(default, tmp_path):
    """Many loci and few individuals are where a chain is slowest to leave a shrunken start."""
    truth = populations(individuals=60, loci=12_000, k=3, fst=0.08, admixture=0.3, seed=1)
    depth = np.resize([0.7, 5], (60, 1))
    logs = read_logs(np.random.default_rng(1), truth.genotypes.calls.sum(2), depth)
    q = default(write_beagle(tmp_path / "a.beagle", logs), k=3).q().values
    assert similarity(truth.q, q) > 0.97
    assert q.max(1).mean() == pytest.approx(truth.q.max(1).mean(), abs=0.02)

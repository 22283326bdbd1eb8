from dataclasses import replace

import numpy as np
import pytest
from drifted import alleles, drifted, genotypes_of, read_logs, sample
from hypothesis import given
from hypothesis import strategies as st

from popdask.data import filters
from popdask.data.linkage import independent_loci, redundancy
from popdask.data.reads import from_scores, scores_of


def tags(rng, count=200, each=5, size=60):
    """Each tag has three haplotypes, and each of its SNPs marks one of them."""
    haplotypes = alleles(rng, rng.dirichlet(np.full(3, 4), count), size).repeat(each, axis=1)
    return (haplotypes == rng.integers(1, 4, (count * each, 1))) + 1


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_snps_of_a_tag_are_thinned_in_any_order(shuffled):
    rng = np.random.default_rng(1)
    order = rng.permutation(1000) if shuffled else np.arange(1000)
    genotypes = genotypes_of(tags(rng)[:, order])
    kept = independent_loci(genotypes)
    per_tag = np.bincount(order[kept] // 5, minlength=200)
    assert per_tag.max() <= 3 and 0.8 < per_tag.mean() < (2.2 if shuffled else 1.3)
    assert redundancy(genotypes.take_loci(np.flatnonzero(kept)[np.argsort(order[kept])])) < 0.5
    assert shuffled or redundancy(genotypes) > 1


@given(st.integers(0, 10**6), st.integers(1, 6), st.floats(0.01, 0.5), st.integers(60, 900))
def test_structure_alone_is_never_taken_for_linkage(seed, k, fst, loci):
    rng = np.random.default_rng(seed)
    root = rng.dirichlet([1, 1], loci)
    genotypes = sample(rng, [drifted(rng, root, fst) for _ in range(k)], [20] * k)
    assert independent_loci(genotypes).all()


def test_very_many_loci_are_thinned_evenly_and_it_is_recorded(monkeypatch):
    monkeypatch.setattr(filters, "MOST_LOCI", 50)
    rng = np.random.default_rng(1)
    found = filters.thinned(sample(rng, [np.full((200, 2), 0.5)], [30]))
    assert found.num_loci == 50 and found.source["filters"][0]["before"] == 200


@pytest.mark.parametrize(
    ("sexed", "other", "left"), [(40, "chrII", 160), (150, "chr1", 200), (40, "chrXI", 200)]
)
def test_x_is_left_out_unless_it_is_the_study_or_a_number(sexed, other, left):
    genotypes = sample(np.random.default_rng(1), [np.full((200, 2), 0.5)], [30])
    names = np.array(["chrX"] * sexed + [other] * (200 - sexed))
    assert filters.thinned(replace(genotypes, chromosomes=names)).num_loci == left


def test_loci_with_no_reads_do_not_hide_linkage():
    rng = np.random.default_rng(1)
    logs = read_logs(rng, tags(rng).sum(2) - 2, 8)
    logs[:, ::50] = 0
    samples, alleles = genotypes_of(tags(rng)).samples, np.tile(["A", "C"], (1000, 1))
    reads = from_scores(scores_of(logs), alleles, samples, None, {"file": ""})
    assert independent_loci(reads).sum() < 700

"""Families, inbreeding and null alleles are told from population structure."""

import numpy as np
import pytest
from drifted import alleles, brood, drifted, genotypes_of, inbred, sample
from hypothesis import given
from hypothesis import strategies as st

import popdask
from popdask.data.heterozygosity import heterozygote_shortage
from popdask.data.kinship import Kinship

MARKERS = {"microsatellites": (8, 20), "snps": (2, 400)}


def frequencies(rng, markers):
    size, loci = MARKERS[markers]
    return rng.dirichlet(np.full(size, 2), loci)


@pytest.mark.parametrize("markers", MARKERS)
def test_drop_relatives_keeps_one_of_each_family_and_clone(markers):
    rng = np.random.default_rng(1)
    people = alleles(rng, frequencies(rng, markers), 44)
    groups = people[4:], brood(rng, *people[:2], 10), people[[2] * 3]
    found = popdask.read(genotypes_of(np.concatenate(groups)), drop_relatives=True)
    rows = [int(name[3:]) - 1 for name in found.ids]
    assert np.bincount(np.searchsorted([40, 50], rows, "right")).tolist() == [40, 1, 1]
    assert len(found.source["filters"][0]["removed"]) == 11


@given(st.integers(0, 10**6), st.sampled_from(list(MARKERS)), st.floats(0.02, 0.5))
def test_a_drifted_population_is_neither_a_family_nor_inbred(seed, markers, fst):
    rng = np.random.default_rng(seed)
    root = frequencies(rng, markers)
    genotypes = sample(rng, [drifted(rng, root, fst) for _ in range(3)], [20] * 3)
    assert Kinship(genotypes).kind(np.arange(20)) is None
    assert not heterozygote_shortage(genotypes).widespread


@pytest.mark.parametrize("f", [0, 1])
def test_a_clone_is_known_with_or_without_heterozygotes(f):
    rng = np.random.default_rng(1)
    people = inbred(rng, alleles(rng, frequencies(rng, "snps"), 30), f)
    kinship = Kinship(genotypes_of(people[np.r_[:30, [0] * 6]]))
    assert [kinship.kind(np.arange(n, n + 6)) for n in (1, 30)] == [None, "clone"]


@pytest.mark.parametrize("markers", MARKERS)
@pytest.mark.parametrize("f", [0.3, 0.7, 1])
def test_inbreeding_is_found(markers, f):
    rng = np.random.default_rng(1)
    people = inbred(rng, alleles(rng, frequencies(rng, markers), 100), f)
    shortage = heterozygote_shortage(genotypes_of(people))
    assert shortage.widespread and not shortage.odd.any()
    assert shortage.inbreeding == pytest.approx(f, abs=0.05)


def test_null_alleles_at_two_loci_are_named_and_are_not_inbreeding():
    rng = np.random.default_rng(1)
    people = alleles(rng, frequencies(rng, "microsatellites"), 150)
    people[:, 3:5] = inbred(rng, people[:, 3:5], 0.45)
    shortage = heterozygote_shortage(genotypes_of(people))
    assert np.flatnonzero(shortage.odd).tolist() == [3, 4] and not shortage.widespread

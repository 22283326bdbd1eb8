"""Populations and sampling locations: a general design, and those of Hubisz et al. (2009)."""

import numpy as np

from popdask.errors import SettingError
from popdask.simulate.alleles import dirichlet, drifted, root_frequencies
from popdask.simulate.simulation import Simulation, assemble, design


@design
def populations(
    *,
    individuals: int = 120,
    loci: int = 100,
    k: int = 3,
    fst: float = 0.05,
    alleles: int = 2,
    ploidy: int = 2,
    missing: float = 0.0,
    admixture: float = 0.0,
    relocated: float = 0.0,
    seed: int | None = None,
) -> Simulation:
    """K populations that drifted independently from one ancestor, in order and of equal size.

    With `admixture`, ancestry is Dirichlet with that parameter, and an individual's population
    is its largest cluster.

    >>> populations(individuals=6, loci=4, k=2, fst=0.1, seed=1).q.argmax(axis=1)
    array([0, 0, 0, 1, 1, 1])
    """
    rng = np.random.default_rng(seed)
    frequencies = drifted(rng, root_frequencies(rng, loci, alleles), k, fst)
    q = ancestry(rng, individuals, k, admixture)
    columns = _sampled_at(rng, q.argmax(axis=1), k, relocated)
    return assemble(rng, q, frequencies, columns, missing=missing, ploidy=ploidy)


@design
def two_populations(
    *,
    individuals: int = 100,
    loci: int = 100,
    fst: float = 0.02,
    missing: float = 0.0,
    relocated: float = 0.0,
    seed: int | None = None,
) -> Simulation:
    """SNPs in the root population and in one that drifted from it, so by F between the two."""
    rng = np.random.default_rng(seed)
    root = root_frequencies(rng, loci, 2)
    frequencies = np.concatenate([root[None], drifted(rng, root, 1, fst)])
    return _unadmixed(rng, frequencies, individuals, missing, relocated)


@design
def five_populations(
    *,
    individuals: int = 250,
    loci: int = 100,
    fst: float = 0.03,
    missing: float = 0.0,
    relocated: float = 0.0,
    seed: int | None = None,
) -> Simulation:
    """SNPs in five populations on a star phylogeny, each sampled at its own location."""
    rng = np.random.default_rng(seed)
    frequencies = drifted(rng, root_frequencies(rng, loci, 2), 5, fst)
    return _unadmixed(rng, frequencies, individuals, missing, relocated)


@design
def four_locations(
    *,
    individuals: int = 100,
    loci: int = 50,
    fst: float = 0.2,
    alleles: int = 2,
    missing: float = 0.0,
    relocated: float = 0.0,
    seed: int | None = None,
) -> Simulation:
    """Three clusters with independent frequencies: each leads at one location, none at a fourth."""
    rng = np.random.default_rng(seed)
    # Drift from even frequencies is a symmetric Dirichlet, independent between the clusters.
    frequencies = drifted(rng, np.full((loci, alleles), 1 / alleles), 3, fst)
    location = np.sort(rng.integers(4, size=individuals))
    q = dirichlet(rng, (0.5 + 9.5 * np.eye(4, 3))[location])
    return assemble(rng, q, frequencies, _sampled_at(rng, location, 4, relocated), missing=missing)


@design
def many_locations(
    *,
    individuals: int = 100,
    loci: int = 10,
    k: int = 5,
    fst: float = 0.1,
    alleles: int = 4,
    locations: int = 25,
    missing: float = 0.0,
    relocated: float = 0.0,
    seed: int | None = None,
) -> Simulation:
    """Microsatellites at many small locations, each almost wholly of one random cluster."""
    rng = np.random.default_rng(seed)
    frequencies = drifted(rng, root_frequencies(rng, loci, alleles), k, fst)
    main_cluster = rng.integers(k, size=locations)
    location = np.sort(rng.integers(locations, size=individuals))
    q = dirichlet(rng, (0.01 + 0.99 * np.eye(k))[main_cluster[location]])
    columns = _sampled_at(rng, location, locations, relocated)
    return assemble(rng, q, frequencies, columns, missing=missing)


def ancestry(rng: np.random.Generator, individuals: int, k: int, admixture: float) -> np.ndarray:
    """(sample, cluster) ancestry in order of the largest cluster; equal groups if unadmixed."""
    if individuals < k:
        raise SettingError(f"{k} clusters need at least {k} individuals. Raise --individuals.")
    if not admixture:
        return np.eye(k)[np.arange(individuals) * k // individuals]
    q = dirichlet(rng, np.full((individuals, k), admixture))
    return q[np.argsort(q.argmax(axis=1), kind="stable")]


def _unadmixed(
    rng: np.random.Generator,
    frequencies: np.ndarray,
    individuals: int,
    missing: float,
    relocated: float,
) -> Simulation:
    k = len(frequencies)
    population = np.sort(rng.integers(k, size=individuals))
    columns = _sampled_at(rng, population, k, relocated)
    return assemble(rng, np.eye(k)[population], frequencies, columns, missing=missing)


def _sampled_at(
    rng: np.random.Generator, home: np.ndarray, locations: int, relocated: float
) -> dict[str, np.ndarray]:
    """The `population` column and, if some individuals are relocated, a `location` beside it."""
    if not relocated:
        return {"population": home + 1}
    # A stream of its own leaves a seed's genotypes the same at every share, as in the paper.
    (own,) = rng.spawn(1)
    anywhere = own.integers(locations, size=len(home))
    moved = own.permutation(len(home)) < round(relocated * len(home))
    return {"population": home + 1, "location": np.where(moved, anywhere, home) + 1}

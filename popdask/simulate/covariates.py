"""Ancestry that follows covariates: the designs of Jay et al. (2011), and a cline.

docs/simulation.md says which numbers are the paper's and which are ours.
"""

import numpy as np
import pandas as pd

from popdask.simulate.alleles import dirichlet, drifted, root_frequencies
from popdask.simulate.locations import ancestry
from popdask.simulate.simulation import Simulation, assemble, design

_LATITUDE = pd.DataFrame(
    {1: [1.0, 3.0, 0.0], 2: [-4.0, 12.0, 0.0]}, index=["intercept", "latitude", "longitude"]
)
_LANGUAGES = pd.DataFrame(
    {
        1: [0.0, 1.5, 0.0, 3.0, -3.0, -3.0, 3.0, 0.0],
        2: [-0.5, 3.0, 0.0, -3.0, 4.0, -3.0, 2.0, 0.0],
    },
    index=[*_LATITUDE.index, *(f"language[{level}]" for level in "ABCDE")],
)
_ISLAND_RING_RADIUS = 3.0
_CLINE_CONCENTRATION = 5.0


@design
def latitude(
    *, individuals: int = 300, loci: int = 20, missing: float = 0.0, seed: int | None = None
) -> Simulation:
    """Three clusters from a multinomial probit on latitude; longitude has no effect."""
    rng = np.random.default_rng(seed)
    columns = _coordinates(rng, individuals)
    matrix = np.column_stack([np.ones(individuals), *columns.values()])
    return _probit(rng, matrix, _LATITUDE, columns, loci, (0.3, 0.7, 0.5), missing)


@design
def languages(
    *, individuals: int = 300, loci: int = 20, missing: float = 0.0, seed: int | None = None
) -> Simulation:
    """Three clusters from a multinomial probit on latitude and five languages.

    `language` is the true classification; `language7` splits its second and third levels at
    random, and `language3` merges two pairs of levels with different effects.
    """
    rng = np.random.default_rng(seed)
    columns = _coordinates(rng, individuals)
    spoken = rng.integers(5, size=individuals)
    matrix = np.column_stack([np.ones(individuals), *columns.values(), np.eye(5)[spoken]])
    dialects = np.array([["A", "A"], ["B1", "B2"], ["C1", "C2"], ["D", "D"], ["E", "E"]])
    columns["language"] = np.array(list("ABCDE"))[spoken]
    columns["language7"] = dialects[spoken, rng.integers(2, size=individuals)]
    columns["language3"] = np.array(["AB", "AB", "CD", "CD", "E"])[spoken]
    return _probit(rng, matrix, _LANGUAGES, columns, loci, (0.3, 0.7, 0.5), missing)


@design
def islands(
    *,
    individuals: int = 500,
    loci: int = 10,
    k: int = 5,
    fst: float = 0.04,
    alleles: int = 10,
    missing: float = 0.0,
    seed: int | None = None,
) -> Simulation:
    """Populations in overlapping Gaussian clouds on a ring, with a covariate of pure `noise`."""
    rng = np.random.default_rng(seed)
    frequencies = drifted(rng, root_frequencies(rng, loci, alleles), k, fst)
    q = ancestry(rng, individuals, k, admixture=0)
    island = q.argmax(axis=1)
    angle = 2 * np.pi * island / k
    columns = {
        "population": island + 1,
        "latitude": rng.normal(_ISLAND_RING_RADIUS * np.sin(angle)).round(4),
        "longitude": rng.normal(_ISLAND_RING_RADIUS * np.cos(angle)).round(4),
        "noise": rng.normal(size=individuals).round(4),
    }
    return assemble(rng, q, frequencies, columns, missing=missing)


@design
def cline(
    *,
    individuals: int = 200,
    loci: int = 20,
    k: int = 2,
    fst: float = 0.1,
    alleles: int = 2,
    ploidy: int = 2,
    width: float = 0.5,
    locations: int = 10,
    missing: float = 0.0,
    seed: int | None = None,
) -> Simulation:
    """Admixture along a transect: the clusters take over from each other as `x` goes from 0 to 1.

    Ancestry is Dirichlet with parameters that are log-linear in `x`. Expected ancestry between
    neighbouring clusters is a logistic curve whose steepest slope is 1 / `width`. `y` has no
    effect, and `population` cuts the transect into equal stretches.
    """
    rng = np.random.default_rng(seed)
    frequencies = drifted(rng, root_frequencies(rng, loci, alleles), k, fst)
    x, y = np.sort(rng.random(individuals)).round(4), rng.random(individuals).round(4)
    centres = (np.arange(k) + 0.5) / k
    # The linear part of -(x - centre)^2, scaled so that neighbours' slopes differ by 4 / width.
    slope = 4 * k / width * (centres - 0.5)
    intercept = np.log(_CLINE_CONCENTRATION / 2) - slope * (centres + 0.5) / 2
    beta = pd.DataFrame([intercept, slope], index=["intercept", "x"], columns=range(1, k + 1))
    # Past e^50 an individual is as good as pure, and the exponential could overflow.
    log_alpha = intercept + np.outer(x, slope)
    log_alpha -= (log_alpha.max(axis=1, keepdims=True) - 50).clip(0)
    q = dirichlet(rng, np.exp(log_alpha))
    stretch = np.minimum((x * locations).astype(int) + 1, locations)
    columns = {"population": stretch, "x": x, "y": y}
    return assemble(rng, q, frequencies, columns, missing=missing, ploidy=ploidy, beta=beta)


def _coordinates(rng: np.random.Generator, individuals: int) -> dict[str, np.ndarray]:
    north, east = rng.normal(size=(2, individuals)).round(4)
    return {"latitude": np.sort(north), "longitude": east}


def _probit(
    rng: np.random.Generator,
    matrix: np.ndarray,
    beta: pd.DataFrame,
    columns: dict[str, np.ndarray],
    loci: int,
    first_allele: tuple[float, ...],
    missing: float,
) -> Simulation:
    """The largest latent value gives the cluster; the last, the reference, has the value 0."""
    latent = np.pad(rng.normal(matrix @ beta.to_numpy()), ((0, 0), (0, 1)))
    cluster = latent.argmax(axis=1)
    frequencies = np.array([[[p, 1 - p]] * loci for p in first_allele])
    q = np.eye(len(first_allele))[cluster]
    columns = {"population": cluster + 1, **columns}
    return assemble(rng, q, frequencies, columns, missing=missing, beta=beta.copy())

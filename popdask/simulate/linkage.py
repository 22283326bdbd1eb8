"""Admixed chromosomes: ancestry comes in tracts, as the linkage model assumes."""

from dataclasses import replace

import numpy as np

from popdask.errors import SettingError
from popdask.simulate.alleles import categorical, drifted, root_frequencies
from popdask.simulate.locations import ancestry
from popdask.simulate.simulation import Simulation, assemble, design


@design
def linked(
    *,
    individuals: int = 100,
    loci: int = 200,
    k: int = 2,
    fst: float = 0.2,
    alleles: int = 2,
    ploidy: int = 2,
    admixture: float = 1.0,
    chromosomes: int = 4,
    spacing: float = 2.0,
    generations: float = 5.0,
    phased: bool = False,
    missing: float = 0.0,
    seed: int | None = None,
) -> Simulation:
    """Loci on chromosomes, with map distances in cM.

    Breakpoints fall at `generations` per Morgan, so the linkage model's rate is
    `generations / 100` per cM. At each, the cluster is drawn afresh from the individual's ancestry.
    """
    if chromosomes > loci:
        raise SettingError(f"{loci} loci cannot fill {chromosomes} chromosomes. Raise --loci.")
    rng = np.random.default_rng(seed)
    frequencies = drifted(rng, root_frequencies(rng, loci, alleles), k, fst)
    q = ancestry(rng, individuals, k, admixture)
    distances = rng.exponential(spacing, loci).round(6)
    distances[np.arange(chromosomes) * loci // chromosomes] = -1
    break_chance = np.where(distances < 0, 1, -np.expm1(-distances.clip(0) * generations / 100))
    origins = np.empty((individuals, loci, ploidy), np.int8)
    for own, shares in zip(origins, q, strict=True):
        broken = rng.random((loci, ploidy)) < break_chance[:, None]
        tract_start = np.maximum.accumulate(broken * np.arange(loci)[:, None])
        own[:] = np.take_along_axis(categorical(rng, shares, own.shape), tract_start, axis=0)
    if not phased:
        rng.spawn(1)[0].permuted(origins, axis=2, out=origins)
    columns = {"population": q.argmax(axis=1) + 1}
    drawn = assemble(rng, q, frequencies, columns, missing=missing, ploidy=ploidy, origins=origins)
    genotypes = replace(drawn.genotypes, map_distances=distances, phased=phased)
    return replace(drawn, genotypes=genotypes)

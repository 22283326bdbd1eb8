"""Map distances from places on chromosomes."""

from dataclasses import replace

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.errors import some

_UNPLACED = ("0", "un", "Un", ".")
_NOT_AUTOSOMES = {"X", "Y", "Z", "W", "XY", "M", "MT"}
BASES_IN_A_MEGABASE = 1e6


def with_map(
    genotypes: Genotypes, chromosomes: np.ndarray, positions: np.ndarray, unit: str
) -> Genotypes:
    """With distances in `unit`, if any two neighbouring loci share a chromosome.

    Callers pass base pairs as megabases. A megabase is about a centimorgan, so that the default
    prior on the rate of ancestry changes suits both.
    """
    steps = np.diff(positions, prepend=np.nan)
    same = np.append(False, chromosomes[1:] == chromosomes[:-1]) & ~np.isin(chromosomes, _UNPLACED)
    names = {name.upper().removeprefix("CHR") for name in chromosomes[~same].tolist()}
    warnings = []
    if odd := sorted(names & _NOT_AUTOSOMES):
        warnings.append(
            f"Some loci are on chromosome {some(odd)}. The models take every locus to be on an "
            "autosome, so remove those first."
        )
    if (same & (steps < 0)).any():
        warnings.append(
            "The loci are not in order along the chromosomes. Sort them before using the linkage "
            "model, which takes each step back for the start of a new chromosome."
        )
    genotypes = genotypes.noting(warnings=warnings)
    linked = same & (steps >= 0)
    if not (linked & (steps > 0)).any():
        return genotypes
    source = genotypes.source | {"distance_unit": unit}
    return replace(genotypes, map_distances=np.where(linked, steps, -1.0), source=source)

"""Map distances from places on chromosomes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from popdask.data.genotypes import Genotypes
from popdask.errors import some

UNPLACED = ("0", "un", "Un", "UNKNOWN", "NA", ".", "")
_NOT_AUTOSOMES = {"X", "Y", "Z", "W", "XY", "M", "MT"}
_BASES_IN_A_MEGABASE = 1e6


def autosomal(chromosomes: np.ndarray) -> np.ndarray:
    """(locus,) bool: the name is not that of a sex chromosome or an organelle."""
    codes, names = pd.factorize(chromosomes)
    bare = [name.upper().removeprefix("CHR") for name in names]
    # Yeast and sticklebacks number their chromosomes as Romans did.
    others = _NOT_AUTOSOMES - {"X"} if {"IX", "XI"} & set(bare) else _NOT_AUTOSOMES
    return np.array([name not in others for name in bare])[codes]


def with_map(
    genotypes: Genotypes,
    chromosomes: np.ndarray,
    bases: np.ndarray,
    centimorgans: np.ndarray | None = None,
) -> Genotypes:
    """With each locus's place, and with distances if any two neighbours share a chromosome.

    Without centimorgans, distances are in megabases. A megabase is about a centimorgan, so that the
    default prior on the rate of ancestry changes suits both.
    """
    genotypes = replace(genotypes, chromosomes=chromosomes, positions=bases.astype(np.int64))
    positions, unit = bases / _BASES_IN_A_MEGABASE, "Mb"
    if centimorgans is not None and centimorgans.any():
        positions, unit = centimorgans, "cM"
    steps = np.diff(positions, prepend=np.nan)
    same = np.append(False, chromosomes[1:] == chromosomes[:-1]) & ~np.isin(chromosomes, UNPLACED)
    warnings = []
    if odd := np.unique(chromosomes[~autosomal(chromosomes)]).tolist():
        warnings.append(
            f"Some loci are on chromosome {some(odd)}. The models take every locus to be on an "
            "autosome, so a default run leaves those out if they are fewer than the rest. "
            "Otherwise, give --drop-loci chromosome=NAME."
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

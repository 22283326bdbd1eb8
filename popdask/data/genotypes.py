"""The one type that every reader returns and every model reads."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

MISSING = -1
NO_NULL = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class Genotypes:
    """Individuals' alleles, with what is known of the individuals and the loci."""

    calls: np.ndarray
    """(sample, locus, copy), int8 or int16: an index into the locus's alleles, or `MISSING`.
    Individuals of lower ploidy are padded with `MISSING`."""
    allele_offsets: np.ndarray
    """(locus + 1,): locus l has the alleles `allele_offsets[l]` up to `allele_offsets[l + 1]`."""
    allele_names: np.ndarray
    """(allele,) text: the alleles seen at each locus, and its null allele, in sorted order."""
    locus_names: np.ndarray
    """(locus,) text."""
    samples: pd.DataFrame
    """One row an individual, indexed by whole, unique IDs. Every cell is text; '' is missing.
    Columns from the genotype file are called population, location, flag, x, y, extra_1, ..."""
    null_alleles: np.ndarray | None = None
    """(locus,): the index of each locus's recessive allele, or `NO_NULL`. An individual that shows
    a locus's null allele shows no other."""
    dosage_unknown: np.ndarray | None = None
    """(locus,) bool: a call tells which alleles are present, but not how many copies of each."""
    map_distances: np.ndarray | None = None
    """(locus,): the distance from the previous locus; negative where a linkage group starts."""
    phased: bool = False
    """Whether each copy index is one haplotype."""
    phase: np.ndarray | None = None
    """(sample, locus), for unphased diploids: the probability that the first copy is maternal or,
    with `markov_phase`, that it shares a strand with the first copy of the previous locus."""
    markov_phase: bool = False
    source: dict[str, Any] = field(default_factory=dict)
    """What was read and how (file, checksum, format, layout, filters), in values JSON can hold."""

    @property
    def num_individuals(self) -> int:
        return self.calls.shape[0]

    @property
    def num_loci(self) -> int:
        return self.calls.shape[1]

    @property
    def ploidy(self) -> int:
        return self.calls.shape[2]

    @property
    def num_alleles(self) -> int:
        return int(self.allele_offsets[-1])

    @property
    def ids(self) -> np.ndarray:
        return self.samples.index.to_numpy(dtype=str)

    def take_individuals(self, rows: np.ndarray) -> "Genotypes":
        """These individuals, with every locus's alleles kept as they are."""
        phase = None if self.phase is None else self.phase[rows]
        return replace(self, calls=self.calls[rows], samples=self.samples.iloc[rows], phase=phase)

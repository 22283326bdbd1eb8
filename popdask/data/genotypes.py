"""The one type that every reader returns and every model reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

MISSING = -1
NO_NULL = -1
_BLOCK_CELLS = 1 << 20


def blocks(count: int, cells_each: int) -> Iterator[slice]:
    """Cut `count` rows into slices small enough that work on one needs little extra memory."""
    step = max(1, _BLOCK_CELLS // max(1, cells_each))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


@dataclass(frozen=True, eq=False, kw_only=True)
class Genotypes:
    """Individuals' alleles, with what is known of the individuals and the loci."""

    calls: np.ndarray
    """(sample, locus, copy), int8 or int16: an index into the locus's alleles, or `MISSING`.
    Individuals of lower ploidy are padded with `MISSING`."""
    allele_offsets: np.ndarray
    """(locus + 1,): locus l has the alleles `allele_offsets[l]` up to `allele_offsets[l + 1]`."""
    allele_names: np.ndarray
    """(allele,) text: the alleles seen at each locus, and its null allele, in sorted order.
    A locus at which every copy is missing has none."""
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
    likelihoods: np.ndarray | None = None
    """(sample, locus, 3) uint8: see `data.reads`. Every locus then has two alleles, and `calls`
    holds the allele of one read."""
    map_distances: np.ndarray | None = None
    """(locus,): the distance from the previous locus; negative where a linkage group starts."""
    chromosomes: np.ndarray | None = None
    """(locus,) text, as the file names them."""
    positions: np.ndarray | None = None
    """(locus,): base pairs along `chromosomes`."""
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

    @property
    def has_map(self) -> bool:
        """Whether any two loci are a known distance apart."""
        return self.map_distances is not None and bool((self.map_distances[1:] > 0).any())

    @property
    def seen_whole(self) -> bool:
        """Whether `calls` are the genotypes themselves, with nothing hidden."""
        return self.likelihoods is None and not self.ambiguous_loci().any()

    @property
    def missing_share(self) -> float:
        """Of the allele copies or, with likelihoods, of the genotypes."""
        return self.missing_copies / (int(self.ploidies().sum()) * self.num_loci)

    @property
    def missing_copies(self) -> int:
        """Without the padding of individuals whose file gives them a lower ploidy."""
        seen = int(self._allele_counts.sum()) * (1 + (self.likelihoods is not None))
        return int(self.ploidies().sum()) * self.num_loci - seen

    def ploidies(self) -> np.ndarray:
        """(sample,): each individual's own ploidy."""
        own = self.source.get("ploidies", {})
        return np.array(
            [min(own.get(name, self.ploidy), self.ploidy) for name in self.ids.tolist()]
        )

    def copies(self) -> np.ndarray:
        """(sample,): the allele copies that are not missing."""
        return np.array([np.count_nonzero(calls != MISSING) for calls in self.calls])

    def copies_of(self, alleles: np.ndarray) -> np.ndarray:
        """(sample, locus) int8: the copies of one allele of each locus, or `MISSING` for a genotype
        that is not whole. Those of a lower ploidy are scaled up to the highest."""
        counts = np.empty(self.calls.shape[:2], np.int8)
        alleles, ploidies = alleles.astype(self.calls.dtype), self.ploidies()
        for rows in blocks(self.num_individuals, self.calls[0].size):
            first, *others = np.moveaxis(self.calls[rows], 2, 0).copy()
            found, own = (first == alleles).view(np.int8), ploidies[rows, None]
            for copy, calls in enumerate(others, 1):
                found += calls == alleles
                first |= calls if (own > copy).all() else calls * (own > copy)
            if (own < self.ploidy).any():
                found = np.rint(found * (self.ploidy / own)).astype(np.int8)
            counts[rows] = found | -(first < 0).view(np.int8)
        return counts

    def nulls(self) -> np.ndarray:
        """(locus,): `null_alleles`, or `NO_NULL` throughout."""
        given = self.null_alleles
        return np.full(self.num_loci, NO_NULL) if given is None else given.astype(np.int64)

    def ambiguous_loci(self) -> np.ndarray:
        """(locus,) bool: a call may hide a null allele, or the dosage of those that it shows."""
        unknown = self.dosage_unknown if self.dosage_unknown is not None else False
        return ((self.nulls() != NO_NULL) & (self.ploidy > 1)) | (unknown & (self.ploidy > 2))

    def take_individuals(self, rows: np.ndarray) -> "Genotypes":
        """These individuals, with every locus's alleles kept as they are."""
        return replace(
            self,
            calls=self.calls[rows],
            samples=self.samples.iloc[rows],
            phase=None if self.phase is None else self.phase[rows],
            likelihoods=None if self.likelihoods is None else self.likelihoods[rows],
        )

    def take_loci(self, indices: np.ndarray) -> "Genotypes":
        """These loci (indices or a mask), with distances and phase carried over those left out."""
        kept = np.arange(self.num_loci)[indices]
        counts = np.diff(self.allele_offsets)[kept]
        offsets = np.concatenate([[0], np.cumsum(counts)])
        shifts = np.repeat(self.allele_offsets[kept] - offsets[:-1], counts)
        return replace(
            self,
            calls=self.calls.take(kept, axis=1),
            allele_offsets=offsets,
            allele_names=self.allele_names[np.arange(offsets[-1]) + shifts],
            locus_names=self.locus_names[kept],
            null_alleles=None if self.null_alleles is None else self.null_alleles[kept],
            dosage_unknown=None if self.dosage_unknown is None else self.dosage_unknown[kept],
            chromosomes=None if self.chromosomes is None else self.chromosomes[kept],
            positions=None if self.positions is None else self.positions[kept],
            map_distances=self._distances_between(kept),
            phase=self._phase_at(kept),
            likelihoods=None if self.likelihoods is None else self.likelihoods.take(kept, axis=1),
        )

    def allele_loci(self) -> np.ndarray:
        """(allele,): each allele's locus."""
        return np.repeat(np.arange(self.num_loci), np.diff(self.allele_offsets))

    def allele_counts(self) -> np.ndarray:
        """(allele,): the copies of each allele, over all individuals."""
        return self._allele_counts.copy()

    @cached_property
    def _allele_counts(self) -> np.ndarray:
        counts = np.zeros(self.num_alleles, np.int64)
        for part in blocks(self.num_loci, self.num_individuals * self.ploidy):
            calls, first = self.calls[:, part], self.allele_offsets[part]
            sizes = self.allele_offsets[part.start + 1 : part.stop + 1] - first
            for allele in range(sizes.max()):
                copies = (calls == allele).sum(0, dtype=np.int32).sum(1)
                counts[first[sizes > allele] + allele] = copies[sizes > allele]
        return counts

    def untyped(self) -> np.ndarray:
        """(sample, locus) bool: every copy is missing. Padding for a lower ploidy is not that."""
        untyped = self.calls[..., 0] == MISSING
        for copy in range(1, self.ploidy):
            untyped &= self.calls[..., copy] == MISSING
        return untyped

    def noting(self, **entries: list[Any]) -> "Genotypes":
        """With these entries added to the lists of the same names in `source`."""
        longer = {name: [*self.source.get(name, ()), *new] for name, new in entries.items()}
        return replace(self, source=self.source | longer)

    def _distances_between(self, kept: np.ndarray) -> np.ndarray | None:
        if self.map_distances is None:
            return None
        group = np.cumsum(self.map_distances < 0)[kept]
        position = np.cumsum(np.maximum(self.map_distances, 0))[kept]
        linked = (np.diff(group, prepend=-1) == 0) & (np.diff(kept, prepend=-1) > 0)
        return np.where(linked, np.diff(position, prepend=0), -1.0)

    def _phase_at(self, kept: np.ndarray) -> np.ndarray | None:
        if self.phase is None:
            return None
        phase = self.phase[:, kept]
        if self.markov_phase:
            for new in np.flatnonzero(np.diff(kept) != 1) + 1:
                low, high = sorted(kept[new - 1 : new + 1])
                # Two loci share a strand when the strand switches an even number of times between.
                phase[:, new] = (1 + np.prod(2 * self.phase[:, low + 1 : high + 1] - 1, axis=1)) / 2
        return phase

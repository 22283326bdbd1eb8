"""Whether there are fewer heterozygotes than any clustering would explain.

Two copies from one individual should differ as often as two from different members of its
population. Its nearest neighbours, found on one half of the loci, stand in for those on the other.
"""

from typing import NamedTuple

import numpy as np

from popdask.data.dosages import allele_table, spread_loci
from popdask.data.genotypes import MISSING, Genotypes

INBRED = 0.1
_MOST_LOCI, _MOST_TESTED, _MOST_COMPARED, _NEIGHBOURS = 600, 400, 2_000, 6
_FEWEST_LOCI, _FEWEST_INDIVIDUALS = 4, 12
_ODD_LOCUS = 0.2


class Shortage(NamedTuple):
    loci: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    """(locus,): numbers of heterozygotes."""
    variance: np.ndarray

    @property
    def odd(self) -> np.ndarray:
        """(locus,) bool: far shorter of heterozygotes than the rest, as null alleles leave them."""
        usual = np.median(
            (self.observed / self.expected)[self.expected >= np.median(self.expected)]
        )
        lack = min(usual, 1) * self.expected - self.observed
        sure = 2.5 + np.sqrt(np.log(len(lack)))
        return (lack > _ODD_LOCUS * self.expected) & (lack > sure * np.sqrt(self.variance))

    @property
    def inbreeding(self) -> float:
        """F_IS at the other loci."""
        return float(1 - self.observed[~self.odd].sum() / self.expected[~self.odd].sum())

    @property
    def widespread(self) -> bool:
        lack = (self.expected - self.observed)[~self.odd]
        return self.inbreeding > INBRED and lack.sum() > 4 * np.sqrt(self.variance[~self.odd].sum())


def heterozygote_shortage(genotypes: Genotypes) -> Shortage | None:
    """None unless there are enough codominant diploids."""
    size = genotypes.num_individuals
    if genotypes.ploidy != 2 or not genotypes.seen_whole or size < _FEWEST_INDIVIDUALS:
        return None
    part = genotypes.take_loci(spread_loci(genotypes, _MOST_LOCI))
    part = part.take_individuals(np.arange(0, size, -(-size // _MOST_COMPARED)))
    if part.num_loci < _FEWEST_LOCI:
        return None
    locus, whole = part.allele_loci(), (part.calls != MISSING).all(2)
    shares = allele_table(part) / 2 * whole[:, locus]
    centred = np.rint(16 * (shares - shares.sum(0) / whole.sum(0).clip(1)[locus])) * whole[:, locus]
    tested = np.arange(0, len(shares), -(-len(shares) // _MOST_TESTED))
    chances, count = np.zeros((len(tested), part.num_loci)), min(_NEIGHBOURS, size // 6)
    for half in (0, 1):
        others, own = centred[:, locus % 2 != half], locus % 2 == half
        likeness = others[tested] @ others.T / np.sqrt((others**2).sum(1) + 1)
        likeness[np.arange(len(tested)), tested] = -np.inf
        nearest = np.argsort(-likeness, axis=1, kind="stable")[:, :count]
        alike = shares[tested][:, own] * shares[:, own][nearest].sum(1)
        alike = np.add.reduceat(alike, np.flatnonzero(np.diff(locus[own], prepend=-1)), axis=1)
        typed = whole[:, half::2][nearest].sum(1) * whole[tested, half::2]
        chances[:, half::2] = np.where(typed, 1 - alike / typed.clip(1), np.nan)
    heterozygous = (part.calls[tested, :, 0] != part.calls[tested, :, 1]) & ~np.isnan(chances)
    expected, compared = np.nansum(chances, 0), (~np.isnan(chances)).sum(0).clip(1)
    if (usable := expected > 0).sum() < _FEWEST_LOCI:
        return None
    found = part.locus_names, heterozygous.sum(0), expected, expected * (1 - expected / compared)
    return Shortage(*(values[usable] for values in found))

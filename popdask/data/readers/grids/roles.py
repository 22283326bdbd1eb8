"""Telling a locus from a leading column, such as the population, when both hold whole numbers."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from popdask.data.missing import SMALLEST_FRAGMENT, are_fragment_sizes

_RARE = 0.02
"""A pattern that fewer loci than this share is a sign that a column is no locus."""


class Role(Enum):
    LOCUS = "locus"
    LEADING = "leading"
    DOUBTFUL = "doubtful"


@dataclass(frozen=True)
class Columns:
    """Columns of whole numbers, among which some at the start may not be loci."""

    values: np.ndarray
    """(individual, row of the individual, column)"""

    def role(self, column: int) -> Role:
        """A leading column is one value an individual, with no gaps, and unlike the later ones."""
        own = self.values[..., column]
        later = self.values[..., column + 1 :]
        later = later[..., min(8, later.shape[2] // 3) :]
        if np.isnan(own).all():
            return Role.DOUBTFUL
        if not later.size or (own != own[:, :1])[~np.isnan(own).all(axis=1)].any():
            return Role.LOCUS
        if self._is_foreign(own[~np.isnan(own)], later):
            return Role.LEADING
        if np.isnan(own).any():
            return Role.LOCUS
        first = own[:, 0]
        sizes = np.unique(first, return_counts=True)[1]
        changes = np.count_nonzero(np.diff(first))
        complete = (later == later[:, :1]).all(axis=(0, 1))
        later_changes = np.count_nonzero(np.diff(later[:, 0], axis=0), axis=0)
        if len(sizes) == 1:
            if first[0] == 0 and not (later == 0).any():
                return Role.LEADING
            if first[0] != 1:
                return Role.LOCUS
            alike = np.mean(complete & (later_changes == 0))
            return Role.LEADING if alike < _RARE and self._can_tell(later) else Role.DOUBTFUL
        if sizes.min() > 1 and changes <= min(2 * (len(sizes) - 1), len(first) // 2):
            alike = np.mean(complete & (later_changes > 0) & (later_changes <= changes))
            rare = alike < _RARE and self._can_tell(later)
            # One copy of a locus can fall into blocks by site, but hardly without heterozygotes.
            telling = first.max() < SMALLEST_FRAGMENT or own.shape[1] > 1
            return Role.LEADING if rare and telling else Role.DOUBTFUL
        if own.shape[1] == 1 or len(first) - sizes.max() < 3:
            return Role.LOCUS
        # It varies, in no order, without one heterozygote: a locus only if others do so too.
        alike = np.mean(complete & (later_changes >= changes / 2))
        if alike > 0.1:
            return Role.LOCUS
        return Role.DOUBTFUL if alike or len(first) < 20 else Role.LEADING

    def are_copies(self, column: int) -> bool:
        """Whether this column and the next are one locus, even one scored on another scale."""
        first, second = self.values[:, 0, column], self.values[:, 0, column + 1]
        alleles = len(np.unique(first))
        scattered = alleles > 2 and np.count_nonzero(np.diff(first)) > 2 * alleles
        shared = min(np.isin(first, second).mean(), np.isin(second, first).mean())
        return bool(scattered and shared > 0.6 and 0 < np.mean(first == second) < 1)

    def contradicts(self, first: int, beside: int) -> bool:
        """Whether the loci cannot start at column `first`, as when a header lacks a name."""
        each = self.values.shape[1]
        own, later = self.values[..., first], self.values[..., first + beside :]
        fragments = are_fragment_sizes(later)
        if fragments and own.max() < SMALLEST_FRAGMENT and self.role(first) is Role.LEADING:
            copies = self.values[..., first : first + beside].reshape(len(own), -1)
            # A locus scored in repeats has heterozygotes whose two copies share alleles.
            if (beside > 1 and not np.isin(copies[:, 0], copies[:, 1]).any()) or (
                each > 1 and own.min() > 0 and np.ptp(own) > 0
            ):
                return True
        before = range(first - beside, first)
        if first < beside or any(self.role(column) is not Role.LOCUS for column in before):
            return False
        if each > 1:
            return bool((np.ptp(self.values[..., first - 1], axis=1) > 0).any())
        lost = self.values[..., before]
        if fragments:
            return are_fragment_sizes(lost) and (
                beside == 1 or bool(np.isin(lost[..., 0], lost[..., 1]).any())
            )
        # Among SNPs, a population and a flag look like a locus; a second such pair would not.
        return beside > 1 and bool(np.isnan(lost).any() or first > 2)

    @staticmethod
    def _can_tell(later: np.ndarray) -> bool:
        return later.shape[0] >= 6 and later.shape[2] >= 3

    @staticmethod
    def _is_foreign(own: np.ndarray, later: np.ndarray) -> bool:
        seen = later[~np.isnan(later)]
        if not seen.size:
            return False
        if are_fragment_sizes(seen):
            small = (
                own.max() < SMALLEST_FRAGMENT
                or np.mean((own > 0) & (own < SMALLEST_FRAGMENT)) > 0.1
            )
            return bool((small and own.any()) or own.min() > max(1000, 2 * seen.max()))
        if seen.max() <= 4 and later.shape[2] >= 10:
            ordered = np.sort(
                np.where(later > 0, later, np.nan).reshape(-1, later.shape[2]), axis=0
            )
            biallelic = np.mean((np.diff(ordered, axis=0) > 0).sum(axis=0) <= 1) >= 0.98
            return bool(own.max() > 4 or (biallelic and len(np.unique(own[own > 0])) > 2))
        return bool(np.median(own) > 3 * seen.max())

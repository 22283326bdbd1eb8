"""Relatedness measured against the pair's own heterozygosity (KING; Manichaikul et al. 2010).

Drift makes neighbours alike, but it makes each of them homozygous too, so unrelated members of any
population score 0. Siblings, or a parent and its offspring, score 1/2, and clones 1.
"""

import numpy as np

from popdask.data.dosages import MAX_SIDE, allele_table, spread_loci
from popdask.data.genotypes import MISSING, Genotypes
from popdask.errors import SettingError

FAMILY, CLONE = 0.18, 0.8
"""The least mean relatedness within each. Half siblings have 1/4."""
_IDENTICAL = 0.98
_MOST_LOCI, _MOST_COMPARED = 2_000, 300
_FALSE_ALARM = 0.01
_NEIGHBOURS, _FOREIGN = 5, 1.2
"""A group stands apart if its nearest neighbours are this much further off than its own
population's would be, as at an F_ST of 0.1."""


class Kinship:
    def __init__(self, genotypes: Genotypes) -> None:
        part = genotypes.take_loci(spread_loci(genotypes, _MOST_LOCI))
        self._part, self.size = part, genotypes.num_individuals
        some = np.arange(0, self.size, -(-self.size // _MOST_COMPARED))
        pairs = np.triu_indices(len(some), 1)
        halves = [self._sums(some, half) for half in np.array_split(np.arange(part.num_loci), 2)]
        distance, heterozygosity, typed = (
            a[pairs] + b[pairs] for a, b in zip(*halves, strict=True)
        )
        self._usual = distance.sum() / max(typed.sum(), 1), max(np.mean(typed), 1)
        self.outbred = bool(
            part.ploidy == 2 and part.seen_whole and heterozygosity.sum() > distance.sum() / 8
        )
        """If not, there are too few heterozygotes to measure against, and only clones are found."""
        # The halves of the loci differ by chance alone, however linked the loci are.
        first, second = (self._ratio(*half)[pairs] for half in halves)
        close = first + second >= np.median(first + second)
        self._variance = max(np.mean((first - second)[close] ** 2) / 4, 1e-4)
        # Paralogs and some filters give everyone too many heterozygotes.
        self._excess = max(np.median(first + second) / 2, 0)

    def _sums(self, rows: np.ndarray, loci: np.ndarray) -> np.ndarray:
        """(3, row, row), over the loci typed in both: squared differences in the copies of each
        allele; what they would be between unrelated neighbours; and the number of those loci."""
        part = self._part.take_individuals(rows).take_loci(loci)
        typed = (part.calls != MISSING).all(2).astype(np.float32)
        mixed = typed * (part.calls[..., 0] != part.calls[..., -1])
        typed_at = typed[:, part.allele_loci()]
        counts = allele_table(part) * typed_at
        own, heterozygous = counts**2 @ typed_at.T, mixed @ typed.T
        distance = own + own.T - 2 * counts @ counts.T
        return np.array([distance, 2 * (heterozygous + heterozygous.T), typed @ typed.T])

    def _ratio(self, distance: np.ndarray, unrelated: np.ndarray, typed: np.ndarray) -> np.ndarray:
        scale = unrelated if self.outbred else typed * self._usual[0]
        return np.where(scale > 0, 1 - distance / scale.clip(1e-9), 0).clip(-1)

    def among(self, rows: np.ndarray) -> np.ndarray:
        """(row, row) relatedness, shrunk for pairs that share few loci."""
        sums = self._sums(rows, np.arange(self._part.num_loci))
        found = self._ratio(*sums)
        if not self.outbred:
            found *= found > _IDENTICAL
        found = (found - self._excess) / max(1 - self._excess, 0.1)
        return found * np.sqrt(2 * sums[2] / self._usual[1]).clip(max=1)

    def evidence(self, members: int, relatedness: np.ndarray | float) -> np.ndarray:
        """The log likelihood ratio of a group with this mean relatedness, to an unrelated one."""
        r = np.clip(relatedness, 0, 0.999)
        return -((members - 1) * np.log1p(-r) + np.log1p((members - 1) * r)) / (2 * self._variance)

    def _beyond_chance(self, members: int, relatedness: float) -> float:
        """The evidence, less what the best of all groups of that size would have by chance."""
        groups = np.log((self.size - np.arange(members)) / np.arange(1, members + 1)).sum()
        return float(self.evidence(members, relatedness) - groups + np.log(_FALSE_ALARM))

    def kind(self, rows: np.ndarray) -> str | None:
        """`clone` or `family`, if these individuals are one."""
        if len(rows) < 2:
            return None
        some = rows[:: -(-len(rows) // _MOST_COMPARED)]
        mean = float(self.among(some)[np.triu_indices(len(some), 1)].mean())
        if mean < FAMILY or self._beyond_chance(len(some), mean) < 0 or self._apart(rows):
            return None
        return "clone" if mean > CLONE else "family"

    def _apart(self, rows: np.ndarray) -> bool:
        """Whether nobody else could come from these individuals' population.

        They are then a population, related or not. A species with little diversity, or a group of
        F1 hybrids, would otherwise pass for a family.
        """
        if not len(others := np.setdiff1d(np.arange(self.size), rows)):
            return False
        own, others = rows[:_NEIGHBOURS], others[:: -(-len(others) // (3 * _MOST_COMPARED))]
        both, loci = np.concatenate([own, others]), np.arange(self._part.num_loci)
        distance, unrelated, typed = self._sums(both, loci)
        distance, alone = distance / typed.clip(1), np.diag(unrelated / typed.clip(1))
        size = len(own)
        usual = np.median(distance[size:, size:])
        if self.outbred:
            usual = np.minimum(alone[:size].mean(), alone[size:])
        ratios = np.sort(distance[:size, size:].mean(0) / np.maximum(usual, 1e-9))
        return bool(ratios[:_NEIGHBOURS].mean() > _FOREIGN)

    def families(self) -> list[list[int]]:
        """The branches of a tree of likeness that have the most evidence between them."""
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        if self.size > MAX_SIDE // 2:
            raise SettingError(
                f"--drop-relatives takes up to {MAX_SIDE // 2:,} individuals. Use --keep first."
            )
        # A tree of relatedness itself would gather those who are heterozygous by chance.
        counts, typed = allele_table(self._part), (self._part.calls != MISSING).sum(2, np.float32)
        copies = typed[:, self._part.allele_loci()]
        counts -= copies * (counts.sum(0) / copies.sum(0).clip(1))
        counts /= np.linalg.norm(counts, axis=1, keepdims=True) + 1e-6
        tree = linkage(squareform(1 - counts @ counts.T, checks=False).clip(0), "average")
        related = self.among(np.arange(self.size))
        # For each branch: its members, their summed relatedness, and its best families' evidence.
        branches: list[tuple[list[int], float, float, list[list[int]]]]
        branches = [([i], 0.0, 0.0, []) for i in range(self.size)]
        for a, b, _, size in tree:
            first, second = branches[int(a)], branches[int(b)]
            members = first[0] + second[0]
            between = related[np.ix_(first[0], second[0])]
            total = first[1] + second[1] + between.sum()
            whole = self._beyond_chance(int(size), total / (size * (size - 1) / 2))
            best = first[2] + second[2], first[3] + second[3]
            # A branch that holds families is one too if its parts are clearly related.
            close = between.mean() > FAMILY + 2 * np.sqrt(self._variance) and whole > 0
            if close or (between.mean() > FAMILY and whole > best[0]):
                best = max(whole, best[0]), [members]
            branches.append((members, total, *best))
        found = branches[-1][3]
        return [
            rows for rows in found if len(rows) < _NEIGHBOURS or not self._apart(np.array(rows))
        ]

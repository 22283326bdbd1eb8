"""The individuals that an ancestry model covers, and where their allele counts go."""

from typing import NamedTuple

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import Table, table
from popdask.lanes.dirichlet import FLOOR
from popdask.models.chains import Average, Chains, Part
from popdask.models.dosage import Hidden, split_hidden
from popdask.models.frequencies import Frequencies
from popdask.models.guide import Guide


class Cohort(NamedTuple):
    """Individuals whose counts go to one table."""

    name: str
    members: slice
    calls: np.ndarray
    counts: Table
    hidden: Hidden | None = None


class Ancestry(Part):
    """A model of the ancestry of the individuals in `rows`.

    Its `update` draws q, assigns every allele copy to a cluster, and fills `log_likelihoods` with
    terms that add up to log Pr(X | P, Q) for these individuals.
    """

    log_likelihoods: Table
    guide: Guide | None = None

    def __init__(self, chains: Chains, name: str, rows: np.ndarray) -> None:
        self._chains = chains
        # Those who inform the frequencies come first, so that each cohort is a slice of a table.
        self.rows = rows[np.argsort(~chains.problem.origins.informs[rows], kind="stable")]
        self.q = chains.keep(name, len(rows), chains.k, fill=1 / chains.k)
        self.q_average = Average(chains, name, self.q)

    def start(self, labels: np.ndarray | None = None) -> None:
        """Make the first assignment: from `labels` (individual, lane), homes, or at random."""
        raise NotImplementedError

    def record(self) -> None:
        self.q_average.record()

    def _place(self, labels: np.ndarray | None) -> None:
        origins, k = self._chains.problem.origins, self._chains.k
        placed = np.flatnonzero(origins.has_home(k)[self.rows])
        if labels is not None:
            self.q[...] = np.where(labels[self.rows, None] == np.arange(k)[:, None], 1, FLOOR)
        elif self._chains.settings.start_at_pop_info:
            self.q[placed] = FLOOR
            self.q[placed, origins.home[self.rows[placed]]] = 1

    def _cohorts(
        self, genotypes: Genotypes, frequencies: Frequencies, *, split: bool = True
    ) -> list[Cohort]:
        """Those who inform the frequencies, then any whose counts a reference panel discards.

        With `split`, the copies that a call leaves open are moved from `calls` to `hidden`.
        """
        informing = int(self._chains.problem.origins.informs[self.rows].sum())
        cohorts = [("informing", slice(0, informing), frequencies.counts)]
        if informing < len(self.rows):
            discarded = table(*frequencies.counts.shape[:-1])
            cohorts.append(("others", slice(informing, len(self.rows)), discarded))
        found = []
        for name, members, counts in cohorts:
            calls = calls_of(genotypes, self.rows[members])
            calls, hidden = split_hidden(calls, genotypes) if split else (calls, None)
            found.append(Cohort(name, members, calls, counts, hidden))
        return found


def calls_of(genotypes: Genotypes, rows: np.ndarray) -> np.ndarray:
    """The calls of individuals given in rising order, without a copy if that is everyone."""
    return genotypes.calls if len(rows) == genotypes.num_individuals else genotypes.calls[rows]

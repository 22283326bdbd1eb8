"""What all models of ancestry share, and how they reach the data."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import Table, table
from popdask.lanes.dirichlet import FLOOR
from popdask.lanes.kernel import Step
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.likelihoods.base import Cohort, Likelihood
from popdask.models.likelihoods.genotype_likelihoods import GenotypeLikelihoods
from popdask.models.likelihoods.hidden_copies import HiddenCopies, split_hidden
from popdask.models.likelihoods.inbreeding import Inbreeding, split_homozygotes
from popdask.models.likelihoods.plain_calls import PlainCalls
from popdask.models.origins import NO_HOME
from popdask.models.runtime.chains import Average, Chains, Part

MakePrior = Callable[..., Any]


class Jobs:
    """The likelihoods of some cohorts, and the steps that they have bound."""

    def __init__(
        self, chains: Chains, cohorts: list[Cohort], genotypes: Genotypes, frequencies: Frequencies
    ) -> None:
        self._chains = chains
        self.parts: list[tuple[int, slice, Likelihood]] = []
        """Each likelihood, after its cohort's number and its range of jobs."""
        for number, cohort in enumerate(cohorts):
            first = 0
            for likelihood in _likelihoods(chains, cohort, genotypes, frequencies):
                self.parts.append(
                    (number, slice(first, first := first + likelihood.jobs), likelihood)
                )
        self.likelihoods = [likelihood for *_, likelihood in self.parts]
        self.count = max(jobs.stop for _, jobs, _ in self.parts)
        self._score: list[Step] = []
        self._assign: tuple[list[Step], list[Step]] = [], []

    def add(self, likelihood: Likelihood, steps: list[tuple[Step, Step]]) -> None:
        for score, assign in steps:
            self._score.append(score)
            self._assign[likelihood.adds_to_counts].append(assign)

    def score(self) -> None:
        self._chains.run(self._score)

    def assign(self, *arguments: bool) -> None:
        self._chains.run(self._assign[False], *arguments)
        for step in self._assign[True]:
            step(*arguments)


def _likelihoods(
    chains: Chains, cohort: Cohort, genotypes: Genotypes, frequencies: Frequencies
) -> Iterator[Likelihood]:
    """The likelihoods whose product is that of a cohort's data."""
    if genotypes.likelihoods is not None:
        yield GenotypeLikelihoods(
            chains, cohort, rows_of(genotypes.likelihoods, cohort.rows), frequencies
        )
        return
    if chains.problem.inbred:
        seen, second = split_homozygotes(cohort.calls)
        yield PlainCalls(chains, cohort._replace(calls=seen), frequencies)
        yield Inbreeding(chains, cohort, second, frequencies)
        return
    seen, hidden = split_hidden(cohort.calls, genotypes)
    yield PlainCalls(chains, cohort._replace(calls=seen), frequencies)
    if hidden:
        yield HiddenCopies(chains, cohort, hidden, frequencies.p)


class AncestryModel(Part):
    """A model of the ancestry of the individuals in `rows`.

    Its `update` draws q, assigns every allele copy to a cluster, and fills `log_likelihoods` with
    terms that add up to log Pr(X | P, Q) for these individuals.
    """

    log_likelihoods: Table
    prior: Any
    likelihoods: Sequence[Likelihood] = ()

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
        labels = self._chains.homes_at_start()[:, None] if labels is None else labels
        own, clusters = labels[self.rows, None], np.arange(self._chains.k)[:, None]
        self.q[...] = np.where(own == NO_HOME, self.q, np.where(own == clusters, 1, FLOOR))

    def _cohorts(self, genotypes: Genotypes, frequencies: Frequencies) -> list[Cohort]:
        """Those who inform the frequencies, then any whose counts a reference panel discards."""
        informing = int(self._chains.problem.origins.informs[self.rows].sum())
        cohorts = [("informing", slice(0, informing), frequencies.counts)]
        if informing < len(self.rows):
            discarded = table(*frequencies.counts.shape[:-1])
            cohorts.append(("others", slice(informing, len(self.rows)), discarded))
        return [
            Cohort(name, m, self.rows[m], rows_of(genotypes.calls, self.rows[m]), counts)
            for name, m, counts in cohorts
        ]


def rows_of(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Individuals given in rising order, without a copy if that is everyone."""
    return values if len(rows) == len(values) else values[rows]

"""The interface between a model of ancestry and the data."""

from typing import NamedTuple

import numpy as np

from popdask.lanes.arrays import Table
from popdask.lanes.kernel import Step
from popdask.models.runtime.chains import Part


class Cohort(NamedTuple):
    """Individuals whose allele counts go to one table."""

    name: str
    members: slice
    rows: np.ndarray
    calls: np.ndarray
    counts: Table


class Moves(NamedTuple):
    """Who changed cluster since the last sweep, in a model without admixture."""

    changes: Table
    """(mover, cluster): +1 for the cluster joined and -1 for the one left."""
    movers: np.ndarray
    """Their rows in the cohort. The last element is how many there are."""
    copies: Table
    """(cluster,): allele copies at a locus, missing ones included."""


class Derivatives(NamedTuple):
    """Steps that write the log-likelihood's derivatives at the centre."""

    slope: Step
    curvature: Step
    """An estimate from some of the loci, which differ with the number that it is given."""
    counts: Step
    """Writes the allele counts that the centres alone would lead one to expect."""


class Likelihood(Part):
    """Pr(one part of a cohort's data | ancestry, P), split into `jobs` that can run side by side.

    Each method binds kernels, and gives for each job a step that scores ancestries and a step that
    assigns the copies to clusters. The second fills the cohort's allele counts, and the job's row
    of `log_likelihoods`. Every table that a method writes has a row for each job.
    """

    jobs = 1
    has_derivatives = False
    fixed_copies = True
    """Whether an individual's counts by cluster add up to the copies in its calls."""
    adds_to_counts = False
    """Whether it adds to allele counts that others write, so that it must run after them."""

    def with_admixture(
        self, q: Table, proposal: Table, ratios: Table, counts: Table, log_likelihoods: Table
    ) -> list[tuple[Step, Step]]:
        """Scoring writes each individual's log-likelihood ratio of `proposal` to `q`.

        Assigning writes its `counts` by cluster, and is told whether the likelihood is needed.
        """
        raise NotImplementedError

    def without_admixture(
        self, q: Table, moves: Moves, fits: Table, log_likelihoods: Table
    ) -> list[tuple[Step, Step]]:
        """Scoring writes each individual's log-likelihood in each cluster, up to a constant."""
        raise NotImplementedError

    def derivatives(self, centre: Table, slopes: Table, curvatures: Table) -> list[Derivatives]:
        """If it `has_derivatives`, and after `with_admixture`: those of each job."""
        raise NotImplementedError

"""No admixture: all of an individual's allele copies come from one cluster, its label."""

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import Table, table
from popdask.lanes.dirichlet import FLOOR
from popdask.lanes.kernel import Kernel
from popdask.lanes.vector import floats, lanes_set
from popdask.models.ancestry.base import AncestryModel, Jobs, MakePrior
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.likelihoods.base import Moves
from popdask.models.priors.labels import IMPOSSIBLE
from popdask.models.runtime.chains import Chains, parts_of


class NoAdmixture(AncestryModel):
    """Works out how well each cluster fits each individual, and lets the prior draw the labels.

    It is also the sampler for K = 1, where every model is the same.
    """

    def __init__(
        self,
        chains: Chains,
        genotypes: Genotypes,
        frequencies: Frequencies,
        rows: np.ndarray,
        make_prior: MakePrior,
    ) -> None:
        super().__init__(chains, "q", rows)
        problem, k = chains.problem, chains.k
        self.fit = table(len(rows), k)
        self.prior = make_prior(chains, self.rows, self.fit, self.q)
        self._counted = chains.keep("counted_labels", len(rows), fill=-1)

        cohorts = self._cohorts(genotypes, frequencies)
        self._pinned = np.flatnonzero([] if problem.pinned is None else problem.pinned[self.rows])
        self._jobs = jobs = Jobs(chains, cohorts, genotypes, frequencies)
        self.likelihoods = jobs.likelihoods
        fits, self._add_fits = parts_of(self.fit, jobs.count + bool(len(self._pinned)))
        fits[-1, self._pinned, :-1] = IMPOSSIBLE
        self.log_likelihoods = table(len(cohorts), jobs.count, 1, dtype=np.float64)
        self._note_moves, moves = [], []
        for name, members, _, calls, _ in cohorts:
            count_type = np.uint16 if len(calls) * genotypes.ploidy < 2**16 else np.int32
            changes, copies = (
                table(len(calls), k, dtype=count_type),
                chains.keep(f"{name}_copies", k),
            )
            moves.append(Moves(changes, np.zeros(len(calls) + 1, np.int64), copies))
            labels = self.prior.labels[members], self._counted[members], self.q[members]
            self._note_moves.append(note_moves.bind(*labels, genotypes.ploidy, *moves[-1]))
        for cohort, own, likelihood in jobs.parts:
            members = cohorts[cohort].members
            outputs = fits[own, members], self.log_likelihoods[cohort, own]
            jobs.add(
                likelihood, likelihood.without_admixture(self.q[members], moves[cohort], *outputs)
            )

    def start(self, labels: np.ndarray | None = None) -> None:
        self._place(labels)
        self.fit[...] = np.where(self.q > FLOOR, 0, IMPOSSIBLE)
        self.fit[self._pinned, :-1], self.fit[self._pinned, -1] = IMPOSSIBLE, 0
        self.prior.start()
        self.fit[...] = 0
        self.count()

    def update(self) -> None:
        if self._chains.k > 1:
            self._jobs.score()
            self._add_fits()
            self.prior.update()
        self.count()

    def count(self) -> None:
        """Bring q and the allele counts into line with the labels."""
        for step in self._note_moves:
            step()
        self._jobs.assign()

    def draw(self) -> dict[str, np.ndarray]:
        return self.prior.draw()


@Kernel
def note_moves(
    labels: Table,
    counted: Table,
    q: Table,
    ploidy: int,
    moves: Table,
    movers: np.ndarray,
    copies: Table,
) -> None:
    """Fill the fields of a `Moves` with who changed label in any lane, and set their rows of q."""
    count = 0
    for i in range(len(labels)):
        new, old = labels[i], counted[i]
        if lanes_set(~(new == old)):
            for c in range(len(copies)):
                q[i, c] = new == c
                moves[count, c] = new == c
                moves[count, c] -= old == c
                copies[c] += (floats(new == c) - floats(old == c)) * ploidy
            counted[i], movers[count] = new, i
            count += 1
    movers[-1] = count

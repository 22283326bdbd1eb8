"""The score of held-out loci, for cross-validation."""

import numpy as np

from popdask.data.genotypes import MISSING, Genotypes
from popdask.lanes.arrays import Table, table
from popdask.lanes.kernel import Kernel
from popdask.lanes.maths import empty_product, log_product, times
from popdask.lanes.vector import doubles, floats, fma
from popdask.models.ancestry.base import AncestryModel
from popdask.models.runtime.chains import Average, Chains, Part

_SCORE_EVERY = 50


class HeldOut(Part):
    """The mean, over the posterior from the training loci, of log Pr(held-out loci | Q)."""

    def __init__(
        self, chains: Chains, held_out: Genotypes, ancestries: list[AncestryModel]
    ) -> None:
        self._chains, self._ancestries = chains, ancestries
        self._q = table(held_out.num_individuals, chains.k)
        sizes, score = np.diff(held_out.allele_offsets).astype(np.int64), table(1, dtype=np.float64)
        self._average = Average(chains, "score", score, _SCORE_EVERY)
        self._score = score_loci.bind(
            np.array(held_out.calls.swapaxes(0, 1), order="C"),
            sizes,
            chains.settings.lambda_,
            self._q,
            table(int(sizes.max()), chains.k),
            table(2, chains.k),
            score,
        )

    def record(self) -> None:
        if self._chains.kept % _SCORE_EVERY == 0:
            for ancestry in self._ancestries:
                self._q[ancestry.rows] = ancestry.q
            self._score()
            self._average.record()

    def means(self) -> dict[str, np.ndarray]:
        return {"validation_score": self._average.mean(np.float64)[:, 0]}


@Kernel
def score_loci(
    calls: np.ndarray,
    sizes: np.ndarray,
    prior: float,
    q: Table,
    counts: Table,
    by_cluster: Table,
    out: Table,
) -> None:
    """Write the log probability of `calls` (locus, individual, copy), each copy given those before.

    A copy is predicted from Dirichlet(prior) frequencies updated by the earlier copies, and is then
    shared among the clusters by its chance of coming from each. That is a proper distribution over
    the held-out alleles for any Q, so scores compare across models. For 0/1 memberships it is
    exactly the Dirichlet-multinomial Pr(X | Z).
    """
    k, totals, weights, score = q.shape[1], by_cluster[0], by_cluster[1], doubles(0.0)
    for locus in range(len(calls)):
        for c in range(k):
            totals[c] = prior * sizes[locus]
            for allele in range(sizes[locus]):
                counts[allele, c] = prior
        product = empty_product()
        for i in range(len(q)):
            for copy in range(calls.shape[2]):
                if calls[locus, i, copy] == MISSING:
                    continue
                seen, chance = counts[calls[locus, i, copy]], floats(0.0)
                for c in range(k):
                    weights[c] = q[i, c] * seen[c] / totals[c]
                    chance += weights[c]
                product, scale = times(product, chance), 1.0 / chance
                for c in range(k):
                    seen[c] = fma(weights[c], scale, seen[c])
                    totals[c] = fma(weights[c], scale, totals[c])
        score += log_product(product)
    out[0] = score

"""The score of held-out loci, for cross-validation."""

from dataclasses import replace

import numpy as np

from popdask.data.genotypes import MISSING, Genotypes
from popdask.lanes.arrays import WIDTH, Table, table
from popdask.lanes.kernel import Kernel
from popdask.lanes.maths import empty_product, log_product, times
from popdask.lanes.vector import doubles, floats, fma
from popdask.models.ancestry.base import AncestryModel
from popdask.models.runtime.chains import Average, Chains, Part

_SCORE_EVERY = 50
_CONCENTRATIONS = 2.0, 6.0, 20.0, 60.0, 200.0, 1_000.0


class HeldOut(Part):
    """How well ancestry from the training loci predicts the held-out ones.

    Without admixture it is Jay et al.'s score, the posterior mean of log Pr(held-out loci | labels)
    under independent frequencies. With admixture single draws of Q are too noisy for that, and flat
    frequencies make every cluster too dear. So the mean of Q is scored, with frequencies drawn
    towards the pooled ones as strongly as predicts best.
    """

    def __init__(
        self, chains: Chains, held_out: Genotypes, ancestries: list[AncestryModel]
    ) -> None:
        self._chains, self._ancestries = chains, ancestries
        self._q, self._value = table(held_out.num_individuals, chains.k), table(1, dtype=np.float64)
        self._admixed = chains.problem.model.admixed
        self._average = Average(chains, "score", self._value, _SCORE_EVERY)
        calls = held_out.calls
        if chains.problem.inbred:
            # An inbred individual's second copy says little that is new, so one is scored.
            copy = chains.problem.generator("held-out copies").integers(
                2, size=(*calls.shape[:2], 1)
            )
            held_out = replace(held_out, calls=(calls := np.take_along_axis(calls, copy, 2)))
        self._score = score_loci.bind(
            np.array(calls.swapaxes(0, 1), order="C"),
            np.array(held_out.allele_offsets, np.int64),
            held_out.allele_counts(),
            chains.settings.lambda_,
            self._q,
            table(int(np.diff(held_out.allele_offsets).max()), chains.k),
            table(2, chains.k),
            self._value,
            float,
        )

    def record(self) -> None:
        if not self._admixed and self._chains.kept % _SCORE_EVERY == 0:
            for ancestry in self._ancestries:
                self._q[ancestry.rows] = ancestry.q
            self._score(0.0)
            self._average.record()

    def means(self) -> dict[str, np.ndarray]:
        if not self._admixed:
            return {"validation_score": self._average.mean(np.float64)[:, 0]}
        for ancestry in self._ancestries:
            self._q[ancestry.rows] = np.moveaxis(ancestry.q_average.mean(), 0, -1)
        best = np.full(WIDTH, -np.inf)
        for concentration in _CONCENTRATIONS:
            self._score(concentration)
            best = np.maximum(best, np.asarray(self._value[0]))
        return {"validation_score": best}


@Kernel
def score_loci(
    calls: np.ndarray,
    offsets: np.ndarray,
    pooled: np.ndarray,
    flat_prior: float,
    q: Table,
    counts: Table,
    by_cluster: Table,
    out: Table,
    concentration: float,
) -> None:
    """Write the log probability of `calls` (locus, individual, copy), each copy given those before.

    A copy is predicted from Dirichlet frequencies updated by the earlier copies, and is then shared
    among the clusters by its chance of coming from each. With no `concentration` the prior is flat,
    and for 0/1 memberships this is exactly the Dirichlet-multinomial Pr(X | Z). Otherwise the prior
    is centred on the frequencies among all other individuals.
    """
    k, totals, weights, score = q.shape[1], by_cluster[0], by_cluster[1], doubles(0.0)
    for locus in range(len(calls)):
        size, everyone = offsets[locus + 1] - offsets[locus], 0
        for allele in range(size):
            everyone += pooled[offsets[locus] + allele]
            for c in range(k):
                counts[allele, c] = 0.0
        for c in range(k):
            totals[c] = concentration or flat_prior * size
        product = empty_product()
        for i in range(len(q)):
            for copy in range(calls.shape[2]):
                allele = calls[locus, i, copy]
                if allele == MISSING:
                    continue
                like, others = pooled[offsets[locus] + allele], everyone
                for other in range(calls.shape[2]):
                    own = calls[locus, i, other]
                    like, others = like - (own == allele), others - (own != MISSING)
                prior = concentration * (like + 0.5) / (others + 0.5 * size) or flat_prior
                seen, chance = counts[allele], floats(0.0)
                for c in range(k):
                    weights[c] = q[i, c] * (seen[c] + prior) / totals[c]
                    chance += weights[c]
                product, scale = times(product, chance), 1.0 / chance
                for c in range(k):
                    seen[c] = fma(weights[c], scale, seen[c])
                    totals[c] = fma(weights[c], scale, totals[c])
        score += log_product(product)
    out[0] = score

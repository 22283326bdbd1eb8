"""Allele frequencies P: independent (Pritchard et al. 2000) or correlated (Falush et al. 2003).

Hyperparameters are updated with P integrated out, and P is then drawn afresh. That is exact, and
mixes far better than updating them given P.
"""

from itertools import pairwise

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import Table, table
from popdask.lanes.kernel import Kernel, Step
from popdask.lanes.maths import log, log_gamma_ratio
from popdask.lanes.vector import doubles
from popdask.models.frequencies.multinomial import (
    Multinomials,
    compare_concentrations,
    draw_step,
    update_base,
)
from popdask.models.runtime.chains import Average, Chains, Part
from popdask.models.runtime.metropolis import GammaPrior, Walk
from popdask.settings.run import LAMBDA_MAX

_HELD_FST = 0.01, 0.2
_AVERAGE_EVERY = 4  # adding up P costs a tenth of a sweep without admixture, and gains little
_COPIES_A_BLOCK = 100_000
_BLOCKS = 16
_MOST_COPIES_EACH = 30_000  # an individual's counts in a block are held in 16 bits


def split_into_blocks(genotypes: Genotypes) -> list[slice]:
    """Ranges of loci, each with its own random streams. They depend on the data's shape alone."""
    count = min(genotypes.calls.size // (2 * _COPIES_A_BLOCK) * 2, _BLOCKS)
    count = max(count, -(-genotypes.calls[0].size // _MOST_COPIES_EACH))
    count = min(count, genotypes.num_loci)
    return [slice(*ends) for ends in pairwise(np.arange(count + 1) * genotypes.num_loci // count)]


class Frequencies(Part):
    """P given the counts of each allele in each cluster, which the ancestry parts fill in.

    Independent: p_kl ~ Dirichlet(lambda_k). Correlated: p_kl ~ Dirichlet(e_l (1 - F_k) / F_k), with
    ancestral frequencies e_l ~ Dirichlet(lambda) and a gamma prior on F.
    """

    _extra_fst_terms = 0
    """Rows of F's acceptance ratio that a subclass fills."""

    def __init__(self, chains: Chains, genotypes: Genotypes, with_logs: bool) -> None:
        self._chains, settings, k = chains, chains.settings, chains.k
        self.offsets = np.array(genotypes.allele_offsets, np.int64)
        self.blocks = split_into_blocks(genotypes)
        self.correlated = chains.problem.frequencies == "correlated"
        alleles, jobs = genotypes.num_alleles, len(self.blocks)
        self.counts = chains.keep("allele_counts", alleles, k)
        self.p = table(alleles, k, fill=1)
        self.log_p: Table = table(alleles, k) if with_logs else None
        self._average = Average(chains, "p", self.p, _AVERAGE_EVERY)
        self._period = chains.period(alleles * k * (2.5 if self.correlated else 1.5))

        columns = 1 if self.correlated else k
        self.lambda_: Walk | None = None
        if settings.infer_lambda:
            prior, start = GammaPrior.uniform(LAMBDA_MAX), min(settings.lambda_, LAMBDA_MAX / 2)
            shared = not settings.lambda_per_cluster
            self.lambda_ = Walk(chains, "lambda", prior, start, columns, shared=shared, jobs=jobs)
        lambda_ = self.lambda_.value if self.lambda_ else table(columns, fill=settings.lambda_)

        if self.correlated:
            mean, variance = settings.fst_prior_mean, settings.fst_prior_sd**2
            prior = GammaPrior.of(mean**2 / variance, mean / variance, high=1)
            # Below the F that these data could just detect, no clusters would form.
            size, free = genotypes.num_individuals, max(alleles - genotypes.num_loci, 1)
            start = float(np.clip(k / np.sqrt(size * free), *_HELD_FST))
            self.fst = Walk(
                chains,
                "drift",
                prior,
                start,
                k,
                shared=settings.one_fst,
                jobs=jobs + self._extra_fst_terms,
                drift=True,
            )
            self.ancestral = chains.keep("ancestral", alleles, fill=self._pooled(genotypes))
            self._ancestral_average = Average(chains, "ancestral", self.ancestral, _AVERAGE_EVERY)
            base, concentration, walk = self.ancestral, self.fst.value, self.fst
        else:
            base, concentration, walk = table(alleles, fill=1), lambda_, self.lambda_  # type: ignore[assignment]

        self.models = [
            Multinomials(self.offsets_of(block), self.counts, base, concentration, chains.power)
            for block in self.blocks
        ]
        self._compare: list[Step] = []
        self._draw, self._update_ancestral, self._compare_lambda = [], [], []
        for job, model in enumerate(self.models):
            rng = chains.stream(f"frequencies{job}")
            self._draw.append(draw_step(rng, model, self.p, self.log_p))
            if walk:
                ratios = walk.ratios[job]
                self._compare.append(compare_concentrations.bind(model, walk.proposal, ratios))
            if self.correlated:
                self._update_ancestral.append(update_base.bind(rng, model, lambda_, table(k), int))
            if self.correlated and self.lambda_:
                values = self.lambda_.proposal, lambda_, self.lambda_.ratios[job]
                self._compare_lambda.append(compare_lambdas.bind(model.offsets, base, *values))

    def offsets_of(self, loci: slice) -> np.ndarray:
        return self.offsets[loci.start : loci.stop + 1]

    def _pooled(self, genotypes: Genotypes) -> np.ndarray:
        counts = genotypes.allele_counts() + 1.0
        locus = genotypes.allele_loci()
        return counts / np.bincount(locus, counts)[locus]

    def update(self) -> None:
        chains = self._chains
        if chains.due(self._period):
            if self.correlated:
                chains.run(self._update_ancestral, chains.sweep // self._period)
                self.fst.update(self._compare)
            if self.lambda_ and not chains.holding:
                self.lambda_.update(self._compare_lambda if self.correlated else self._compare)
        chains.run(self._draw)

    def record(self) -> None:
        self._average.record()
        if self.correlated:
            self._ancestral_average.record()

    def draw(self) -> dict[str, np.ndarray]:
        found = {"fst": self.fst.draw()} if self.correlated else {}
        return found | ({"lambda": self.lambda_.draw()} if self.lambda_ else {})

    def means(self) -> dict[str, np.ndarray]:
        found = {"allele_frequency": self._average.mean()}
        if self.correlated:
            found["ancestral_frequency"] = self._ancestral_average.mean()
        return found


@Kernel
def compare_lambdas(
    offsets: np.ndarray, ancestral: Table, proposal: Table, current: Table, out: Table
) -> None:
    """Write the log ratio of the ancestral frequencies' Dirichlet density at two lambdas."""
    new, old = proposal[0], current[0]
    each, total = log_gamma_ratio(new, old), doubles(0.0)
    for locus in range(len(offsets) - 1):
        size = offsets[locus + 1] - offsets[locus]
        if size > 1:
            ratio = log_gamma_ratio(new * size, old * size) - each * size
            for allele in range(offsets[locus], offsets[locus + 1]):
                ratio += (new - old) * log(ancestral[allele])
            total += ratio
    out[0] = total

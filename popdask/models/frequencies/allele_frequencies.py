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
    Tree,
    base_step,
    compare_concentrations,
    compare_node_concentrations,
    draw_step,
    star,
    start_step,
)
from popdask.models.frequencies.tree import estimate_shape, shared_drift
from popdask.models.runtime.chains import Average, Chains, Part
from popdask.models.runtime.metropolis import GammaPrior, Walk
from popdask.settings.run import LAMBDA_MAX

_MOST_HELD_FST, _LEAST_HELD_LAMBDA = 0.2, 0.05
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
    Nested: as correlated, but a cluster may drift from a node that has itself drifted from e.
    """

    _may_nest = True
    _extra_fst_terms = 0
    """Rows of F's acceptance ratio that a subclass fills."""

    def __init__(self, chains: Chains, genotypes: Genotypes, with_logs: bool) -> None:
        self._chains, settings, k = chains, chains.settings, chains.k
        self.offsets = np.array(genotypes.allele_offsets, np.int64)
        self.blocks = split_into_blocks(genotypes)
        self.correlated = chains.problem.frequencies != "independent"
        alleles, jobs = genotypes.num_alleles, len(self.blocks)
        self.counts = chains.keep("allele_counts", alleles, k)
        self.p = table(alleles, k, fill=1)
        self.log_p: Table = table(alleles, k) if with_logs else None
        self._average = Average(chains, "p", self.p, _AVERAGE_EVERY)
        self._period = chains.period(alleles * k * (2.5 if self.correlated else 1.5))

        columns, free = 1 if self.correlated else k, max(alleles - genotypes.num_loci, 1)
        self._step = min(0.5, 5 / np.sqrt(free))
        self.lambda_: Walk | None = None
        self.node_fst: Walk | None = None
        if settings.infer_lambda:
            prior, start = GammaPrior.uniform(LAMBDA_MAX), _LEAST_HELD_LAMBDA
            shared = not settings.lambda_per_cluster
            self.lambda_ = Walk(chains, "lambda", prior, start, columns, shared=shared, jobs=jobs)
            self.lambda_.place(np.full((columns, 1), _likeliest_lambda(genotypes)), self._step)
        lambda_ = self.lambda_.value if self.lambda_ else table(columns, fill=settings.lambda_)

        if self.correlated:
            mean, variance = settings.fst_prior_mean, settings.fst_prior_sd**2
            prior = GammaPrior.of(mean**2 / variance, mean / variance, high=1, low=settings.fst_min)
            # Below the F that these data could just detect, no clusters would form.
            size = genotypes.num_individuals
            start = max(min(k / np.sqrt(size * free), _MOST_HELD_FST), 1.01 * settings.fst_min)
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
            nested = self._may_nest and chains.problem.frequencies == "nested" and k > 2
            nodes = k // 2 + 1 if nested else 1
            locus, pooled = genotypes.allele_loci(), genotypes.allele_counts() + 1.0
            pooled /= np.bincount(locus, pooled)[locus]
            self.ancestral = chains.keep("ancestral", nodes, alleles, fill=pooled)
            self._ancestral_average = Average(
                chains, "ancestral", self.ancestral[0], _AVERAGE_EVERY
            )
            if nested:
                self.node_fst = Walk(
                    chains, "node_drift", prior, start, nodes, shared=False, jobs=jobs, drift=True
                )
            base, concentration, walk = self.ancestral, self.fst.value, self.fst
        else:
            base, concentration, walk = table(1, alleles, fill=1), lambda_, self.lambda_  # type: ignore[assignment]
        whole = star(self.offsets, self.counts, base, concentration, chains.power)
        self._compare_nodes: list[Step] = []
        self._start_bases: list[Step] = []
        if self.node_fst:
            depths = chains.keep("node_depths", nodes, fill=[0] + [-1] * (nodes - 1))
            links = chains.keep("cluster_nodes", k), chains.keep("node_parents", nodes, fill=-1)
            whole = whole._replace(tree=Tree(whole.tree.used, *links, depths, self.node_fst.value))
        self.tree = whole.tree
        self.models = [whole._replace(offsets=self.offsets_of(block)) for block in self.blocks]
        self._compare: list[Step] = []
        self._draw, self._update_ancestral, self._compare_lambda = [], [], []
        for job, model in enumerate(self.models):
            rng = chains.stream(f"frequencies{job}")
            self._draw.append(draw_step(rng, model, self.p, self.log_p))
            if walk:
                ratios = walk.ratios[job]
                self._compare.append(compare_concentrations.bind(model, walk.proposal, ratios))
            if self.correlated:
                self._start_bases.append(start_step(rng, model, lambda_))
                self._update_ancestral.append(base_step(rng, model, lambda_))
            if nodes_walk := self.node_fst:
                values = nodes_walk.proposal, nodes_walk.ratios[job]
                self._compare_nodes.append(compare_node_concentrations.bind(model, *values))
            if self.correlated and self.lambda_:
                lambdas = self.lambda_.proposal, lambda_, self.lambda_.ratios[job]
                self._compare_lambda.append(compare_lambdas.bind(model.offsets, base[0], *lambdas))

    def offsets_of(self, loci: slice) -> np.ndarray:
        return self.offsets[loci.start : loci.stop + 1]

    def start(self) -> None:
        """Fit the tree, its drift and its nodes' frequencies to the present counts."""
        if not self.correlated:
            return
        k, nodes, tree = self._chains.k, len(self.ancestral), self.tree
        shapes = [estimate_shape(one, nodes) for one in shared_drift(self.counts, self.offsets)]
        parents, depths, drifts = (np.transpose(each) for each in zip(*shapes, strict=True))
        self.fst.place(drifts[:k], self._step)
        if self.node_fst:
            self.node_fst.place(drifts[k:], self._step)
            tree.bases[...], tree.parents[...], tree.depths[...] = (
                parents[:k],
                parents[k:],
                depths[k:],
            )
            self.restored()
        self._chains.run(self._start_bases)

    def restored(self) -> None:
        self.tree.used[0] = (np.asarray(self.tree.depths) >= 0).sum(0).max()

    def update(self) -> None:
        chains = self._chains
        if chains.due(self._period):
            if self.correlated:
                chains.run(self._update_ancestral, chains.sweep // self._period)
                self.fst.update(self._compare)
            if self.node_fst and self.tree.used[0] > 1:
                self.node_fst.update(self._compare_nodes)
            if self.lambda_:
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


def _likeliest_lambda(genotypes: Genotypes) -> float:
    """The lambda that matches the pooled frequencies' homozygosity."""
    counts, locus, sizes = (
        genotypes.allele_counts(),
        genotypes.allele_loci(),
        np.diff(genotypes.allele_offsets),
    )
    seen = ((counts / np.bincount(locus, counts).clip(1)[locus]) ** 2).sum()
    sizes, loci = np.unique(sizes[sizes > 0], return_counts=True)
    tried = np.geomspace(_LEAST_HELD_LAMBDA, LAMBDA_MAX, 200)[:, None]
    return tried[np.abs(((tried + 1) / (sizes * tried + 1)) @ loci - seen).round(6).argmin(), 0]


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

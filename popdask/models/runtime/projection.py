"""Ancestry of new individuals, with a finished run's frequencies and alphas held fixed."""

import os
from dataclasses import replace

import numpy as np

from popdask.data.genotypes import MISSING, Genotypes
from popdask.lanes.arrays import WIDTH
from popdask.models.ancestry.base import MakePrior
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.priors.alpha import AlphaPrior
from popdask.models.problem import Problem, build_problems
from popdask.models.runtime.pack import Pack
from popdask.models.table import SINGLE_CLUSTER, Model, default_model
from popdask.settings.run import PRECISION, RunSettings

_DRAWS, _MOST_ROUNDS = 25, 8


class _Held(Frequencies):
    def update(self) -> None:
        pass

    def start(self) -> None:
        pass


class _Projection(Pack):
    _frequencies_type = _Held

    def __init__(self, problem: Problem, p: np.ndarray, alpha: np.ndarray) -> None:
        self._alpha, k = alpha, len(alpha)
        schedule = problem.first_schedule(k)
        super().__init__(problem, k, "fit", 0, replace(schedule, burnin=schedule.burnin + 20))
        self.frequencies.p[...] = p[..., None]
        if self.frequencies.log_p is not None:
            self.frequencies.log_p[...] = np.log(p)[..., None]
        self._clustered = False
        if problem.model.admixed:
            # With many loci, a chain that starts far from its ancestry may never arrive.
            self.ancestries[0].q[...] = _least_squares(problem.genotypes, p)[..., None]
        self.ancestries[0].start()

    def _prior_of(self, model: Model) -> MakePrior:
        def held(chains: object, rows: np.ndarray, *_: object) -> AlphaPrior:
            prior = AlphaPrior(self.chains, np.zeros(len(rows), int), 1)
            prior.log_alpha[...] = np.log(self._alpha)[:, None]
            return prior

        return held if model.admixed else super()._prior_of(model)


def _least_squares(genotypes: Genotypes, p: np.ndarray) -> np.ndarray:
    """(sample, cluster): rough ancestry, from each individual's own typed loci."""
    k, centre = p.shape[1], p.mean(1)
    contrasts, locus = p - centre[:, None], genotypes.allele_loci()
    found = np.empty((genotypes.num_individuals, k))
    for row, calls in zip(found, genotypes.calls, strict=True):
        seen = calls != MISSING
        weighted = contrasts * seen.sum(1)[locus, None]
        pull = contrasts[(calls + genotypes.allele_offsets[:-1, None])[seen]].sum(0)
        row[:] = np.linalg.solve(weighted.T @ contrasts + 0.1 * np.eye(k), pull - centre @ weighted)
    found = (found + 1 / k).clip(1e-3).round(3)
    return found / found.sum(1, keepdims=True)


def project(
    genotypes: Genotypes, run: Problem, p: np.ndarray, alpha: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mean (sample, cluster), and (draw, sample, cluster) from the posterior of ancestry.

    `p` is (allele, cluster). An allele copy's probability is linear in it, so its posterior mean
    serves for the whole posterior.
    """
    settings = RunSettings(
        k=(len(alpha),),
        model=(default_model(None) if run.model.admixed else SINGLE_CLUSTER.name,),
        priors="structure",
        frequencies="independent",
        inbreeding=run.inbred and genotypes.seen_whole and genotypes.ploidy == 2,
        seed=seed,
    )
    (problem,) = build_problems(genotypes, settings).values()
    pack, draws = _Projection(problem, p.clip(1e-6), alpha), []
    pack.threads = os.cpu_count() or 1
    pack.advance(pack.chains.schedule.burnin)
    for _ in range(_MOST_ROUNDS):
        for _ in range(_DRAWS):
            pack.advance(-(-pack.chains.schedule.sweeps // _DRAWS))
            draws.append(pack.draw()["q"])
        means = pack.ancestries[0].q_average.mean()
        if means.std(0).max() / np.sqrt(WIDTH) < PRECISION:
            break
    return means.mean(0, float), np.concatenate(draws)

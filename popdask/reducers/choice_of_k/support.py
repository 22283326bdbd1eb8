"""popdask's rule for K: the largest whose newest cluster is real.

A cluster is real if it improves the fit by more than the best split of pure noise would, if
independent chains agree on it, and if it is more than a few individuals or a family. Each test
alone is fooled: the first by a misfit of the model, the second by chains that are stuck in one
chance split.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from popdask.data.components import degrees_of_freedom
from popdask.data.dosages import spread_loci
from popdask.data.heterozygosity import heterozygote_shortage
from popdask.data.linkage import redundancy
from popdask.reducers.analysis import Analysis, remembered
from popdask.reducers.choice_of_k.neighbours import Neighbours
from popdask.reducers.model_fit.artefacts import explained_by_groups, kin_clusters
from popdask.reducers.prediction.membership import predicted_q

REPRODUCIBILITY = 0.25, 0.5
"""What a cluster needs if sites, covariates or a large gain speak for it, and if nothing does."""
FEWEST_MEMBERS = 5
BEYOND = 2
"""A search ends this far past the last K that improved the fit."""
_MARGIN, _CHANCE_SPLIT, _CHANCE_EACH = 5.0, 20.0, 0.35
"""In log probability: what any split must gain; what chance gives a small group's best split; and
what it gives for each member of a large group."""
_MANY_LOCI = 3_000
_PER_REDUNDANCY = 7
"""How fast chance gains grow with whatever linkage remains among the loci."""


class Step(NamedTuple):
    """From the K tried before to this one."""

    k: int
    gain: float
    """The rise in mean log-likelihood for each new cluster, less the price of its frequencies."""
    bar: float
    """The gain that chance could give."""
    high_bar: float
    """The gain that chance could give if the chains do not show who was split."""
    reproducibility: float
    needed: float
    """The reproducibility that chance could give."""
    large: int
    """How many clusters have more than a few members, and are not one family."""

    @property
    def fits_better(self) -> bool:
        return self.gain > self.bar

    @property
    def real(self) -> bool:
        return self.fits_better and self.reproducibility > self.needed

    @property
    def promising(self) -> bool:
        """Whether a larger K may yet be real. Below the true K, chains merge different
        populations."""
        return self.real or self.gain > self.high_bar

    @property
    def doubtful(self) -> bool:
        """Whether longer chains could change `real`."""
        near = (
            0.7 * self.bar < self.gain < 1.4 * self.bar,
            abs(self.reproducibility - self.needed) < 0.1,
        )
        passed = (self.fits_better, self.reproducibility > self.needed)
        return any(near) and all(a or b for a, b in zip(near, passed, strict=True))


@remembered
def steps(analysis: Analysis, model: str) -> list[Step]:
    """Empty if the store lacks the genotypes or the draws."""
    ks, problem = analysis.ks(model), analysis.store.problems.get(model)
    if problem is None or any(
        "reproducibility" not in analysis.chains(model, k).attrs for k in ks[1:]
    ):
        return []
    freedom, found = degrees_of_freedom(problem.genotypes), []
    # With very many loci, chains keep the leading component of the noise. It gains 1 a member.
    overfit = freedom / (freedom + _MANY_LOCI)
    linked = 1 + _PER_REDUNDANCY * redundancy(problem.genotypes)
    # The upper quartile, so that stuck chains do not count against their K.
    likelihood = {
        k: np.quantile(analysis.finished[model, k]["log_likelihood_mean"], 0.75) for k in ks
    }
    for before, k in pairwise(ks):
        fits = analysis.fit(model, before), analysis.fit(model, k)
        rise = max(likelihood[k] - max(likelihood[n] for n in ks if n < k), 0) / (k - before)
        agreement = analysis.chains(model, k).attrs["reproducibility"]
        coarse, fine = (fit.major.q.to_numpy() for fit in fits)
        contrast = np.linalg.svd(
            fine - coarse @ np.linalg.lstsq(coarse, fine)[0], full_matrices=False
        )[0][:, 0]
        involved = 1 / (contrast**4).sum()
        explained, parameters = _explained(analysis, model, k, contrast)
        chance = max(agreement, _CHANCE_EACH) * involved, np.abs(contrast).sum() ** 2 * overfit
        bar = _MARGIN + (1 - explained) * linked * max(_CHANCE_SPLIT, *chance)
        bar += explained * np.log(2) * min(parameters, involved)
        gain = _gain(ratio := 1 + 2 * rise / freedom, freedom)
        if gain > bar:
            gain = _gain(max(ratio / _inflation(analysis, model)(coarse, contrast), 1), freedom)
        least, most = REPRODUCIBILITY
        needed = least if gain > 2 * bar else max(most - explained, least)
        bars = float(bar), max(1.5 * bar, overfit * len(fine))
        large = large_clusters(fine)
        if gain > bar:
            large[list(kin_clusters(analysis, model, k))] = False
        found.append(Step(k, float(gain), *bars, agreement, needed, int(large.sum())))
    return found


def _gain(ratio: float, freedom: float) -> float:
    """The log Bayes factor of groups whose frequencies differ `ratio` times as much as sampling
    explains."""
    return freedom / 2 * (ratio - 1 - np.log(ratio))


@remembered
def _inflation(analysis: Analysis, model: str) -> Callable[[np.ndarray, np.ndarray], float]:
    """How much the variance along a contrast is raised by what is no population: by neighbours,
    and by inbreeding that is too mild to have been modelled."""
    problem, sites = analysis.store.problems[model], analysis.labels()
    genotypes = problem.genotypes
    if genotypes.num_individuals < 2 * FEWEST_MEMBERS or spread_loci(genotypes, 2).sum() < 2:
        return lambda *_: 1.0
    shortage = None if problem.inbred else heterozygote_shortage(genotypes)
    own = 1 + max(shortage.inbreeding, 0) if shortage else 1.0
    neighbours = Neighbours(genotypes, None if sites is None else sites[genotypes.samples.index])
    return lambda *arrays: own * neighbours.inflation(*arrays)


def large_clusters(q: np.ndarray) -> np.ndarray:
    """Which clusters are the main ancestry of more than a few. A tiny study needs fewer."""
    members = np.bincount(q.argmax(1), minlength=q.shape[1])
    return members >= np.clip(members.mean() / 2, 3, FEWEST_MEMBERS)


def _explained(analysis: Analysis, model: str, k: int, contrast: np.ndarray) -> tuple[float, int]:
    """The share of a contrast that covariates or sites explain, and their free parameters.

    There are far fewer ways to split sites than individuals, so chance gains less by it.
    """
    problem, sites = analysis.store.problems[model], analysis.labels()
    if problem.design:
        predicted = predicted_q(analysis, model, analysis.fit(model, k).major).to_numpy()
        fitted = predicted @ np.linalg.lstsq(predicted, contrast)[0]
        return float(fitted @ fitted), 3 * len(problem.design.names)
    if sites is None or problem.variant:
        return 0.0, 0
    return float(explained_by_groups(contrast, sites)[0]), sites.nunique()


def chosen_k(first: int, found: list[Step]) -> int:
    """The largest K whose step is real and adds a large cluster. `first` is the smallest K
    tried."""
    best, large = first, first
    for step in found:
        if step.real and step.large > large:
            best, large = step.k, step.large
    return best

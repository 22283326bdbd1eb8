"""A pack whose lanes are the rungs of a ladder, made by wrapping the parts of a plain pack."""

from functools import partial

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import Table, flat
from popdask.lanes.dirichlet import FLOOR
from popdask.lanes.kernel import Kernel
from popdask.lanes.maths import exp
from popdask.lanes.vector import maximum
from popdask.models.ancestry.base import MakePrior
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.problem import Problem
from popdask.models.runtime.chains import Chains, Part, in_turn
from popdask.models.runtime.pack import Pack
from popdask.models.schedule import Schedule
from popdask.models.table import Model, load
from popdask.models.tempering.reference_prior import DriftReference, ReferencePrior
from popdask.models.tempering.rungs import Ladder

_LONGEST_PERIOD = 3


class _Chains(Chains):
    needs_likelihood, stationary = True, False

    def period(self, terms: float) -> int:
        # A ladder's error comes mostly from how slowly the hyperparameters follow the swaps.
        return min(super().period(terms), _LONGEST_PERIOD)


class _Frequencies(Frequencies):
    _extra_fst_terms = 1
    _may_nest = False  # a tree that is fitted to the data has no evidence of its own

    def __init__(self, chains: Chains, genotypes: Genotypes, with_logs: bool) -> None:
        super().__init__(chains, genotypes, with_logs=True)
        # Samplers that read log P apply the power themselves.
        power = flat(self.log_p), chains.power, flat(self.p)
        self._temper = in_turn() if with_logs else _temper.bind(*power)
        self.reference = None
        if self.correlated and chains.k > 1:
            # The force to be resisted grows with the number of free frequencies.
            free = max(genotypes.num_alleles - genotypes.num_loci, 1)
            self.reference = DriftReference(chains, self.fst, float(free))
            self._compare.append(self.reference.compare_proposal)

    def update(self) -> None:
        super().update()
        self._temper()


class _Alphas(Part):
    """A prior on admixture, with the reference prior in its place for some individuals."""

    def __init__(self, make: MakePrior, chains: Chains, rows: np.ndarray, counts: Table, _: object):
        self._chains, self.reference = chains, ReferencePrior(chains, counts)
        self._prior = prior = make(chains, rows, self.reference.model_counts, None)
        self.alpha, self.group = self.reference.follow(prior.alpha, prior.group)
        self.exponentiate = in_turn(prior.exponentiate, self.reference.blend)

    def update(self) -> None:
        self.reference.mask()
        self._prior.update()
        self.moved_at = self._chains.sweep


class _Labels(Part):
    """Likewise for a prior on labels."""

    def __init__(self, make: MakePrior, chains: Chains, rows: np.ndarray, fit: Table, q: Table):
        self.reference = ReferencePrior(chains, q)
        self._prior = prior = make(chains, rows, fit, self.reference.model_counts)
        draw = prior.draw_step(*self.reference.follow(prior.weights, prior.group))
        self.labels, self.start = prior.labels, in_turn(self.reference.blend, draw)

    def update(self) -> None:
        self.reference.mask()
        self._prior.update_weights()
        self.start()


class TemperedPack(Pack):
    _chains_type, _frequencies_type = _Chains, _Frequencies
    frequencies: _Frequencies

    def __init__(self, problem: Problem, k: int, role: str, index: int, schedule: Schedule) -> None:
        super().__init__(problem, k, role, index, schedule)
        (ancestry,) = self.ancestries
        references = ancestry.prior.reference if k > 1 else None, self.frequencies.reference
        self._parts.append(Ladder(self.chains, self.frequencies, ancestry, *references))

    def _prior_of(self, model: Model) -> MakePrior:
        wrapper = _Alphas if model.admixed else _Labels
        return partial(wrapper, load(model.prior)) if self.chains.k > 1 else load(model.prior)

    def _record(self) -> None:
        """Only the ladder's own sums are wanted."""


@Kernel
def _temper(log_p: Table, power: Table, p: Table) -> None:
    for j in range(len(p)):
        p[j] = maximum(exp(log_p[j] * power[0]), FLOOR)

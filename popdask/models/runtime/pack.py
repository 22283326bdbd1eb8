"""A pack: sixteen chains of one model, composed from its parts and run in lockstep."""

from collections.abc import Mapping

import numpy as np

from popdask.errors import StoreError
from popdask.lanes.arrays import WIDTH, Table, flat, lanes_first
from popdask.lanes.kernel import Kernel
from popdask.lanes.vector import doubles
from popdask.models.ancestry.base import AncestryModel, MakePrior
from popdask.models.ancestry.migrants import Migrants
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.problem import Problem
from popdask.models.runtime.chains import Chains, Part
from popdask.models.runtime.held_out import HeldOut
from popdask.models.runtime.start import clustered_start, wants_clustered_start
from popdask.models.schedule import Schedule
from popdask.models.table import SINGLE_CLUSTER, Model, load
from popdask.models.variables import ROLES

SAMPLER_VERSION = 2
"""Saved in every checkpoint. It rises when the state's tables change their names or meanings."""


class Pack:
    """Chains `16 * index` to `16 * index + 15` of a problem at one K.

    A sweep updates the frequencies given the allele counts, then each ancestry part, which leaves
    new counts. The draws depend on the seed and the arguments alone: not on the processor, the
    number of threads, or how the sweeps are cut into calls.
    """

    _chains_type, _frequencies_type = Chains, Frequencies

    def __init__(self, problem: Problem, k: int, role: str, index: int, schedule: Schedule) -> None:
        self.chains = chains = self._chains_type(problem, k, role, index, schedule)
        self._names = problem.variables(k, role)
        genotypes, fold = problem.genotypes, ROLES[role].fold
        if fold is not None:
            genotypes = genotypes.take_loci(problem.split_loci()[fold])
        model = problem.model if k > 1 else SINGLE_CLUSTER
        self.frequencies = self._frequencies_type(chains, genotypes, with_logs=not model.admixed)
        governed, data = problem.origins.governed(k), (chains, genotypes, self.frequencies)
        self.ancestries: list[AncestryModel] = []
        if not governed.all():
            rows = np.flatnonzero(~governed)
            self.ancestries.append(load(model.ancestry.sampler)(*data, rows, self._prior_of(model)))
        if governed.any():
            self.ancestries.append(Migrants(*data, np.flatnonzero(governed)))
        self._parts: list[Part] = [self.frequencies, *self.ancestries]
        self._parts += [part for ancestry in self.ancestries for part in ancestry.likelihoods]
        if fold is not None:
            held_out = problem.genotypes.take_loci(problem.split_loci()[1 - fold])
            self._parts.append(HeldOut(chains, held_out, self.ancestries))
        self._likelihood = chains.keep("log_likelihood", 3, dtype=np.float64)
        terms = tuple(flat(ancestry.log_likelihoods) for ancestry in self.ancestries)
        self._record_likelihood = record_likelihood.bind(terms, self._likelihood, int)
        self._genotypes = genotypes
        self._clustered = wants_clustered_start(chains)
        for ancestry in () if self._clustered else self.ancestries:
            ancestry.start()

    def _prior_of(self, model: Model) -> MakePrior:
        return load(model.prior)

    @property
    def sweep(self) -> int:
        """Sweeps done, burn-in included."""
        return self.chains.sweep

    @property
    def threads(self) -> int:
        """How many cores the pack may use. It helps only when there are several blocks of loci."""
        return self.chains.threads

    @threads.setter
    def threads(self, count: int) -> None:
        self.chains.threads = max(1, min(count, len(self.frequencies.blocks)))

    def advance(self, sweeps: int) -> None:
        chains = self.chains
        if self._clustered and sweeps and not chains.sweep:
            # Not done on creation, so that a pack which is restored does not pay for it.
            labels = clustered_start(chains, self._genotypes)
            for ancestry in self.ancestries:
                ancestry.start(labels)
        if sweeps and not chains.sweep and chains.burnin:
            self.frequencies.start()
        for sweep in range(chains.sweep + 1, chains.sweep + sweeps + 1):
            for part in self._parts:
                part.update()
            if chains.kept >= 0:
                self._record()
            chains.set_sweep(sweep)

    def _record(self) -> None:
        if self.chains.kept == 0:
            self._likelihood.fill(0)
        self._record_likelihood(self.chains.kept + 1)
        for part in self._parts:
            part.record()

    def draw(self) -> dict[str, np.ndarray]:
        """The variables that are stored draw by draw, as of the last kept sweep, lanes first."""
        found = {
            "q": self._by_individual([lanes_first(part.q) for part in self.ancestries]),
            "log_likelihood": np.array(self._likelihood[0]),
        }
        for part in self._parts:
            found |= part.draw()
        if broken := [name for name, values in found.items() if not np.isfinite(values).all()]:
            raise ArithmeticError(
                f"{broken[0]} became infinite or undefined at sweep {self.sweep}. "
                "This is a bug in popdask."
            )
        return {name: values for name, values in found.items() if name in self._names}

    def means(self) -> dict[str, np.ndarray]:
        """The variables that summarise the kept sweeps so far, lanes first."""
        _, mean, squares = np.array(self._likelihood)
        found = {
            "q_mean": self._by_individual([part.q_average.mean() for part in self.ancestries]),
            "log_likelihood_mean": mean,
            "training_log_likelihood": mean,
            "log_likelihood_variance": squares / max(self.chains.kept - 1, 1),
        }
        for part in self._parts:
            found |= part.means()
        return {name: values for name, values in found.items() if name in self._names}

    def _by_individual(self, values: list[np.ndarray]) -> np.ndarray:
        shape = WIDTH, self.chains.problem.genotypes.num_individuals, self.chains.k
        out = np.empty(shape, np.float32)
        for ancestry, rows in zip(self.ancestries, values, strict=True):
            out[:, ancestry.rows] = rows
        return out

    def state(self) -> dict[str, np.ndarray]:
        """All that the next sweeps depend on. These are the pack's own arrays, not copies."""
        tables = {name: np.asarray(values) for name, values in self.chains.state.items()}
        return tables | {"sweep": np.array(self.sweep), "sampler": np.array(SAMPLER_VERSION)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from the `state` of a pack made with the same arguments."""
        if (version := int(state.get("sampler", 1))) > SAMPLER_VERSION:
            raise StoreError("A later popdask began these chains. Upgrade to continue them.")
        for name, values in self.chains.state.items():
            # What only a later version keeps is its tuning, which may start afresh.
            if name in state or version == SAMPLER_VERSION:
                values[...] = state[name].reshape(values.shape)
        self.frequencies.restored()
        self.chains.set_sweep(int(state["sweep"]))


def make_pack(
    problem: Problem, k: int, role: str = "fit", index: int = 0, schedule: Schedule | None = None
) -> Pack:
    return load(ROLES[role].sampler)(problem, k, role, index, schedule or problem.first_schedule(k))


@Kernel
def record_likelihood(terms: tuple[Table, ...], moments: Table, count: int) -> None:
    """Add up the log-likelihood, and update its mean and sum of squares by Welford's method."""
    value = doubles(0.0)
    for part in terms:
        for j in range(len(part)):
            value += part[j]
    change = value - moments[1]
    moments[0] = value
    moments[1] += change / count
    moments[2] += change * (value - moments[1])

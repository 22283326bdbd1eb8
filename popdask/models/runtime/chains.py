"""What all parts of a model share: the clock, random streams, the state's registry and threads."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from popdask.lanes.arrays import Table, flat, lanes_first, table
from popdask.lanes.kernel import Kernel, Step
from popdask.lanes.random import stream
from popdask.models import cost
from popdask.models.origins import NO_HOME
from popdask.models.problem import Problem
from popdask.models.schedule import Schedule

_EAGER_SWEEPS = 40


class Chains:
    """Sixteen chains of one model at one K.

    Burn-in has two phases. In its first quarter the parts are `holding` their hyperparameters at
    values that favour structure, because updating them before clusters have formed can trap a
    chain on a plateau without any. Then they are released, and step sizes adapt. Kept sweeps
    neither hold nor adapt, so they are exact MCMC.
    """

    stationary = True
    """Whether a lane keeps to one distribution, so that its moves can be fitted to that."""

    def __init__(self, problem: Problem, k: int, role: str, index: int, schedule: Schedule) -> None:
        self.problem, self.settings, self.k = problem, problem.settings, k
        self.state: dict[str, Table] = {}
        self.step_sizes: list[Table] = []
        self.threads = 1
        self.schedule, self.burnin = schedule, schedule.burnin_ends(0)
        """The first round's."""
        self.release = self.burnin // 4
        self._identity = f"{problem.name}/{k}/{role}/{index}"
        self._pool: tuple[int, ThreadPoolExecutor] | None = None
        self.power = self.keep("power", 2, fill=[1, 0])
        """See `Multinomials.power`. Plain chains leave it at (1, 0), the posterior itself."""
        self.set_sweep(0)

    def set_sweep(self, sweep: int) -> None:
        self.sweep = sweep
        self.kept = sweep - self.schedule.burnin_ends(sweep)
        """Kept sweeps of this round before this one; negative during a burn-in."""
        self.holding = sweep < self.release
        age = sweep if self.holding else sweep - self.release
        self.adaptation = 0.0 if self.kept >= 0 else (1 + age / 4) ** -0.5
        self.eager = self.kept < 0 and age < _EAGER_SWEEPS
        """Just after the start and the release, periodic updates run on every sweep."""

    @contextmanager
    def rehearsing(self, sweep: int) -> Iterator[None]:
        """Let parts be updated before the first sweep, as if it were early in a burn-in."""
        self.sweep, self.holding, self.eager, self.adaptation = sweep, False, True, 0.2
        yield
        self.set_sweep(0)

    def homes_at_start(self) -> np.ndarray:
        """Each individual's given cluster if it starts there, or else `NO_HOME`."""
        origins = self.problem.origins
        placed = origins.governed(self.k) | self.settings.start_at_pop_info
        return np.where(placed, origins.home(self.k), NO_HOME)

    def period(self, terms: float) -> int:
        return cost.period(self.problem, self.k, terms)

    @property
    def needs_likelihood(self) -> bool:
        return self.kept >= 0

    def due(self, period: int, phase: int = 0) -> bool:
        """Whether to run a periodic update on this sweep."""
        return self.sweep % period == phase % period or self.eager

    def keep(
        self, name: str, *shape: int, fill: ArrayLike = 0, dtype: DTypeLike = np.float32
    ) -> Table:
        """A table that carries over from sweep to sweep, and so is saved in checkpoints."""
        assert name not in self.state, name
        self.state[name] = table(*shape or (1,), fill=fill, dtype=dtype)
        return self.state[name]

    def step_size(self, name: str, *shape: int, fill: float) -> Table:
        self.step_sizes.append(self.keep(f"{name}_step", *shape, fill=fill))
        return self.step_sizes[-1]

    def seed(self, name: str) -> np.random.SeedSequence:
        digest = hashlib.sha256(f"{self.problem.seed}/{self._identity}/{name}".encode()).digest()
        return np.random.SeedSequence(int.from_bytes(digest))

    def stream(self, name: str) -> Table:
        """A random stream of its own, so that steps may run in any order or side by side."""
        rng = self.keep(f"{name}_rng", 4, dtype=np.int32)
        rng[...] = stream(self.seed(name))
        return rng

    def run(self, jobs: Sequence[Step], *arguments: Any) -> None:
        """Run jobs that write to no common memory, on several threads if the pack may use them."""
        if self.threads == 1 or len(jobs) == 1:
            for job in jobs:
                job(*arguments)
            return
        if self._pool is None or self._pool[0] != self.threads:
            self._pool = self.threads, ThreadPoolExecutor(self.threads - 1)
        waiting = list(jobs)

        def work() -> None:
            while True:
                try:
                    job = waiting.pop()
                except IndexError:
                    return
                job(*arguments)

        others = [self._pool[1].submit(work) for _ in range(self.threads - 1)]
        work()
        for other in others:
            other.result()


def in_turn(*steps: Step) -> Step:
    """One job made of several steps."""

    def job() -> None:
        for step in steps:
            step()

    return job


@Kernel
def accumulate(values: Table, total: Table) -> None:
    for j in range(len(values)):
        total[j] += values[j]


@Kernel
def add_parts(parts: Table, out: Table) -> None:
    """Overwrite `out` with the sum of `parts` over its first axis."""
    for j in range(len(out)):
        out[j] = parts[0, j]
    for part in range(1, len(parts)):
        for j in range(len(out)):
            out[j] += parts[part, j]


def parts_of(total: Table, count: int) -> tuple[Table, Step]:
    """Tables for `count` jobs to fill, and the step that then adds them up into `total`."""
    if count == 1:
        return total[None], in_turn()
    parts = table(count, *total.shape[:-1], dtype=total.dtype)
    return parts, add_parts.bind(parts.reshape(count, *flat(total).shape), flat(total))


class Average:
    """The mean of a table over kept sweeps: over all of them, or every `period`-th."""

    def __init__(self, chains: Chains, name: str, values: Table, period: int = 1) -> None:
        self._chains, self._period = chains, period
        self._total = chains.keep(f"{name}_total", *values.shape[:-1], dtype=np.float64)
        self._add = accumulate.bind(flat(values), flat(self._total))

    def record(self) -> None:
        if self._chains.kept == 0:
            self._total.fill(0)
        if self._chains.kept % self._period == 0:
            self._add()

    def mean(self, dtype: DTypeLike = np.float32) -> np.ndarray:
        mean = lanes_first(self._total, dtype)
        mean /= -(-max(self._chains.kept, 1) // self._period)
        return mean


class Part:
    """A piece of a model. It binds its kernels once, and `update` is its share of a sweep."""

    def update(self) -> None:
        """Draw this part's variables."""

    def record(self) -> None:
        """Add a kept sweep to the running means."""

    def draw(self) -> dict[str, np.ndarray]:
        """The current values of the variables that are stored draw by draw, lanes first."""
        return {}

    def means(self) -> dict[str, np.ndarray]:
        """The variables that summarise all kept sweeps, lanes first."""
        return {}

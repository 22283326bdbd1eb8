"""The model evidence, from a ladder whose 16 rungs are a pack's lanes.

The rung with power b targets the prior times Pr(X | Z, P)^b. Neighbouring rungs are compared with
P integrated out, which takes most of the noise out of their ratios. `reference_prior.py` gives each
rung's prior on ancestry.

With correlated frequencies, the lower rungs also take the ancestral frequencies to have given a
share of the pooled allele counts. That anchor holds them about as tightly as the posterior does, so
the ladder has less far to climb, and the lowest rung's evidence is still known in closed form.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logsumexp

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import WIDTH, Table, flat, table
from popdask.lanes.indexing import one_lane
from popdask.lanes.kernel import Kernel
from popdask.lanes.random import uniform
from popdask.models.ancestry.base import AncestryModel
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.frequencies.multinomial import compare_powers
from popdask.models.runtime.chains import Chains, Part
from popdask.models.tempering.reference_prior import DriftReference, ReferencePrior
from popdask.settings.run import LAMBDA_MAX, RunSettings

_EXCHANGE_EVERY = 5
# Shares of the burn-in. Until the rungs spread out, all lanes are plain chains.
_OBSERVE_FROM, _SPREAD_AT = 0.3, 0.4
_RESPACE_AT = np.array([0.43, 0.46, 0.5, 0.55, 0.62, 0.7, 0.8, 0.92])
_PAIRS = WIDTH - 1


class _Rungs(NamedTuple):
    powers: np.ndarray
    lanes: np.ndarray
    """(rung,): the lane that holds it."""
    window: np.ndarray
    """(3, rung): since the last spacing, the exchanges and the sums of the gains up and down."""
    centre: np.ndarray
    """(rung,): a first guess at the log ratio of the next rung's evidence to this one's."""
    kept: np.ndarray
    """(3, rung): the sums of Bennett's weights up and down, and of the chance of a swap."""


class Ladder(Part):
    """Swaps neighbouring rungs, and estimates their ratios by Bennett's acceptance ratio.

    Even and odd pairs take turns, which carries a chain along the ladder instead of letting it
    diffuse. During burn-in the powers are spaced so that all neighbours differ equally.
    """

    def __init__(
        self,
        chains: Chains,
        frequencies: Frequencies,
        ancestry: AncestryModel,
        reference: ReferencePrior | None,
        drift: DriftReference | None,
    ) -> None:
        self._chains, self._ancestry, self._reference = chains, ancestry, reference
        genotypes, self._drift = chains.problem.genotypes, drift
        self._genotypes, self._frequencies = genotypes, frequencies
        self._powers = chains.keep("rung_powers", dtype=np.float64).view(np.ndarray)[0]
        lanes = chains.keep("rung_lanes", dtype=np.int32).view(np.ndarray)[0]
        self._powers[:] = np.float32(np.sin(np.linspace(0, np.pi / 2, WIDTH)) ** 2)
        lanes[:] = np.arange(WIDTH)
        self._fits = chains.keep("rung_fits", dtype=np.float64)
        sums = chains.keep("rung_sums", 7, dtype=np.float64).view(np.ndarray)
        self._rungs = rungs = _Rungs(self._powers, lanes, sums[:3], sums[3], sums[4:])
        self._others = chains.keep("neighbouring_powers", 2)
        self._gains = table(len(frequencies.models) + 2, 2, dtype=np.float64)
        self._compare = [
            compare_powers.bind(model, self._others, out)
            for model, out in zip(frequencies.models, self._gains, strict=False)
        ]
        if drift:
            self._compare.append(drift.compare_step(self._others, self._gains[-2]))
        if self._reference:
            self._compare_reference = self._reference.compare_step(self._others, self._gains[-1])
        self._respace_at = set(_RESPACE_AT * chains.burnin // _EXCHANGE_EVERY)
        self._set_powers = _set_powers.bind(rungs, chains.power, self._others)
        steps = tuple(map(flat, chains.step_sizes)) or (table(1),)
        self._exchange = exchange_rungs.bind(
            chains.stream("swaps"),
            rungs,
            self._gains,
            steps,
            table(2, dtype=np.float64),
            table(1),
            int,
            bool,
        )
        self._spread_at = int(_SPREAD_AT * chains.burnin)
        self._nearest = 1 / (genotypes.num_individuals * chains.k)

    def _spread(self) -> None:
        """Fit the references to the best chain so far, and start every rung from that chain."""
        if self._reference:
            self._reference.fit()
        if drift := self._drift:
            drift.fit()
        if self._frequencies.correlated:
            size = self._genotypes.allele_counts().sum() / self._genotypes.num_loci / self._chains.k
            concentration = np.asarray(self._frequencies.fst.value)
            self._chains.power[1] = (concentration / (concentration + size)).mean(axis=0)
        best = np.asarray(self._fits).argmax()
        for name, values in self._chains.state.items():
            if not name.startswith("rung_") and not name.endswith("_rng"):
                values[...] = values[..., best, None]
        self._set_powers()

    def update(self) -> None:
        chains = self._chains
        if chains.kept % _EXCHANGE_EVERY:
            return
        if chains.sweep < self._spread_at:
            if self._reference and chains.sweep >= _OBSERVE_FROM * chains.burnin:
                self._reference.observe(self._ancestry.q)
                self._fits += flat(self._ancestry.log_likelihoods).sum(axis=0)
            return
        if chains.sweep < self._spread_at + _EXCHANGE_EVERY:
            self._spread()
            return
        turn = chains.sweep // _EXCHANGE_EVERY
        if chains.kept == 0:
            self._rungs.kept[:] = 0
        chains.run(self._compare)
        if self._reference:
            self._compare_reference(turn)
        self._exchange(turn, chains.kept >= 0)
        if (
            chains.sweep < chains.burnin
            and turn in self._respace_at
            and self._rungs.window[0, 0] > 4
        ):
            self._respace()
        self._set_powers()
        if self._reference:
            self._reference.choose()

    def _respace(self) -> None:
        count, up, down = self._rungs.window[:, :_PAIRS]
        divergence = -(up + down) / count
        # The small addition keeps rungs apart where the ladder is flat, as it is at K = 1.
        along = np.append(0, np.cumsum(np.sqrt(np.maximum(divergence, 0)) + 0.05))
        # Rungs crowd towards both ends, so they are interpolated in log odds.
        odds = np.log((self._powers + self._nearest) / (1 - self._powers + self._nearest))
        shares = expit(np.interp(np.linspace(0, along[-1], WIDTH), along, odds))
        self._powers[1:-1] = (shares * (1 + 2 * self._nearest) - self._nearest)[1:-1].astype(
            np.float32
        )
        self._rungs.window[:] = 0

    def means(self) -> dict[str, np.ndarray]:
        up, down, swaps = self._rungs.kept[:, :_PAIRS]
        ratios = self._rungs.centre[:_PAIRS] + np.log(up) - np.log(down)
        anchor = float(self._chains.power[1, 0])
        lowest = (
            pooled_log_evidence(self._genotypes, self._chains.settings, anchor) if anchor else 0
        )
        if drift := self._drift:
            lowest += drift.lowest_log_mass()
        return {
            "log_evidence": np.array(lowest + ratios.sum()),
            "rung_power": self._powers.copy(),
            "rung_log_ratio": np.append(ratios, 0),
            "rung_swap_rate": np.append(swaps / -(-self._chains.kept // _EXCHANGE_EVERY), np.nan),
        }


@Kernel
def exchange_rungs(
    rng: Table,
    rungs: _Rungs,
    gains: Table,
    step_sizes: tuple[Table, ...],
    totals: Table,
    uniforms: Table,
    turn: int,
    kept: bool,
) -> None:
    """Record each pair's gains, and swap every other pair with probability min(1, exp(up + down)).

    `gains` is (part, 2): terms of each lane's log ratio at the rungs above and below to its own.
    Lanes keep their chains and trade rungs, and a rung takes its step sizes along.
    """
    _, lanes, window, centre, sums = rungs
    totals[0], totals[1], uniforms[0] = 0.0, 0.0, uniform(rng)
    for part in range(len(gains)):
        totals[0] += gains[part, 0]
        totals[1] += gains[part, 1]
    # The lane that held the rung when the gains were computed. The remainders keep a damaged
    # checkpoint from pointing outside the tables.
    low = lanes[0] % WIDTH
    for rung in range(_PAIRS):
        high = lanes[rung + 1] % WIDTH
        up, down = one_lane(totals)[low], one_lane(totals)[WIDTH + high]
        if not kept or not window[0, rung]:
            window[0, rung] += 1
            window[1, rung] += up
            window[2, rung] += down
            centre[rung] = (window[1, rung] - window[2, rung]) / (2 * window[0, rung])
        chance = math.exp(min(up + down, 0))
        if kept:
            sums[0, rung] += 1 / (1 + math.exp(min(centre[rung] - up, 700)))
            sums[1, rung] += 1 / (1 + math.exp(min(-centre[rung] - down, 700)))
            sums[2, rung] += chance
        if rung % 2 == turn % 2 and one_lane(uniforms)[rung] <= chance:
            lanes[rung], lanes[rung + 1] = high, low
            for table_ in step_sizes:
                steps = one_lane(table_)
                for j in range(0, len(table_) * WIDTH, WIDTH):
                    steps[j + low], steps[j + high] = steps[j + high], steps[j + low]
        low = high


@Kernel
def _set_powers(rungs: _Rungs, power: Table, others: Table) -> None:
    for rung in range(WIDTH):
        lane = rungs.lanes[rung] % WIDTH
        one_lane(power)[lane] = rungs.powers[rung]
        one_lane(others)[lane] = rungs.powers[min(rung + 1, _PAIRS)]
        one_lane(others)[WIDTH + lane] = rungs.powers[max(rung - 1, 0)]


def pooled_log_evidence(genotypes: Genotypes, settings: RunSettings, power: float) -> float:
    """log E[Pr(X | p)^power] for one population, p ~ Dirichlet(lambda), lambda fixed or not."""
    counts, sizes = genotypes.allele_counts(), np.diff(genotypes.allele_offsets)
    totals = np.diff(np.append(0, np.cumsum(counts))[genotypes.allele_offsets])
    counts, each = np.unique(counts, return_counts=True)
    (sizes, totals), loci = np.unique(
        [sizes[sizes > 0], totals[sizes > 0]], axis=1, return_counts=True
    )

    def at(value: float) -> float:
        by_allele = gammaln(value + power * counts) - gammaln(value)
        return (
            by_allele @ each
            - (gammaln(value * sizes + power * totals) - gammaln(value * sizes)) @ loci
        )

    if not settings.infer_lambda:
        return float(at(settings.lambda_))
    width = 1e-3
    logs = np.log(LAMBDA_MAX) - np.arange(width / 2, 15, width)
    return float(logsumexp([at(np.exp(x)) + x for x in logs]) + np.log(width / LAMBDA_MAX))

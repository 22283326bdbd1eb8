"""The model evidence from the ladders: its error, whether to trust it, and what follows from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, takewhile
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from popdask.reducers.analysis import Analysis, remembered

Doubt = Literal["", "too coarse", "too noisy", "missed structure"]

# benchmarks/evidence_trust.py is the experiment behind these limits.
MIN_SWAP_RATE = 0.05
MAX_ERROR = 1.0
_NO_GAIN, _CLEAR_GAIN = 3.0, 50.0
"""Over K = 1: in the evidence, and in the penalised likelihood of the median chain."""
TIE = 1.0
"""A spare cluster can cost almost no evidence, so a larger K must gain more than this."""
LEVEL = 0.9
_DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Estimate:
    """log Pr(data | model, K) from independent ladders."""

    ladders: np.ndarray
    """Each ladder's own estimate."""
    swap_rate: float
    """The lowest between any two neighbouring rungs of any ladder."""
    missed: bool = False
    """Whether the ladders found no structure where the plain chains found plenty."""

    @property
    def value(self) -> float:
        return float(self.ladders.mean())

    @property
    def error(self) -> float:
        return float(self.ladders.std(ddof=1) / np.sqrt(len(self.ladders)))

    @property
    def doubt(self) -> Doubt:
        """Why the estimate must not be used; empty if it may be. NaN fails every test."""
        if not self.swap_rate >= MIN_SWAP_RATE:
            return "too coarse"
        if not self.error <= MAX_ERROR:
            return "too noisy"
        return "missed structure" if self.missed else ""


@remembered
def estimates(analysis: Analysis) -> dict[tuple[str, int], Estimate]:
    """By (model, K), wherever two or more ladders have finished."""
    found = {
        key: Estimate(
            group["log_evidence"].to_numpy()[done],
            float(group["rung_swap_rate"].to_numpy()[done, :-1].min()),
        )
        for key, group in analysis.stored.items()
        if "ladder_done" in group.coords and (done := group["ladder_done"].to_numpy()).sum() > 1
    }
    return {key: replace(one, missed=_missed(analysis, found, *key)) for key, one in found.items()}


def _missed(analysis: Analysis, found: dict[tuple[str, int], Estimate], model: str, k: int) -> bool:
    """Ladders that all sit at F = 0 agree closely, swap well, and give the evidence of K = 1."""
    keys = (model, k), (model, 1)
    known = all(key in found and key in analysis.finished for key in keys)
    if not known or analysis.store.problems[model].frequencies == "independent":
        return False
    here, single = (float(analysis.finished[key]["penalised_likelihood"].median()) for key in keys)
    return here - single > _CLEAR_GAIN and found[keys[0]].value - found[keys[1]].value < _NO_GAIN


def planned(analysis: Analysis, model: str) -> list[int]:
    """The K at which the run asked for a model's evidence."""
    groups = analysis.stored.items()
    return sorted(k for (name, k), group in groups if name == model and "ladder_done" in group)


def trusted(analysis: Analysis, model: str) -> dict[int, Estimate]:
    found = {k: estimates(analysis).get((model, k)) for k in planned(analysis, model)}
    return {k: one for k, one in found.items() if one and not one.doubt}


def comparable(analysis: Analysis, model: str) -> dict[int, Estimate]:
    """The K that can be weighed against each other; none if a withheld K might be the best.

    Ladders are least reliable at needlessly large K. So the range may end before the first
    withheld K, if the evidence has stopped rising by then and no later estimate is higher.
    """
    ks, good = planned(analysis, model), trusted(analysis, model)
    leading = {k: good[k] for k in takewhile(good.__contains__, ks)}
    later = [estimates(analysis).get((model, k)) for k in ks[len(leading) :]]
    if not later:
        return leading
    if len(leading) < 2:
        return {}
    *earlier, last = leading.values()
    bar = max(one.value for one in earlier) + TIE
    return leading if all(one and one.value <= bar for one in (last, *later)) else {}


def posterior_over_k(by_k: dict[int, Estimate]) -> pd.DataFrame:
    """Under a uniform prior, with the interval that the Monte Carlo errors leave.

    Each error comes from a few ladders, so it is carried through by draws from Student's t.
    """
    rng = np.random.default_rng(0)
    draws = [e.value + e.error * rng.standard_t(len(e.ladders) - 1, _DRAWS) for e in by_k.values()]
    low, high = np.quantile(softmax(draws, axis=0), [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1)
    centre = softmax([one.value for one in by_k.values()])
    columns = {"posterior": centre, "posterior_low": low, "posterior_high": high}
    return pd.DataFrame(columns, pd.Index(list(by_k), name="k"))


def over_k(by_k: Sequence[Estimate]) -> tuple[float, float]:
    """The log evidence of a model with a uniform prior on these K, and its standard error."""
    values, errors = np.array([(one.value, one.error) for one in by_k]).T
    return float(logsumexp(values, b=1 / len(values))), float(
        np.hypot.reduce(softmax(values) * errors)
    )


@remembered
def evidence_table(analysis: Analysis) -> pd.DataFrame:
    """By model and K. An estimate that cannot be trusted is left out, and `doubt` says why."""
    columns = ["model", "k", "log_evidence", "log_evidence_error", "posterior", "posterior_low"]
    columns += ["posterior_high", "ladders", "lowest_swap_rate", "doubt"]
    rows = []
    for model in dict.fromkeys(model for model, _ in analysis.stored):
        good, weighed = trusted(analysis, model), comparable(analysis, model)
        shares = posterior_over_k(weighed).to_dict("index") if len(weighed) > 1 else {}
        for k in planned(analysis, model):
            row = {"model": model, "k": k, "doubt": "unfinished"}
            row["ladders"] = int(analysis.stored[model, k]["ladder_done"].sum())
            if one := estimates(analysis).get((model, k)):
                row |= {"lowest_swap_rate": one.swap_rate, "doubt": one.doubt}
            if k in good:
                row |= {"log_evidence": good[k].value, "log_evidence_error": good[k].error}
            rows.append(row | shares.get(k, {}))
    return pd.DataFrame(rows, columns=columns).set_index(["model", "k"])


def rivals(analysis: Analysis) -> Iterator[tuple[str, str]]:
    """Each LOCPRIOR model with its plain one, and each set of covariates with each smaller set."""
    problems = {n: p for n, p in analysis.store.problems.items() if "ladder" in p.roles}
    for name, problem in problems.items():
        if problem.location_names and (plain := problem.model.plain) in problems:
            yield name, str(plain)
    sizes = {name: len(p.design.names) for name, p in problems.items() if p.design}
    for smaller, larger in combinations(sorted(sizes, key=sizes.__getitem__), 2):
        if problems[smaller].model is problems[larger].model:
            yield larger, smaller


@remembered
def bayes_factors(analysis: Analysis) -> pd.DataFrame:
    """Natural logs, positive in favour of `model`: at each K above 1, and over `all` K."""
    rows = []
    for pair in rivals(analysis):
        sides = [trusted(analysis, model) for model in pair]
        shared = [k for k in sides[0] if k in sides[1]]
        spans = {str(k): [k] for k in shared if k > 1}
        ranges = [comparable(analysis, model) for model in pair]
        common = [k for k in ranges[0] if k in ranges[1]]
        peaks = [max(r, key=lambda k: r[k].value) for r in ranges if r]
        if spans and common and all(k in common for k in peaks):
            spans["all"] = common
        for name, ks in spans.items():
            (first, one), (second, other) = (over_k([side[k] for k in ks]) for side in sides)
            rows.append((*pair, name, first - second, float(np.hypot(one, other))))
    columns = ["model", "against", "k", "log_bayes_factor", "log_bayes_factor_error"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:3])

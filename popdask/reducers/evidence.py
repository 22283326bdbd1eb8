"""The model evidence from the ladders: its error, whether to trust it, and what follows from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from popdask.reducers.analysis import Analysis, remembered

Doubt = Literal["", "too coarse", "too noisy"]

# docs/evidence.md gives the experiment behind these limits.
MIN_SWAP_RATE = 0.05
MAX_ERROR = 1.0
LEVEL = 0.9
_DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Estimate:
    """log Pr(data | model, K) from independent ladders."""

    ladders: np.ndarray
    """Each ladder's own estimate."""
    swap_rate: float
    """The lowest between any two neighbouring rungs of any ladder."""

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
        return "" if self.error <= MAX_ERROR else "too noisy"


@remembered
def estimates(analysis: Analysis) -> dict[tuple[str, int], Estimate]:
    """By (model, K), wherever two or more ladders have finished."""
    return {
        key: Estimate(
            group["log_evidence"].to_numpy()[done],
            float(group["rung_swap_rate"].to_numpy()[done, :-1].min()),
        )
        for key, group in analysis.stored.items()
        if "ladder_done" in group.coords and (done := group["ladder_done"].to_numpy()).sum() > 1
    }


def planned(analysis: Analysis, model: str) -> list[int]:
    """The K at which the run asked for a model's evidence."""
    groups = analysis.stored.items()
    return sorted(k for (name, k), group in groups if name == model and "ladder_done" in group)


def trusted(analysis: Analysis, model: str) -> dict[int, Estimate]:
    found = {k: estimates(analysis).get((model, k)) for k in planned(analysis, model)}
    return {k: one for k, one in found.items() if one and not one.doubt}


def complete(analysis: Analysis, model: str) -> bool:
    """Whether every K has evidence to trust. Any K without it might be the best."""
    return 0 < len(trusted(analysis, model)) == len(planned(analysis, model))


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
        good = trusted(analysis, model)
        shares = posterior_over_k(good) if complete(analysis, model) and len(good) > 1 else None
        for k in planned(analysis, model):
            row = {"model": model, "k": k, "doubt": "unfinished"}
            row["ladders"] = int(analysis.stored[model, k]["ladder_done"].sum())
            if one := estimates(analysis).get((model, k)):
                row |= {"lowest_swap_rate": one.swap_rate, "doubt": one.doubt}
            if k in good:
                row |= {"log_evidence": good[k].value, "log_evidence_error": good[k].error}
            rows.append(row if shares is None else row | shares.loc[k].to_dict())
    return pd.DataFrame(rows, columns=columns).set_index(["model", "k"])


def rivals(analysis: Analysis) -> Iterator[tuple[str, str]]:
    """Each LOCPRIOR model with its plain one, and each set of covariates with each smaller set."""
    problems = {n: p for n, p in analysis.store.problems.items() if "ladder" in p.roles}
    for name, problem in problems.items():
        if problem.location_names and (plain := name.removesuffix("-locprior")) in problems:
            yield name, plain
    sizes = {name: len(p.design.names) for name, p in problems.items() if p.design}
    for smaller, larger in combinations(sorted(sizes, key=sizes.__getitem__), 2):
        if problems[smaller].model == problems[larger].model:
            yield larger, smaller


@remembered
def bayes_factors(analysis: Analysis) -> pd.DataFrame:
    """Natural logs, positive in favour of `model`: at each K above 1, and over `all` K tried."""
    rows = []
    for pair in rivals(analysis):
        sides = [trusted(analysis, model) for model in pair]
        shared = [k for k in sides[0] if k in sides[1]]
        spans = {str(k): [k] for k in shared if k > 1}
        if spans and all(complete(analysis, model) for model in pair):
            spans["all"] = shared
        for name, ks in spans.items():
            (first, one), (second, other) = (over_k([side[k] for k in ks]) for side in sides)
            rows.append((*pair, name, first - second, float(np.hypot(one, other))))
    columns = ["model", "against", "k", "log_bayes_factor", "log_bayes_factor_error"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:3])

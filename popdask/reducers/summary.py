"""One row of numbers for each model and K."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from popdask.reducers.analysis import Analysis, remembered
from popdask.reducers.choice_of_k.criteria import choices
from popdask.reducers.choice_of_k.crossvalidation import scores
from popdask.reducers.choice_of_k.evidence import evidence_table
from popdask.reducers.fit import Fit
from popdask.reducers.prediction.membership import correlation

R_LEVEL = 0.9


def r_posterior(fit: Fit) -> tuple[float, float, float]:
    """LOCPRIOR's r in the major mode: the mean and the ends of its 90% interval."""
    if "r" not in fit.group or fit.k == 1:
        return np.nan, np.nan, np.nan
    r = fit.major.draws("r").astype(float)
    low, high = r.quantile([(1 - R_LEVEL) / 2, (1 + R_LEVEL) / 2], skipna=False).values
    return float(r.mean()), float(low), float(high)


def unsettled(fit: Fit) -> list[str]:
    """The quantities that have not converged in the major mode."""
    checks = fit.major.convergence
    return checks["quantity"].values[~checks["settled"].values].tolist()


def converged(fit: Fit) -> bool | None:
    """None if the store has too few draws to tell."""
    return not unsettled(fit) if fit.major.convergence.sizes["quantity"] else None


def _likelihood(fit: Fit) -> dict[str, Any]:
    if "penalised_likelihood" not in fit.group:
        return {}
    values = fit.group["penalised_likelihood"]
    return {
        "log_likelihood": float(fit.group["log_likelihood_mean"].mean("chain", skipna=False)),
        "penalised_likelihood": float(values.mean("chain", skipna=False)),
        "penalised_likelihood_sd": float(values.std("chain", ddof=1)) if fit.size > 1 else np.nan,
    }


def _parameters(fit: Fit) -> dict[str, Any]:
    row: dict[str, Any] = {}
    if "r" in fit.group:
        row.update(zip(("r", "r_low", "r_high"), r_posterior(fit), strict=True))
    for name in ("alpha", "fst", "lambda", "recombination_rate"):
        if name in fit.group:
            meaningless = fit.k == 1 and name in ("alpha", "recombination_rate")
            row[name] = np.nan if meaningless else float(fit.major.mean(name).mean())
    return row


def _agreement(fit: Fit) -> dict[str, Any]:
    checks = fit.major.convergence
    judged = checks.sizes["quantity"] > 0
    return {
        "modes": len(fit.modes),
        "major_mode_chains": fit.major.size,
        "h_prime": fit.major.similarity if fit.k > 1 else np.nan,
        "relabelled_chains": fit.switched,
        "rhat": checks["rhat"].values.max() if judged else np.nan,
        "ess": checks["ess"].values.min() if judged else np.nan,
        "q_error": fit.major.q_error,
        "converged": converged(fit),
    }


def _predictions(analysis: Analysis, fit: Fit) -> dict[str, Any]:
    row = {}
    if "beta" in fit.group and fit.model in analysis.store.problems:
        names = ("correlation", "correlation_low", "correlation_high")
        row = dict(zip(names, correlation(analysis, fit.model, fit.major), strict=True))
    if score := scores(analysis).get((fit.model, fit.k)):
        row |= {"validation_score": score.value, "validation_score_error": score.error}
    return row


COLUMNS: list[Callable[[Fit], dict[str, Any]]] = [_likelihood, _parameters, _agreement]


@remembered
def summary_table(analysis: Analysis) -> pd.DataFrame:
    """The table by model and K. A group with no finished chain has only its counts."""
    rank = {model: place for place, model in enumerate(analysis.models)}
    rows = []
    for model, k in sorted(analysis.stored, key=lambda key: (rank.get(key[0], len(rank)), *key)):
        row = {"model": model, "k": k, "chains": 0, "unfinished": analysis.unfinished(model, k)}
        if (model, k) in analysis.finished:
            fit = analysis.fit(model, k)
            row["chains"] = fit.size
            for columns in COLUMNS:
                row |= columns(fit)
            row |= _predictions(analysis, fit)
        rows.append(row)
    table = pd.DataFrame(rows).set_index(["model", "k"])
    if len(evidence := evidence_table(analysis)):
        table = table.join(evidence[["log_evidence", "log_evidence_error", "posterior"]])
    return table


def criteria_table(analysis: Analysis, model: str) -> pd.DataFrame:
    """Every criterion's value at each K of a model, with its standard error if it has one."""
    table = pd.DataFrame(index=pd.Index(analysis.ks(model), name="k"))
    for choice in choices(analysis, model):
        table[choice.name] = choice.values.to_series()
        if choice.error is not None:
            table[f"{choice.name}_error"] = choice.error.to_series()
        for name, values in choice.others.items():
            table[name] = values.to_series()
    return table


def preference_table(analysis: Analysis) -> pd.DataFrame:
    """The K that each criterion prefers for each model, or why it has no answer."""
    rows = [
        {"model": model, "criterion": choice.name, "k": choice.k, "note": choice.why}
        for model in analysis.originals
        for choice in choices(analysis, model)
    ]
    table = pd.DataFrame(rows, columns=["model", "criterion", "k", "note"])
    return table.astype({"k": float}).set_index(["model", "criterion"])

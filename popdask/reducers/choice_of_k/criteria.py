"""The criteria for K. Each is a function from an analysis and a model to a list of `Choice`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr

from popdask.errors import span
from popdask.reducers.alignment.switching import MIN_DRAWS
from popdask.reducers.analysis import Analysis, remembered
from popdask.reducers.choice_of_k import evidence
from popdask.reducers.choice_of_k.crossvalidation import scores, unbeaten_ks
from popdask.reducers.choice_of_k.support import chosen_k, steps
from popdask.reducers.convergence import effective_size
from popdask.reducers.fit import Fit

TIE = 2.0
"""Log-likelihoods closer than this are equal, however small their Monte Carlo error."""
_OWN_SPREAD = 4
"""A mode of fewer chains borrows the spread within all modes."""
DOMINANCE = 0.5
"""Puechmaille's threshold: a cluster counts if it has more than this share of some site."""
_CLEAR_DOMINANCE = 0.7
"""At K = 2 with no structure every site is near one half, and noise alone makes a count of two."""
COUNTS: dict[str, tuple[Callable[[np.ndarray], float], str]] = {
    "MedMeaK": (np.median, "mean"),
    "MaxMeaK": (np.max, "mean"),
    "MedMedK": (np.median, "median"),
    "MaxMedK": (np.max, "median"),
}


@dataclass(frozen=True, kw_only=True)
class Choice:
    """One criterion's view of one model."""

    name: str
    """Its column in tables."""
    values: xr.DataArray
    """Along `k`; NaN where undefined."""
    k: float | None
    """The K that it prefers; None if it has no answer."""
    why: str = ""
    """Why it has no answer, or why some values are undefined."""
    error: xr.DataArray | None = None
    points: dict[int, np.ndarray] = field(default_factory=dict)
    """For each K, the value from each chain."""
    others: dict[str, xr.DataArray] = field(default_factory=dict)
    """Further columns for the table."""
    decisive: bool = False
    """Whether the verdict may rest on it. It must be able to choose K = 1."""
    tied: tuple[int, ...] = ()
    """Larger K that do as well as `k`, within the noise."""
    firm: bool = True
    """Whether its answer is any reason to doubt K = 1."""


def along_k(values: dict[int, float]) -> xr.DataArray:
    return xr.DataArray(np.array(list(values.values()), float), {"k": list(values)}, "k")


def tied_for_best(values: xr.DataArray, error: xr.DataArray, tie: float = TIE) -> list[int]:
    """The K that no other beats by more than `tie` and by more than two standard errors.

    A vast error must not decide: so each K is held against every other, not only the highest,
    and its own error counts for no more than its rival's.
    """
    value, spread = values.to_numpy(), error.fillna(0).to_numpy()
    margin = np.maximum(tie, 2 * np.hypot(spread, np.minimum.outer(spread, spread)))
    beaten = (value - value[:, None] > margin).any(1) | np.isnan(value)
    return sorted(values["k"].values[~beaten].tolist())


def delta_k(mean: xr.DataArray, sd: xr.DataArray) -> xr.DataArray:
    """Evanno's statistic as Structure Harvester computes it, along `k`.

    NaN at a K that lacks a neighbour, or whose chains do not differ.
    """
    below, above = (mean.reindex(k=mean["k"].values + step).values for step in (-1, 1))
    return abs(above - 2 * mean + below) / sd.where(sd >= 1e-7)


def site_peaks(q: xr.DataArray, sites: pd.Series) -> xr.Dataset:
    """For each chain and cluster, the highest `mean` and `median` ancestry at any site."""
    values = q.transpose("sample", "chain", "cluster").to_numpy()
    labels = sites[q["sample"].values].to_numpy()
    by_site = pd.DataFrame(values.reshape(len(values), -1)).groupby(labels)
    peaks = {name: by_site.agg(name).to_numpy().max(0) for name in ("mean", "median")}
    return xr.Dataset(
        {
            name: (("chain", "cluster"), peak.reshape(values.shape[1:]))
            for name, peak in peaks.items()
        }
    )


def best_solution_likelihood(fit: Fit) -> tuple[float, float]:
    """The penalised likelihood of the fit's best mode, and its Monte Carlo standard error.

    A mean over all chains would punish a K for the chains that got stuck. The best mode is the one
    with the highest lower bound, so that a lone chain does not win by luck.
    """
    modes = [mode.group["penalised_likelihood"].to_numpy() for mode in fit.modes]
    residuals = np.concatenate([values - values.mean() for values in modes])
    if fit.size > len(modes):
        sd = np.sqrt((residuals**2).sum() / (fit.size - len(modes)))
    elif "log_likelihood" in fit.group and fit.group.sizes["draw"] >= MIN_DRAWS:
        variance = fit.major.likelihood("log_likelihood_variance")
        effective = effective_size(fit.major.group["log_likelihood"].to_numpy())
        sd = np.sqrt((variance + variance**2 / 2) / effective)
    else:
        sd = np.std(modes, ddof=1) if fit.size > 1 else 0.0
    estimates = [
        (float(v.mean()), float((v.std(ddof=1) if len(v) >= _OWN_SPREAD else sd) / np.sqrt(len(v))))
        for v in modes
    ]
    return max(estimates, key=lambda estimate: estimate[0] - 2 * estimate[1])


def _penalised_by_chain(analysis: Analysis, model: str) -> dict[int, np.ndarray]:
    groups = {
        k: analysis.finished[model, k].get("penalised_likelihood") for k in analysis.ks(model)
    }
    return {k: v.to_numpy() for k, v in groups.items() if v is not None and v.notnull().all()}


def supported_clusters(analysis: Analysis, model: str) -> list[Choice]:
    if not (found := steps(analysis, model)):
        return []
    first = analysis.ks(model)[0]
    rows = [(np.nan,) * 3, *((s.gain / s.bar, s.reproducibility, s.needed) for s in found)]
    values, *agreement = (
        along_k(dict(zip(analysis.ks(model), column, strict=True))) for column in np.transpose(rows)
    )
    others = dict(zip(("reproducibility", "reproducibility_needed"), agreement, strict=True))
    best = chosen_k(first, found)
    return [Choice(name="support", values=values, k=best, decisive=True, others=others)]


def penalised_likelihood(analysis: Analysis, model: str) -> list[Choice]:
    points = _penalised_by_chain(analysis, model)
    estimates = {k: best_solution_likelihood(analysis.fit(model, k)) for k in points}
    values, error = (along_k({k: pair[i] for k, pair in estimates.items()}) for i in (0, 1))
    why = (
        ""
        if len(points) > 1
        else "it needs two or more K"
        if points
        else "no likelihoods are stored"
    )
    best = [] if why else tied_for_best(values, error)
    return [
        Choice(
            name="penalised_likelihood",
            values=values,
            error=error,
            points=points,
            k=best[0] if best else None,
            tied=tuple(best[1:]),
            why=why,
            decisive=True,
        )
    ]


def model_evidence(analysis: Analysis, model: str) -> list[Choice]:
    if not (ks := evidence.planned(analysis, model)):
        return []
    found = evidence.trusted(analysis, model)
    values = along_k({k: found[k].value if k in found else np.nan for k in ks})
    error = along_k({k: found[k].error if k in found else np.nan for k in ks})
    why = "" if len(ks) > 1 else "it needs two or more K"
    if lacking := [str(k) for k in ks if k not in found]:
        why = f"it has no reliable value at K = {', '.join(lacking)}"
    best, weighed = [], list(evidence.comparable(analysis, model))
    if ks != analysis.ks(model):
        why = "the run is unfinished"
    elif len(weighed) > 1:
        best = tied_for_best(values.sel(k=weighed), error.sel(k=weighed), evidence.TIE)
    return [
        Choice(
            name="log_evidence",
            values=values,
            error=error,
            k=best[0] if best else None,
            tied=tuple(best[1:]),
            why=why,
            decisive=True,
        )
    ]


def cross_validation(analysis: Analysis, model: str) -> list[Choice]:
    """The smallest K whose score on held-out loci no other K beats."""
    found = {k: score for k in analysis.ks(model) if (score := scores(analysis).get((model, k)))}
    if not found:
        return []
    why = "" if len(found) > 1 else "it needs two or more K"
    if len(found) < len(analysis.ks(model)):
        why = "its folds have not all finished"
    best = [] if why else [k for k in unbeaten_ks(analysis, model) if k in found]
    return [
        Choice(
            name="validation_score",
            values=along_k({k: score.value for k, score in found.items()}),
            error=along_k({k: score.error for k, score in found.items()}),
            k=best[0] if best else None,
            tied=tuple(best[1:]),
            why=why,
            decisive=True,
        )
    ]


def _logged(analysis: Analysis, model: str, name: str) -> dict[int, np.ndarray]:
    found = {k: analysis.finished[model, k].attrs.get(name) for k in analysis.ks(model)}
    return {k: np.array(values) for k, values in found.items() if values}


def logged_scores(analysis: Analysis, model: str) -> list[Choice]:
    """From the logs of imported runs. Each K is judged by its best run."""
    found = []
    for name, sign in (("logged_cv_error", -1), ("logged_marginal_likelihood", 1)):
        if points := _logged(analysis, model, name):
            values = along_k({k: sign * (sign * v).max() for k, v in points.items()})
            lacking = [k for k in analysis.ks(model) if k not in points]
            why = f"no log gives a score for K = {span(lacking)}" if lacking else ""
            why = why or ("" if len(points) > 1 else "it needs two or more K")
            k = None if why else int((sign * values).idxmax())
            found.append(Choice(name=name, values=values, k=k, why=why, decisive=True))
    return found


def evanno(analysis: Analysis, model: str) -> list[Choice]:
    points = _penalised_by_chain(analysis, model)
    points = points or _logged(analysis, model, "logged_log_likelihood")
    mean = along_k({k: v.mean() for k, v in points.items()})
    sd = along_k({k: v.std(ddof=1) if len(v) > 1 else np.nan for k, v in points.items()})
    values = delta_k(mean, sd)
    inner = [k for k in points if k - 1 in points and k + 1 in points]
    if not points:
        why = "no likelihoods are stored"
    elif not inner:
        why = "it needs three consecutive K"
    elif undefined := [str(k) for k in inner if values.sel(k=k).isnull()]:
        why = f"it needs two or more chains that differ at K = {', '.join(undefined)}"
    else:
        why = "" if len(inner) > 1 else f"only K = {inner[0]} has a value, so it has no peak"
    k = int(values.idxmax()) if values.notnull().sum() > 1 else None
    return [Choice(name="delta_k", values=values, k=k, why=why, firm=False)]


def puechmaille(analysis: Analysis, model: str) -> list[Choice]:
    sites = analysis.labels()
    peaks, why = {}, "it needs two or more sampling sites"
    if sites is not None and sites.nunique() > 1:
        peaks = {fit.k: site_peaks(fit.chains["q"], sites) for fit in analysis.fits(model)}
        why = "" if len(peaks) > 1 else "it needs two or more K"

    def counts(name: str, threshold: float) -> xr.DataArray:
        over_chains, in_site = COUNTS[name]
        return along_k(
            {k: over_chains((p[in_site].values > threshold).sum(1)) for k, p in peaks.items()}
        )

    return [
        Choice(
            name=name,
            values=(values := counts(name, DOMINANCE)),
            k=None if why else max(1.0, float(values.max())),
            why=why,
            firm=bool((counts(name, _CLEAR_DOMINANCE) > 1).any()),
        )
        for name in COUNTS
    ]


CRITERIA: list[Callable[[Analysis, str], list[Choice]]] = [
    supported_clusters,
    penalised_likelihood,
    model_evidence,
    cross_validation,
    logged_scores,
    evanno,
    puechmaille,
]
"""Most trusted first: the verdict rests on the first decisive one that has an answer."""


@remembered
def choices(analysis: Analysis, model: str) -> list[Choice]:
    """Every criterion's view of a model."""
    return [choice for criterion in CRITERIA for choice in criterion(analysis, model)]


def leading_choice(analysis: Analysis, model: str) -> Choice | None:
    """The most trusted criterion that has an answer."""
    return next((c for c in choices(analysis, model) if c.decisive and c.k is not None), None)


def supported_k(analysis: Analysis, model: str) -> int | None:
    """The K that the most trusted criterion prefers. A variant takes its original's."""
    if analysis.variant(model):
        model = analysis.store.problems[model].original
    choice = leading_choice(analysis, model) if analysis.ks(model) else None
    return int(choice.k) if choice and choice.k else None


def featured_k(analysis: Analysis, model: str) -> int:
    """The K to show when none is asked for: the supported one, or the nearest that there is."""
    ks = analysis.ks(model)
    wanted = supported_k(analysis, model)
    if wanted is None:
        wanted = int(next((c.k for c in choices(analysis, model) if c.k), ks[-1]))
    return min(ks, key=lambda k: abs(k - wanted))


def richest_model(analysis: Analysis) -> str:
    """The first of the models that support the most clusters."""
    return max(analysis.originals or analysis.models, key=lambda model: featured_k(analysis, model))

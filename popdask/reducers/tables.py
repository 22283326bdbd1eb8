"""A solution as tables, each with the user's own IDs or site names."""

import numpy as np
import pandas as pd
import xarray as xr

from popdask.reducers.alignment.switching import TRACE
from popdask.reducers.fit import Fit
from popdask.reducers.solution import Solution

MIXED = 0.8
"""An individual with less than this from any one cluster counts as mixed."""
ADMIXED = 0.05
"""It is listed as admixed if its intervals in two clusters lie above this."""


def q_table(q: xr.DataArray) -> pd.DataFrame:
    """(sample, cluster) as `id`, `cluster_1`, ..."""
    index = pd.Index(q["sample"].to_numpy().tolist(), name="id")
    columns = [f"cluster_{number}" for number in range(1, q.sizes["cluster"] + 1)]
    return pd.DataFrame(q.transpose("sample", "cluster").to_numpy(), index, columns)


def has_intervals(solution: Solution) -> bool:
    """Whether draws of Q are stored and are shares: 0/1 membership has no use for an interval."""
    if "watched" not in solution.chains:
        return False
    watched = solution.chains["watched"].to_numpy()[..., 1:]
    return bool(((watched > TRACE) & (watched < 1)).any())


def interval_table(solution: Solution, level: float) -> pd.DataFrame:
    """`cluster_1`, `cluster_1_low`, `cluster_1_high`, ... by individual."""
    mean = q_table(solution.q)
    low, high = (q_table(bound) for bound in solution.q_interval(level))
    parts = {"": mean, "_low": low, "_high": high}
    return pd.DataFrame({c + end: part[c] for c in mean for end, part in parts.items()})


def site_table(q: xr.DataArray, sites: pd.Series) -> pd.DataFrame:
    """Mean ancestry by site, in order of first appearance."""
    table = q_table(q)
    grouped = table.groupby(sites[table.index].to_numpy(), sort=False)
    return pd.concat([grouped.size().rename("individuals"), grouped.mean()], axis=1).rename_axis(
        "site"
    )


def unusual_individuals(solution: Solution, sites: pd.Series | None, level: float) -> pd.DataFrame:
    """Individuals that are surely admixed, or that surely belong to another cluster than their
    site's. A site has a cluster if that holds more than half of its ancestry."""
    q = q_table(solution.q)
    values = q.to_numpy()
    low = solution.q_interval(level)[0].to_numpy() if has_intervals(solution) else values * np.nan
    table = pd.DataFrame({"cluster": values.argmax(1) + 1, "share": values.max(1)}, q.index)
    table["finding"] = np.where((low > ADMIXED).sum(1) > 1, "admixed", "")
    if sites is not None:
        table.insert(0, "site", sites[table.index])
        at_site = q.groupby(table["site"]).transform("mean").to_numpy()
        foreign = (at_site.max(1) > 0.5) & (at_site.argmax(1) != values.argmax(1))
        sure = (table["share"] >= MIXED) & ~(low.max(1) <= 0.5)
        table.loc[foreign & sure, "finding"] = "unlike its site"
    return table[table["finding"] != ""]


def moved_individuals(before: xr.DataArray, after: xr.DataArray) -> pd.DataFrame:
    """How much of each shared individual's ancestry changed cluster, the largest change first."""
    before, after = xr.align(before, after, join="inner")
    columns = {"moved": abs(before - after).sum("cluster").values / 2}
    for name, q in {"before": before.values, "after": after.values}.items():
        columns |= {f"cluster_{name}": q.argmax(1) + 1, f"share_{name}": q.max(1)}
    return pd.DataFrame(columns, q_table(before).index).sort_values("moved", ascending=False)


def inbreeding_table(solution: Solution) -> pd.DataFrame:
    """Each individual's inbreeding coefficient."""
    return pd.DataFrame({"inbreeding": solution.mean("inbreeding")}, q_table(solution.q).index)


def inbreeding_by_cluster(solution: Solution) -> pd.DataFrame:
    """Mean inbreeding, weighted by ancestry, and the rate of selfing that would maintain it."""
    q = q_table(solution.q)
    mean = (inbreeding_table(solution)["inbreeding"] @ q / q.sum()).rename_axis("cluster")
    return pd.DataFrame({"inbreeding": mean, "selfing_rate": 2 * mean / (1 + mean)})


def migrant_table(solution: Solution) -> pd.DataFrame:
    """For individuals of known origin, the probability of each kind of ancestry."""
    resident = solution.mean("resident_probability")
    foreign = solution.mean("migrant_probability")
    columns = {"resident": resident.to_numpy()}
    for generation in range(foreign.sizes["generation"]):
        kin = _kin(generation)
        for cluster in range(solution.k):
            probability = foreign.isel(generation=generation, cluster=cluster)
            columns[f"{kin}_from_cluster_{cluster + 1}"] = probability.to_numpy()
    table = pd.DataFrame(columns, q_table(solution.q).index).dropna(subset="resident")
    likeliest = table.idxmax(axis=1).str.replace("_", " ")
    return table.assign(most_likely=likeliest)[["most_likely", *columns]]


def _kin(generation: int) -> str:
    names = ("migrant", "parent", "grandparent")
    return names[generation] if generation < len(names) else f"ancestor_{generation}_back"


def mode_table(fit: Fit) -> pd.DataFrame:
    """Each mode's share of the chains, its likelihood and H'."""
    rows = [
        {
            "chains": mode.size,
            "share": mode.share,
            "log_likelihood": mode.likelihood(),
            "penalised_likelihood": mode.likelihood("penalised_likelihood"),
            "h_prime": mode.similarity,
        }
        for mode in fit.modes
    ]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="mode"))


def chain_table(fit: Fit) -> pd.DataFrame:
    """Every finished chain, with its mode, its likelihood and whether it was relabelled."""
    table = pd.DataFrame({"mode": 0}, pd.Index(fit.group["chain"].to_numpy(), name="chain"))
    for number, mode in enumerate(fit.modes, 1):
        table.loc[mode.group["chain"].to_numpy(), "mode"] = number
    for name in ("log_likelihood_mean", "log_likelihood_variance", "penalised_likelihood"):
        if name in fit.group:
            table[name] = fit.group[name].to_numpy()
    if "switched" in fit.chains:
        table["relabelled"] = fit.chains["switched"].to_numpy()
    return table

"""Hybrid classes, and how well these loci can tell them apart."""

import numpy as np
import pandas as pd

from popdask.data.dosages import spread_loci
from popdask.data.genotypes import NO_NULL, Genotypes
from popdask.models.table import HYBRID_CLASSES
from popdask.reducers.analysis import Analysis, remembered
from popdask.reducers.fit import Fit
from popdask.reducers.solution import Solution
from popdask.reducers.tables import q_table

SIMULATED, _MOST_LOCI = 200, 2_000
_Pair = tuple[np.ndarray, np.ndarray]
_ORIGINS = np.array(list(HYBRID_CLASSES.values()))


def classified(analysis: Analysis) -> list[Fit]:
    """The fits that have hybrid classes."""
    keys = (key for key, group in analysis.finished.items() if "f1_probability" in group)
    return [analysis.fit(model, k) for model, k in keys if not analysis.variant(model)]


def class_table(solution: Solution) -> pd.DataFrame:
    """Each individual's likeliest class, and the probability of each. Known parents are pure."""
    means = []
    for name in (f"{kind}_probability" for kind in ("pure", "f1", "f2", "backcross")):
        # If the two populations swapped labels within every chain, either is as likely.
        either = (stored := solution.group[name]).mean([d for d in stored.dims if d != "sample"])
        means.append(solution.mean(name).fillna(either).transpose("sample", ...))
    chances, q = np.column_stack(means), q_table(solution.q)
    known = np.isnan(chances[:, 2])
    chances[known] = np.pad(q[known], ((0, 0), (0, 4)))
    table = pd.DataFrame(chances / chances.sum(1, keepdims=True), q.index, list(HYBRID_CLASSES))
    return pd.concat([table.idxmax(axis=1).rename("class"), table], axis=1)


@remembered
def class_power(analysis: Analysis, fit: Fit) -> pd.DataFrame:
    """For each true class, the share of simulated individuals that are put in each class."""
    genotypes = analysis.store.problems[fit.model].genotypes
    p = fit.major.mean("allele_frequency").transpose("cluster", "allele").to_numpy()
    return power(genotypes, np.nan_to_num(p, nan=1.0), fit.major.q.sum("sample").to_numpy())


def log_chances(crosses: np.ndarray, one: _Pair, other: _Pair) -> np.ndarray:
    """(cross, ...): of genotypes whose two copies have these frequencies in two populations.

    A cross gives the chances that two, one or none of the copies are from the first.
    """
    mixed = (one[0] * other[1] + other[0] * one[1]) / 2
    by_origin = np.broadcast_arrays(one[0] * one[1], mixed, other[0] * other[1])
    return np.log(np.tensordot(crosses, by_origin, 1))


def power(genotypes: Genotypes, p: np.ndarray, sizes: np.ndarray) -> pd.DataFrame:
    """`p` is (2, allele), estimated from `sizes` individuals.

    Each individual comes from frequencies drawn about `p`, and is judged by `p` itself. Simulating
    from `p` would take the sampling noise for differences between the populations.
    """
    rng, kinds = np.random.default_rng(0), np.arange(6).repeat(SIMULATED)
    logs, typed = np.zeros((len(kinds), 6)), 1 - genotypes.untyped().mean(0)
    nulls = genotypes.nulls()
    for locus in np.flatnonzero(spread_loci(genotypes, _MOST_LOCI)):
        own = p[:, slice(*genotypes.allele_offsets[locus : locus + 2])].clip(1e-12)
        if own.shape[1] < 2:
            continue
        shapes = own * (2 * sizes[:, None] * typed[locus] + 1)
        bounds = rng.gamma(shapes, size=(SIMULATED, *own.shape)).cumsum(2) + 1e-300
        bounds = np.tile(bounds / bounds[..., -1:], (6, 1, 1))
        foreign = (rng.random((len(kinds), 1)) > _ORIGINS.cumsum(1)[kinds]).sum(1)
        first, second = (
            (rng.random((len(kinds), 1)) > bounds[np.arange(len(kinds)), side]).sum(1)
            for side in (foreign // 2, (foreign + 1) // 2)
        )
        # A null allele hides behind any other, which then looks homozygous.
        first = np.where(first == (null := nulls[locus]), second, first)
        second = np.where(second == null, first, second)
        unsure = (first == second) & (first != null) & (null != NO_NULL)
        a, b = own[:, first], own[:, second] + 2 * own[:, null, None] * unsure
        logs += log_chances(_ORIGINS, (a[0], b[0]), (a[1], b[1])).T * (
            rng.random((len(kinds), 1)) < typed[locus]
        )
    found = np.eye(6)[logs.argmax(1)].reshape(6, SIMULATED, 6).mean(1)
    return pd.DataFrame(
        found, pd.Index(list(HYBRID_CLASSES), name="true_class"), list(HYBRID_CLASSES)
    )

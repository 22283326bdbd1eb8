"""Assignment to reference populations, as tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import binomtest

from popdask.data.genotypes import Genotypes
from popdask.models.mixture import sample_mixture, with_strangers
from popdask.reducers.assignment.references import calibrating_power, fits

LEVEL, UNSAMPLED = 0.9, "unsampled"
STRANGER = 0.7
"""An individual is excluded if it is from the unsampled source with this probability."""
_HOPELESS = 30.0
"""A source so far behind the best in log-likelihood is not sampled."""


@dataclass(frozen=True, eq=False)
class Sources:
    """Where sources are pooled, the tables are of the reporting groups."""

    assignments: pd.DataFrame
    references: pd.DataFrame
    confusion: pd.DataFrame
    proportions: pd.DataFrame
    power: float
    distinct: bool
    """Whether the references can be told apart. If not, nobody is assigned."""


def find_sources(
    genotypes: Genotypes, source: np.ndarray, groups: list[str], exclusion: float, seed: int
) -> Sources:
    """`source` is an index into `groups`, which has each source's group; or -1 if it is unknown."""
    codes, names = pd.factorize(np.array([*groups, UNSAMPLED]))
    pooling, known = np.eye(len(names))[codes], source >= 0
    logs, p_values, shapes = fits(genotypes, source)
    power = calibrating_power(logs[known, :-1], source[known])
    typed = (~genotypes.untyped()).sum(1)
    # The references are judged with all groups equally likely.
    weights = np.append(-np.log(pooling.sum(0))[codes[:-1]], -np.inf)
    chances, draws = softmax(power * logs + weights, 1), np.empty((0, len(codes)))
    if (mixed := ~known & (typed > 0)).any():
        possible = power * (logs - logs.max(1, keepdims=True))[mixed] > -_HOPELESS
        data, rng = genotypes.take_individuals(np.flatnonzero(mixed)), np.random.default_rng(seed)
        start = with_strangers(data, shapes, logs[mixed].argmax(1))
        possible[:, -1] |= (start == len(groups)).any()
        chances[mixed], draws = sample_mixture(data, shapes, possible, start, power, rng)
    chances, draws, ids = chances @ pooling, draws @ pooling, pd.Index(genotypes.ids, name="id")
    excluded = (p_values.max(1) < exclusion) | (chances[:, -1] > STRANGER)
    best = {"assigned": names[chances[:, :-1].argmax(1)], "probability": chances[:, :-1].max(1)}
    more = {"excluded": excluded, "p_value": p_values.max(1), "loci": typed}
    table = pd.DataFrame(best | more, ids)
    each = pd.DataFrame(chances, ids, [f"probability_{name}" for name in names])

    references = table[known].drop(columns="excluded")
    references["p_value"] = p_values[known, source[known]]
    references.insert(0, "source", names[codes[source[known]]])
    counts = pd.crosstab(references["source"], references["assigned"])
    confusion = counts.reindex(index=names[:-1], columns=names[:-1], fill_value=0)
    right = pd.Series(np.diag(confusion) / confusion.sum(axis=1), name="accuracy")

    mixed &= (distinct := _better_than_guessing(right, len(references)))
    # Naming the least bad source of a stranger would invite its use.
    table.loc[excluded | ~mixed, ["assigned", "probability"]] = "", np.nan
    each[~mixed | (excluded & (chances[:, -1] <= STRANGER))] = np.nan
    proportions = pd.DataFrame(index=pd.Index(names, name="source"))
    proportions["assigned"] = table["assigned"].value_counts().reindex(names, fill_value=0)
    if mixed.any():
        proportions["proportion"] = draws.mean(0)
        proportions[["low", "high"]] = np.quantile(draws, [0.5 - LEVEL / 2, 0.5 + LEVEL / 2], 0).T
    return Sources(
        pd.concat([table, each], axis=1)[~known],
        references,
        pd.concat([right, confusion.add_prefix("to_")], axis=1).rename_axis("source"),
        proportions,
        power,
        distinct,
    )


def _better_than_guessing(accuracy: pd.Series, size: int) -> bool:
    guess, mean = 1 / len(accuracy), accuracy.mean()
    test = binomtest(round(mean * size), size, guess, "greater")
    return bool(test.pvalue < 0.01 and mean > guess + min(guess, 0.1))

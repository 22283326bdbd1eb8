"""The two-fold cross-validation score of Jay et al. (2011), and the ranking that it gives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from popdask.reducers.analysis import Analysis, remembered

TIE = 2.0
"""Scores closer than this are equal, however small their Monte Carlo error."""
_RESAMPLES = 1000


@dataclass(frozen=True)
class Score:
    """The mean log probability of the held-out half of the loci. Higher is better."""

    folds: tuple[float, ...]
    error: float
    """The bootstrap SD of `value` over chains; NaN with a single chain."""
    chains: int
    """Kept in each fold."""

    @property
    def value(self) -> float:
        return float(np.mean(self.folds))

    def beats(self, other: "Score") -> bool:
        """Whether it is higher on each half of the loci, and overall by more than the noise."""
        margin = max(TIE, 2 * float(np.hypot(*np.nan_to_num([self.error, other.error]))))
        return self.value - other.value > margin and bool(np.greater(self.folds, other.folds).all())


def cross_validate(training: np.ndarray, validation: np.ndarray) -> Score:
    """From (fold, chain) arrays: the mean score of the tenth with the best training likelihood.

    The bootstrap resamples all of a fold's chains and chooses again. Of 16 chains only two are
    kept, and resampling those two would miss the luck of the choice.
    """
    count = training.shape[1]
    kept = -(-count // 10)
    ranked = np.take_along_axis(validation, np.lexsort((validation, -training)), 1)
    ranks = np.random.default_rng(0).integers(count, size=(len(ranked), _RESAMPLES, count))
    chosen = np.partition(ranks, kept - 1)[..., :kept]
    again = np.take_along_axis(ranked[:, None], chosen, 2).mean((0, 2))
    error = float(again.std(ddof=1)) if count > 1 else np.nan
    return Score(tuple(ranked[:, :kept].mean(1).tolist()), error, kept)


@remembered
def scores(analysis: Analysis) -> dict[tuple[str, int], Score]:
    """By (model, K), wherever every chain of both folds has finished."""
    names = ("training_log_likelihood", "validation_score")
    return {
        key: cross_validate(*(group[name].transpose("fold", "chain").to_numpy() for name in names))
        for key, group in analysis.stored.items()
        if "fold_done" in group.coords and group["fold_done"].all()
    }


def unscored(analysis: Analysis) -> list[tuple[str, int]]:
    """The groups whose cross-validation has not finished."""
    planned = (key for key, group in analysis.stored.items() if "fold_done" in group.coords)
    return [key for key in planned if key not in scores(analysis)]


def unbeaten_ks(analysis: Analysis, model: str) -> list[int]:
    """The K of a model that no other K beats, the smallest first."""
    found = {k: score for (name, k), score in scores(analysis).items() if name == model}
    return sorted(k for k, own in found.items() if not any(s.beats(own) for s in found.values()))


def family(analysis: Analysis, model: str) -> str:
    """Only scores of one family are comparable: with admixture the score is an approximation."""
    return "with admixture" if analysis.store.problems[model].model.admixed else "without admixture"


def ranking(analysis: Analysis, keys: list[tuple[str, int]] | None = None) -> pd.DataFrame:
    """Every scored (model, K), or those of `keys`, with the best of each family first."""
    found = {key: s for key, s in scores(analysis).items() if keys is None or key in keys}
    rows = []
    for name in dict.fromkeys(family(analysis, model) for model, _ in found):
        members = [key for key in found if family(analysis, key[0]) == name]
        members.sort(key=lambda key: (-found[key].value, key[1]))
        best = found[members[0]]
        for rank, key in enumerate(members, 1):
            score = found[key]
            standing = (best.value - score.value, not best.beats(score))
            rows.append((*key, name, rank, score.value, score.error, *standing, *score.folds))
    columns = ["model", "k", "family", "rank", "validation_score", "validation_score_error"]
    columns += ["behind_best", "as_good_as_best", "fold_1", "fold_2"]
    return pd.DataFrame(rows, columns=columns).set_index(["model", "k"])

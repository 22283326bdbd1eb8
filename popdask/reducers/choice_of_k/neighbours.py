"""How much of a contrast between clusters comes of pairs and trios that are alike.

Where a few animals are caught at each of many drifted sites, or siblings are caught together, any
split that keeps them together fits better. Those are no evidence of a population.
"""

import numpy as np
import pandas as pd

from popdask.data.components import degrees_of_freedom, standardised
from popdask.data.dosages import spread_loci
from popdask.data.genotypes import Genotypes
from popdask.reducers.model_fit.covariance import span

_NEIGHBOURS = 3
"""With the individual itself, one fewer than a population needs."""
_MOST_LOCI, _MOST_TESTED, _MOST_PAIRS = 2_000, 300, 10**7


class Neighbours:
    def __init__(self, genotypes: Genotypes, sites: pd.Series | None) -> None:
        codes = np.arange(genotypes.num_individuals) if sites is None else sites.factorize()[0]
        small = np.bincount(codes)[codes] <= _NEIGHBOURS + 1
        self._site = np.where(small, codes, -1 - np.arange(len(codes)))
        """Equal for those who were caught together, if they are too few for a population."""
        part = genotypes.take_loci(spread_loci(genotypes, _MOST_LOCI))
        halves = np.array_split(np.arange(part.num_loci), 2)
        self._halves = [np.concatenate(list(standardised(part.take_loci(h)))).T for h in halves]
        self._freedom = degrees_of_freedom(part)

    def inflation(self, coarse: np.ndarray, contrast: np.ndarray) -> float:
        """The factor, at least 1, by which neighbours raise the variance along a unit `contrast`
        that is orthogonal to the ancestry `coarse`.

        Neighbours share a small site, or are the most alike at one half of the loci. At the other
        half they are held against what the remaining pairs say of the contrast. One standard error
        is taken off.
        """
        count, basis = min(_MOST_TESTED, _MOST_PAIRS // len(contrast)), span(coarse, 0.1)
        rows, likeness = np.argsort(-np.abs(contrast), kind="stable")[:count], []
        own = np.arange(len(rows)), rows
        for values in self._halves:
            values = values - basis @ (basis.T @ values)
            values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-6
            # Fitting the coarse clusters made their members unlike by the second term.
            likeness.append(values[rows] @ values.T + basis[rows] @ basis.T)
            likeness[-1][own] = -2
        weights = np.outer(contrast[rows], contrast)
        weights[own] = excess = variance = 0.0
        for chosen_by, judged_by in (likeness, likeness[::-1]):
            near = self._site[rows, None] == self._site
            # By rank, and not by a bound, on which all the members of a clone would tie.
            ranks = np.argsort(chosen_by, kind="stable")
            np.put_along_axis(near, ranks[:, -_NEIGHBOURS:], True, 1)
            close, far = weights * near, weights * ~near
            slope = (far * judged_by).sum() / max((far**2).sum(), 1e-9)
            excess += (close * (judged_by - max(slope, 0) * close)).sum() / 2
            variance += (close**2).sum() / self._freedom
        return round(1 + max(excess - np.sqrt(variance), 0) / (contrast[rows] ** 2).sum(), 3)

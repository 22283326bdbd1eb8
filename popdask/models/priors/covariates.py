"""What both regression priors share: the coefficients' prior, and linear algebra on the design."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from popdask.data.samples.design import Design, Factor
from popdask.lanes.arrays import Table, Vector, table
from popdask.lanes.kernel import Kernel, inline
from popdask.lanes.maths import log
from popdask.lanes.vector import doubles, floats
from popdask.models.runtime.chains import Chains
from popdask.models.runtime.metropolis import GammaPrior, Walk

SMOOTH_SDS = 0.02, 30.0


class Normals(NamedTuple):
    """Independent normal priors on the coefficients."""

    precision: float
    fixed: int
    """Those from here on are of the smooth surface, and have the SD `smooth_sd`."""
    smooth_sd: Table


@inline
def precision_of(prior: Normals, j: int) -> Vector:
    if j < prior.fixed:
        return floats(prior.precision)
    return 1.0 / (prior.smooth_sd[0] * prior.smooth_sd[0])


class CoefficientPrior:
    """A smooth surface's SD is exponential with the mean `beta_prior_sd`, within `SMOOTH_SDS`."""

    def __init__(self, chains: Chains, beta: Table) -> None:
        """`beta` is (coefficient, cluster), or a view of it."""
        design, sd = chains.problem.design, chains.settings.beta_prior_sd
        assert design
        self.walk, low, high = None, *SMOOTH_SDS
        if design.smooth:
            self.walk = walk = Walk(chains, "smooth_sd", GammaPrior.of(1, 1 / sd, high, low), 1.0)
            self._smooth = beta[design.num_fixed :]
            self._squares = table(*self._smooth.shape[:-1])
            self._compare = compare_sds.bind(
                self._squares, walk.proposal, walk.value, walk.ratios[0]
            )
        self.normals = Normals(1 / sd**2, design.num_fixed, walk.value if self.walk else table(1))

    def update(self) -> None:
        if self.walk:
            np.square(self._smooth, out=self._squares)
            self.walk.update([self._compare])

    def draw(self) -> dict[str, np.ndarray]:
        return {"smooth_sd": self.walk.draw()} if self.walk else {}


@Kernel
def compare_sds(squares: Table, new: Table, old: Table, out: Table) -> None:
    """Write the log ratio of the coefficients' Normal(0, SD) densities, from their squares."""
    total = floats(0.0)
    for j in range(len(squares)):
        for c in range(squares.shape[1]):
            total += squares[j, c]
    change = 1.0 / (old[0] * old[0]) - 1.0 / (new[0] * new[0])
    out[0] = doubles(
        total * change * 0.5 + log(old[0] / new[0]) * (len(squares) * squares.shape[1])
    )


def distinct_rows(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and each individual's. Sites often give many individuals the same row."""
    rows, group = np.unique(design.astype(np.float32), axis=0, return_inverse=True)
    return np.ascontiguousarray(rows), group.ravel().astype(np.int64)


def whitening(design: np.ndarray, prior_sd: float) -> np.ndarray:
    """The upper triangle U with U U' = (V'V + I / prior_sd^2)^-1."""
    precision = design.T @ design + np.eye(design.shape[1]) / prior_sd**2
    return _rounded(np.linalg.inv(np.linalg.cholesky(precision)).T)


def level_directions(design: Design, samples: pd.DataFrame) -> np.ndarray:
    """For each level of each factor, the change of coefficients that raises that level alone."""
    matrix = design.matrix(samples)[:, : design.num_fixed]
    factors = [term for term in design.terms if isinstance(term, Factor)]
    levels = [samples[term.column] == level for term in factors for level in term.levels]
    indicators = np.array(levels, float).reshape(len(levels), len(samples))
    # A balanced subset may lack a level.
    found = _rounded(np.linalg.lstsq(matrix, indicators[indicators.any(axis=1)].T)[0].T)
    return np.pad(found, ((0, 0), (0, len(design.names) - design.num_fixed)))


def _rounded(values: np.ndarray) -> np.ndarray:
    # LAPACK's last bits vary with the processor, and would turn exact zeros into noise.
    return np.round(values, 10).astype(np.float32) + np.float32(0)

"""The linear algebra that both regression priors need from a design matrix."""

import numpy as np
import pandas as pd

from popdask.data.samples.design import Design, Factor


def distinct_rows(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and each individual's. Sites often give many individuals the same row."""
    rows, group = np.unique(design.astype(np.float32), axis=0, return_inverse=True)
    return np.ascontiguousarray(rows), group.ravel().astype(np.int64)


def whitening(design: np.ndarray, prior_sd: float) -> np.ndarray:
    """The upper triangle U with U U' = (V'V + I / prior_sd^2)^-1."""
    precision = design.T @ design + np.eye(design.shape[1]) / prior_sd**2
    return _rounded(np.linalg.inv(np.linalg.cholesky(precision)).T)


def level_directions(design: Design, table: pd.DataFrame) -> np.ndarray:
    """For each level of each factor, the change of coefficients that raises that level alone."""
    matrix = design.matrix(table)
    factors = [term for term in design.terms if isinstance(term, Factor)]
    levels = [table[term.column] == level for term in factors for level in term.levels]
    indicators = np.array(levels, float).reshape(len(levels), len(table))
    # A balanced subset may lack a level.
    return _rounded(np.linalg.lstsq(matrix, indicators[indicators.any(axis=1)].T)[0].T)


def _rounded(values: np.ndarray) -> np.ndarray:
    # LAPACK's last bits vary with the processor, and would turn exact zeros into noise.
    return np.round(values, 10).astype(np.float32) + np.float32(0)

"""Covariate formulas, and the design matrices that they stand for."""

import re
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from popdask.data import samples
from popdask.data.samples.smooth import Smooth
from popdask.errors import InputError, SettingError, some

MAX_DEGREE = 3
MAX_COEFFICIENTS = 500
_GRAMMAR = (
    "A formula is terms joined by +: a column, factor(column), smooth(x, y), trend(x, y, degree) "
    "or 1."
)


@dataclass(frozen=True)
class Factor:
    """Effects that sum to zero, by Helmert's contrasts.

    They are scaled to unit length, so that independent priors on their coefficients treat all
    levels alike, and the order of the table's rows cannot change a result.
    """

    column: str
    levels: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def user_names(self) -> list[str]:
        return [f"{self.column}[{level}]" for level in self.levels]

    @property
    def names(self) -> list[str]:
        return [f"{self.column} contrast {number}" for number in range(1, len(self.levels))]

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        codes, seen = samples.labels(table, self.column)
        if new := [level for level in seen if level not in self.levels]:
            raise InputError(
                f"The model has not seen {self.column} = {some(new)}, so it has no effect for it. "
                f"Use one of: {some(self.levels, 20)}."
            )
        return self._contrasts()[[self.levels.index(level) for level in seen]][codes]

    def unscale(self) -> np.ndarray:
        """(1 + user coefficient, coefficient): what each adds to the intercept and the levels."""
        return np.vstack([np.zeros(len(self.names)), self._contrasts()])

    def _contrasts(self) -> np.ndarray:
        level, earlier = np.arange(len(self.levels))[:, None], np.arange(1, len(self.levels))
        return ((level < earlier) - earlier * (level == earlier)) / np.sqrt(earlier * (earlier + 1))


@dataclass(frozen=True)
class Axis:
    """A column of numbers, with the centre and spread that it had in training."""

    column: str
    mean: float
    sd: float
    wrap_at: float | None
    """For longitudes: values are moved by whole turns into the 360 degrees that start here."""

    @classmethod
    def fit(cls, table: pd.DataFrame, column: str) -> "Axis":
        values = samples.numbers(table, column)
        wrap_at = _far_meridian(values) if samples.is_longitude(table, column) else None
        values = _wrap(values, wrap_at)
        if np.ptp(values) == 0:
            raise _constant(column)
        return cls(column, float(values.mean()), float(values.std()), wrap_at)

    def standardised(self, table: pd.DataFrame) -> np.ndarray:
        return (_wrap(samples.numbers(table, self.column), self.wrap_at) - self.mean) / self.sd

    def expand(self, power: int) -> np.ndarray:
        """The standardised value to this power, as a polynomial in the user's value."""
        terms = [comb(power, i) * (-self.mean) ** (power - i) for i in range(power + 1)]
        return np.array(terms) / self.sd**power


@dataclass(frozen=True)
class Polynomial:
    """One number, or a trend surface in two.

    Powers are taken of standardised values and then standardised again. Raw powers of
    coordinates far from 0 would be nearly collinear, and the prior would depend on the origin.
    """

    axes: tuple[Axis, ...]
    powers: tuple[tuple[int, ...], ...]
    means: tuple[float, ...]
    sds: tuple[float, ...]

    @classmethod
    def fit(cls, table: pd.DataFrame, columns: list[str], degree: int) -> "Polynomial":
        axes = tuple(Axis.fit(table, column) for column in columns)
        if len(axes) == 2:
            _refuse_unnamed_date_line(table, *columns)
        pairs = tuple((d - j, j) for d in range(1, degree + 1) for j in range(d + 1))
        powers = pairs if len(axes) == 2 else ((1,),)
        raw = cls(axes, powers, (0.0,), (1.0,)).matrix(table)
        # A constant power stays a column of zeros, which the test of rank then names.
        sds = np.where(raw.std(axis=0) > 1e-9, raw.std(axis=0), 1.0)
        return cls(axes, powers, tuple(raw.mean(axis=0).tolist()), tuple(sds.tolist()))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(axis.column for axis in self.axes)

    @property
    def names(self) -> list[str]:
        return [
            "*".join(c + f"^{p}" * (p > 1) for c, p in zip(self.columns, powers, strict=True) if p)
            for powers in self.powers
        ]

    @property
    def user_names(self) -> list[str]:
        return self.names

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        values = np.stack([axis.standardised(table) for axis in self.axes], axis=1)
        return ((values[:, None] ** np.array(self.powers)).prod(axis=2) - self.means) / self.sds

    def unscale(self) -> np.ndarray:
        """(1 + user coefficient, coefficient): each column as a polynomial in the user's values."""
        rows = [(0,) * len(self.axes), *self.powers]
        weights = np.zeros((len(rows), len(self.powers)))
        for column, powers in enumerate(self.powers):
            parts = [axis.expand(p) for axis, p in zip(self.axes, powers, strict=True)]
            product = parts[0] if len(parts) == 1 else np.outer(*parts)
            for lower, weight in np.ndenumerate(product):
                weights[rows.index(lower), column] = weight
        weights[0] -= self.means
        return weights / self.sds


@dataclass(frozen=True)
class Design:
    """A formula fitted to a sample table: its columns, scales and contrasts."""

    formula: str
    terms: tuple[Factor | Polynomial | Smooth, ...]
    """A smooth surface comes last."""

    @classmethod
    def fit(cls, formula: str, table: pd.DataFrame) -> "Design":
        """Refuses unknown columns, missing values, and effects that cannot be told apart."""
        terms = [_term(part, table, formula) for part in split_terms(formula, table)]
        if len(smooth := [term for term in terms if isinstance(term, Smooth)]) > 1:
            raise SettingError(f"{formula} has two smooth surfaces. Keep one.")
        design = cls(formula, tuple(dict.fromkeys(t for t in terms if t and t not in smooth)))
        if len(design.names) > min(MAX_COEFFICIENTS, len(table) - 1) and design.terms:
            raise SettingError(
                f"{formula} has {len(design.names):,} coefficients for {len(table):,} individuals; "
                f"it needs fewer than individuals, and at most {MAX_COEFFICIENTS}. Use fewer "
                "covariates, or merge levels."
            )
        design._refuse_collinear(table)
        return cls(formula, (*design.terms, *smooth))

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "Design":
        """From what `asdict` gave, after a passage through JSON."""
        terms = (
            Factor(term["column"], tuple(term["levels"]))
            if "levels" in term
            else Smooth(**term | {"columns": tuple(term["columns"])})
            if "knots" in term
            else Polynomial(
                tuple(Axis(**axis) for axis in term["axes"]),
                tuple(map(tuple, term["powers"])),
                tuple(term["means"]),
                tuple(term["sds"]),
            )
            for term in plain["terms"]
        )
        return cls(plain["formula"], tuple(terms))

    @property
    def names(self) -> list[str]:
        """The columns of `matrix`."""
        return ["intercept", *(name for term in self.terms for name in term.names)]

    @property
    def smooth(self) -> Smooth | None:
        return next((term for term in self.terms if isinstance(term, Smooth)), None)

    @property
    def num_fixed(self) -> int:
        """How many coefficients come before those of the smooth surface."""
        return len(self.names) - len(self.smooth.names if self.smooth else ())

    @property
    def user_names(self) -> list[str]:
        """The coefficients of `to_user_scale`: `names`, with levels in place of contrasts."""
        return ["intercept", *(name for term in self.terms for name in term.user_names)]

    @property
    def columns(self) -> list[str]:
        """The table's columns that the formula uses."""
        return list(dict.fromkeys(column for term in self.terms for column in term.columns))

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        """(row, coefficient), intercept first, standardised as in training."""
        return np.hstack([np.ones((len(table), 1)), *(term.matrix(table) for term in self.terms)])

    def to_user_scale(self, beta: np.ndarray, axis: int = -1) -> np.ndarray:
        """Coefficients of the user's own values. Along `axis`, `names` become `user_names`."""
        weights = np.zeros((len(self.user_names), len(self.names)))
        weights[0, 0] = row = column = 1
        for term in self.terms:
            block = term.unscale()
            rows, columns = row + len(block) - 1, column + block.shape[1]
            weights[0, column:columns], weights[row:rows, column:columns] = block[0], block[1:]
            row, column = rows, columns
        return np.moveaxis(np.moveaxis(np.asarray(beta), axis, -1) @ weights.T, -1, axis)

    def _refuse_collinear(self, table: pd.DataFrame) -> None:
        _, singular, directions = np.linalg.svd(self.matrix(table), full_matrices=False)
        # Loose enough to catch one column that is another in new units, rounded.
        flat = directions[singular < 1e-6 * singular[0]]
        if len(flat):
            involved = np.abs(flat).max(axis=0) > 1e-3
            owners = [t.column if isinstance(t, Factor) else n for t in self.terms for n in t.names]
            tied = dict.fromkeys(np.array(owners)[involved[1:]].tolist())
            raise SettingError(
                f"In {self.formula}, the effects of {some(tied)} cannot be told apart: in these "
                "samples some of them follow from the others. Leave one out, or lower the degree "
                "of the trend."
            )


def split_terms(formula: str, table: pd.DataFrame) -> list[str]:
    parts = [formula] if formula in table else re.split(r"\+(?![^(]*\))", formula)
    return [part.strip() for part in parts]


def _term(text: str, table: pd.DataFrame, formula: str) -> Factor | Polynomial | Smooth | None:
    if text == "1":
        return None
    call = re.fullmatch(r"(factor|smooth|trend)\s*\((.*)\)", text, flags=re.IGNORECASE)
    if not call:
        if not text or (re.search(r"[()*:^~]", text) and not samples.has_column(table, text)):
            raise SettingError(f"The formula {formula!r} is not understood. {_GRAMMAR}")
        column = samples.find_column(table, text)
        if samples.holds_numbers(table, column):
            return Polynomial.fit(table, [column], 1)
        return _factor(table, column)
    if call[1].lower() == "factor":
        return _factor(table, samples.find_column(table, call[2].strip()))
    if call[1].lower() == "smooth":
        if len(columns := [samples.find_column(table, name) for name in call[2].split(",")]) != 2:
            raise SettingError(f"{text}: give two columns, as in smooth(longitude, latitude).")
        _refuse_unnamed_date_line(table, *columns)
        return Smooth.fit(table, columns)
    *names, degree = (part.strip() for part in call[2].split(","))
    if len(names) != 2 or degree not in map(str, range(1, MAX_DEGREE + 1)):
        raise SettingError(
            f"{text}: a trend takes two columns and a degree from 1 to {MAX_DEGREE}, as in "
            "trend(longitude, latitude, 2)."
        )
    return Polynomial.fit(table, [samples.find_column(table, name) for name in names], int(degree))


def _factor(table: pd.DataFrame, column: str) -> Factor:
    _, levels = samples.labels(table, column)
    if len(levels) == 1:
        raise _constant(column)
    return Factor(column, tuple(levels))


def _constant(column: str) -> SettingError:
    return SettingError(
        f"{column} is the same for every individual, so it can predict nothing. "
        "Leave it out of the formula."
    )


def _refuse_unnamed_date_line(table: pd.DataFrame, *columns: str) -> None:
    """Only a column named as a longitude is wrapped, so say so where another looks like one."""
    for column, other in (columns, columns[::-1]):
        values = samples.numbers(table, column)
        degrees = np.abs(values).max() <= 180 and np.abs(samples.numbers(table, other)).max() <= 90
        split = np.ptp(values) > 300 and np.diff(np.sort(values)).max() > 180
        if degrees and split and not samples.is_longitude(table, column):
            raise SettingError(
                f"{column} looks like longitudes on both sides of the date line. If it is, call "
                "the column longitude; if not, add 1000 to its values."
            )


def _far_meridian(longitudes: np.ndarray) -> float:
    """Where to cut the circle so that the samples stay together: amid their widest gap."""
    around = np.unique(longitudes % 360)
    gaps = np.diff(around, append=around[0] + 360)
    outside = 360 - np.ptp(longitudes)
    if outside >= gaps.max() - 1e-9:
        return float(longitudes.min() - outside / 2)
    return float((around[gaps.argmax()] + gaps.max() / 2 + 180) % 360 - 180)


def _wrap(values: np.ndarray, start: float | None) -> np.ndarray:
    return values if start is None else values - 360 * np.floor((values - start) / 360)

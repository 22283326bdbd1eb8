"""What the cells themselves tell of a layout that no header explains."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import groupby, pairwise

import numpy as np

from popdask.data.cells import Cells, Row
from popdask.data.grid import Grid
from popdask.data.missing import SMALLEST_FRAGMENT, are_fragment_sizes
from popdask.data.readers.names import PLOIDIES
from popdask.data.words import Kind, kind_of, number, spelled

_COLUMNS_JUDGED = 1200
_USUAL_ROWS = (1, 2, 3, 4, 6, 8)


def numbers(grid: Grid, rows: Sequence[Row], columns: np.ndarray) -> np.ndarray:
    """(row, column) values of the first columns, enough to judge by. NaN is surely missing."""
    cells = Cells.gather(grid.path, rows, columns[:_COLUMNS_JUDGED])

    def value(word: str) -> float:
        if kind_of(word) is Kind.BASE:
            return "ACGT".index(spelled(word)) + 1
        return number(word) if number(word) >= 0 else np.nan

    return cells.lookup(value, np.float32)


def joined_labels(labels: list[str]) -> list[str]:
    """One label for both rows of an individual, where the second is blank or marks the copy."""
    if labels[0] and "" in labels and 2 * labels.count("") >= len(labels):
        filled = labels[:1]
        for label in labels[1:]:
            filled.append(label or filled[-1])
        return filled
    firsts, seconds = labels[::2], labels[1::2]
    if len(labels) % 2 or len(labels) < 4 or firsts == seconds:
        return labels
    marks = r"([._ -]?[aA]|[._ -][01]|)"
    mark = re.search(marks + "$", firsts[0])
    for cut in {len(mark[0]) if mark else 0, 0}:
        stems = [label[: len(label) - cut] for label in firsts]
        ends = {
            (a[len(stem) :], b.removeprefix(stem)) if b.startswith(stem) else ("", "")
            for stem, a, b in zip(stems, firsts, seconds, strict=True)
        }
        if len(ends) == 1 and re.fullmatch(r"[._ -]?[bB]|[._ -][12]", ends.pop()[1]):
            return [stem for stem in stems for _ in range(2)]
    return labels


def rows_each(labels: list[str]) -> int | None:
    """How many rows in a row bear each label, or None if these are not labels of individuals."""
    runs = [len(list(run)) for _, run in groupby(labels)]
    usual, count = max(Counter(runs).items(), key=lambda item: (item[1], -abs(item[0] - 2)))
    if usual == 1 and 4 * len(set(labels)) < len(labels):
        return None
    return usual if usual in _USUAL_ROWS and 3 * count >= 2 * len(runs) - 1 else None


def check_runs(grid: Grid, rows: Sequence[Row], labels: list[str] | None, each: int) -> None:
    """Refuse an individual with a row too few or too many."""
    position = 0
    for label, run in groupby(labels or [""] * len(rows)):
        count = len(list(run))
        if count % each:
            who = (
                f"{label} has {count} row{'s' * (count > 1)}"
                if labels
                else f"there are {count} rows"
            )
            raise grid.error(
                rows[position + count - 1],
                f"{who}, but each individual needs {each}, one for each copy. Restore the lost "
                "row, or make the IDs agree.",
            )
        position += count


def rows_pair_up(values: np.ndarray, first_column: list[str]) -> bool:
    """Without labels: whether gaps, or a leading column, change only after every second row."""
    if len(values) % 2:
        return False
    runs = [len(list(run)) for _, run in groupby(first_column)]
    gaps = np.isnan(values)
    together = (
        gaps.sum() >= 8
        and (gaps[::2] & gaps[1::2]).sum()
        >= 0.45 * gaps.sum()
        > 0.9 * (gaps[1:-1:2] & gaps[2::2]).sum()
    )
    return bool(together) or (len(runs) >= 10 and not any(run % 2 for run in runs))


def columns_each(values: np.ndarray) -> int | None:
    """How many neighbouring columns are one locus, counted from the last; None if nothing shows.

    `values` must end at the end of a locus. Copies of one locus share alleles and gaps more than
    copies of two loci do.
    """
    if values.shape[1] < 4:
        return None
    signs = _likeness(np.nan_to_num(values[:, ::-1], nan=-1.0))
    for ploidy in PLOIDIES:
        if any(_repeats_every(likeness, ploidy) for likeness in signs):
            return ploidy
    return None


def _repeats_every(likeness: np.ndarray, ploidy: int) -> bool:
    """Whether likeness drops after every `ploidy` columns, and only there."""
    *inside, between = (likeness[offset::ploidy] for offset in range(ploidy))
    if not len(between):
        return False
    gains = np.array([part.mean() - between.mean() for part in inside])
    within = np.concatenate(inside)
    error = np.sqrt(within.var() / len(within) + between.var() / len(between))
    clear = len(between) >= 8 and gains.min() > 4 * error
    plain = gains.min() > 0.5 and np.median(within) > between.max()
    return bool((clear or plain) and gains.min() > gains.max() / 2)


def _likeness(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two measures for each two neighbouring columns: one of cells, one of allele frequencies."""
    left, right = values[:, :-1], values[:, 1:]
    tallies = [Counter(column[column >= 0].tolist()) for column in values.T]
    pairs = list(pairwise(tallies))
    alleles = [len(a.keys() & b.keys()) / max(1, min(len(a), len(b))) for a, b in pairs]
    copies = [(a & b).total() / max(1, a.total(), b.total()) for a, b in pairs]
    gaps = ((left < 0) & (right < 0)).sum(axis=0) / np.maximum(((left < 0) | (right < 0)).sum(0), 1)
    return (left == right).mean(axis=0) + alleles + gaps, np.array(copies)


class Role(Enum):
    LOCUS = "locus"
    LEADING = "leading"
    DOUBTFUL = "doubtful"


@dataclass(frozen=True)
class Columns:
    """Columns of whole numbers, among which some at the start may not be loci."""

    values: np.ndarray
    """(individual, row of the individual, column)"""

    def role(self, column: int) -> Role:
        """A leading column is one value an individual, with no gaps, and unlike the later ones."""
        own = self.values[..., column]
        later = self.values[..., column + 1 :]
        later = later[..., min(8, later.shape[2] // 3) :]
        if np.isnan(own).all():
            return Role.DOUBTFUL
        if not later.size or (own != own[:, :1])[~np.isnan(own).all(axis=1)].any():
            return Role.LOCUS
        if self._is_foreign(own[~np.isnan(own)], later):
            return Role.LEADING
        if np.isnan(own).any():
            return Role.LOCUS
        first = own[:, 0]
        sizes = np.unique(first, return_counts=True)[1]
        changes = np.count_nonzero(np.diff(first))
        complete = (later == later[:, :1]).all(axis=(0, 1))
        later_changes = np.count_nonzero(np.diff(later[:, 0], axis=0), axis=0)
        if len(sizes) == 1:
            if first[0] != 1:
                return Role.LOCUS
            alike = np.mean(complete & (later_changes == 0))
            return Role.LEADING if alike < 0.02 and self._can_tell(later) else Role.DOUBTFUL
        if sizes.min() > 1 and changes <= min(2 * (len(sizes) - 1), len(first) // 2):
            alike = np.mean(complete & (later_changes > 0) & (later_changes <= changes))
            rare = alike < 0.02 and self._can_tell(later)
            return (
                Role.LEADING
                if (rare and first.max() < SMALLEST_FRAGMENT) or (rare and own.shape[1] > 1)
                else Role.DOUBTFUL
            )
        if own.shape[1] == 1 or len(first) - sizes.max() < 3:
            return Role.LOCUS
        # It varies, in no order, without one heterozygote: a locus only if others do so too.
        alike = np.mean(complete & (later_changes >= changes / 2))
        return (
            Role.LOCUS
            if alike > 0.1
            else Role.DOUBTFUL
            if alike or len(first) < 20
            else Role.LEADING
        )

    def contradicts(self, first: int, beside: int) -> bool:
        """Whether the loci cannot start at column `first`, as when a header lacks a name."""
        each, width = self.values.shape[1:]
        own, later = self.values[..., first], self.values[..., first + beside :]
        fragments = are_fragment_sizes(later)
        if fragments and own.max() < SMALLEST_FRAGMENT and self.role(first) is Role.LEADING:
            copies = self.values[..., first : first + beside].reshape(len(own), -1)
            # A locus scored in repeats has heterozygotes whose two copies share alleles.
            if (beside > 1 and not np.isin(copies[:, 0], copies[:, 1]).any()) or (
                each > 1 and own.min() > 0 and np.ptp(own) > 0
            ):
                return True
        before = range(first - beside, first)
        if first < beside or any(self.role(column) is not Role.LOCUS for column in before):
            return False
        if each > 1:
            return bool((np.ptp(np.nan_to_num(self.values[..., first - 1]), axis=1) > 0).any())
        lost = self.values[..., before]
        if fragments:
            return are_fragment_sizes(lost) and (
                beside == 1 or bool(np.isin(lost[..., 0], lost[..., 1]).any())
            )
        return (
            beside > 1
            and bool(np.isnan(lost).any() or (lost[..., 0] == lost[..., 1]).any())
            and first > 2
            and width > first
        )

    @staticmethod
    def _can_tell(later: np.ndarray) -> bool:
        return later.shape[0] >= 6 and later.shape[2] >= 3

    @staticmethod
    def _is_foreign(own: np.ndarray, later: np.ndarray) -> bool:
        seen = later[~np.isnan(later)]
        if not seen.size:
            return False
        if are_fragment_sizes(seen):
            small = (
                own.max() < SMALLEST_FRAGMENT
                or np.mean((own > 0) & (own < SMALLEST_FRAGMENT)) > 0.1
            )
            return bool((small and own.any()) or own.min() > max(1000, 2 * seen.max()))
        if seen.max() <= 4 and later.shape[2] >= 10:
            ordered = np.sort(
                np.where(later > 0, later, np.nan).reshape(-1, later.shape[2]), axis=0
            )
            biallelic = np.mean((np.diff(ordered, axis=0) > 0).sum(axis=0) <= 1) >= 0.98
            return bool(own.max() > 4 or (biallelic and len(np.unique(own[own > 0])) > 2))
        return bool(np.median(own) > 3 * seen.max())

"""What the cells themselves tell of a layout that no header explains."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from popdask.data.readers.grids.names import PLOIDIES
from popdask.data.text.cells import Cells, Row
from popdask.data.text.grid import Grid
from popdask.data.text.words import Kind, kind_of, number, spelled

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
                "row, or make the IDs agree. If the first column is a population, give "
                "--no-label-column --population-column.",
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

"""Which codes mean "missing". Negative numbers and words such as NA always do; 0 depends."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from popdask.data.text.cells import Cells
from popdask.data.text.words import Kind, kind_of, number, spelled
from popdask.errors import InputError, some

SMALLEST_FRAGMENT = 40
"""Alleles this large are lengths in base pairs, not codes or counts of repeats."""
_LONE_SHARE = 0.001
_LOCI_SAMPLED = 2000
_EITHER = "Give --missing {0} if it means missing, or --missing {1} if it is an allele."


@dataclass
class Missing:
    """The codes taken as missing, and what the user must still settle."""

    codes: set[str]
    notes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


def find_missing(
    cells: Cells, given: Collection[str], zero_missing: bool | None, alleles: Collection[str] = ()
) -> Missing:
    """Judge cells of shape (sample, locus, copy), whose words are already `spelled`.

    `zero_missing` is what the format says of 0, if it says; `alleles` are known not to be missing.
    """
    words = set(cells.words)
    gaps = {word for word in words if kind_of(word) is Kind.GAP}
    negative = {word for word in words if number(word) < 0}
    if given:
        listed = {spelled(code) for code in given}
        if unlisted := sorted(negative - listed):
            raise InputError.at(
                cells.path,
                None,
                f"the genotypes hold {some(unlisted)}, which is no allele, but the missing code is "
                f"given as {some(given)}. Give --missing {','.join([*given, *unlisted])}.",
            )
        return Missing(gaps | (listed & words) | ({"0"} & words if zero_missing else set()))
    found = Missing(gaps | negative)
    rest = words - found.codes - set(alleles)
    _judge_nines(rest, found)
    if "0" in rest and zero_missing is None:
        _judge_zero(cells, found)
    elif "0" in rest and zero_missing:
        found.codes.add("0")
    return found


def with_deletions(cells: Cells, given: Collection[str]) -> tuple[Cells, list[str]]:
    """A dash is a deletion where it pairs with a base, as in `T-`. Also any question on that."""
    if "-" not in cells.words or "-" in given or Kind.BASE not in map(kind_of, cells.words):
        return cells, []
    dash = cells.lookup(lambda word: word == "-").max(axis=2)
    paired = (dash & cells.lookup(lambda word: kind_of(word) is Kind.BASE).any(axis=2)).any(axis=0)
    if not paired.any():
        return cells, []
    others = {w for w in cells.words if kind_of(w) is Kind.GAP or number(w) <= 0} - {"-", ""}
    if given or others or not dash[:, ~paired].any():
        return replace(cells, words=["del" if word == "-" else word for word in cells.words]), []
    return cells, [
        "A dash stands beside a base, as a deletion does, and is counted as missing for now. Give "
        "--missing=- if it always means missing, or --missing 0 if it is always a deletion. If it "
        "means both, write the missing genotypes as 0."
    ]


def are_fragment_sizes(values: np.ndarray) -> bool:
    """Whether nearly all of these numbers, apart from 0 and missing ones, are lengths."""
    sizes = values[values > 0]
    return len(sizes) > 0 and bool(np.mean(sizes >= SMALLEST_FRAGMENT) >= 0.7)


def _judge_nines(words: set[str], found: Missing) -> None:
    """9, 99 or 999 far above every other allele."""
    values = sorted(number(word) for word in words if kind_of(word) is Kind.WHOLE)
    if len(values) < 3 or set(code := f"{values[-1]:.0f}") != {"9"}:
        return
    if values[-1] > (1.5 if code == "999" else 2) * values[-2]:
        if found.codes - {""}:
            found.questions.append(_doubt(code, "far above the other alleles", found))
        else:
            found.codes.add(code)


def _judge_zero(cells: Cells, found: Missing) -> None:
    table = np.array([np.nan if word in found.codes else number(word) for word in cells.words])
    step = -(-cells.codes.shape[1] // _LOCI_SAMPLED)
    values = table[cells.codes[:, ::step]]
    others = set(table[table > 0].tolist())
    has_code = bool(found.codes - {""})
    if any(kind_of(word) is Kind.BASE for word in cells.words):
        found.codes.add("0")
    elif are_fragment_sizes(values):
        # No fragment has length 0, but it can be a code for a null allele, or a converter's slip.
        if has_code or np.mean(values == 0) < _LONE_SHARE:
            found.questions.append(_doubt("0", "among fragment sizes", found))
        else:
            found.codes.add("0")
    else:
        is_missing = False if len(others) <= 1 else _zero_acts_missing(values, others)
        if has_code and is_missing:
            found.questions.append(_doubt("0", "where a missing code would", found))
        elif is_missing:
            found.codes.add("0")
        elif has_code or is_missing is False:
            found.notes.append("0 is read as an allele.")
        else:
            message = "0 may be an allele or the missing code. " + _EITHER.format(0, -9)
            raise InputError.at(cells.path, None, message)


def _zero_acts_missing(values: np.ndarray, others: set[float]) -> bool | None:
    """Weigh two signs: SNPs have no third allele, and a real allele forms heterozygotes."""
    zero = values == 0
    expected, observed = _heterozygotes_with_zero(values)
    if others <= {1, 2, 3, 4}:
        count = sum((values == allele).any(axis=(0, 2)).astype(int) for allele in others)
        count, with_zero = np.asarray(count), zero.any(axis=(0, 2))
        if np.mean(count <= 2) >= 0.95 and with_zero.sum() >= 10:
            third = np.mean(count[with_zero] >= 2)
            if third <= 0.1 and (observed or values.shape[2] == 1 or not expected):
                return False
            if third >= 0.5 and (len(others) == 4 or observed <= 0.15 * expected):
                return True
        if len(others) == 4 and not observed and expected:
            return True
    if expected >= 3 and observed <= 0.15 * expected:
        return True
    return False if observed and observed >= 0.5 * expected else None


def _heterozygotes_with_zero(values: np.ndarray) -> tuple[float, int]:
    """How many genotypes would pair 0 with another allele if it were one, and how many do."""
    zero, other = values == 0, values > 0
    observed = int((zero.any(axis=2) & other.any(axis=2)).sum())
    if values.shape[2] == 1:
        return 0.0, observed
    first, second = values[..., 0], values[..., 1]
    typed = other[..., 0] & other[..., 1]
    # Selfing lowers it: compare the two copies of one individual with copies of two individuals.
    apart = (first != np.roll(second, 1, axis=0))[typed & np.roll(typed, 1, axis=0)]
    within = (first != second)[typed]
    outbred = min(1.0, within.mean() / apart.mean()) if apart.any() else 1.0
    zeros, rest = zero.sum(axis=(0, 2)), other.sum(axis=(0, 2))
    return float(outbred * np.sum(zeros * rest / np.maximum(zeros + rest, 1))), observed


def _doubt(code: str, where: str, found: Missing) -> str:
    usual = sorted(c for c in found.codes if number(c) < 0) or ["-9"]
    listed = ",".join(usual)
    both = f"{listed},{code}" if found.codes else code
    return f"{code} stands {where}, and is counted as an allele for now. " + _EITHER.format(
        both, listed
    )

"""Locus names in a header that has a cell over each allele copy."""

import re
from collections.abc import Sequence

# What pandas, R and readr call a column that had no heading.
_FILLER = re.compile(r"Unnamed: \d+|X(\.\d+)?|\.\.\.\d+|NA(\.\d+)?")
_COPY_MARKS = ("abcdefghijklmnop", "123456789", "012345678", "xy", "fr")
_BEFORE_MARK = re.compile(r"([ ._-]+a|[ ._-]*allele[ ._-]*)?[ ._(\[-]*$", re.IGNORECASE)
PLOIDIES = (8, 6, 5, 4, 3, 2)


def locus_name(cells: Sequence[str]) -> str | None:
    """The locus that these headings are the copies of: `L1_a, L1_b`, `L1, L1`, `L1, ''`, ..."""
    first, *rest = cells
    if first and all(not cell or _FILLER.fullmatch(cell) for cell in rest):
        return first
    plain = [re.sub(r"\.\.\.\d+$", "", cell).rstrip(")]") for cell in cells]
    folded = [cell.casefold() for cell in plain]
    same = [len(set(letters)) == 1 for letters in zip(*folded, strict=False)]
    shared = [*same, False].index(False)
    ends = [cell[shared:] for cell in folded]
    if not shared:
        return None
    if not ends[0]:
        return plain[0] if all(re.fullmatch(r"([._ -]\w|[a-h'])?", end) for end in ends) else None
    if any(sorted(ends) == list(marks[: len(ends)]) for marks in _COPY_MARKS):
        return _BEFORE_MARK.sub("", plain[0][:shared]) or plain[0][:shared]
    return None


def grouped(headings: Sequence[str], ploidy: int) -> list[str] | None:
    """One name a locus, if every run of `ploidy` headings names one."""
    if len(headings) % ploidy:
        return None
    names = []
    for start in range(0, len(headings), ploidy):
        if (name := locus_name(headings[start : start + ploidy])) is None:
            return None
        names.append(name)
    # L1, L2 and La, Lb, Lc are loci, not the copies of one called L.
    bare = len(names) == 1 and len(headings[0]) == len(names[0]) + 1
    return None if bare or (len(names) == 1 and headings[0][-1:] == "1") else names


def by_copies(headings: Sequence[str]) -> tuple[list[str], int]:
    """The locus names, and how many headings each has."""
    for ploidy in PLOIDIES:
        if names := grouped(headings, ploidy):
            return names, ploidy
    return list(headings), 1

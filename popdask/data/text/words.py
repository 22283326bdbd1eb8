"""What a cell of a genotype file can be."""

import re
from enum import IntEnum
from functools import lru_cache

NOT_AVAILABLE = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "<NA>"})
"""What programs write for a missing value. Letter case counts, since Na can name a site."""
NUMBER = re.compile(r"[+-]?([0-9]*[.,]?[0-9]+|[0-9]+\.)([eE][+-]?[0-9]+)?")
_GAPS = {word.upper() for word in NOT_AVAILABLE}
_GAPS |= {"", "NONE", "?", "??", ".", "-", "--", "*", "N", "NN"}
_WHOLE = re.compile(r"[+-]?[0-9]{1,16}([.,]0*)?")
_DATE = re.compile(r"\d\d?/\d\d?/(19|20)\d\d|(19|20)\d\d/\d\d?/\d\d?")


class Kind(IntEnum):
    GAP = 0
    """Blank, or a word such as NA."""
    WHOLE = 1
    BASE = 2
    """A, C, G or T."""
    GENOTYPE = 3
    """Several alleles in one cell: 144/146, A/G or AG."""
    FRACTION = 4
    TEXT = 5


@lru_cache(maxsize=1 << 16)
def kind_of(word: str) -> Kind:
    upper = word.upper()
    if upper in _GAPS:
        return Kind.GAP
    if _WHOLE.fullmatch(word):
        return Kind.WHOLE
    if upper in ("A", "C", "G", "T"):
        return Kind.BASE
    if NUMBER.fullmatch(word):
        return Kind.FRACTION
    parts = alleles_in(word)
    if 1 < len(parts) <= 32 and not _DATE.fullmatch(word):
        return Kind.GENOTYPE if Kind.TEXT not in map(kind_of, parts) else Kind.TEXT
    return Kind.TEXT


def alleles_in(word: str) -> list[str]:
    """The alleles of a cell that may hold a whole genotype."""
    if word.upper() in _GAPS:
        return [word]
    if re.fullmatch(r"[ACGT]{2,8}|[ACGT](:[ACGT])+", word):
        return list(word.replace(":", ""))
    return re.split(r" *[/|] *| +", word)


def spelled(word: str) -> str:
    """One spelling for each allele: 098 and 98.0 are 98, and a is A."""
    kind = kind_of(word)
    if kind is Kind.WHOLE:
        return str(int(re.split("[.,]", word)[0]))
    return word.upper() if kind is Kind.BASE else word


def number(word: str) -> float:
    """The word's value, or NaN."""
    is_number = kind_of(word) in (Kind.WHOLE, Kind.FRACTION)
    return float(word.replace(",", ".")) if is_number else float("nan")


def has_decimals(word: str) -> bool:
    return bool(NUMBER.fullmatch(word)) and ("." in word or "," in word)

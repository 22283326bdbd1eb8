"""What a cell of a genotype file can be."""

import re
from decimal import Decimal
from enum import IntEnum
from functools import lru_cache

NOT_AVAILABLE = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "<NA>"})
"""What programs write for a missing value. Letter case counts, since Na can name a site."""
NUMBER = re.compile(r"[+-]?([0-9]*[.,]?[0-9]+|[0-9]+\.)([eE][+-]?[0-9]+)?")
_GAPS = {word.upper() for word in NOT_AVAILABLE}
_GAPS |= {"", "NONE", "?", "??", ".", "-", "--", "*", "N", "NN"}
_WHOLE = re.compile(r"[+-]?[0-9]{1,16}([.,]0*)?")
_EXPONENT = re.compile(r"[1-9][.,]([0-9]+)[eE]\+?0?([1-9])")
_NAMED_ALLELE = re.compile(r"[ACGTN]+|[BDI+]|(?i:ins|del)")
IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
"""The letters that stand for a heterozygote."""
LETTER_CALL = re.compile(r"[ACGTN0-]{2}|[ID]{2}|[AB]{2,8}", re.IGNORECASE)
"""Genotypes only among others: with a deletion or a gap, an indel's I and D, Illumina's A and B."""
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
        # A spreadsheet's 1.48E+02 is 148, but 1.44E+05 has lost the last digits of a genotype.
        match = _EXPONENT.fullmatch(word)
        exact = match and len(match[1].rstrip("0")) <= int(match[2]) <= len(match[1])
        return Kind.WHOLE if exact else Kind.FRACTION
    parts = alleles_in(word)
    if 1 < len(parts) <= 32 and not _DATE.fullmatch(word):
        alleles = (kind_of(p) is not Kind.TEXT or _NAMED_ALLELE.fullmatch(p) for p in parts)
        return Kind.GENOTYPE if all(alleles) else Kind.TEXT
    return Kind.TEXT


def alleles_in(word: str) -> list[str]:
    """The alleles of a cell that may hold a whole genotype."""
    if word.upper() in _GAPS:
        return [word]
    if re.fullmatch(r"[ACGT]{2,8}|[ACGT]-|-[ACGT]", word):
        return list(word)
    if re.fullmatch(r"[ACGT](:[ACGT])+|-?\d{1,3}(:-?\d{1,3})+", word):
        return word.split(":")
    return re.split(r" *[/|] *| +", word)


def spelled(word: str) -> str:
    """One spelling for each allele: 098 and 98.0 are 98, and a is A."""
    kind = kind_of(word)
    if kind is Kind.WHOLE:
        return str(int(Decimal(word.replace(",", "."))))
    return word.upper() if kind is Kind.BASE else word


def number(word: str) -> float:
    """The word's value, or NaN."""
    is_number = kind_of(word) in (Kind.WHOLE, Kind.FRACTION)
    return float(word.replace(",", ".")) if is_number else float("nan")


def has_decimals(word: str) -> bool:
    return bool(NUMBER.fullmatch(word)) and ("." in word or "," in word)

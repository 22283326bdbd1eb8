"""The last step of every text reader: from cells of alleles to genotypes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from popdask.data.encoding import from_codes, from_counts, index_type, sort_key
from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.missing import find_missing, with_deletions
from popdask.data.text.cells import Cells, translate
from popdask.data.text.words import IUPAC, LETTER_CALL, Kind, alleles_in, kind_of, number, spelled
from popdask.errors import InputError
from popdask.settings.reading import ReadOptions

# A part-repeat, as forensic laboratories write it: 9.3.
_MICROVARIANT = re.compile(r"([3-9]|[1-4][0-9])\.[123]")


def main_kind(words: Counter[str]) -> Kind:
    """How most of these cells write their alleles."""
    kinds: Counter[Kind] = Counter()
    for word, count in words.items():
        kinds[kind_of(word)] += count
    # Where a homozygote is written once, cells with two alleles can be the minority.
    if 4 * kinds[Kind.GENOTYPE] > kinds[Kind.WHOLE] + kinds[Kind.BASE]:
        return Kind.GENOTYPE
    return Kind.BASE if kinds[Kind.BASE] > kinds[Kind.WHOLE] else Kind.WHOLE


def fits(word: str, kind: Kind) -> bool:
    """Whether a word can stand among genotypes of this kind, as an allele or as missing."""
    found = kind_of(word)
    if kind is Kind.GENOTYPE:
        return found <= Kind.GENOTYPE or word in IUPAC or bool(LETTER_CALL.fullmatch(word))
    if kind is Kind.BASE and word in IUPAC:
        return True
    if kind is Kind.BASE and found is Kind.WHOLE:
        return number(word) <= 0
    return found in (kind, Kind.GAP) or bool(kind is Kind.WHOLE and _MICROVARIANT.fullmatch(word))


def decode(
    cells: Cells,
    kind: Kind,
    rows_each: int,
    samples: pd.DataFrame,
    names: Sequence[str],
    options: ReadOptions,
    source: dict[str, Any],
    zero_missing: bool | None = None,
    alleles: Collection[str] = (),
) -> Genotypes:
    """Genotypes from a table's cells, with `rows_each` rows an individual and loci side by side.

    See `find_missing` for the last two arguments.
    """
    beside = cells.codes.shape[1] // len(names)
    whole = rows_each * beside == 1

    def explain(word: str, column: int) -> str:
        wanted = {Kind.BASE: "A, C, G or T", Kind.WHOLE: "a whole number"}.get(kind, "both alleles")
        return (
            f"{word!r}, at locus {names[column // beside]}, is not an allele. Write {wanted}, or "
            "-9 if it is missing; --missing can name another code for that."
        )

    cells.refuse(
        [
            not ((fits(w, kind) and (whole or w not in IUPAC)) or w in options.missing)
            for w in cells.words
        ],
        explain,
    )
    if whole and kind is Kind.WHOLE:
        return one_value_each(cells, samples, names, options, source, alleles)
    coded = any(word in IUPAC and word not in options.missing for word in cells.words)
    if kind is Kind.GENOTYPE or coded or (whole and options.ploidy == 2 and not options.dominant):
        doubled = coded or kind is Kind.BASE
        cells = cells.expand([_parts(word, doubled, options.missing) for word in cells.words])
        if zero_missing is None and _written_as_in_vcf(cells):
            zero_missing = False
    by_locus = cells.codes.reshape(len(samples), rows_each, len(names), -1)
    codes = by_locus[:, 0] if rows_each == 1 else np.concatenate(by_locus.swapaxes(0, 1), axis=2)
    cells = replace(cells, codes=codes)
    return to_genotypes(cells, samples, names, options, source, zero_missing, alleles)


def _parts(word: str, doubled: bool, missing: Collection[str]) -> list[str]:
    """A genotype's alleles. With `doubled`, as among IUPAC's codes, one letter is two copies."""
    if word in missing:
        return [word]
    if doubled and len(word) == 1:
        return list(IUPAC.get(word, 2 * word))
    return (
        list(word.upper())
        if LETTER_CALL.fullmatch(word) and word.upper() not in ("NA", "NN", "00")
        else alleles_in(word)
    )


def _written_as_in_vcf(cells: Cells) -> bool:
    return "." in cells.words and all(
        number(word) < 10 or word in (".", "") for word in cells.words
    )


def to_genotypes(
    cells: Cells,
    samples: pd.DataFrame,
    names: Sequence[str] | None,
    options: ReadOptions,
    source: dict[str, Any],
    zero_missing: bool | None = None,
    alleles: Collection[str] = (),
) -> Genotypes:
    """Genotypes from cells of shape (sample, locus, copy). See `find_missing` for the last two."""
    cells = replace(cells, words=[spelled(word) for word in cells.words])
    cells, doubts = with_deletions(cells, options.missing)
    missing = find_missing(cells, options.missing, zero_missing, alleles)
    seen = sorted(set(cells.words) - missing.codes, key=sort_key)
    if not seen:
        raise InputError.at(cells.path, None, "every genotype is missing. Check the file.")
    places = {word: place for place, word in enumerate(seen)}
    table = np.array([places.get(w, MISSING) for w in cells.words], index_type(len(seen)))
    source = source | {
        "file": str(cells.path),
        "missing_codes": sorted(code or "blank" for code in missing.codes),
        "notes": [*source.get("notes", ()), *missing.notes],
        "questions": [*source.get("questions", ()), *missing.questions, *doubts],
    }
    return from_codes(translate(cells.codes, table), np.array(seen), samples, names, source)


def unpack(
    cells: Cells, digits: np.ndarray | int, ploidy: np.ndarray | int, missing: Collection[str]
) -> Cells:
    """Cut cells such as 144146 into alleles. `digits` and `ploidy` may differ by locus.

    A spreadsheet drops the zeros in front, so a short cell is padded with them again. A cell that
    is one of the `missing` codes, such as 999999, stays whole.
    """
    loci = cells.codes.shape[1]
    forms = np.stack([np.broadcast_to(digits, loci), np.broadcast_to(ploidy, loci)], axis=1)
    distinct, form = np.unique(forms, axis=0, return_inverse=True)
    parts = [
        [word.zfill(size * copies)[at * size :][:size] for at in range(copies)]
        if word.isdecimal() and word not in missing
        else [word] * copies
        for size, copies in distinct.tolist()
        for word in cells.words
    ]
    offsets = (form.ravel() * len(cells.words)).astype(index_type(len(parts)))
    return replace(cells, codes=cells.codes + offsets).expand(parts)


def widths(cells: Cells, missing: Collection[str]) -> np.ndarray:
    """(sample, locus): the digits in each cell, or 0 if it is missing."""
    typed = {w for w in cells.words if w.isdecimal() and number(w) > 0 and w not in missing}
    return cells.lookup(lambda word: len(word) * (word in typed), np.int8)


def lost_their_zeros(words: Collection[str]) -> bool:
    """Whether three-digit cells all look like 0102 saved as 102, and not like one allele."""
    typed = [word for word in words if number(word) > 0]
    return len(typed) > 2 and all(re.fullmatch("[1-9]0[1-9]", word) for word in typed)


def one_value_each(
    cells: Cells,
    samples: pd.DataFrame,
    names: Sequence[str],
    options: ReadOptions,
    source: dict[str, Any],
    alleles: Collection[str] = (),
) -> Genotypes:
    """One number for each individual and locus: an allele, a packed genotype, or a count."""
    plain = [w if w.isdecimal() or w in options.missing else spelled(w) for w in cells.words]
    cells = replace(cells, words=plain)
    typed = [w for w in cells.words if number(w) >= 0 and w not in options.missing]
    values = {number(word) for word in typed}
    single = options.haploid or options.dominant or options.ploidy == 1
    centred = values == {0, 1} and "-1" in plain and "-1" not in options.missing
    stated = options.ploidy and not single and max(values, default=99) <= options.ploidy
    if options.allele_counts or stated or (not single and {0, 2} <= values <= {0, 1, 2, 9}):
        return _counts(cells, samples, names, options, source, centred)
    if not single and source["format"] != "genalex":
        _refuse_other_counts(cells, values, centred)
    if not single and (packing := _packing(cells, typed, options.ploidy)):
        source = source | {"layout": f"{source['layout']}, {packing[0]} digits for each allele"}
        limit = packing[0] * packing[1]
        cells.refuse(
            [w.isdecimal() and len(w) > limit and w not in options.missing for w in cells.words],
            lambda word, j: f"{word}, at locus {names[j]}, has over {limit} digits. Mend it.",
        )
        cells = unpack(cells, *packing, options.missing)
        return to_genotypes(cells, samples, names, options, source, True)
    cells = replace(cells, codes=cells.codes[..., None])
    return to_genotypes(cells, samples, names, options, source, alleles=alleles)


def _packing(cells: Cells, typed: list[str], ploidy: int | None) -> tuple[int, int] | None:
    """The digits of each allele and the ploidy, if cells hold whole genotypes."""
    lengths = sorted(len(word) for word in typed if word.isdecimal() and number(word) > 0)
    if not lengths:
        return None
    usual = lengths[3 * len(lengths) // 4]
    if ploidy:
        return (-(-usual // ploidy), ploidy) if usual >= ploidy else None
    if 4 <= usual <= 6:
        return (usual + 1) // 2, 2
    two_digits = len(typed) > 2 and all(re.fullmatch("[1-4]{2}|0+", word) for word in typed)
    if usual > 6 or two_digits or lost_their_zeros(typed):
        raise InputError.at(
            cells.path,
            None,
            f"cells such as {max(typed)} may hold one allele or a whole genotype. Give --ploidy.",
        )
    return None


def _refuse_other_counts(cells: Cells, values: set[float], centred: bool) -> None:
    """Counts in polyploids, and counts less one, could also be alleles of haploids."""
    if centred:
        raise InputError.at(
            cells.path,
            None,
            "-1, 0 and 1 may be the three genotypes of a SNP, or -1 may mean missing. Give "
            "--allele-counts for the first, or else --haploid or --dominant.",
        )
    highest = max(values - {9}, default=0)
    if 0 in values and 2 < highest <= 8:
        numbers = replace(cells, codes=cells.codes[:, :1000]).lookup(number, np.float32)
        if np.mean(sum((numbers == value).any(axis=0) for value in range(9)) > 2) > 0.25:
            raise InputError.at(
                cells.path,
                None,
                f"the values 0 to {highest:g} may count the copies of a SNP allele in polyploids, "
                f"or name alleles. Give --allele-counts --ploidy {highest + highest % 2:g}, or the "
                "true ploidy. For haploids give --haploid (with --missing 0 if 0 is missing).",
            )


def counts_in(
    cells: Cells, names: Sequence[str], ploidy: int, options: ReadOptions, lowest: int = 0
) -> tuple[np.ndarray, list[str]]:
    """(sample, locus) int8 counts of one allele, and the codes that were taken as missing."""
    codes = {spelled(code) for code in options.missing} or ({"9"} if ploidy < 9 else set())
    values = {word: number(word) - lowest for word in cells.words}
    gaps = {w for w in values if values[w] < 0 or kind_of(w) is Kind.GAP or spelled(w) in codes}
    cells.refuse(
        [word not in gaps and values[word] not in range(ploidy + 1) for word in cells.words],
        lambda word, j: (
            f"{word}, at locus {names[j]}, is no count of 0 to {ploidy} copies. "
            "Mend it, or give --ploidy or --missing."
        ),
    )
    if len(gaps) == len(values):
        raise InputError.at(cells.path, None, "every genotype is missing. Check the file.")
    counts = cells.lookup(lambda word: MISSING if word in gaps else values[word], np.int8)
    return counts, sorted(word or "blank" for word in gaps)


def _counts(
    cells: Cells,
    samples: pd.DataFrame,
    names: Sequence[str],
    options: ReadOptions,
    source: dict[str, Any],
    centred: bool,
) -> Genotypes:
    ploidy = options.ploidy or 2
    counts, gaps = counts_in(cells, names, ploidy, options, -centred)
    # Were 1 an allele and not a heterozygote, it would be nearly fixed at some loci.
    mostly_ones = (counts == 1).sum(axis=0) > 0.8 * (counts >= 0).sum(axis=0)
    doubtful = len(names) < 10 or mostly_ones.mean() > 0.05 or centred
    if doubtful and not options.allele_counts:
        raise InputError.at(
            cells.path,
            None,
            "the values may count the copies of a SNP allele, or name alleles. Give "
            "--allele-counts, or else --haploid or --dominant (with --missing 0 if 0 is missing).",
        )
    source = source | {
        "file": str(cells.path),
        "layout": f"{source['layout']}, which counts one allele's copies{', less 1' * centred}",
        "missing_codes": gaps,
    }
    return from_counts(counts, ploidy, samples, names, source)

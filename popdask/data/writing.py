"""Genotypes written out in STRUCTURE's format."""

import re
from collections.abc import Iterable, Iterator
from os import PathLike

import numpy as np
import pandas as pd

from popdask.data.files import new_file
from popdask.data.genotypes import MISSING, NO_NULL, Genotypes

_MISSING_CODE = "-9"
_NOT_AMBIGUOUS = "-999"


def write_structure(
    genotypes: Genotypes, path: str | PathLike[str], overwrite: bool = False
) -> None:
    """Write a file that both popdask and STRUCTURE read.

    It has a row of marker names; rows of recessive alleles and map distances if there are any;
    then one row for each copy of each individual. A row starts with the label and, where the
    samples have them, the population, flag and location. STRUCTURE takes only whole numbers for
    these and for alleles, so text is numbered from 1 in order of first appearance.
    """
    with new_file(path, overwrite) as draft, draft.open("w", encoding="utf-8", newline="\n") as out:
        out.writelines("\t".join(row) + "\n" for row in _rows(genotypes))


def _rows(genotypes: Genotypes) -> Iterator[Iterable[str]]:
    alleles = np.array([*whole_numbers(genotypes.allele_names), _MISSING_CODE], dtype=object)
    starts = genotypes.allele_offsets[:-1]
    yield map(_one_word, genotypes.locus_names)
    if genotypes.null_alleles is not None or genotypes.dosage_unknown is not None:
        yield _recessive_row(genotypes, alleles)
    if genotypes.map_distances is not None:
        yield (f"{distance:.12g}" for distance in genotypes.map_distances)
    columns = [c for c in ("population", "flag", "location") if c in genotypes.samples]
    leading = [map(_one_word, genotypes.ids)]
    leading += [map(str, whole_numbers(genotypes.samples[c].to_numpy(str))) for c in columns]
    for row, cells in enumerate(zip(*leading, strict=True)):
        for copy in genotypes.calls[row].T:
            yield [*cells, *alleles[np.where(copy == MISSING, -1, starts + copy)]]
        if genotypes.phase is not None:
            yield (f"{value:.6g}" for value in genotypes.phase[row])


def _recessive_row(genotypes: Genotypes, alleles: np.ndarray) -> np.ndarray:
    row = np.full(genotypes.num_loci, _MISSING_CODE, dtype=object)
    if genotypes.ploidy > 2 and genotypes.dosage_unknown is not None:
        row[~genotypes.dosage_unknown] = _NOT_AMBIGUOUS
    if genotypes.null_alleles is not None:
        has_null = genotypes.null_alleles != NO_NULL
        row[has_null] = alleles[(genotypes.allele_offsets[:-1] + genotypes.null_alleles)[has_null]]
    return row


def whole_numbers(names: np.ndarray) -> list[str]:
    """The names if all are whole numbers, else numbers from 1 in order of first appearance."""
    codes, distinct = pd.factorize(names)
    plain = all(re.fullmatch(r"0|[1-9]\d{0,8}", name) for name in distinct)
    return list(names.tolist() if plain else map(str, codes + 1))


def _one_word(name: str) -> str:
    return re.sub(r"\s+", "_", name)

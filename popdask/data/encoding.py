"""From alleles as they are written to the indices that the models read."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from popdask.data.genotypes import MISSING, Genotypes, blocks
from popdask.data.limits import MAX_ALLELES, check_size
from popdask.data.text.words import number
from popdask.errors import InputError

Names: TypeAlias = Sequence[Any] | np.ndarray | pd.Index


def encode(
    values: np.ndarray,
    missing: np.ndarray,
    *,
    ids: Names | None = None,
    locus_names: Names | None = None,
    samples: pd.DataFrame | None = None,
    source: dict[str, Any] | None = None,
) -> Genotypes:
    """Genotypes from whole numbers of shape (sample, locus, copy), and which are missing.

    The rows of `samples` go with the individuals in order; its index gives the IDs if `ids` does
    not. Individuals and loci without names are numbered from 1.
    """
    alleles = np.unique(
        np.concatenate([pd.unique(v[~m]) for v, m in zip(values, missing, strict=True)])
    )
    codes = np.empty(values.shape, index_type(len(alleles)))
    for rows in blocks(len(values), values[0].size):
        codes[rows] = np.where(missing[rows], MISSING, np.searchsorted(alleles, values[rows]))
    if samples is not None and ids is None and not isinstance(samples.index, pd.RangeIndex):
        ids = samples.index
    table = sample_table(len(values), ids, samples)
    return from_codes(codes, alleles.astype(str), table, locus_names, source)


def from_codes(
    codes: np.ndarray,
    alleles: np.ndarray,
    samples: pd.DataFrame,
    locus_names: Names | None,
    source: dict[str, Any] | None,
    offsets: np.ndarray | None = None,
) -> Genotypes:
    """Genotypes from indices into sorted alleles, of which the unseen are dropped.

    All loci share `alleles` or, with `offsets`, each has its own stretch of them. `codes` is
    overwritten, so that a large file is held only once.
    """
    where = (source or {}).get("file", "The genotypes")
    check_size(where, *codes.shape)
    names = numbered(codes.shape[1], locus_names)
    size = len(alleles) if offsets is None else int(np.diff(offsets).max())
    loci, kept = _renumber(codes, size)
    counts = np.bincount(loci, minlength=len(names))
    if counts.max(initial=0) > MAX_ALLELES:
        raise InputError(
            f"{where}: locus {names[counts.argmax()]} has {counts.max():,} alleles, and the limit "
            f"is {MAX_ALLELES:,}. If that column is not a locus, remove it."
        )
    return Genotypes(
        calls=np.ascontiguousarray(codes, index_type(counts.max(initial=0))),
        allele_offsets=np.concatenate([[0], np.cumsum(counts)]),
        allele_names=alleles[kept if offsets is None else offsets[loci] + kept],
        locus_names=names,
        samples=samples,
        source=source or {},
    )


def from_counts(
    counts: np.ndarray,
    ploidy: int,
    samples: pd.DataFrame,
    locus_names: Names | None,
    source: dict[str, Any],
    alleles: np.ndarray | None = None,
) -> Genotypes:
    """Genotypes from (sample, locus) int8 counts of each SNP's second allele; negative is missing.

    `alleles` is (locus, 2) text, by default 0 and 1.
    """
    individuals, loci = counts.shape
    check_size(source.get("file", "The genotypes"), individuals, loci, ploidy)
    alleles = np.tile(["0", "1"], (loci, 1)) if alleles is None else alleles
    seen = np.stack([counts.view(np.uint8).min(axis=0) < ploidy, counts.max(axis=0) > 0], axis=1)
    swapped = alleles[:, 0] > alleles[:, 1]
    # One row of copies for each kind of locus (plain, swapped, one allele only) and each count.
    plain = np.arange(ploidy) >= ploidy - np.arange(ploidy + 1)[:, None]
    table = np.full((3, ploidy + 2, ploidy), MISSING, np.int8)
    table[:, 1:] = plain, plain[::-1], 0 * plain
    starts = (np.where(seen.all(axis=1), swapped, 2) * (ploidy + 2) + 1).astype(np.int8)
    calls = np.empty((individuals, loci, ploidy), np.int8)
    for rows in blocks(individuals, loci):
        places = np.maximum(counts[rows], MISSING) + starts
        table.reshape(-1, ploidy).take(places, axis=0, out=calls[rows], mode="clip")
    order = np.stack([swapped, ~swapped], axis=1).astype(int)
    return Genotypes(
        calls=calls,
        allele_offsets=np.concatenate([[0], np.cumsum(seen.sum(axis=1))]),
        allele_names=np.take_along_axis(alleles, order, 1)[np.take_along_axis(seen, order, 1)],
        locus_names=numbered(loci, locus_names),
        samples=samples,
        source=source,
    )


def without_unseen_alleles(genotypes: Genotypes) -> Genotypes:
    """Drop alleles that nobody carries, null alleles apart, as if the file had been smaller."""
    if genotypes.likelihoods is not None:
        return genotypes
    calls, offsets, nulls = genotypes.calls.copy(), genotypes.allele_offsets, genotypes.null_alleles
    loci, kept = _renumber(calls, int(np.diff(offsets).max()), also=nulls)
    new_offsets = np.concatenate([[0], np.cumsum(np.bincount(loci, minlength=len(offsets) - 1))])
    if nulls is not None:
        places = np.flatnonzero(kept == nulls[loci])
        nulls = nulls.copy()
        nulls[loci[places]] = places - new_offsets[loci[places]]
    return replace(
        genotypes,
        calls=calls,
        allele_offsets=new_offsets,
        allele_names=genotypes.allele_names[offsets[loci] + kept],
        null_alleles=nulls,
    )


def sort_key(allele: str) -> tuple[float, str]:
    """Numbers by value, then text."""
    value = number(allele)
    return (math.inf if math.isnan(value) else value, allele)


def _renumber(
    codes: np.ndarray, size: int, also: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Number each locus's codes 0, 1, ... in place, and return each allele's locus and old code.

    Codes lie below `size`. `also` holds one code for each locus to keep though it is not seen.
    """
    loci, kept = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for part, cells in _cells(codes, size):
        seen = np.zeros((part.stop - part.start, size + 1), bool)
        seen.ravel()[cells] = True
        if also is not None:
            seen[np.arange(len(seen)), also[part] + 1] = True
        seen[:, 0] = False
        ranks = (np.cumsum(seen, axis=1) - 1).astype(codes.dtype)
        if (seen[:, 2:] > seen[:, 1:-1]).any():
            codes[:, part] = ranks.take(cells).reshape(len(codes), len(seen), -1)
        locus, code = np.nonzero(seen)
        loci.append(locus + part.start)
        kept.append(code - 1)
    return np.concatenate(loci), np.concatenate(kept)


def _cells(codes: np.ndarray, size: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of loci, with each copy's place in a (locus, 1 + size) table; column 0 is missing."""
    individuals, loci, ploidy = codes.shape
    for part in blocks(loci, max(individuals * ploidy, size)):
        starts = np.repeat(np.arange(part.stop - part.start) * (size + 1) + 1, ploidy)
        yield part, codes[:, part].reshape(individuals, -1) + starts


def index_type(count: int) -> type[np.signedinteger]:
    """The smallest type that holds indices into `count` things, and `MISSING`."""
    return np.int8 if count <= 127 else np.int16 if count <= 32_767 else np.int32


def numbered(count: int, names: Names | None) -> np.ndarray:
    """Names as text, or 1, 2, ... if there are none."""
    if names is None:
        return np.arange(1, count + 1).astype(f"U{len(str(count))}")
    if len(names) != count:
        raise InputError(f"There are {len(names):,} names for {count:,} individuals or loci.")
    return np.asarray(names, dtype=str)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).fillna("").astype(str)


def sample_table(count: int, ids: Names | None, columns: Any = None) -> pd.DataFrame:
    """A table of text with unique IDs. Where IDs repeat, the column `label` keeps the originals."""
    labels = [name or str(row) for row, name in enumerate(numbered(count, ids).tolist(), 1)]
    table = as_text(pd.DataFrame(columns)).reset_index(drop=True).reindex(range(count))
    unique = _make_unique(labels)
    if unique != labels:
        table["label"] = labels
    table.index = pd.Index(unique, name="id")
    return table


def _make_unique(labels: list[str]) -> list[str]:
    """Number the bearers of a repeated label: a, a, b become a_1, a_2, b."""
    totals = Counter(labels)
    used: Counter[str] = Counter()
    unique = []
    for label in labels:
        name = label
        while totals[label] > 1 and name in totals:
            used[label] += 1
            name = f"{label}_{used[label]}"
        unique.append(name)
    return unique

"""PLINK 1's sets of files: .bed, .ped and .tped, each with its tables. Any one names the set."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from popdask.data.encoding import from_counts, sample_table
from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.limits import check_rows, check_size
from popdask.data.readers.alleles import to_genotypes
from popdask.data.readers.positions import with_map
from popdask.data.samples.tables import plink_samples
from popdask.data.text.cells import Cells, Row, clean
from popdask.data.text.decoding import TextFile
from popdask.data.text.words import Kind, kind_of
from popdask.errors import InputError
from popdask.settings.reading import ReadOptions

_SETS = (
    (".bed", ".bim", ".fam"),
    (".ped", ".map"),
    (".tped", ".tfam"),
    (".pgen", ".pvar", ".psam"),
)
SUFFIXES = tuple(suffix for suffixes in _SETS for suffix in suffixes)
_MAGIC = b"\x6c\x1b\x01"
_PEDIGREE = 6
# Bases, Illumina's A and B, and the ways to write an insertion or a deletion.
_LETTERS = re.compile(r"[ACGT]+|[BDI+]|ins|del|<\w+>", re.IGNORECASE)


def files(path: Path) -> list[Path] | None:
    """The set that `path` names, by one of its files or by their stem, with the genotypes first."""
    if path.suffix.lower() not in SUFFIXES:
        stems = (Path(f"{path}{suffixes[0]}") for suffixes in _SETS)
        stem = None if path.exists() else next((stem for stem in stems if stem.exists()), None)
        return files(stem) if stem else None
    suffixes = next(suffixes for suffixes in _SETS if path.suffix.lower() in suffixes)
    found = [path.with_suffix(s.upper() if path.suffix.isupper() else s) for s in suffixes]
    if not found[1].is_file() and (packed := Path(f"{found[1]}.zst")).is_file():
        found[1] = packed
    for needed in (path, *found):
        if not needed.is_file():
            together = ", ".join(suffixes)
            raise InputError.at(
                needed, None, f"there is no such file. Keep PLINK's {together} in one folder."
            )
    return found


def read(found: list[Path], options: ReadOptions) -> Genotypes:
    source = {
        "file": str(found[0]),
        "format": "plink",
        "layout": ", ".join(p.suffix for p in found),
    }
    listing = found[0 if found[0].suffix.lower() == ".tped" else 1]
    loci = table(listing, (6,) if len(found) == 3 else (4, 3), options, listing == found[0])
    names = locus_names(loci[0], loci[1], loci[min(3, len(loci) - 1)])
    if len(found) == 3:
        people = table(found[2], (_PEDIGREE,), options)
        genotypes = _read_bed(found[0], _samples(*people[:2]), loci, names, source)
    elif listing == found[0]:
        people = table(found[1], (_PEDIGREE,), options)
        genotypes = _read_tped(found[0], _samples(*people[:2]), names, options, source)
    else:
        genotypes = _read_ped(found[0], names, options, source)
    bases = positions(listing, loci[min(3, len(loci) - 1)])
    centimorgans = positions(listing, loci[2]) if len(loci) > 3 else 0 * bases
    if not (kept := bases >= 0).all():
        if not kept.any():
            raise InputError.at(listing, None, "every position is negative, which excludes it.")
        note = f"{(~kept).sum():,} variants with a negative position are left out, as in PLINK."
        genotypes = genotypes.take_loci(kept).noting(notes=[note])
    genotypes = genotypes.noting(notes=TextFile(found[-1], options.encoding).notes())
    return with_map(genotypes, np.array(loci[0])[kept], bases[kept], centimorgans[kept])


def _lines(file: TextFile) -> Iterator[tuple[int, str]]:
    """Without the comment that Stacks writes first, or the quotation marks that R adds."""
    lines = ((n, line.replace('"', "")) for n, line in file.lines() if not line.startswith("#"))
    if (first := next(lines, None)) is None:
        raise file.error(None, "the file is empty. Check the path, or save the file again.")
    yield first
    yield from lines


def table(
    path: Path, widths: tuple[int, ...], options: ReadOptions, more: bool = False
) -> list[list[str]]:
    """The columns of a file of words. The first line chooses among the `widths`.

    With `more`, further columns follow, which are passed over.
    """
    file = TextFile(path, options.encoding)
    words: list[str] = []
    width = widths[0]
    for number, line in _lines(file):
        cells = line.split(None, width)[:width] if more else clean(line).split()
        if not words and len(cells) in widths:
            width = len(cells)
        if len(cells) != width:
            raise file.error(
                number,
                f"there are {len(cells)} values, but {width} are needed, with spaces or tabs "
                "between them. Mend the line; a name may hold no space.",
            )
        words += cells
    return [words[column::width] for column in range(width)]


def companion(
    of: Path | str, path: Path, count: int, widths: tuple[int, ...], options: ReadOptions
) -> list[list[str]] | None:
    """The `table` of `count` individuals or loci that goes with a file, if it lies beside it."""
    if not path.is_file():
        return None
    columns = table(path, widths, options)
    if len(columns[0]) != count:
        raise InputError.at(
            of,
            None,
            f"{path.name} has {len(columns[0]):,} lines, but {count:,} are needed. Use files that "
            "were written together.",
        )
    return columns


def positions(path: Path, cells: list[str]) -> np.ndarray:
    values = np.asarray(pd.to_numeric(cells, errors="coerce"), float)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        line, _ = next(islice(_lines(TextFile(path, "latin_1")), bad[0], None))
        raise InputError.at(
            path,
            line,
            f"the position {cells[bad[0]][:40]!r} is not a number. Write it as 1234.5, or as 0 if "
            "it is unknown.",
        )
    return values


def locus_names(chromosomes: list[str], names: list[str], bases: list[str]) -> list[str]:
    places = zip(chromosomes, names, bases, strict=True)
    return [f"{chromosome}:{place}" if name == "." else name for chromosome, name, place in places]


def _samples(families: list[str], ids: list[str]) -> pd.DataFrame:
    return sample_table(len(ids), *plink_samples(families, ids))


def _read_bed(
    path: Path,
    samples: pd.DataFrame,
    loci: list[list[str]],
    names: list[str],
    source: dict[str, Any],
) -> Genotypes:
    from bed_reader import open_bed

    individuals, count = len(samples), len(names)
    check_size(path, individuals, count, 2)
    if not TextFile(path).start.startswith(_MAGIC):
        raise InputError.at(
            path, None, "this is not PLINK's binary file. Write it again with plink --make-bed."
        )
    if path.stat().st_size != len(_MAGIC) + count * -(-individuals // 4):
        raise InputError.at(
            path,
            None,
            f"its size does not fit the {individuals:,} individuals of the .fam and the {count:,} "
            "SNPs of the .bim. Use three files that PLINK wrote together.",
        )
    with open_bed(path, iid_count=individuals, sid_count=count, num_threads=1) as bed:
        counts = bed.read(dtype="int8", order="F")
    _refuse_lost_individuals(path, individuals, count)
    # The file counts the .bim's first allele, which `from_counts` wants second.
    alleles = np.array([loci[5], loci[4]], dtype="U24").T
    return from_counts(counts, 2, samples, names, source, alleles)


def _refuse_lost_individuals(path: Path, individuals: int, loci: int) -> None:
    """Four individuals share a byte, so a .fam that lost a line may still fit the size."""
    if individuals % 4:
        last_bytes = np.memmap(path, np.uint8, "r", len(_MAGIC)).reshape(loci, -1)[:, -1]
        if len(np.unique(last_bytes >> 2 * (individuals % 4))) > 1:
            raise InputError.at(
                path,
                None,
                f"it holds more than the {individuals:,} individuals of the .fam. Restore the "
                ".fam, and leave individuals out with --drop.",
            )


def _rows(
    path: Path, leading: int, count: int, what: str, options: ReadOptions
) -> tuple[list[Row], Cells]:
    """The rows, and their (row, genotype, copy) alleles. A genotype is `A G` or, compound, `AG`."""
    file = TextFile(path, options.encoding)
    for counts in file.counts(None):
        check_rows(path, *counts)
    rows = [Row.split(n, line, None) for n, line in _lines(file)]
    compound = len(rows[0]) == leading + count and len(rows[0][leading]) == 2
    width = leading + count * (2 - compound)
    for row in rows:
        if len(row) != width:
            raise file.error(
                row.line,
                f"there are {len(row)} values, but the {count} {what} need {width}. Use two files "
                "that were written together.",
            )
    cells = Cells.gather(path, rows, np.arange(leading, width))
    if compound:
        return rows, cells.expand([list(w) if len(w) == 2 else [f"{w}?"] * 2 for w in cells.words])
    return rows, replace(cells, codes=cells.codes.reshape(len(rows), -1, 2))


def _read_ped(
    path: Path, names: list[str], options: ReadOptions, source: dict[str, Any]
) -> Genotypes:
    rows, cells = _rows(path, _PEDIGREE, len(names), "loci of the .map", options)
    samples = _samples([row[0] for row in rows], [row[1] for row in rows])
    return _from_text(cells, samples, names, options, source)


def _read_tped(
    path: Path,
    samples: pd.DataFrame,
    names: list[str],
    options: ReadOptions,
    source: dict[str, Any],
) -> Genotypes:
    cells = _rows(path, 4, len(samples), "individuals of the .tfam", options)[1]
    cells = replace(cells, codes=cells.codes.swapaxes(0, 1).copy(), sideways=True)
    return _from_text(cells, samples, names, options, source)


def _from_text(
    cells: Cells,
    samples: pd.DataFrame,
    names: list[str],
    options: ReadOptions,
    source: dict[str, Any],
) -> Genotypes:
    cells.refuse(
        [
            not (kind_of(w) <= Kind.WHOLE or _LETTERS.fullmatch(w) or w in options.missing)
            for w in cells.words
        ],
        lambda word, j: (
            f"{word!r}, at locus {names[j]}, is not an allele. Write A, C, G, T or a whole number, "
            "or 0 if it is missing; --missing can name another code for that."
        ),
    )
    genotypes = to_genotypes(cells, samples, names, options, source, not options.missing)
    # PLINK allows no half-missing call, so one shows that an allele was taken for a missing code.
    for row, calls in enumerate(genotypes.calls):
        if len(halves := np.flatnonzero((calls[:, 0] == MISSING) != (calls[:, 1] == MISSING))):
            first, second = (cells.words[code] for code in cells.codes[row, halves[0]])
            raise InputError.at(
                cells.path,
                int(cells.lines[halves[0] if cells.sideways else row]),
                f"'{first} {second}', at locus {names[halves[0]]}, is half missing, which PLINK "
                "does not allow. If 0 is an allele, name the missing code with --missing. "
                "Otherwise write both alleles, or neither.",
            )
    return genotypes

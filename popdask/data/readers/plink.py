"""PLINK 1: .bed, .bim and .fam, or the text pair .ped and .map. Any one file names the set."""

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
from popdask.data.limits import check_size
from popdask.data.readers.alleles import to_genotypes
from popdask.data.readers.positions import BASES_IN_A_MEGABASE, with_map
from popdask.data.text.cells import Cells, Row, clean
from popdask.data.text.decoding import TextFile
from popdask.data.text.words import Kind, kind_of
from popdask.errors import InputError
from popdask.settings.reading import ReadOptions

SUFFIXES = (".bed", ".bim", ".fam", ".ped", ".map")
_MAGIC = b"\x6c\x1b\x01"
_PEDIGREE = 6
# Bases, Illumina's A and B, and the ways to write an insertion or a deletion.
_LETTERS = re.compile(r"[ACGT]+|[BDI]|<\w+>", re.IGNORECASE)


def member(path: Path) -> Path | None:
    """A file of the set that `path` names, whether by one of its files or by their shared stem."""
    if path.suffix.lower() in SUFFIXES:
        return path
    stems = (Path(f"{path}{suffix}") for suffix in (".bed", ".ped"))
    return None if path.exists() else next((stem for stem in stems if stem.exists()), None)


def files(path: Path) -> list[Path]:
    """The whole set, with the genotypes first."""
    suffixes = SUFFIXES[3:] if path.suffix.lower() in SUFFIXES[3:] else SUFFIXES[:3]
    found = [path.with_suffix(s.upper() if path.suffix.isupper() else s) for s in suffixes]
    for needed in (path, *found):
        if not needed.is_file():
            together = ", ".join(suffixes)
            raise InputError.at(
                needed, None, f"there is no such file. Keep PLINK's {together} in one folder."
            )
    return found


def read(path: Path, options: ReadOptions) -> Genotypes:
    found = files(path)
    source = {
        "file": str(found[0]),
        "format": "plink",
        "layout": ", ".join(p.suffix for p in found),
    }
    loci = _table(found[1], (6,) if len(found) == 3 else (4, 3))
    if len(found) == 3:
        genotypes = _read_bed(found[0], _table(found[2], (_PEDIGREE,)), loci, source)
    else:
        genotypes = _read_ped(TextFile(found[0]), loci, options, source)
    centimorgans = _positions(found[1], loci[2]) if len(loci) > 3 else np.zeros(1)
    if centimorgans.any():
        return with_map(genotypes, np.array(loci[0]), centimorgans, "cM")
    bases = _positions(found[1], loci[min(3, len(loci) - 1)])
    return with_map(genotypes, np.array(loci[0]), bases / BASES_IN_A_MEGABASE, "Mb")


def _lines(file: TextFile) -> Iterator[tuple[int, str]]:
    """Without the comment that Stacks writes first, or the quotation marks that R adds."""
    lines = ((n, line.replace('"', "")) for n, line in file.lines() if not line.startswith("#"))
    if (first := next(lines, None)) is None:
        raise file.error(None, "the file is empty. Check the path, or save the file again.")
    yield first
    yield from lines


def _table(path: Path, widths: tuple[int, ...]) -> list[list[str]]:
    """The columns of a small file of words. The first line chooses among the `widths`."""
    file = TextFile(path)
    words: list[str] = []
    width = widths[0]
    for number, line in _lines(file):
        cells = clean(line).split()
        if not words and len(cells) in widths:
            width = len(cells)
        if len(cells) != width:
            raise file.error(
                number,
                f"there are {len(cells)} values, but PLINK needs {width}, with spaces or tabs "
                "between them. Mend the line; a name may hold no space.",
            )
        words += cells
    return [words[column::width] for column in range(width)]


def _positions(path: Path, cells: list[str]) -> np.ndarray:
    values = np.asarray(pd.to_numeric(cells, errors="coerce"), float)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        line, _ = next(islice(_lines(TextFile(path)), bad[0], None))
        raise InputError.at(
            path,
            line,
            f"the position {cells[bad[0]][:40]!r} is not a number. Write it as 1234.5, or as 0 if "
            "it is unknown.",
        )
    return values


def _names(loci: list[list[str]]) -> list[str]:
    places = zip(loci[0], loci[1], loci[min(3, len(loci) - 1)], strict=True)
    return [f"{chromosome}:{place}" if name == "." else name for chromosome, name, place in places]


def _samples(families: list[str], ids: list[str]) -> pd.DataFrame:
    """The family column is the population, where it puts individuals into groups."""
    grouping = 1 < len(set(families)) < len(families)
    if len(set(ids)) < len(ids):
        ids = [f"{family}_{name}" for family, name in zip(families, ids, strict=True)]
    return sample_table(len(ids), ids, {"population": families} if grouping else None)


def _read_bed(
    path: Path, people: list[list[str]], loci: list[list[str]], source: dict[str, Any]
) -> Genotypes:
    from bed_reader import open_bed

    individuals, count = len(people[0]), len(loci[0])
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
    return from_counts(counts, 2, _samples(people[0], people[1]), _names(loci), source, alleles)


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


def _read_ped(
    file: TextFile, loci: list[list[str]], options: ReadOptions, source: dict[str, Any]
) -> Genotypes:
    width = _PEDIGREE + 2 * len(loci[0])
    rows = [Row.split(n, line, None) for n, line in _lines(file)]
    for row in rows:
        if len(row) != width:
            raise file.error(
                row.line,
                f"there are {len(row)} values, but the .map's {len(loci[0])} loci need {width}. "
                "Use two files that were written together.",
            )
    cells = Cells.gather(file.path, rows, np.arange(_PEDIGREE, width))
    cells = replace(cells, codes=cells.codes.reshape(len(rows), -1, 2))
    names = _names(loci)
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
    samples = _samples([row[0] for row in rows], [row[1] for row in rows])
    genotypes = to_genotypes(cells, samples, names, options, source, not options.missing)
    # PLINK allows no half-missing call, so one shows that an allele was taken for a missing code.
    for row, calls in zip(rows, genotypes.calls, strict=True):
        if len(halves := np.flatnonzero((calls[:, 0] == MISSING) != (calls[:, 1] == MISSING))):
            at = _PEDIGREE + 2 * halves[0]
            raise file.error(
                row.line,
                f"'{row[at]} {row[at + 1]}', at locus {names[halves[0]]}, is half missing, which "
                "PLINK does not allow. If 0 is an allele, name the missing code with --missing. "
                "Otherwise write both alleles, with D for a deletion, or neither.",
            )
    return genotypes

"""PLINK 1: .bed, .bim and .fam, or the text pair .ped and .map. Any one file names the set."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from popdask.data.cells import Cells, Row
from popdask.data.encoding import from_counts, sample_table
from popdask.data.genotypes import Genotypes
from popdask.data.limits import check_size
from popdask.data.readers.alleles import to_genotypes
from popdask.data.readers.positions import BASES_IN_A_MEGABASE, with_map
from popdask.data.text import TextFile
from popdask.errors import InputError
from popdask.settings.reading import ReadOptions

SUFFIXES = (".bed", ".bim", ".fam", ".ped", ".map")
_MAGIC = b"\x6c\x1b\x01"
_PEDIGREE = 6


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
    centimorgans = _numbers(found[1], loci[2]) if len(loci) > 3 else np.zeros(1)
    if centimorgans.any():
        return with_map(genotypes, np.array(loci[0]), centimorgans, "cM")
    bases = _numbers(found[1], loci[min(3, len(loci) - 1)])
    return with_map(genotypes, np.array(loci[0]), bases / BASES_IN_A_MEGABASE, "Mb")


def _table(path: Path, widths: tuple[int, ...]) -> list[list[str]]:
    """The columns of a small file of words."""
    file = TextFile(path)
    width = len(file.head[0].split())
    width = width if width in widths else widths[0]
    words: list[str] = []
    for number, line in file.lines():
        if len(cells := line.split()) != width:
            raise file.error(
                number,
                f"there are {len(cells)} values, but PLINK needs {width}. Mend the line; a name "
                "may hold no space.",
            )
        words += cells
    return [words[column::width] for column in range(width)]


def _numbers(path: Path, cells: list[str]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError as error:
        raise InputError.at(path, None, f"a position is not a number ({error}). Mend it.") from None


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
    rows = [Row.split(n, line, None) for n, line in file.lines() if not line.startswith("#")]
    for row in rows:
        if len(row) != width:
            raise file.error(
                row.line,
                f"there are {len(row)} values, but the .map's {len(loci[0])} loci need {width}. "
                "Use two files that were written together.",
            )
    if not rows:
        raise file.error(None, "there are no individuals. Write the file again.")
    cells = Cells.gather(file.path, rows, np.arange(_PEDIGREE, width))
    cells = replace(cells, codes=cells.codes.reshape(len(rows), -1, 2))
    samples = _samples([row[0] for row in rows], [row[1] for row in rows])
    return to_genotypes(cells, samples, _names(loci), options, source, zero_missing=True)

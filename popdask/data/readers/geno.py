"""LEA's and EIGENSTRAT's .geno: a line for each SNP, a digit for each individual, 9 for missing."""

import re

import numpy as np

from popdask.data.encoding import from_counts, sample_table
from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.limits import check_size
from popdask.data.text.decoding import TextFile
from popdask.settings.reading import ReadOptions


def recognises(file: TextFile) -> bool:
    first = [line.strip() for line in file.head[:3]]
    return all(re.fullmatch("[0-9]{2,}", line) for line in first) and len(first[0]) == len(
        first[-1]
    )


def read(file: TextFile, options: ReadOptions) -> Genotypes:
    highest = 1 if options.haploid or options.dominant else min(options.ploidy or 2, 8)
    odd = re.compile(f"[^0-{highest}9]")
    size = len(file.head[0].strip())
    digits = bytearray()
    for number, padded in file.lines():
        line = padded.strip()
        if found := odd.search(line):
            raise file.error(
                number,
                f"{found[0]!r} is not a count from 0 to {highest}, or 9 for missing. Mend it, or "
                "give --ploidy.",
            )
        if len(line) != size:
            raise file.error(
                number, f"there are {len(line)} digits, but the first line has {size}. Mend it."
            )
        digits += line.encode()
        check_size(file.path, size, len(digits) // size, highest)
    counts = np.frombuffer(digits, np.int8).reshape(-1, size).T - np.int8(ord("0"))
    counts[counts == 9] = MISSING
    ploidy = highest if options.ploidy or counts.max() > 1 else 1
    ids, columns = _individuals(file, size)
    source = {
        "file": str(file.path),
        "format": "geno",
        "layout": "one line for each SNP; one digit for each individual",
        "missing_codes": ["9"],
        "has_ids": ids is not None,
    }
    return from_counts(counts, ploidy, sample_table(size, ids, columns), None, source)


def _individuals(file: TextFile, count: int) -> tuple[list[str] | None, dict[str, list[str]]]:
    """From EIGENSTRAT's .ind file (ID, sex, population), if one lies beside the genotypes."""
    path = file.path.with_suffix(".ind")
    if not path.is_file():
        return None, {}
    companion = TextFile(path)
    rows = [line.split() for _, line in companion.lines()]
    if len(rows) != count or any(len(row) != 3 for row in rows):
        raise companion.error(
            None, f"{file.path.name} needs {count} lines of ID, sex and population here. Mend it."
        )
    return [row[0] for row in rows], {"population": [row[2] for row in rows]}

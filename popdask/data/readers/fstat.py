"""FSTAT: four counts, one locus name a line, then a population and its genotypes in each row."""

import re
from itertools import islice

import numpy as np

from popdask.data.encoding import sample_table
from popdask.data.genotypes import Genotypes
from popdask.data.limits import check_size
from popdask.data.readers.alleles import to_genotypes, unpack, widths
from popdask.data.text.cells import AS_SPACES, Cells, Row, clean
from popdask.data.text.decoding import TextFile
from popdask.data.text.words import Kind, kind_of
from popdask.settings.reading import ReadOptions

_COUNTS = re.compile(r"\s*([0-9]{1,9})\s+([0-9]{1,9})\s+([0-9]{1,9})\s+([1-4])\s*")


def recognises(file: TextFile) -> bool:
    """Four numbers could also be marker names or GenAlEx's counts, but no name would follow."""
    head = [line.translate(AS_SPACES) for line in file.head[:3]]
    counts = _COUNTS.fullmatch(head[0])
    if not counts or len(head) < 3:
        return False
    names = [line.split() for line in head[1 : 1 + int(counts[2])]]
    return all(
        len(words) <= 1 or (len(words) <= 3 and not words[-1].isdecimal()) or len(words) == 2
        for words in names
    )


def read(file: TextFile, options: ReadOptions) -> Genotypes:
    lines = ((n, line) for n, line in file.lines() if line.strip(" \t,;"))
    number, first = next(lines, (1, ""))
    if not (counts := _COUNTS.fullmatch(first.translate(AS_SPACES))):
        raise file.error(
            number,
            "FSTAT starts with the numbers of populations and of loci, the highest allele, and "
            "the digits of an allele. Add them.",
        )
    loci, digits = int(counts[2]), int(counts[4])
    check_size(file.path, 1, loci, 1)
    names = [clean(line.translate(AS_SPACES)) for _, line in islice(lines, loci)]
    rows = [Row.split(n, line.translate(AS_SPACES), None) for n, line in lines]
    if not rows or not loci:
        raise file.error(number, f"no individuals follow the {loci} locus names. Mend the count.")
    # Some programs put an ID after the genotypes.
    has_ids = all(len(row) == loci + 2 and kind_of(row[loci + 1]) is Kind.TEXT for row in rows)
    for row in rows:
        if len(row) != 1 + loci + has_ids:
            raise file.error(
                row.line,
                f"there are {len(row)} values, but a population and {loci} genotypes are needed. "
                "Write 0 for a missing genotype, and check the count of loci in the first line.",
            )
    cells = Cells.gather(file.path, rows, np.arange(1, loci + 1))
    cells.refuse(
        [
            not re.fullmatch(f"[0-9]{{1,{2 * digits}}}", word)
            and kind_of(word) is not Kind.GAP
            and word not in options.missing
            for word in cells.words
        ],
        lambda word, j: (
            f"{word!r}, at locus {names[j]}, is not a genotype with {digits} digits "
            "for each allele. Mend it, or the last number of the first line."
        ),
    )
    ploidy = 2 if widths(cells, options.missing).max() > digits else 1
    ids = [row[loci + 1] for row in rows] if has_ids else None
    samples = sample_table(len(rows), ids, {"population": [row[0] for row in rows]})
    layout = f"{digits} digit{'s' * (digits > 1)} for each allele"
    source = {"format": "fstat", "layout": layout, "has_ids": has_ids}
    cells = unpack(cells, digits, ploidy, options.missing)
    return to_genotypes(cells, samples, names, options, source, True)

"""GENETIX: the counts of loci and populations, two lines a locus, then each population's rows."""

import re
from itertools import islice

import numpy as np

from popdask.data.encoding import sample_table
from popdask.data.genotypes import Genotypes
from popdask.data.readers.alleles import to_genotypes, unpack, widths
from popdask.data.text.cells import Cells, Row, clean
from popdask.data.text.decoding import TextFile
from popdask.settings.reading import ReadOptions

_COUNT = re.compile(r"\s*([0-9]{1,9})(\s+[^\d\s].*)?\s*")
_DIGITS = 3


def recognises(file: TextFile) -> bool:
    head = file.head[:4]
    if len(head) < 4 or not all(map(_COUNT.fullmatch, head[:2])):
        return False
    count, *alleles = head[3].split() or [""]
    return count == str(len(alleles)) and bool(alleles) and all(map(str.isdecimal, alleles))


def read(file: TextFile, options: ReadOptions) -> Genotypes:
    lines = file.lines()

    def count(what: str) -> int:
        number, line = next(lines, (None, ""))
        if not (match := _COUNT.fullmatch(line)):
            raise file.error(
                number, f"GENETIX has the number of {what} here. Mend it, or the count above it."
            )
        return int(match[1])

    loci, declared = count("loci"), count("populations")
    names = [clean(line) for _, line in islice(lines, 0, 2 * loci, 2)]
    ids, populations, rows, found = [], [], [], 0
    for at, title in lines:
        size, found = count(f"individuals of {clean(title)[:40]}"), found + 1
        block = list(islice(lines, size))
        if len(block) < size:
            raise file.error(at, f"only {len(block)} of {size} individuals follow. Restore them.")
        for number, line in block:
            words = line.split()
            # An ID may be blank or hold spaces, so genotypes are counted from the end.
            label = " ".join(words[:-loci])
            if len(words) < loci or re.search(r"\s\d{6}$", label):
                raise file.error(
                    number,
                    f"an ID and {loci} genotypes are needed here. Mend the row or the counts.",
                )
            ids.append(clean(label))
            rows.append(Row.of(number, words[-loci:]))
        populations += [clean(title)] * size
    if not rows or not loci:
        raise file.error(None, f"no individuals follow the {loci} loci. Mend the count.")
    cells = Cells.gather(file.path, rows, np.arange(loci))
    cells.refuse(
        [not re.fullmatch(r"(\d{3}){1,2}|0", w) and w not in options.missing for w in cells.words],
        lambda word, j: f"{word!r}, at locus {names[j]}, is not a genotype of six digits. Mend it.",
    )
    ploidy = 2 if widths(cells, options.missing).max() > _DIGITS else 1
    warning = f"The file declares {declared} populations, but holds {found}."
    source = {"format": "genetix", "layout": f"{_DIGITS} digits for each allele"}
    return to_genotypes(
        unpack(cells, _DIGITS, ploidy, options.missing),
        sample_table(len(ids), ids, {"population": populations}),
        names,
        options,
        source | {"warnings": [warning] * (found != declared)},
        True,
    )

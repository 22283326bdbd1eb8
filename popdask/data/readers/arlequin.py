"""Arlequin's projects: a profile, then samples whose rows hold an ID, a count and alleles."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from popdask.data.encoding import sample_table
from popdask.data.genotypes import Genotypes
from popdask.data.limits import check_size
from popdask.data.markers import with_null_alleles
from popdask.data.readers.alleles import to_genotypes
from popdask.data.text.cells import Cells, Row, clean
from popdask.data.text.decoding import TextFile
from popdask.data.text.words import spelled
from popdask.settings.reading import ReadOptions

_SETTING = re.compile(r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s#]*))""")
Lines = list[tuple[int, str]]


def recognises(file: TextFile) -> bool:
    return any(line.strip().lower().startswith("[profile]") for line in file.head[:200])


def _samples(file: TextFile) -> Iterator[tuple[dict[str, str], Lines]]:
    """The settings so far, and the rows between the braces of each SampleData."""
    settings: dict[str, str] = {}
    lines = file.lines()
    for number, line in lines:
        if not (match := _SETTING.match(line.strip())):
            continue
        settings[match[1].lower()] = match[2] or match[3] or match[4] or ""
        if match[1].lower() == "sampledata":
            rows, text, at = [], line.partition("{")[2], number
            while True:
                text, closed, _ = text.partition("#")[0].partition("}")
                rows += [(at, text.strip())] * bool(text.strip(" \t{"))
                if closed:
                    break
                if (following := next(lines, None)) is None:
                    raise file.error(
                        number, "this sample has no closing brace. Copy the file again."
                    )
                at, text = following
            yield settings, rows


def _alleles(number: int, text: str, settings: dict[str, str]) -> Row:
    separator = settings.get("locusseparator", "WHITESPACE")
    if len(separator) == 1:
        text = text.replace(separator, " ")
    if separator.upper() == "NONE" or settings.get("datatype", "").upper() in ("DNA", "RFLP"):
        text = " ".join(text)
    return Row.split(number, text, None)


def read(file: TextFile, options: ReadOptions) -> Genotypes:
    ids: list[str] = []
    populations, rows = [], []
    for settings, lines in _samples(file):
        ploidy, before = 1 + (settings.get("genotypicdata") == "1"), len(ids)
        for start in range(0, len(lines), ploidy):
            (number, line), *others = lines[start : start + ploidy]
            label, count, text = [*line.split(None, 2), "", ""][:3]
            if not (count.isdecimal() and text) or len(others) < ploidy - 1:
                raise file.error(
                    number,
                    f"an ID, a whole count and {ploidy} row{'s' * (ploidy > 1)} of alleles are "
                    "needed here. Frequencies and lists of haplotypes hold no individuals.",
                )
            copies = [_alleles(at, part, settings) for at, part in [(number, text), *others]]
            check_size(file.path, len(ids) + int(count), len(copies[0]), ploidy)
            ids += [clean(label)] * int(count)
            rows += copies * int(count)
        name, size = settings.get("samplename", ""), len(ids) - before
        if settings.pop("samplesize", str(size)) != str(size):
            raise file.error(
                lines[0][0] if lines else None,
                f"{name} has {size} individuals, which is not its SampleSize. Mend one of them.",
            )
        populations += [clean(name)] * size
    if not rows:
        raise file.error(None, "there is no SampleData with individuals. Check the file.")
    if odd := next((row for row in rows if len(row) != len(rows[0])), None):
        raise file.error(
            odd.line,
            f"there are {len(odd)} alleles, but the first row has {len(rows[0])}. Mend it.",
        )
    cells = Cells.gather(file.path, rows, np.arange(len(rows[0])))
    cells = replace(cells, codes=cells.codes.reshape(len(ids), ploidy, -1).swapaxes(1, 2))
    options = replace(options, missing=options.missing or (settings.get("missingdata") or "?",))
    samples = sample_table(len(ids), ids, {"population": populations})
    source = {"format": "arlequin", "layout": f"{settings.get('datatype', 'STANDARD')} data"}
    genotypes = to_genotypes(cells, samples, None, options, source)
    null = spelled(settings.get("recessiveallele", "null"))
    if settings.get("recessivedata") == "1" and ploidy > 1:
        genotypes = with_null_alleles(genotypes, [null] * genotypes.num_loci)
    return genotypes

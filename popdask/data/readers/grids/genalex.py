"""GenAlEx sheets: a row of counts, a title row, a header, then the individuals."""

from collections import Counter
from dataclasses import replace

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.data.readers.alleles import fits, main_kind
from popdask.data.readers.grids.columns import Layout, copies_stated, read_columns
from popdask.data.readers.grids.names import PLOIDIES, grouped
from popdask.data.readers.grids.rows import Parts, without_footer
from popdask.data.samples import headings
from popdask.data.samples.tables import distinct_names
from popdask.data.text.cells import Row
from popdask.data.text.grid import Grid
from popdask.data.text.words import Kind, kind_of, number
from popdask.settings.reading import ReadOptions

_FIRST = 2
"""The column of the first locus, after the ID and the population."""


def find_counts(grid: Grid) -> int | None:
    """The place of the row of counts: loci, individuals, populations, and the size of each."""
    for place, row in enumerate(grid.rows[:6]):
        loci, individuals, populations = (number(row[j]) for j in range(3))
        if not (
            all(kind_of(row[j]) is Kind.WHOLE for j in range(3))
            and loci > 0 < populations <= individuals
        ):
            continue
        below = grid.rows[place + 1 : place + 4]
        if len(below) < 2 or below[-1].extent < min(loci, 3):
            continue
        header = any(
            kind_of(other[1]) is Kind.TEXT and other[_FIRST] and other[1] != below[-1][1]
            for other in below[:2]
        )
        sizes_add_up = sum(_sizes(row)) == individuals and row.count != below[-1].count
        if sizes_add_up or (
            header
            and (
                row.count == 3
                or not below[0][_FIRST]
                or len(grid.rows) - place - individuals in (2, 3)
            )
        ):
            return place
    return None


def read(grid: Grid, options: ReadOptions) -> Genotypes:
    place = find_counts(grid)
    if place is None:
        raise grid.error(
            grid.rows[0],
            "GenAlEx starts with the numbers of loci, individuals and populations. Add them.",
        )
    counts, *rest = grid.rows[place:]
    loci, individuals = int(number(counts[0])), int(number(counts[1]))
    # The title row may be blank, and blank rows are not kept.
    has_title = not rest[0][_FIRST] or len(rest) - 2 == individuals or not rest[0][1]
    header, *body = rest[has_title:]
    body = without_footer(body)
    if headings.find([header[0]], (*headings.SITES, *headings.EASTINGS, *headings.NORTHINGS)):
        raise grid.error(header, "GenAlEx needs the IDs first, then the populations. Move them.")
    if len(body) != individuals:
        raise grid.error(
            counts,
            f"{individuals} individuals are declared here, but {len(body)} rows follow the header. "
            "Mend the count, or restore the lost rows.",
        )
    kind = main_kind(
        Counter(word for row in body[:50] for word in row.cells(slice(_FIRST, _FIRST + loci)))
    )
    parts = Parts(grid, [header], body, kind)
    beside = _columns_each(parts, header, counts, loci, options)
    end = _FIRST + loci * beside
    parts.check_widths(end)
    after = [j for j in range(end, len(parts.used)) if parts.used[j]]
    titles = [header[j] for j in after]
    if len(after) == 2 and not any(titles):
        titles = ["x", "y"]
    others = dict(zip(distinct_names(["population", *titles]), [1, *after], strict=True))
    names = [header[j] or str(n) for n, j in enumerate(range(_FIRST, end, beside), 1)]
    if beside > 1:
        names = grouped([header[j] for j in range(_FIRST, end)], beside) or names
    found = Layout(
        labels=parts.column(0),
        others=others,
        alleles=np.arange(_FIRST, end),
        names=names,
        columns_each=beside,
    )
    # Binary data write -1 for missing, since their 0 is an absent band.
    binary = beside == 1 and all(
        not number(word) > 1 for row in body for word in {*row.cells(slice(_FIRST, end))}
    )
    if (
        beside == 1
        and kind is Kind.WHOLE
        and not (binary or options.missing or options.allele_counts)
    ):
        options = replace(options, missing=("0", "-1"))
    zero_missing = None if options.missing else not binary
    genotypes = read_columns(parts, found, options, {"format": "genalex"}, zero_missing)
    _fill_populations(genotypes, counts, rest[0] if has_title else None)
    return genotypes


def _sizes(counts: Row) -> list[int]:
    populations = min(int(number(counts[2])), len(counts))
    return [int(n) if (n := number(counts[3 + j])) >= 0 else 0 for j in range(populations)]


def _columns_each(parts: Parts, header: Row, counts: Row, loci: int, options: ReadOptions) -> int:
    """The block of genotypes ends at a blank column, or at one such as X that holds no alleles."""
    end = _FIRST
    width = max(len(parts.used), header.extent)
    while end < width and (header[end] or (end < len(parts.used) and parts.used[end])):
        end += 1
    while (
        end > _FIRST
        and (
            headings.describes_samples(header[end - 1])
            or (not fits(parts.body[0][end - 1], parts.kind) and parts.share_fitting(end - 1) < 0.5)
        )
        and not (header[end - 1] == "X" and header[end] != "Y")
    ):
        end -= 1
    named = [j for j in range(_FIRST, header.extent) if header[j]][:loci]
    gaps = set(np.diff(named).tolist())
    beside = copies_stated(options)
    if not beside and len(named) == loci and len(gaps) == 1 and max(gaps) > 1:
        beside = max(gaps)
        if (
            named[-1] + beside < len(parts.used)
            and parts.used[named[-1] + beside]
            and end > named[-1] + beside
        ):
            beside = None
    elif not beside and (end - _FIRST) % loci == 0 and (end - _FIRST) // loci in (1, *PLOIDIES):
        beside = (end - _FIRST) // loci
    if not beside or _FIRST + loci * beside > max(width, *map(len, parts.body)):
        raise parts.grid.error(
            counts,
            f"{loci} loci are declared here, but there are {end - _FIRST} columns of alleles. "
            "Mend the count, and leave a blank column before any that are not loci.",
        )
    return beside


def _fill_populations(genotypes: Genotypes, counts: Row, title: Row | None) -> None:
    """GenAlEx itself goes by the sizes in the first row, so the column may be left blank.

    Sizes that cut across the names that are written are out of date, and fill nothing.
    """
    samples, sizes = genotypes.samples, _sizes(counts)
    written = samples["population"].tolist()
    if all(written) or sum(sizes) != len(written):
        return
    blocks = np.repeat(np.arange(len(sizes)), sizes).tolist()
    pairs = {(block, name) for block, name in zip(blocks, written, strict=True) if name}
    names = dict(pairs)
    if len(pairs) == len(names) == len(set(names.values())):
        samples["population"] = [
            names.get(j) or (title[3 + j] if title else "") or str(j + 1) for j in blocks
        ]

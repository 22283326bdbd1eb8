"""Plain tables, whose header names every column: IDs and sites as well as loci."""

from collections import Counter
from dataclasses import replace

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.data.markers import (
    filled_up,
    writes_homozygotes_once,
)
from popdask.data.readers.grids import layout, reshaping
from popdask.data.readers.grids.columns import Layout, read_columns
from popdask.data.readers.grids.leading import identifies
from popdask.data.readers.grids.names import locus_name
from popdask.data.readers.grids.rows import Parts, is_wordy
from popdask.data.readers.grids.table_loci import EDGE, find_candidates, find_loci
from popdask.data.samples import headings
from popdask.data.samples.tables import distinct_names
from popdask.data.text.cells import Row
from popdask.data.text.words import Kind, kind_of
from popdask.settings.reading import ReadOptions

_ROWS_ARE = dict.fromkeys(("id", "ids", "name", "names", "label"), "named")
"""Headings that could stand over loci as well as over individuals."""


def has_header(parts: Parts) -> bool:
    """Whether a row above the individuals has a heading for a column that is no locus."""
    header = _header(parts)
    if header is None:
        return False
    names = _aligned(header, parts)
    if names is None:
        return False
    early = list(enumerate(names[: min(8, len(names) - 1, len(parts.used))]))
    if any(
        name and (headings.describes_samples(name) or parts.share_fitting(j) < 0.5)
        for j, name in early
    ):
        return True
    if headings.find(names[-4:], (*headings.IDS, *headings.SITES)):
        return True
    if not names[0] and all(names[1:]) and reshaping.name_alleles(names[-2:]):
        return True
    if not names[0]:
        return all(names[1:]) and identifies(parts.column(0)) and _has_one_cell_each(parts)
    wide = len(parts.body) > 5 and 2 * header.count > len(parts.used)
    return wide and identifies(parts.column(0))


def _has_one_cell_each(parts: Parts) -> bool:
    """As in a matrix from R, whose rows all have names of their own."""
    return layout.rows_each(layout.joined_labels(parts.column(0))) == 1


def read(parts: Parts, options: ReadOptions, rows_known: bool = False) -> Genotypes:
    header = _header(parts)
    names = _aligned(header, parts) if header else None
    if header is None or names is None:
        raise parts.grid.error(
            header or parts.body[0], "a table needs a header with a cell over each column. Add one."
        )
    extra = next((row for row in parts.body if row.extent > len(names)), None)
    if extra:
        raise parts.grid.error(
            extra,
            f"there are {extra.extent} values for {len(names)} columns. Remove the extra ones; "
            "an ID may hold no separator.",
        )
    candidates = find_candidates(parts, names, options)
    if not len(candidates):
        raise parts.grid.error(
            header, "no column holds alleles. Check that this is the file of genotypes."
        )
    parts.check_widths(len(parts.used) if parts.grid.separator is None else int(candidates[-1]) + 1)
    id_column = _id_column(parts, names, candidates)
    candidates = candidates[candidates != id_column] if len(candidates) > 1 else candidates
    if tallies := reshaping.from_allele_tallies(parts, names, candidates):
        return read(tallies, replace(options, first_locus=None, last_locus=None), rows_known=True)
    labels = None if id_column is None else parts.column(id_column)
    columns, loci, beside = find_loci(parts, header, names, candidates, options)
    each = 1
    if (
        labels
        and beside == 1
        and parts.kind is not Kind.GENOTYPE
        and not options.one_row
        and options.ploidy != 1
    ):
        joined = layout.joined_labels(labels)
        each = layout.rows_each(joined) or 1
        labels = joined if each > 1 else labels
    taken = {*columns.tolist(), id_column}
    rest = [
        j for j in range(len(names)) if j not in taken and j < len(parts.used) and parts.used[j]
    ]
    others = dict(zip(distinct_names([_role(names[j], names) for j in rest]), rest, strict=True))
    found = Layout(
        labels=labels,
        others=others,
        alleles=columns,
        names=loci,
        rows_each=each,
        columns_each=beside,
        titles=names,
    )
    title = "" if id_column is None else headings.key(names[id_column])
    lettered = beside > 1 and not names[columns[1]][-1:].isdecimal()
    source = {
        "format": "table",
        "rows_are": _ROWS_ARE.get(title, "individuals" if title in headings.IDS else None),
        "copies_by": "names" if lettered else "columns" if beside > 1 else "rows" * (each > 1),
    }
    if rows_known or beside * each > 1:
        source["rows_are"] = "individuals" if rows_known else source["rows_are"] or "named"
    genotypes = read_columns(parts, found, options, source)
    if writes_homozygotes_once(genotypes) and "blank" in genotypes.source["missing_codes"]:
        note = "No allele is ever written twice, so an allele that stands alone is a homozygote."
        genotypes = filled_up(genotypes, 2).noting(notes=[note])
    return genotypes


def _header(parts: Parts) -> Row | None:
    """The row of headings. Locus names in the row above `a, b, a, b` are brought down into it."""
    rows = [row for row in parts.above if row.count > 1]
    if not rows:
        return None
    last = rows[-1]
    start = min(last.extent // 2, EDGE)
    marks = set(last.cells(slice(start, last.extent)))
    if (
        len(rows) > 1
        and len(marks) <= 4
        and 2 * len(marks) <= last.extent - start
        and rows[-2].count > 2
    ):
        upper = rows[-2]
        width = max(len(upper), len(last))
        return Row.of(
            upper.line, [upper[j] or ("" if last[j] in marks else last[j]) for j in range(width)]
        )
    return last if is_wordy(last, parts.kind) or kind_of(last.values()[0]) is Kind.TEXT else None


def _aligned(header: Row, parts: Parts) -> list[str] | None:
    """One heading for each column, or None if the header is not laid over the columns."""
    width = Counter(row.extent for row in parts.body).most_common(1)[0][0]
    names = header.cells()
    if len(names) == width - 1 and all(names):
        return ["", *names]  # R gives its row names no heading
    if parts.grid.separator is None:
        return names if len(names) == width else None
    if header.extent + 7 < width or (header.extent < width and not _spaced(names[: header.extent])):
        return None
    size = max(width, header.extent, min(len(names), len(parts.used)))
    return (names + [""] * size)[:size]


def _spaced(names: list[str]) -> bool:
    """Whether the last name has blanks before it, as over the later copies of a locus."""
    return len(names) > 2 and not names[-2]


def _role(name: str, names: list[str]) -> str:
    populations = headings.find(names[:EDGE] + names[-EDGE:], headings.POPULATIONS)
    return "population" if populations and name == populations[0] else name


def _id_column(parts: Parts, names: list[str], candidates: np.ndarray) -> int | None:
    early = names[:EDGE] + [""] * max(0, len(names) - 2 * EDGE) + names[EDGE:][-EDGE:]
    named = [early.index(name) for name in headings.find(filter(None, early), headings.IDS)]
    loci = set(candidates.tolist())
    not_ids = (*headings.SITES, *headings.LONGITUDES, *headings.LATITUDES, "x", "y")
    others = [
        j
        for j in range(min(len(names), 8))
        if (j not in loci or j == 0) and headings.key(names[j]) not in not_ids
    ]
    others.sort(key=lambda j: not names[j] and parts.share_fitting(j) == 1)
    telling = [j for j in named if identifies(parts.column(j))] or named
    telling = telling or [
        j
        for j in others
        if identifies(parts.column(j))
        and (j not in loci or (len(parts.body) > 5 and not locus_name(names[:2])))
    ]
    return next(iter(telling), None)

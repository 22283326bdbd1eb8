"""Two other shapes of table, recast with one row an individual and one cell a locus."""

import re
from dataclasses import replace
from itertools import groupby

import numpy as np

from popdask.data.readers.grids import layout
from popdask.data.readers.grids.rows import Parts, without_footer
from popdask.data.samples import headings
from popdask.data.text.cells import Row
from popdask.data.text.grid import Grid
from popdask.data.text.words import Kind, kind_of


def widen(grid: Grid) -> Parts | None:
    """A row for each individual and locus, as GeneMapper exports: Sample, Marker, Allele 1, ..."""
    for place, row in enumerate(grid.rows[:-1][:40]):
        names = row.cells(slice(80))
        markers = headings.find(names, headings.MARKERS)
        ids = headings.find(names, (*headings.IDS, "samplefile"))
        alleles = [j for j, x in enumerate(names) if re.fullmatch(r"allele\w?", headings.fold(x))]
        if markers and ids and alleles:
            body = [other for other in grid.rows[place + 1 :] if other.words != row.words]
            parts = Parts(grid, [row], without_footer(body), Kind.GENOTYPE)
            break
    else:
        return None
    parts.check_widths(alleles[0])
    who, locus = names.index(ids[0]), names.index(markers[0])
    kept = [who, *map(names.index, headings.find(names, headings.SITES))]
    firsts: dict[str, Row] = {}
    calls: dict[tuple[str, str], str] = {}
    for row in parts.body:
        firsts.setdefault(row[who], row)
        call = "/".join(row[j] for j in alleles if row[j])
        if calls.setdefault((row[who], row[locus]), call) != call:
            raise parts.grid.error(
                row, f"{row[who]} has a second, different genotype at {row[locus]}. Keep one."
            )
    # Forensic kits type amelogenin, whose alleles X and Y tell the sex.
    sexing = {x for (_, x), call in calls.items() if re.fullmatch("[XY](/[XY])?", call)}
    loci = [name for name in dict.fromkeys(parts.column(locus)) if name not in sexing]
    notes = [f"{name} is a sex marker, and is left out." for name in sorted(sexing)]
    parts.grid.notes.extend(notes)
    header = Row.of(parts.above[-1].line, ["id", *(names[j] for j in kept[1:]), *loci])
    body = [
        Row.of(row.line, [*(row[j] for j in kept), *(calls.get((name, x), "") for x in loci)])
        for name, row in firsts.items()
    ]
    return Parts(parts.grid, [header], body, Kind.GENOTYPE)


def name_alleles(titles: list[str]) -> bool:
    """Whether headings all have the form LOCUS.ALLELE."""
    split = (title.rpartition(".") for title in titles)
    return all(stem and kind_of(allele) in (Kind.WHOLE, Kind.BASE) for stem, _, allele in split)


def from_allele_tallies(parts: Parts, names: list[str], columns: np.ndarray) -> Parts | None:
    """A column for each allele, which counts its copies, as adegenet writes: fca8.117, ..."""
    titles = [names[j] for j in columns.tolist()]
    if parts.kind is not Kind.WHOLE or not name_alleles(titles):
        return None
    split = [title.rpartition(".") for title in titles]
    loci = [
        (stem, [a for _, _, a in run]) for stem, run in groupby(split, key=lambda part: part[0])
    ]
    edges = np.cumsum([0, *(len(alleles) for _, alleles in loci)])
    if len(loci) == len(columns):
        return None
    counts = np.hstack(
        [
            layout.numbers(parts.grid, parts.body, columns[at : at + 1000])
            for at in range(0, len(columns), 1000)
        ]
    )
    totals = np.add.reduceat(counts, edges[:-1], axis=1)
    ploidies = np.unique(totals[totals > 0])
    if len(ploidies) != 1 or ploidies[0] > 8 or (counts % 1 > 0).any():
        return None
    others = np.setdiff1d(np.arange(len(names)), columns).tolist()
    whole = np.nan_to_num(counts).astype(int)
    body = []
    for row, own in zip(parts.body, whole, strict=True):
        calls = [
            "/".join(np.repeat(alleles, own[start : start + len(alleles)]).tolist()) or "NA"
            for (_, alleles), start in zip(loci, edges.tolist(), strict=False)
        ]
        body.append(Row.of(row.line, [*(row[j] for j in others), *calls]))
    header = Row.of(
        parts.above[-1].line, [*(names[j] for j in others), *(name for name, _ in loci)]
    )
    return replace(parts, above=[header], body=body, kind=Kind.GENOTYPE)

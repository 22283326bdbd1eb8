"""Plain tables, whose header names every column: IDs and sites as well as loci."""

import re
from collections import Counter
from itertools import groupby

import numpy as np

from popdask.data import headings
from popdask.data.cells import Cells, Row
from popdask.data.genotypes import Genotypes
from popdask.data.markers import filled_up, has_heterozygote, lists_alleles_once
from popdask.data.missing import are_fragment_sizes
from popdask.data.readers import layout, reshaping
from popdask.data.readers.columns import Layout, copies_stated, read_columns
from popdask.data.readers.leading import identifies
from popdask.data.readers.names import PLOIDIES, locus_name
from popdask.data.readers.rows import Parts, is_wordy
from popdask.data.tables import distinct_names
from popdask.data.words import Kind, kind_of
from popdask.settings.reading import ReadOptions

_EDGE = 60
"""Columns about individuals are looked for this far from either end."""
_LOCI_IN_ROWS = {*headings.MARKERS, "snp", "snpid", "rs", "chrom", "chr", "alleleid", "cloneid"}


def has_header(parts: Parts) -> bool:
    """Whether a row above the individuals has a heading for a column that is no locus."""
    header = _header(parts)
    if header is None:
        return False
    names = _aligned(header, parts)
    if names is None:
        return False
    return any(
        name
        and (
            headings.describes_samples(name)
            or (parts.share_fitting(j) < 0.5 and j < len(parts.used) and parts.used[j])
        )
        for j, name in enumerate(names[: min(8, len(names) - 1)])
    ) or (
        bool(names[0])
        and parts.body[0][0] != ""
        and len(parts.body) > 5
        and header.count > len(parts.used) / 2
        and identifies(parts.column(0))
    )


def read(parts: Parts, options: ReadOptions) -> Genotypes:
    header = _header(parts)
    names = _aligned(header, parts) if header else None
    if header is None or names is None:
        raise parts.grid.error(
            header or parts.body[0], "a table needs a header with a cell over each column. Add one."
        )
    if long := reshaping.widen(parts, names):
        return read(long, options)
    if headings.key(names[0] or names[1]) in _LOCI_IN_ROWS:
        raise parts.grid.error(
            header,
            "this table seems to have a row for each locus. Transpose it, so that each row is an "
            "individual, or export a VCF.",
        )
    extra = next((row for row in parts.body if row.extent > len(names)), None)
    if extra:
        raise parts.grid.error(
            extra,
            f"there are {extra.extent} values for {len(names)} columns. Remove the extra ones; an ID may hold no separator.",
        )
    candidates = _candidates(parts, names)
    if not len(candidates):
        raise parts.grid.error(
            header, "no column holds alleles. Check that this is the file of genotypes."
        )
    parts.check_widths(len(parts.used) if parts.grid.separator is None else int(candidates[-1]) + 1)
    id_column = _id_column(parts, names, candidates)
    candidates = candidates[candidates != id_column]
    if tallies := reshaping.from_allele_tallies(parts, names, candidates):
        return read(tallies, options)
    labels = None if id_column is None else parts.column(id_column)
    columns, loci, beside = _loci(parts, header, names, candidates, options)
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
    )
    genotypes = read_columns(parts, found, options, {"format": "table"})
    genotypes.source["layout"] = genotypes.source["layout"].replace(
        "columns before the loci", "other columns"
    )
    if (
        genotypes.ploidy == 2
        and lists_alleles_once(genotypes)
        and has_heterozygote(genotypes)
        and "blank" in genotypes.source["missing_codes"]
    ):
        note = "No allele is ever written twice, so an allele that stands alone is a homozygote."
        genotypes = filled_up(genotypes, 2).noting(notes=[note])
    return genotypes


def _header(parts: Parts) -> Row | None:
    """The row of headings. Locus names in the row above `a, b, a, b` are brought down into it."""
    rows = [row for row in parts.above if row.count > 1]
    if not rows:
        return None
    last = rows[-1]
    start = min(last.extent // 2, _EDGE)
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
    if (
        len(names) == width - 1
        and all(names)
        and locus_name([names[-1], ""])
        and not _spaced(names)
    ):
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
    populations = headings.find(names[:_EDGE] + names[-_EDGE:], headings.POPULATIONS)
    return "population" if populations and name == populations[0] else name


def _candidates(parts: Parts, names: list[str]) -> np.ndarray:
    """The columns that could hold alleles, going by their headings and contents."""
    width = len(names)
    possible = np.ones(width, bool)
    for j in range(width):
        if j < _EDGE or j >= width - _EDGE:
            in_use = j < len(parts.used) and parts.used[j]
            spacer = (
                not in_use
                and not names[j]
                and (j == 0 or (j - 1 < len(parts.used) and parts.used[j - 1]))
            )
            possible[j] = not (spacer or parts.share_fitting(j) < 0.5)
    plain = [
        j
        for j in np.flatnonzero(possible).tolist()
        if j >= _EDGE or not headings.describes_samples(names[j])
    ]
    while plain and headings.describes_samples(names[plain[-1]]) and not _is_copy(names, plain[-1]):
        plain.pop()
    if not plain:
        return np.array([], int)
    # Between two loci, a heading such as X or Y is more likely a locus's, or R's for a blank one.
    inner = [j for j in np.flatnonzero(possible).tolist() if plain[0] <= j <= plain[-1]]
    kept = [
        j
        for j in inner
        if j >= _EDGE or not headings.describes_samples(names[j]) or _is_copy(names, j)
    ]
    while plain[-1] + 1 < width and possible[plain[-1] + 1] and _is_copy(names, plain[-1] + 1):
        plain.append(plain[-1] + 1)
        kept.append(plain[-1])
    return np.array(kept, int)


def _is_copy(names: list[str], column: int) -> bool:
    return (
        bool(re.fullmatch(r"X(\.\d+)?", names[column]))
        and "Y" not in names[column : column + 2]
        and column > 0
    )


def _id_column(parts: Parts, names: list[str], candidates: np.ndarray) -> int | None:
    early = names[:_EDGE] + [""] * max(0, len(names) - 2 * _EDGE) + names[_EDGE:][-_EDGE:]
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


def _loci(
    parts: Parts, header: Row, names: list[str], candidates: np.ndarray, options: ReadOptions
) -> tuple[np.ndarray, list[str], int]:
    """The columns of alleles, the loci's names, and the columns of each."""
    titles = [names[j] for j in candidates.tolist()]
    stated = copies_stated(options)
    if parts.kind is Kind.GENOTYPE:
        whole = (
            Cells.gather(parts.grid.path, parts.body, candidates)
            .lookup(lambda w: kind_of(w) is Kind.GENOTYPE)
            .any(axis=0)
        )
        first, last = np.flatnonzero(whole)[[0, -1]] if whole.any() else (0, len(whole))
        return candidates[first : last + 1], titles[first : last + 1], 1
    for ploidy in PLOIDIES if stated is None else [stated] * (stated > 1):
        if found := _named_groups(parts, header, titles, candidates, ploidy):
            return (*found, ploidy)
    candidates = _without_foreign_ends(parts, candidates)
    titles = [names[j] for j in candidates.tolist()]
    values = layout.numbers(parts.grid, parts.body, candidates[-1200:])
    beside = 1 if stated == 1 or options.haploid else layout.columns_each(values) or 1
    if (
        stated
        and stated > 1
        and np.nanmax(values, initial=0) < 1000
        and options.one_row is not False
        and not _in_several_rows(parts)
    ):
        beside = stated if np.nanmax(values, initial=0) > 2 or beside > 1 else 1
    if len(candidates) % beside:
        raise parts.grid.error(
            header,
            f"the {len(candidates)} columns from {titles[0]} to {titles[-1]} are not {beside} for "
            "each locus. Name each locus's columns alike, as in Ms1_a and Ms1_b.",
        )
    return candidates, [title or str(n) for n, title in enumerate(titles[::beside], 1)], beside


def _in_several_rows(parts: Parts) -> bool:
    return (layout.rows_each(parts.column(0)) or 1) > 1


def _named_groups(
    parts: Parts, header: Row, titles: list[str], candidates: np.ndarray, ploidy: int
) -> tuple[np.ndarray, list[str]] | None:
    """Loci whose columns are named alike. Other columns of numbers may stand at either end."""
    starts: dict[int, str] = {}
    place = 0
    while place + ploidy <= len(titles):
        name = locus_name(titles[place : place + ploidy])
        if name is not None and not headings.describes_samples(name):
            starts[place] = name
        place += 1 if name is None else ploidy
        if place > _EDGE and 2 * ploidy * len(starts) < place - _EDGE:
            return None
    loose = [j for j in range(len(titles)) if not any(j - back in starts for back in range(ploidy))]
    # L1, L2, L3, ... hold a few such groups by chance, all with the same stem or a number's.
    repeats = len(set(starts.values())) < len(starts) / 2
    numbered = all(
        titles[j][-1:].isdecimal()
        and titles[j][-2:-1] not in "._- "
        and titles[j + 1] not in ("", titles[j])
        for j in starts
    ) and len(loose) >= len(starts)
    if (
        not starts
        or repeats
        or numbered
        or ploidy * len(starts) < len(loose) / 2
        or (ploidy > 2 and len(starts) == 1 and loose)
    ):
        return None
    if ploidy == 2 and _groups_are_longer(titles, starts):
        raise parts.grid.error(
            header,
            "the loci do not all have the same number of columns. Add blank columns so that they do.",
        )
    inside = range(min(starts), max(starts))
    for _, group in groupby(enumerate(loose), key=lambda pair: pair[1] - pair[0]):
        run = [j for _, j in group]
        if run[0] not in inside:
            run = run[-ploidy:] if run[0] < inside.start else run[:ploidy]
            if not _could_be_locus(
                parts,
                candidates[run],
                candidates[list(starts)[:50]],
                [titles[j] for j in run],
                titles[min(starts)],
            ):
                continue
        if len(run) % ploidy:
            raise parts.grid.error(
                header,
                f"{titles[run[0]] or 'a column without a heading'} stands among the loci, but "
                f"does not have {ploidy} columns as they do. Add its other column, or remove it.",
            )
        starts |= {j: titles[j] for j in run[::ploidy]}
    order = sorted(starts)
    return candidates[(np.array(order)[:, None] + np.arange(ploidy)).ravel()], [
        starts[j] for j in order
    ]


def _groups_are_longer(titles: list[str], starts: dict[int, str]) -> bool:
    return any(
        j + 3 <= len(titles) and locus_name(titles[j : j + 3]) and titles[j + 2] for j in starts
    )


def _could_be_locus(
    parts: Parts, run: np.ndarray, loci: np.ndarray, titles: list[str], model: str
) -> bool:
    """For columns next to the loci whose headings do not pair up: a slip in a name, or a lost column."""
    if len(run) == 1:
        return bool(
            re.search(r"[._ -][ab12]$", titles[0], re.IGNORECASE)
            and re.search(r"[._ -][a1]$", model, re.IGNORECASE)
        )
    own = layout.numbers(parts.grid, parts.body, run)
    if are_fragment_sizes(own) != are_fragment_sizes(layout.numbers(parts.grid, parts.body, loci)):
        return False
    return bool(
        np.isin(own[:, 0], own[:, 1]).mean() > 0.5
        and (np.isnan(own[:, 0]) == np.isnan(own[:, 1])).all()
        and (own[:, 0] == own[:, 1]).any()
    )


def _without_foreign_ends(parts: Parts, candidates: np.ndarray) -> np.ndarray:
    """Drop columns of numbers at either end that are nothing like the loci, such as a weight."""
    if len(candidates) < 6:
        return candidates
    third = len(candidates) // 3
    middle = layout.numbers(parts.grid, parts.body, candidates[third:-third][:200])
    typed = middle[middle > 0]
    edge = min(third, 12)

    def is_foreign(column: int) -> bool:
        own = layout.numbers(parts.grid, parts.body, np.array([column]))
        own = own[own > 0]
        if not len(own) or not len(typed):
            return False
        if np.isin(typed, (1, 2, 3, 4, 9)).all() and typed.size >= 50:
            return bool(
                (
                    np.mean(~np.isin(own, (*np.unique(typed), 1, 2))) > 0.2
                    and np.isin(typed, (1, 2, 9)).all()
                )
                or np.mean(own > 9) > 0.5
            )
        if np.median(typed) > 10_000:
            return bool(own.max() < 10_000)
        return are_fragment_sizes(typed) and bool(
            own.max() < 10 or own.min() > max(1000, 2 * typed.max())
        )

    first = max((n + 1 for n in range(edge) if is_foreign(candidates[n])), default=0)
    last = max((n + 1 for n in range(edge) if is_foreign(candidates[-n - 1])), default=0)
    ends = [*candidates[:first].tolist(), *candidates[len(candidates) - last :].tolist()]
    return np.setdiff1d(candidates, [j for j in ends if is_foreign(j)])

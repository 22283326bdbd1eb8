"""Which columns of a plain table hold alleles, and which of those make one locus."""

import re
from collections import Counter
from itertools import groupby
from shlex import quote

import numpy as np

from popdask.data.missing import are_fragment_sizes
from popdask.data.readers.grids import layout
from popdask.data.readers.grids.columns import column_named, copies_stated
from popdask.data.readers.grids.names import PLOIDIES, locus_name
from popdask.data.readers.grids.rows import Parts
from popdask.data.samples import headings
from popdask.data.text.cells import Cells, Row
from popdask.data.text.words import IUPAC, Kind, alleles_in, kind_of
from popdask.settings.reading import ReadOptions

EDGE = 60
"""Columns about individuals are looked for this far from either end."""


def find_candidates(parts: Parts, names: list[str], options: ReadOptions) -> np.ndarray:
    """The columns that could hold alleles, going by the options, the headings and the contents."""
    width, used = len(names), np.append(parts.used, np.zeros(len(names), bool))
    spacers = {j for j in range(width) if not (used[j] or names[j]) and (j == 0 or used[j - 1])}
    edges = [j for j in range(width) if j < EDGE or j >= width - EDGE]
    unfit = {j for j in edges if parts.share_fitting(j) < 0.5}
    # 12:30 is a genotype only where most are written so. Otherwise it is a time.
    timed = {j for j in edges if any(":" in row[j] for row in parts.body[:20])}
    unfit |= timed if 3 * len(timed) < len(edges) else set()
    known = {j for j in edges if _describes_samples(parts, names, j)}
    plain = [j for j in range(width) if not (j in spacers or j in unfit or j in known)]
    if options.first_locus:
        first = column_named(options.first_locus, names, "--first-locus")
    else:
        first = plain[0] if plain else width
    if options.last_locus:
        last = column_named(options.last_locus, names, "--last-locus")
        group = next((n for n in PLOIDIES if _is_group(names[last : last + n], n)), 1)
        last += group - 1 if not options.allele_counts and parts.kind is not Kind.GENOTYPE else 0
    else:
        last = plain[-1] if plain else 0
        while last + 1 < width and last + 1 not in unfit and _is_copy(names, last + 1):
            last += 1
    # A column of words among the loci is a remark, unless it is named like them: then it is a locus
    # with faults, which must be refused and not passed over.
    shapes = {_shape(names[j]) for j in plain if re.search(r"\d", names[j])}
    damaged = {j for j in unfit - known if _shape(names[j]) in shapes and j and names[j]}
    while first - 1 in damaged and not options.first_locus:
        first -= 1
    while last + 1 in damaged and not options.last_locus:
        last += 1
    aside = spacers | (unfit - damaged) | {j for j in known if not _is_copy(names, j)}
    aside -= {first} if options.first_locus else set()
    aside -= {last} if options.last_locus else set()
    inner = [j for j in range(first, last + 1) if j not in aside]
    if parts.kind is Kind.WHOLE and not options.first_locus:
        # Numbers that a column of words cuts off from the loci, such as a zone before the sex.
        cut = max((j for j in aside - spacers if first < j < first + 8 and j < last - 8), default=0)
        if (
            cut
            and sum(j < cut for j in inner) < len(inner) // 4
            and not any(_shape(names[j]) in shapes for j in inner if j < cut)
        ):
            inner = [j for j in inner if j > cut]
    return np.array(inner, int)


def _is_group(titles: list[str], size: int) -> bool:
    return len(titles) == size and bool(locus_name(titles))


def _shape(name: str) -> str:
    return re.sub(r"\d+", "#", name)


def _describes_samples(parts: Parts, names: list[str], column: int) -> bool:
    """By the heading, unless it is a gene's symbol over genotypes, as DAM or AGE may be."""
    name = names[column]
    if not headings.describes_samples(name):
        return False
    kinds = Counter(kind_of(row[column]) for row in parts.body[:100])
    return not (
        headings.may_be_gene(name)
        and 2 * kinds[Kind.GENOTYPE] > kinds.total() - kinds[Kind.GAP]
        and column
    )


def _refuse_odd_ends(
    parts: Parts, header: Row, titles: list[str], columns: np.ndarray, options: ReadOptions
) -> None:
    """A heading unlike the others, at either end, may stand over a litter's size or a season."""
    usual, count = Counter(map(_shape, titles)).most_common(1)[0]
    if len(titles) < 5 or sum("#" in _shape(title) for title in titles) < 0.75 * len(titles):
        return
    for end, step, option in ((0, 1, "first"), (-1, -1, "last")):
        word = titles[end]
        alike = (t for t in titles[::step] if "#" in _shape(t))
        locus = next(t for t in alike if _shape(t) == usual or count < 0.9 * len(titles))
        symbol = word.isupper() and len(word) <= 4
        calls = map(alleles_in, set(parts.column(columns[end])))
        homozygous = any(len(call) > 1 and len(set(call)) == 1 for call in calls)
        if word not in ("", locus) and not (
            symbol or homozygous or getattr(options, f"{option}_locus")
        ):
            raise parts.grid.error(
                header,
                f"{word} may be a locus, or describe the individuals. Give --{option}-locus "
                f"{quote(locus)} if it is no locus, or else --{option}-locus {quote(word)}.",
            )


def _is_copy(names: list[str], column: int) -> bool:
    return (
        bool(re.fullmatch(r"X(\.\d+)?", names[column]))
        and "Y" not in names[column : column + 2]
        and column > 0
    )


def find_loci(
    parts: Parts, header: Row, names: list[str], candidates: np.ndarray, options: ReadOptions
) -> tuple[np.ndarray, list[str], int]:
    """The columns of alleles, the loci's names, and the columns of each."""
    titles = [names[j] for j in candidates.tolist()]
    stated = copies_stated(options)
    if parts.kind is Kind.GENOTYPE:
        cells = Cells.gather(parts.grid.path, parts.body, candidates)
        whole = np.flatnonzero(
            cells.lookup(
                lambda word: kind_of(word) is Kind.GENOTYPE or word in ("II", "DD", "BB")
            ).any(axis=0)
        )
        shapes = {_shape(titles[j]) for j in whole.tolist()}
        alike = [j for j, title in enumerate(titles) if _shape(title) in shapes] or [0, len(titles)]
        span = slice(
            None if options.first_locus else alike[0], None if options.last_locus else alike[-1] + 1
        )
        _refuse_odd_ends(parts, header, titles[span], candidates[span], options)
        return candidates[span], titles[span], 1
    middle = candidates[len(candidates) // 4 : -(len(candidates) // 4) or None][:200]
    if any(IUPAC.keys() & set(row.cells(middle)) for row in parts.body[:200]):
        stated = 1
    for ploidy in PLOIDIES if stated is None else [stated] * (stated > 1):
        if found := _named_groups(parts, header, titles, candidates, ploidy):
            return (*found, ploidy)
    candidates = _without_foreign_ends(parts, candidates, names, options)
    titles = [names[j] for j in candidates.tolist()]
    _refuse_odd_ends(parts, header, titles, candidates, options)
    values = layout.numbers(parts.grid, parts.body, candidates[-1200:])
    beside = 1 if stated == 1 or options.haploid else layout.columns_each(values) or 1
    if (
        stated
        and stated > 1
        and np.nanmax(values, initial=0) < 1000
        and options.one_row is not False
        and not _in_several_rows(parts)
    ):
        dosages = np.nanmax(values, initial=0) <= stated and parts.kind is Kind.WHOLE
        beside = stated if beside > 1 or not dosages else 1
    if len(candidates) % beside and not stated and np.nanmax(values, initial=0) <= 2:
        beside = 1  # Among few individuals, counts of SNPs fall into groups by chance.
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
        if place > EDGE and 2 * ploidy * len(starts) < place - EDGE:
            return None
    loose = [j for j in range(len(titles)) if not any(j - back in starts for back in range(ploidy))]
    # L1, L2, L3, ... hold a few such groups by chance.
    numbered = all(
        titles[j][-1:].isdecimal() and titles[j + 1] not in ("", titles[j]) for j in starts
    )
    few = len(starts) < 2 or ploidy * len(starts) <= len(loose) or _count_on(titles, ploidy)
    repeats = 2 * len(set(starts.values())) < len(starts)
    if not starts or repeats or (numbered and few) or 3 * ploidy * len(starts) < len(loose):
        return None
    if ploidy == 2 and _groups_are_longer(titles, starts):
        raise parts.grid.error(
            header,
            "the loci do not all have the same number of columns. Add blank columns until they do.",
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


def _count_on(titles: list[str], ploidy: int) -> bool:
    """Whether the numbers that end the headings rise by one for longer than a locus's copies."""
    ends = [re.search("[0-9]{1,9}$", title) for title in titles]
    steps = np.diff([int(end[0]) for end in ends if end]) == 1
    runs = [len(list(run)) for rising, run in groupby(steps.tolist()) if rising]
    return max(runs, default=0) >= ploidy and bool(steps.mean() > 0.75)


def _groups_are_longer(titles: list[str], starts: dict[int, str]) -> bool:
    return any(
        j + 3 <= len(titles) and locus_name(titles[j : j + 3]) and titles[j + 2] for j in starts
    )


def _could_be_locus(
    parts: Parts, run: np.ndarray, loci: np.ndarray, titles: list[str], model: str
) -> bool:
    """Whether unpaired headings beside the loci hide a misspelt locus, or half of one."""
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


def _without_foreign_ends(
    parts: Parts, candidates: np.ndarray, names: list[str], options: ReadOptions
) -> np.ndarray:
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
        if not len(own) or not len(typed) or names[column] == "MAT":  # a fungus's mating type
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
    first, last = 0 if options.first_locus else first, 0 if options.last_locus else last
    ends = [*candidates[:first].tolist(), *candidates[len(candidates) - last :].tolist()]
    return np.setdiff1d(candidates, [j for j in ends if is_foreign(j)])

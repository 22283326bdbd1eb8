"""The rows of a STRUCTURE file that are not genotypes: names, recessives, distances and phase."""

from dataclasses import dataclass, replace

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.data.markers import with_null_alleles
from popdask.data.readers.grids.rows import Parts, counts_up
from popdask.data.samples import headings
from popdask.data.text.cells import Row
from popdask.data.text.grid import Grid
from popdask.data.text.words import Kind, kind_of, number, spelled
from popdask.settings.reading import ReadOptions

_SAY_WHICH = "Give --marker-names, --recessive-row or --distance-row, or mend the row."


@dataclass(frozen=True)
class Header:
    names: Row | None = None
    recessive: Row | None = None
    distances: Row | None = None

    @property
    def rows(self) -> list[Row]:
        return [row for row in (self.names, self.recessive, self.distances) if row]

    def describe(self) -> str:
        kinds = {
            "marker names": self.names,
            "recessive alleles": self.recessive,
            "map distances": self.distances,
        }
        return "header rows: " + (", ".join(name for name, row in kinds.items() if row) or "none")


def stated_rows(options: ReadOptions) -> tuple[bool | None, bool | None, bool | None]:
    return options.marker_names, options.recessive_row, options.distance_row


def find_header(parts: Parts, options: ReadOptions) -> Header:
    """Sort the rows above the individuals. STRUCTURE's order is names, recessives, distances."""
    stated = stated_rows(options)
    if None not in stated:
        rows = iter(parts.above[len(parts.above) - stated.count(True) :])
        return Header(*(next(rows, None) if wanted else None for wanted in stated))
    numeric: list[Row] = []
    above = list(parts.above)
    while above and all(
        kind_of(w) in (Kind.WHOLE, Kind.FRACTION, Kind.GAP) for w in above[-1].words
    ):
        numeric.insert(0, above.pop())
    names = max(reversed(above), key=lambda row: row.count, default=None)
    if numeric and (names is None or names.count < numeric[0].count):
        is_names = stated[0] if stated[0] is not None else _could_be_names(numeric, parts)
        names = numeric.pop(0) if is_names else None
    if stated[0] is False:
        names = None
    if len(numeric) > 2:
        raise parts.grid.error(
            numeric[-1], "this row is neither a header nor a whole individual. Mend it."
        )
    if len(numeric) == 1:
        is_distances = _are_distances(numeric[0], parts, options)
        header = Header(names, *((None, numeric[0]) if is_distances else (numeric[0], None)))
    else:
        header = Header(names, *numeric)
    for wanted, row, flag in zip(
        stated,
        vars(header).values(),
        ("marker-names", "recessive-row", "distance-row"),
        strict=True,
    ):
        if wanted is not None and wanted != bool(row):
            said = f"--{flag}" if wanted else f"--no-{flag}"
            raise parts.grid.error(
                row or parts.body[0],
                f"the file does not agree with {said}. Leave it out, or state all three kinds of "
                "header row.",
            )
    return header


def _values(row: Row) -> np.ndarray:
    return np.array([number(word) for word in row.words])[row.index[row.filled()]]


def _could_be_names(numeric: list[Row], parts: Parts) -> bool:
    values = _values(numeric[0])
    if len(numeric) == 3 or counts_up(numeric[0].values()):
        return True
    if not (values >= 0).all():
        return False
    # Stacks 1 repeats a locus's number for each of its SNPs.
    rising = (np.diff(values) >= 0).all() and len(set(values)) > 2
    return bool(rising) or (
        2 * len(set(values)) >= len(values) > 1 < len(set(values))
        and not _are_alleles(numeric[0], parts)
    )


def _are_alleles(row: Row, parts: Parts) -> bool:
    """Whether nearly all of a row's values also occur among the genotypes."""
    seen = {word for other in parts.body[:200] for word in other.words[1:]}
    cells = [cell for cell in row.values() if number(cell) >= 0]
    return sum(cell in seen for cell in cells) >= 0.9 * len(cells)


def _are_distances(row: Row, parts: Parts, options: ReadOptions) -> bool:
    if options.distance_row is not None or options.recessive_row is not None:
        return bool(options.distance_row) or options.recessive_row is False
    values = _values(row)
    minus_one_is_missing = any("-1" in other.words for other in parts.body)
    codes = set(values[values >= 0].tolist())
    if (values[np.isfinite(values)] % 1).any() or (values[0] == -1 and not minus_one_is_missing):
        return True
    if len(codes) <= 1 and not (values[0] == -1 and codes):
        return False
    if values[0] == -1 and len(codes) > 2 and not _are_alleles(row, parts):
        return True
    raise parts.grid.error(
        row,
        f"this row has {row.count} numbers, unlike the rows of individuals, and its meaning is "
        f"not clear. {_SAY_WHICH}",
    )


def marker_names(row: Row) -> list[str]:
    """The names, without headings such as ID and Pop before them."""
    names = row.values()
    start = next((j for j, name in enumerate(names) if not headings.describes_samples(name)), 0)
    return names if headings.may_be_gene(names[0]) else names[start:]


def recessive_codes(header: Header, options: ReadOptions) -> list[str | None]:
    """Each locus's recessive allele, or None."""
    none = {str(options.not_ambiguous), *map(spelled, options.missing)}
    codes = map(spelled, header.recessive.values() if header.recessive else [])
    return [code if number(code) >= 0 and code not in none else None for code in codes]


def apply_header(
    genotypes: Genotypes, header: Header, grid: Grid, options: ReadOptions
) -> Genotypes:
    """Add the recessive alleles and the map distances."""
    for row in (header.recessive, header.distances):
        if row and row.count != genotypes.num_loci:
            raise grid.error(
                row,
                f"there are {row.count} values for {genotypes.num_loci} loci. Give one for each "
                "locus.",
            )
    if header.distances:
        if np.isnan(distances := _values(header.distances)).any():
            raise grid.error(
                header.distances, "a map distance is not a number. Write -1 where it is unknown."
            )
        distances[0] = -1.0
        genotypes = replace(genotypes, map_distances=distances)
    if header.recessive:
        if genotypes.ploidy > 2:
            unknown = _values(header.recessive) != options.not_ambiguous
            genotypes = replace(genotypes, dosage_unknown=unknown)
        codes = recessive_codes(header, options)
        if genotypes.ploidy > 1:
            genotypes = with_null_alleles(genotypes, codes)
    return genotypes


def take_phase_rows(grid: Grid, options: ReadOptions) -> tuple[Grid, list[Row]]:
    """Set apart the row of probabilities that follows each diploid individual."""
    rows = grid.rows
    if options.phase_rows is False:
        return grid, []

    def is_phase(row: Row, before: Row) -> bool:
        shorter = row.count < before.count or bool(options.phase_rows)
        return shorter and all(not word or 0 <= number(word) <= 1 for word in row.words)

    periods = (3, 2) if options.one_row is None else (2,) if options.one_row else (3,)
    for period in periods:
        places = []
        for place in range(len(rows) - 1, period - 2, -period):
            if not is_phase(rows[place], rows[place - 1]) or rows[place].count != rows[-1].count:
                break
            places.append(place)
        if len(places) > 1 and len(rows) - period * len(places) <= 3:
            taken = set(places)
            rest = [row for place, row in enumerate(rows) if place not in taken]
            return replace(grid, rows=rest), [rows[place] for place in reversed(places)]
    if options.phase_rows:
        raise grid.error(
            None,
            "--phase-rows needs a row of numbers from 0 to 1 after every individual. Mend the "
            "file, or leave it out.",
        )
    return grid, []


def apply_phase(
    genotypes: Genotypes, rows: list[Row], grid: Grid, options: ReadOptions
) -> Genotypes:
    if not rows:
        return genotypes
    if (len(rows), rows[0].count, 2) != genotypes.calls.shape:
        raise grid.error(
            rows[0],
            "phase rows need one value for each locus of each diploid individual. Mend the file.",
        )
    if options.markov_phase is None:
        question = (
            "The file has phase rows. Give --markov-phase if each value ties a locus to the one "
            "before, or --no-markov-phase if it is the chance that the first allele is maternal."
        )
        genotypes = genotypes.noting(questions=[question])
    phase = np.stack([_values(row) for row in rows])
    return replace(genotypes, phase=phase, markov_phase=bool(options.markov_phase))


def unwrap(grid: Grid, options: ReadOptions, leading: int | None) -> Grid:
    """Join lines into rows. STRUCTURE ignores line breaks, so a fully stated layout may wrap."""
    stated = stated_rows(options)
    ploidy, loci, individuals = options.ploidy, options.loci, options.individuals
    if (
        not (ploidy and loci and individuals)
        or None in (*stated, options.one_row)
        or leading is None
    ):
        return grid
    each = [leading + loci * ploidy] if options.one_row else [leading + loci] * ploidy
    each += [loci] * bool(options.phase_rows)
    if len(grid.rows) <= stated.count(True) + len(each) * individuals:
        return grid
    lines, rows = iter(grid.rows), []
    for size in [loci] * stated.count(True) + each * individuals:
        cells: list[str] = []
        while len(cells) < size and (piece := next(lines, None)):
            if not cells:
                line = piece.line
            cells += piece.values()
        if len(cells) != size:
            return grid
        rows.append(Row.of(line, cells))
    return grid if next(lines, None) else replace(grid, rows=rows)

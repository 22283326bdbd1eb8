"""Tables with a row for each locus: R's matrices, HapMap, Stacks' haplotypes and PLINK's .traw."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from popdask.data.encoding import from_codes, from_counts, index_type, sample_table
from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.limits import check_size
from popdask.data.readers.alleles import counts_in, decode, fits, main_kind
from popdask.data.readers.grids.columns import column_named, roles
from popdask.data.readers.grids.names import grouped
from popdask.data.readers.grids.rows import without_footer
from popdask.data.readers.grids.sense import name_markers
from popdask.data.readers.positions import with_map
from popdask.data.samples import headings
from popdask.data.text.cells import Cells, Row
from popdask.data.text.grid import Grid
from popdask.data.text.words import IUPAC, Kind, kind_of, number
from popdask.settings.reading import ReadOptions

_STACKS = ("cataloglocusid", "catalogid")
_NAMES = (
    "alleleid", "rs", "rsid", "rsnumber", "snpid", "snpname", "markerid", "locusid", *_STACKS,
    *headings.MARKERS, "markers", "loci", "cloneid", "snp", "snps", "variant", "variantid",
)  # fmt: skip
_CHROMOSOMES = ("chrom", "chr", "chromosome", "scaffold", "contig")
_POSITIONS = ("pos", "position", "bp")
_ABOUT_LOCI = {
    *_NAMES, *_CHROMOSOMES, *_POSITIONS, "id", "name", "cm", "alleles", "allele", "ref", "alt",
    "counted", "major", "minor", "strand", "assembly", "center", "protlsid", "assaylsid", "panel",
    "panellsid", "qccode", "qual", "filter", "maf", "cnt", "callrate", "repavg", "reproducibility",
}  # fmt: skip
_TOP = 40
"""Headers and columns about loci are looked for this far in."""


@dataclass(frozen=True)
class Frame:
    """A grid with loci in rows, cut into its header, its leading columns and its genotypes."""

    grid: Grid
    place: int | None
    """Of the header among the rows."""
    options: ReadOptions
    stated_first: int | None = None

    @cached_property
    def sites(self) -> Row | None:
        """A row of populations under the header."""
        row = self.grid.rows[min((self.place or 0) + 1, len(self.grid.rows) - 1)]
        return row if headings.key(row[0]) in headings.SITES else None

    @cached_property
    def body(self) -> list[Row]:
        rows = self.grid.rows[0 if self.place is None else self.place + 1 + bool(self.sites) :]
        rows = without_footer(rows[len(rows) > 1 and _gives_units(rows[0]) :])
        if not rows:
            raise self.grid.error(None, "there is a header, but no loci. Export the file again.")
        return rows

    @cached_property
    def titles(self) -> list[str]:
        if self.place is None:
            return [""] * max(row.extent for row in self.body)
        header = self.grid.rows[self.place]
        titles = header.cells(slice(header.extent))
        shifted = all(titles) and all(len(row) == len(header) + 1 for row in self.body[:_TOP])
        return [""] * shifted + titles  # R gives its row names no heading

    @cached_property
    def _sample(self) -> list[Row]:
        return self.body[:: max(1, len(self.body) // 200)]

    @cached_property
    def _late(self) -> Counter[str]:
        """Cells that are nearly all genotypes."""
        known = [j for j, title in enumerate(self.titles[:_TOP]) if _is_about_loci(title)]
        start = min(max([len(self.titles) // 2, *known]), len(self.titles) // 2 + 6)
        late = np.setdiff1d(np.arange(start, len(self.titles)), known)[:50]
        return Counter(word for row in self._sample for word in row.cells(late[late < len(row)]))

    @cached_property
    def kind(self) -> Kind:
        return main_kind(self._late)

    def _holds_genotypes(self, column: int) -> bool:
        own = Counter(row[column] for row in self._sample if kind_of(row[column]) is not Kind.GAP)
        if _is_about_loci(self.titles[column]) or not own:
            return not own and not _is_about_loci(self.titles[column])
        small = self.kind is Kind.WHOLE and not any(number(word) > 9 for word in self._late)
        fitting = sum(
            count
            for word, count in own.items()
            if fits(word, self.kind)
            and not (number(word) > 9 and (small or self.kind > Kind.WHOLE))
        )
        # A column with a fair share of genotypes is an individual, to be refused for its faults.
        return 4 * fitting > own.total()

    @cached_property
    def columns(self) -> np.ndarray:
        """Those of the individuals."""
        width, first = len(self.titles), self.stated_first
        if self.options.first_individual:
            first = column_named(self.options.first_individual, self.titles, "--first-individual")
        elif first is None:
            start = int(self.place is not None)
            first = next((j for j in range(start, width) if self._holds_genotypes(j)), width)
        end = width
        while end > first and not self._holds_genotypes(end - 1):
            end -= 1
        if first >= end:
            raise self.grid.error(None, "no column holds genotypes. Give --first-individual.")
        inside = [title for title in self.titles[first:end][:_TOP] if _is_about_loci(title)]
        if inside and self.stated_first is None and not self.options.first_individual:
            raise self.grid.error(
                None,
                f"{inside[0]} stands after {self.titles[first]}, and either may be an individual "
                "or describe the loci. Name the first individual with --first-individual.",
            )
        for row in self.body:
            if len(row) < width or (len(row) > width and row.extent > width):
                raise self.grid.error(
                    row,
                    f"there are {row.extent} values for {width} columns. The file is cut short or "
                    "damaged: mend the row, or export it again.",
                )
        check_size(self.grid.path, end - first, len(self.body), 1)
        return np.arange(first, end)

    def about(self, names: tuple[str, ...]) -> list[str] | None:
        """The leading column that has the first of these headings."""
        titles = self.titles[: self.columns[0]]
        found = headings.find(titles, names)
        return [row[titles.index(found[0])] for row in self.body] if found else None

    @cached_property
    def names(self) -> list[str] | None:
        names = self.about((*_NAMES, "id", "name"))
        if names and set(names) - {"", "."}:
            return names
        chromosomes, positions = self.about(_CHROMOSOMES), self.about(_POSITIONS)
        if chromosomes and positions:
            return [f"{name}:{at}" for name, at in zip(chromosomes, positions, strict=True)]
        return [row[0] for row in self.body] if self.columns[0] else None

    def cells(self) -> Cells:
        """(individual, locus)"""
        return Cells.gather(self.grid.path, self.body, self.columns).transposed()

    def samples(self, ids: list[str] | None = None) -> pd.DataFrame:
        ids = ids or self.titles[self.columns[0] : self.columns[-1] + 1]
        step = len(self.columns) // len(ids)
        sites = (
            {"population": [self.sites[j] for j in self.columns[::step]]} if self.sites else None
        )
        return sample_table(len(ids), ids, sites)

    def source(self, form: str, layout: str = "one row for each locus") -> dict[str, Any]:
        others = [*range(self.columns[0]), *range(self.columns[-1] + 1, len(self.titles))]
        leading = dict.fromkeys(others, "about the loci")
        return {
            "file": str(self.grid.path),
            "format": form,
            "layout": layout,
            "has_ids": self.place is not None,
            "roles": roles(self.titles, leading, self.columns, "individuals"),
        }

    def placed(self, genotypes: Genotypes) -> Genotypes:
        chromosomes, positions = self.about(_CHROMOSOMES), self.about(_POSITIONS)
        if not chromosomes or not positions or len(positions) != genotypes.num_loci:
            return genotypes
        bases = np.asarray(pd.to_numeric(positions, errors="coerce"), float)
        known = np.isfinite(bases)
        return with_map(genotypes, np.where(known, chromosomes, "0"), np.where(known, bases, 0))


def _gives_units(row: Row) -> bool:
    """Whether a row under the header has no name and stops short of the genotypes."""
    unnamed = not row[0][:1].isalnum()
    return all(word[:1] in ("", "(", "[") for word in row.words) or (
        unnamed and 2 * row.count < len(row)
    )


def _is_about_loci(title: str) -> bool:
    return (headings.key(title) or headings.fold(title)) in _ABOUT_LOCI or title == "(C)M"


def find_header(grid: Grid, options: ReadOptions) -> int | None:
    """The place of a header whose headings, or the names below it, show that rows are loci."""
    rows = grid.rows
    width = Counter(row.extent for row in rows[-_TOP:]).most_common(1)[0][0]
    wide = (j for j, row in enumerate(rows[:_TOP]) if row.extent >= width - 1 <= 2 * row.count)
    if (place := next(wide, None)) is None or width < 3:
        return None
    header, below = rows[place], [row[0] for row in rows[place + 1 :][:1000]]
    keys = [headings.key(title) for title in header.cells(slice(_TOP))]
    long = {"allele1", "allelea"} & set(keys) and {*headings.IDS, "samplefile"} & set(keys)
    if long or not below or headings.key(below[0]) in headings.IDS:
        return None
    if (keys[0] or keys[1]) in (*_NAMES, *_CHROMOSOMES) and not name_markers(header.values()[1:]):
        return place if len(set(keys[2:])) > len(keys) // 2 - 2 else None
    if set(keys) & set(_CHROMOSOMES) and set(keys) & set(_POSITIONS):
        return place
    corner = not header[0] or len(header) == width - 1
    if corner and name_markers(below) and not name_markers(header.values()):
        return place if len(set(below)) == len(below) and header.count == width - 1 else None
    is_header = corner or keys[0] in _ABOUT_LOCI or kind_of(header[width - 1]) is Kind.TEXT
    return place if options.loci_in_rows and is_header else None


def recognises(grid: Grid, options: ReadOptions) -> bool:
    if options.loci_in_rows is not None:
        return options.loci_in_rows
    return find_header(grid, options) is not None


def read(grid: Grid, options: ReadOptions) -> Genotypes:
    frame = Frame(grid, find_header(grid, options), options)
    keys = [headings.key(title) for title in frame.titles[:6]]
    if keys[0] in _STACKS:
        return _read_haplotypes(replace(frame, stated_first=1 + (keys[1] == "cnt")))
    if keys[3:] == ["pos", "counted", "alt"]:
        return _read_traw(replace(frame, stated_first=6))
    if keys[1:4] == ["alleles", "chrom", "pos"] and headings.find(frame.titles[10:11], ["qccode"]):
        frame = replace(frame, stated_first=11)
    cells, kind, form = frame.cells(), frame.kind, "table"
    if keys[1:4] == ["alleles", "chrom", "pos"] and (kind is not Kind.WHOLE or "+" in cells.words):
        words = _hapmap_words(cells.words)
        cells, kind, form = replace(cells, words=words), Kind.GENOTYPE, "hapmap"
    ids, each = frame.titles[frame.columns[0] : frame.columns[-1] + 1], 1
    names = frame.names or [str(n + 1) for n in range(len(frame.body))]
    if kind is not Kind.GENOTYPE and not (options.allele_counts or options.haploid):
        ids, names, each = _copies(frame, cells, ids, names)
    source = frame.source(form) | {"rows_are": "loci"}
    if each > 1 or len(names) < len(frame.body):
        source |= {"copies_by": "columns"}
    return frame.placed(decode(cells, kind, each, frame.samples(ids), names, options, source))


def _copies(
    frame: Frame, cells: Cells, ids: list[str], names: list[str]
) -> tuple[list[str], list[str], int]:
    """IDs, names, and the columns of an individual. Copies may be named alike on either axis."""
    stated = frame.options.ploidy
    if IUPAC.keys() & set(cells.words):
        return ids, names, 1
    if not any(ids):
        each = stated if stated and not len(ids) % stated else 1
        return ids[::each], names, each
    ploidy = stated or 2

    def joined(titles: list[str]) -> list[str] | None:
        found = grouped(titles, ploidy) if ploidy > 1 else None
        # elm1 and elm2 are two individuals, and not the copies of one.
        bare = found and titles[0][:-1] == found[0] and titles[0][-1].isdecimal()
        return found if found and not bare and len(set(found)) == len(found) else None

    if individuals := joined(ids):
        return individuals, names, ploidy
    return ids, joined(names) or names, 1


def _hapmap_words(words: list[str]) -> list[str]:
    """One letter is a diploid genotype. TASSEL writes + and - for an indel, and 0 for both."""
    indels = any("+" in word for word in words)
    letters = {"+": "ins", "-": "del"} if indels else {}
    single = IUPAC | {letter: 2 * letter for letter in "ACGT+-"} | ({"0": "+-"} if indels else {})
    doubled = (single.get(word, word) for word in words)
    return [
        "/".join(letters.get(letter, letter) for letter in word)
        if re.fullmatch("[ACGT+-]{2}", word)
        else word
        for word in doubled
    ]


def _read_traw(frame: Frame) -> Genotypes:
    counts, gaps = counts_in(frame.cells(), frame.names or [], 2, frame.options)
    alleles = np.array([frame.about(("alt",)), frame.about(("counted",))], "U24").T
    source = frame.source("plink", ".traw") | {"missing_codes": gaps}
    return frame.placed(from_counts(counts, 2, frame.samples(), frame.names, source, alleles))


def _read_haplotypes(frame: Frame) -> Genotypes:
    """Each locus has alleles of its own, and too many in all for one shared list."""
    columns, alleles, offsets, surplus = frame.columns, [], [0], 0
    codes = np.empty((len(frame.body), len(columns), 2), index_type(2 * len(columns)))
    for locus, row in zip(codes, frame.body, strict=True):
        index = row.index[columns[0] : columns[-1] + 1]
        calls = {j: row.words[j].split("/") for j in np.unique(index).tolist()}
        for call in calls.values():
            if not all(re.fullmatch("[ACGTNacgtn]*|-|consensus", allele) for allele in call):
                raise frame.grid.error(
                    row, f"{'/'.join(call)[:40]!r} is not a pair of haplotypes. Mend it."
                )
        seen = {a for call in calls.values() if len(call) < 3 for a in call} - {"", "-"}
        own = sorted(a for a in seen if a == "consensus" or "N" not in a.upper())
        places = {allele: place for place, allele in enumerate(own)}
        table = np.full((len(row.words), 2), MISSING, codes.dtype)
        for j, call in calls.items():
            if len(call) < 3:
                table[j] = places.get(call[0], MISSING), places.get(call[-1], MISSING)
            else:
                surplus += int((index == j).sum())
        locus[:] = table[index]
        alleles += own
        offsets.append(len(alleles))
    if not alleles:
        raise frame.grid.error(None, "every genotype is missing. Check the file.")
    note = f"{surplus:,} genotypes have more than two haplotypes, and are taken as missing."
    source = frame.source("stacks", "haplotypes, one row for each locus")
    source |= {"missing_codes": ["-", "N"], "notes": [note] * bool(surplus)}
    by_individual = codes.swapaxes(0, 1).copy()
    return from_codes(
        by_individual, np.array(alleles), frame.samples(), frame.names, source, np.array(offsets)
    )

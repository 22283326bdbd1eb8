"""The layout of a STRUCTURE file, which nothing in it states.

A row of marker names fixes the number of loci; without one, the leading columns are told from
loci by what they hold. Where two readings remain, the option that settles it is named.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from popdask.data.readers.grids import layout, structure_rows
from popdask.data.readers.grids.columns import Layout, column_named, copies_stated
from popdask.data.readers.grids.leading import identifies, name_columns, stated_columns
from popdask.data.readers.grids.names import by_copies
from popdask.data.readers.grids.roles import Columns, Role
from popdask.data.readers.grids.rows import Parts
from popdask.data.readers.grids.structure_rows import Header
from popdask.data.text.words import Kind, kind_of
from popdask.errors import InputError
from popdask.settings.reading import ReadOptions

_MOST_LEADING = 40


@dataclass(frozen=True)
class Finder:
    """Works out a layout. Counts of columns leave out those that are wholly blank."""

    parts: Parts
    header: Header
    options: ReadOptions
    questions: list[str] = field(default_factory=list)
    """Filled by `layout`: what it had to assume."""

    def layout(self) -> Layout:
        names, loci, copies = None, self.options.loci, copies_stated(self.options)
        if self.text_columns >= self.width:
            raise self._doubt("no column holds alleles. Check that this is the file of genotypes.")
        if self.header.names:
            names, repeats = by_copies(structure_rows.marker_names(self.header.names))
            if self._is_title(len(names) * (repeats if self.parts.kind is Kind.GENOTYPE else 1)):
                names = None
            elif self.parts.kind is Kind.GENOTYPE:
                names = structure_rows.marker_names(self.header.names)
            elif repeats > 1 and self.rows_each in (1, None) and copies in (None, repeats):
                copies = repeats
            elif repeats > 1:
                names = structure_rows.marker_names(self.header.names)
        if names is None and len(self.header.rows) > bool(self.header.names):
            loci = loci or self.header.rows[-1].count
        if names and loci and len(names) not in (loci, 2 * loci):
            raise self.parts.grid.error(
                self.header.names,
                f"there are {len(names)} marker names, but {loci} loci are declared. Mend the "
                "one that is wrong.",
            )
        if names and not loci:
            names = self._fit_names(names, copies)
        loci = loci or (len(names) if names else None)
        if names and loci and len(names) > loci:
            names = names[::2]
        each, beside = self._copies(loci, copies)
        if each > 1 and self._first_is_label:
            labels = layout.joined_labels(self.parts.column(self.columns[0]))
            layout.check_runs(self.parts.grid, self.parts.body, labels, each)
        leading = self.width - loci * beside if loci else self._count_leading(each, beside)
        if self.options.first_locus and (first := self._first_locus(names, leading)) != leading:
            leading, names, loci = first, None, None
        self._check(leading, each, beside, counted=bool(loci))
        ids, others = name_columns(self.parts, self.columns[:leading].tolist(), each, self.options)
        return Layout(
            labels=ids, others=others, alleles=self.columns[leading:], names=names,
            rows_each=each, columns_each=beside,
        )  # fmt: skip

    def _first_locus(self, names: list[str] | None, leading: int) -> int:
        wanted = self.options.first_locus or ""
        if names and wanted == names[0] and not wanted.isdecimal():
            return leading
        column = column_named(wanted, [""] * len(self.parts.used), "--first-locus")
        return int(np.searchsorted(self.columns, column))

    @cached_property
    def columns(self) -> np.ndarray:
        """The columns that count: those in use, and any blank locus under a name."""
        used = self.parts.used.copy()
        if self.header.names and not self.header.names[0] and not used.all():
            named = np.zeros(len(used) + 1, bool)
            filled = self.header.names.filled()[: len(used)]
            named[: len(filled)] = filled
            named[1:] |= named[:-1] & ~np.append(used, True)[:-1]
            used |= named[:-1]
        for column in range(min(len(used), 8)):
            if self.parts.body[0][column] == "#":  # fastStructure's columns of padding
                used[column] = False
        return np.flatnonzero(used)

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def text_columns(self) -> int:
        """The leading columns up to the last that cannot hold alleles, or an ID that can."""
        early = self.columns[: min(_MOST_LEADING, self.width - 1)].tolist()
        text = [place + 1 for place, j in enumerate(early) if self.parts.share_fitting(j) < 0.5]
        if self._first_is_label:  # fastStructure needs six columns, so the ID is often repeated
            ids = self.parts.column(early[0]) if early else []
            text += [n for n, j in enumerate(early[:6], 1) if self.parts.column(j) == ids]
        return max([*text, int(self._first_is_label)])

    @cached_property
    def _first_is_label(self) -> bool:
        if self.options.label_column is not None:
            return self.options.label_column
        cells = self.parts.column(self.columns[0])
        return identifies(cells)

    @cached_property
    def rows_each(self) -> int | None:
        """By the labels; None if there are none."""
        if self.options.one_row is not None:
            stated = 1 if self.options.one_row else copies_stated(self.options)
            if stated:
                return stated
        cells = self.parts.column(self.columns[0])
        if not self.text_columns or (
            self.options.label_column is False and self.parts.share_fitting(self.columns[0]) >= 0.5
        ):
            return None
        if self.options.ploidy == 1 or self._packed:
            return 1
        each = layout.rows_each(cells)
        joined = layout.rows_each(layout.joined_labels(cells))
        if joined != each and not self.seen_beside:
            return joined
        stated = copies_stated(self.options)
        if stated and stated != each and each != 1 and not self.seen_beside:
            return stated
        return each

    @cached_property
    def values(self) -> np.ndarray:
        """(row, column), from the first column that could be a locus."""
        return layout.numbers(self.parts.grid, self.parts.body, self.columns[self.text_columns :])

    @cached_property
    def tail(self) -> np.ndarray:
        """(row, column), for the last columns."""
        start = max(self.text_columns, self.width - 1200)
        return layout.numbers(self.parts.grid, self.parts.body, self.columns[start:])

    @cached_property
    def seen_beside(self) -> int | None:
        """The columns of each locus, if the alleles show it."""
        return layout.columns_each(self.tail)

    @cached_property
    def alphabet(self) -> set[float]:
        late = self.tail[:, self.tail.shape[1] // 2 :]
        return set(np.unique(late[late >= 0]).tolist())

    def _is_title(self, count: int) -> bool:
        """Whether the words above the genotypes are too few to be marker names."""
        if self.options.marker_names or len(self.header.rows) > 1:
            return False
        room = self.width - self.text_columns
        beside = self.seen_beside or (2 if self.rows_each in (1, None) else 1)
        return count * beside * 2 < room - 1 and (count == 1 or room - count * beside > 8)

    def _fit_names(self, names: list[str], copies: int | None) -> list[str]:
        """Allow for a name over every column, or for unusual headings before the names."""
        room = self.width - self.text_columns
        paired = copies == 2 or self.seen_beside == 2
        if self.rows_each not in (1, None) or 2 * len(names) <= room or not paired:
            return names
        if len(names) % 2 == 0 and 0 <= room - len(names) <= 3 < len(names):
            return names[::2]
        spare = 2 * len(names) - self.width
        from_the_edge = self.header.names is not None and bool(self.header.names[0])
        fits = 0 < self.text_columns <= spare <= self.text_columns + 1
        return names[spare:] if from_the_edge and fits else names

    def _copies(self, loci: int | None, copies: int | None) -> tuple[int, int]:
        """The rows of each individual, and the columns of each locus."""
        options, each = self.options, self.rows_each
        room = self.width - self.text_columns
        if self.parts.kind is Kind.GENOTYPE or copies == 1 or (self._packed and not copies):
            return 1, 1
        if options.one_row is False:
            return each or copies or 2, 1
        seen = self.seen_beside
        if each and each > 1:
            # Labels also repeat where they name populations, or individuals typed twice.
            if seen and each == 2 and not loci and not copies:
                raise self._doubt(
                    "each label stands on two rows, but the columns also pair up. Give --one-row "
                    "if each row is an individual, or --no-one-row if two rows are."
                )
            wide = 0 <= room - loci * (seen or 0) <= 3 if loci else each > 2
            return (1, seen) if seen and wide else (each, 1)
        if loci:
            fitting = [n for n in (copies, seen, 2, 1) if n and loci * n <= room]
            beside = fitting[0] if fitting else 1
            if not copies and room > 2 * loci + 3 and not seen:
                beside = min(8, room // loci)
            if copies and beside != copies and each == 1 and options.one_row:
                beside = copies
            if beside > 1 or each == 1:
                return 1, beside
        elif (copies and (each == 1 or options.one_row)) or seen:
            return 1, copies or seen or 1
        if each is None and (
            (copies and not options.one_row)
            or layout.rows_pair_up(self.tail, self.parts.column(self.columns[0]))
        ):
            return copies or 2, 1
        single = options.haploid or options.dominant or self.alphabet <= {0, 1}
        if single or (each == 1 and self._one_value_each()):
            return 1, 1
        if each == 1 and room % 2 == 0 and self._starts_with_coordinates():
            self.questions.append(
                "Each two columns are counted as one diploid locus, as is usual for TESS and POPS, "
                "but their alleles show no sign of it. Give --ploidy 2, or --ploidy 1."
            )
            return 1, 2
        raise self._doubt(
            "nothing shows whether each value is a locus of its own or one of two copies. Give "
            "--ploidy with --one-row or --no-one-row or, for counts of a SNP's allele, "
            "--allele-counts. If each row is a locus, give --loci-in-rows."
        )

    def _starts_with_coordinates(self) -> bool:
        first = self.parts.body[0]
        before = self.columns[: self.text_columns].tolist()
        return sum(kind_of(first[column]) is Kind.FRACTION for column in before) == 2

    @cached_property
    def _packed(self) -> bool:
        """Whether cells hold whole genotypes, as 0913 and 144146 do."""
        late = self.columns[max(self.text_columns, self.width // 2) :][:200]
        words = {word for row in self.parts.body[:50] for word in row.cells(late)}
        sizes = [len(word) for word in words if word.isdecimal() and word.strip("0")]
        return bool(sizes) and bool(np.median(sizes) >= 4)

    def _one_value_each(self) -> bool:
        """Whether the values are packed genotypes, or counts of a SNP allele."""
        return self._packed or ({0, 1, 2} <= self.alphabet <= {0, 1, 2, 9} and self.width > 50)

    def _judge(self, each: int) -> Columns:
        layout.check_runs(self.parts.grid, self.parts.body, None, each)
        return Columns(self.values.reshape(-1, each, self.values.shape[1]))

    def _count_leading(self, each: int, beside: int) -> int:
        least, exact = stated_columns(self.options)
        if exact or self.options.first_locus:
            return least
        blanks = np.flatnonzero(~self.parts.used)
        if len(blanks) > 1 and blanks[-1] < 8:  # ipyrad leaves five columns free after the ID
            return int(np.searchsorted(self.columns, blanks[-1]))
        leading = max(self.text_columns, least)
        leading += (self.width - leading) % beside
        if self.parts.kind is not Kind.WHOLE:
            return leading
        judge = self._judge(each)
        while leading + beside < self.width and leading < _MOST_LEADING:
            if beside > 1 and judge.are_copies(leading - self.text_columns):
                break
            roles = {judge.role(leading + j - self.text_columns) for j in range(beside)}
            if Role.LEADING not in roles:
                settled = (
                    self.options.population_column is False
                    or self.options.extra_columns is not None
                )
                if Role.LOCUS in roles or settled:
                    break
                loci = (self.width - leading) // beside
                raise self._doubt(
                    f"column {self.columns[leading] + 1} may be a locus, or a column such as the "
                    f"population. Give --loci {loci} if it is a locus, else --loci {loci - 1}."
                )
            leading += beside
        return leading

    def _check(self, leading: int, each: int, beside: int, counted: bool) -> None:
        """Refuse a count of loci that would take a locus for a leading column, or the reverse."""
        least, exact = stated_columns(self.options)
        loci, rest = divmod(self.width - leading, beside)
        misfit = rest or loci < 1 or leading < least or (exact and leading != least)
        misfit = misfit or (leading < self.text_columns and not (exact and self.options.loci))
        if counted and not misfit and not self.options.loci and self.parts.kind is Kind.WHOLE:
            judge, first = self._judge(each), leading - self.text_columns
            misfit = not exact and (first > _MOST_LEADING or judge.contradicts(first, beside))
        if not misfit:
            return
        row = self.parts.body[0]
        if counted and not self.options.loci:
            raise self.parts.grid.error(
                self.header.rows[0],
                f"the header has {loci} loci, which does not fit the {self.width} values on line "
                f"{row.line}. Give each locus one name without spaces or, if the header is right, "
                f"give --loci {loci}.",
            )
        wanted = (
            f"{loci} loci of {beside} column{'s' * (beside > 1)}"
            if counted
            else f"loci of {beside} columns"
        )
        raise self.parts.grid.error(
            row,
            f"the {self.width} values here are not {max(least, self.text_columns)} leading columns "
            f"and {wanted}. Check the number of loci, the ploidy and the columns declared.",
        )

    def _doubt(self, message: str) -> InputError:
        return self.parts.grid.error(self.parts.body[0], message)

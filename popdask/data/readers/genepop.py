"""GENEPOP: a title, the locus names, then blocks of `ID, 0102 0303` that each start with Pop."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np

from popdask.data.encoding import sample_table
from popdask.data.genotypes import Genotypes
from popdask.data.limits import check_size
from popdask.data.readers.alleles import lost_their_zeros, to_genotypes, unpack, widths
from popdask.data.text.cells import AS_SPACES, Cells, Row, clean
from popdask.data.text.decoding import TextFile
from popdask.data.text.words import Kind, kind_of
from popdask.settings.reading import ReadOptions

_PADDING = ' \t,;"\xa0'
_POP = re.compile(r"pop(?:[ \t_:]+([^,;\t]*)|(\d+))?", re.IGNORECASE)
_INDIVIDUAL = re.compile(r'[^,]*,[\s,;"]*\d|\S+(\s+\d{2,6})+\s*$')


@dataclass
class _Individual:
    label: str
    block: int
    row: Row


def recognises(file: TextFile) -> bool:
    pairs = zip(file.head, file.head[1:], strict=False)
    return any(_starts_block(line, following) for line, following in pairs)


def _starts_block(line: str, following: str) -> bool:
    match = _POP.fullmatch(line.strip(_PADDING)) if len(line) < 10_000 else None
    if not match or not _INDIVIDUAL.match(following[:300]):
        return False
    return not (match[1] or match[2]) or ("," in following and not re.search(r"\s\d+\s+\d", line))


def read(file: TextFile, options: ReadOptions) -> Genotypes:
    lines = ((n, line) for n, line in file.lines() if line.strip(_PADDING))
    above: list[tuple[int, str]] = []
    for number, line in lines:
        if above and _starts_block(above[-1][1], line):
            break
        above.append((number, line))
    else:
        raise file.error(None, "no line says Pop before the individuals. Add one.")
    *above, first_pop = above
    names = _locus_names(above, _split_individual(number, line)[1])
    if not names:
        raise file.error(first_pop[0], "the loci must be named above this line. Add their names.")
    titles: list[str] = []
    people = list(_individuals(file, [first_pop, (number, line)], lines, len(names), titles))
    cells = Cells.gather(file.path, [person.row for person in people], np.arange(len(names)))
    cells.refuse(
        [
            not (word.isdecimal() and word.isascii() and len(word) <= 6)
            and kind_of(word) is not Kind.GAP
            and word not in options.missing
            for word in cells.words
        ],
        lambda word, j: (
            f"{word!r}, at locus {names[j]}, is not a genotype such as 0102 or "
            "144146. Mend it, writing zeros for a missing one."
        ),
    )
    digits, ploidy = _coding(file, cells, options)
    samples = sample_table(
        len(people),
        [person.label for person in people],
        {"population": _populations(people, titles)},
    )
    layout = f"{' or '.join(map(str, np.unique(digits)))} digits for each allele"
    source = {"format": "genepop", "layout": layout, "has_ids": any(p.label for p in people)}
    cells = unpack(cells, digits, ploidy, options.missing)
    return to_genotypes(cells, samples, names, options, source, True)


def _locus_names(above: list[tuple[int, str]], first: Row) -> list[str]:
    """The names follow the title, which some programs leave blank or spread over lines."""
    by_line = [
        [name for part in re.split("[,;\t]", line) if (name := clean(part).strip('"'))]
        for _, line in above
    ]
    if (
        by_line
        and len(by_line[-1]) == 1
        and len(spaced := by_line[-1][0].split()) == len(first) > 1
        and len(by_line) <= 2
    ):
        return spaced
    usual = [name for line in by_line[bool(above and above[0][0] == 1) :] for name in line]
    names: list[str] = []
    for line in reversed(by_line):
        names[:0] = line
        if len(names) >= len(first):
            break
    if len(names) == len(first) != len(usual):
        skipped = usual[: len(usual) - len(names)]
        if len(by_line[-1]) == len(names) > 1 or (skipped and all(" " in name for name in skipped)):
            return names
    return usual


def _split_individual(number: int, line: str) -> tuple[str, Row]:
    label, comma, rest = line.partition(",")
    if not comma:
        label, *more = line.split(None, 1)
        rest = "".join(more)
    elif len((parts := line.rstrip(_PADDING).rpartition(","))[2].split(None, 2)) > 1:
        label, _, rest = parts  # the label may hold commas of its own
    if any(mark in rest for mark in ',;"'):
        rest = rest.translate(AS_SPACES)
    return clean(label).strip('" '), Row.split(number, rest, None)


def _individuals(
    file: TextFile,
    start: list[tuple[int, str]],
    rest: Iterator[tuple[int, str]],
    loci: int,
    titles: list[str],
) -> Iterator[_Individual]:
    lines = chain(start, rest)
    for count, (number, line) in enumerate(lines):
        pop = _POP.fullmatch(line.strip(_PADDING)) if len(line) < 10_000 else None
        if pop and not re.search(r"\d\s+\d", line):
            titles.append(clean(pop[1] or ""))
            continue
        label, row = _split_individual(number, line)
        if len(row) < loci:  # a long row may go on over several lines
            cells = row.cells()
            while len(cells) < loci and re.fullmatch(r"[\d\s]+", more := next(lines, (0, ""))[1]):
                cells += more.split()
            row = Row.of(number, cells)
        if len(row) != loci:
            raise file.error(
                number,
                f"{label} has {len(row)} genotypes, but {loci} loci are named under the title "
                "line. Give one genotype for each locus, with zeros for a missing one.",
            )
        check_size(file.path, count - len(titles), loci, 1)
        yield _Individual(label, len(titles) - 1, row)


def _coding(file: TextFile, cells: Cells, options: ReadOptions) -> tuple[np.ndarray, np.ndarray]:
    """Each locus's digits an allele, and its ploidy. A haploid locus has one allele's digits."""
    sizes = widths(cells, options.missing)
    longest = sizes.max(axis=0).astype(int)
    typed = {word for word in cells.words if word.isdecimal() and int(word)} - {*options.missing}
    if (
        options.ploidy is None
        and not options.haploid
        and lost_their_zeros(typed)
        and "000" not in cells.words
    ):
        raise file.error(
            None,
            f"{min(typed)} may be one allele, or 0{min(typed)} without its first zero. Give "
            "--ploidy 1 or --ploidy 2.",
        )
    # Among two-digit diploids, three digits are four that lost a zero in a spreadsheet.
    padded = any(word.startswith("0") for word in typed) or "0000" in cells.words
    if (longest.max() == 4 and not padded) or (options.ploidy == 2 and longest.max() == 3):
        longest[longest == 3] = 4
    if options.ploidy == 2 and longest.max() == 2:
        return np.ones_like(longest), np.full_like(longest, 2)
    longest[longest == 0] = longest.max()
    ploidy = np.where(longest >= 4, 2, 1)
    digits = np.maximum(-(-longest // ploidy), 1)
    odd = (sizes > 0) & (sizes <= 4) & (longest >= 5) & (sizes != 3)
    if odd.any():
        row, locus = np.argwhere(odd)[0]
        if padded or 2 * odd[:, locus].sum() > (sizes[:, locus] > 0).sum():
            row = row if 2 * odd[:, locus].sum() < len(odd) else sizes[:, locus].argmax()
            raise file.error(
                int(cells.lines[row]),
                f"{cells.words[cells.codes[row, locus]]} has another number of digits than the "
                f"other genotypes at locus number {locus + 1}. Write all of them alike.",
            )
    return digits, ploidy


def _populations(people: list[_Individual], titles: list[str]) -> list[str]:
    """Named on the Pop lines, else by the label that a block's individuals share, else numbered."""
    blocks = [list(block) for _, block in groupby(people, key=lambda person: person.block)]
    shared = [b[0].label if len({p.label for p in b}) == 1 else "" for b in blocks]
    candidates = [titles[block[0].block] for block in blocks], shared
    numbers = [str(count) for count in range(1, len(blocks) + 1)]
    names = next((c for c in candidates if all(c) and len(set(c)) == len(c)), numbers)
    return [name for name, block in zip(names, blocks, strict=True) for _ in block]

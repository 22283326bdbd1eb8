"""DArT's reports: SNPs in one row or in two, and SilicoDArT's dominant markers."""

import re
from dataclasses import replace

import numpy as np

from popdask.data import markers
from popdask.data.encoding import from_counts
from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.readers.alleles import counts_in
from popdask.data.readers.grids.by_locus import Frame
from popdask.data.samples import headings
from popdask.data.text.grid import Grid
from popdask.settings.reading import ReadOptions

_LAST = ("repavg", "reproducibility")
"""The headings that end the columns about loci."""
_CHANGE = re.compile(r"([ACGT])>([ACGT])")


def _header(grid: Grid) -> int | None:
    for place, row in enumerate(grid.rows[:20]):
        keys = {headings.key(title) for title in row.cells(slice(60))}
        starred = place and grid.rows[place - 1][0] == "*" != row[0]
        if "alleleid" in keys or (
            keys & {"cloneid", "markername"} and (starred or "callrate" in keys)
        ):
            return place
    return None


def recognises(grid: Grid, options: ReadOptions) -> bool:
    return options.loci_in_rows is not False and _header(grid) is not None


def read(grid: Grid, options: ReadOptions) -> Genotypes:
    if (place := _header(grid)) is None:
        raise grid.error(None, "a DArT report has a header with AlleleID or CloneID. Restore it.")
    stars = grid.rows[place - 1].cells() if place else []
    first = next((j for j, cell in enumerate(stars) if cell != "*"), 0)
    keys = [headings.key(title) for title in grid.rows[place].cells(slice(80))]
    first = first or max((j for j, key in enumerate(keys, 1) if key in _LAST), default=0)
    frame = Frame(grid, place, options, first or None)
    names = frame.names or []
    scores, gaps = counts_in(frame.cells(), names, 2, options)
    changes = frame.about(("snp",)) or names
    alleles = None
    if scores.max() < 2 and not any(">" in change for change in changes):
        layout, ploidy = "SilicoDArT, 1 for a fragment that is present", 1
    else:
        ploidy = 2
        if scores.max() < 2 and _has_two_rows(frame, names, changes):
            layout, names, changes = "one row for each allele", names[1::2], changes[1::2]
            first_seen, second_seen = scores[:, ::2], scores[:, 1::2]
            unseen = (first_seen < 0) | (second_seen < 0) | (first_seen + second_seen == 0)
            scores = np.where(unseen, np.int8(MISSING), 1 + second_seen - first_seen)
        elif options.allele_counts:
            layout = "one row for each SNP, 1 for a heterozygote"
        else:
            layout = "one row for each SNP, 2 for a heterozygote"
            scores = np.where(scores > 0, 3 - scores, scores)
        alleles = np.array(
            [m.groups() if (m := _CHANGE.search(c)) else ("0", "1") for c in changes]
        )
    source = frame.source("dart", layout) | {"missing_codes": gaps}
    genotypes = from_counts(scores, ploidy, frame.samples(), names, source, alleles)
    if ploidy == 1 and not (options.haploid or options.dominant):
        return markers.declare(genotypes, replace(options, dominant=True))
    return genotypes


def _has_two_rows(frame: Frame, names: list[str], changes: list[str]) -> bool:
    """The reference allele's row comes first, and leaves the change of base out of its name."""
    references = ["--" in name or not change for name, change in zip(names, changes, strict=True)]
    clones = [re.split(r"[|-]", name)[0] for name in names]
    if not any(references):
        return clones[::2] == clones[1::2] and changes[::2] == changes[1::2]
    for at in range(0, len(names), 2):
        if references[at : at + 2] != [True, False] or clones[at] != clones[at + 1]:
            raise frame.grid.error(
                frame.body[at],
                "each SNP needs its reference allele's row, then the other allele's. Use the "
                "report as DArT sent it, and leave loci out with --drop-loci.",
            )
    return True

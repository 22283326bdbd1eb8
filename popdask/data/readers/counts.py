"""Counts of one allele, a row an individual, as PLINK (.raw) and vcftools (.012) write them."""

from pathlib import Path

import numpy as np

from popdask.data.encoding import from_counts, sample_table
from popdask.data.genotypes import Genotypes
from popdask.data.readers import plink
from popdask.data.readers.alleles import counts_in
from popdask.data.readers.grids.columns import roles
from popdask.data.readers.positions import with_map
from popdask.data.samples.tables import plink_samples
from popdask.data.text.cells import Cells, Row
from popdask.data.text.grid import Grid
from popdask.settings.reading import ReadOptions

_PEDIGREE = ["PAT", "MAT", "SEX", "PHENOTYPE"]


def _raw_header(grid: Grid) -> tuple[int, int] | None:
    """The header's row, and the column of the first SNP."""
    for place, row in enumerate(grid.rows[:10]):
        titles = [title.upper() for title in row.cells(slice(8))]
        for first in range(5, 8):
            if titles[first - 4 : first] == _PEDIGREE and "IID" in titles[:first]:
                return place, first
    return None


def _stem_012(grid: Grid) -> str | None:
    stem = str(grid.path).removesuffix(".gz")
    return stem if stem.endswith(".012") else None


def recognises(grid: Grid, options: ReadOptions) -> bool:
    numbered = [row[0] for row in grid.rows[:50]] == list(map(str, range(len(grid.rows))[:50]))
    return bool(_raw_header(grid) or (_stem_012(grid) and numbered))


def read(grid: Grid, options: ReadOptions) -> Genotypes:
    header = _raw_header(grid)
    return _read_raw(grid, *header, options) if header else _read_012(grid, options)


def _cells(grid: Grid, body: list[Row], columns: np.ndarray, width: int) -> Cells:
    if not body or not len(columns):
        raise grid.error(None, "there are no genotypes. Export the file again.")
    if odd := next((row for row in body if len(row) < width or row.extent > width), None):
        raise grid.error(
            odd, f"there are {odd.extent} values, but {width} are expected. Export the file again."
        )
    return Cells.gather(grid.path, body, columns)


def _read_raw(grid: Grid, place: int, first: int, options: ReadOptions) -> Genotypes:
    header, *body = grid.rows[place:]
    titles = header.cells(slice(header.extent))
    # With --recode AD, each count is followed by a column that says whether it is 1.
    columns = np.array([j for j in range(first, len(titles)) if not titles[j].endswith("_HET")])
    names = [titles[j] for j in columns.tolist()]
    counts, gaps = counts_in(_cells(grid, body, columns, len(titles)), names, 2, options)
    label = [title.upper() for title in titles[:first]].index("IID")
    ids, sites = plink_samples(*([row[j] for row in body] for j in (max(label - 1, 0), label)))
    leading = dict.fromkeys(range(first), "not used") | {label: "ID"}
    leading |= {label - 1: "population"} if sites else {}
    source = {
        "file": str(grid.path),
        "format": "plink",
        "layout": ".raw",
        "missing_codes": gaps,
        "roles": roles(titles, leading, columns, "loci"),
    }
    return from_counts(counts, 2, sample_table(len(ids), ids, sites), names, source)


def _read_012(grid: Grid, options: ReadOptions) -> Genotypes:
    width, stem = grid.rows[0].extent, _stem_012(grid)
    cells = _cells(grid, grid.rows, np.arange(1, width), width)
    ids = plink.companion(grid.path, Path(f"{stem}.indv"), len(grid.rows), (1,), options)
    loci = plink.companion(grid.path, Path(f"{stem}.pos"), width - 1, (2,), options)
    names = (
        list(map(":".join, zip(*loci, strict=True))) if loci else list(map(str, range(1, width)))
    )
    counts, gaps = counts_in(cells, names, 2, options)
    source = {"file": str(grid.path), "format": "vcftools", "layout": ".012", "has_ids": bool(ids)}
    samples = sample_table(len(counts), ids[0] if ids else None)
    genotypes = from_counts(counts, 2, samples, names, source | {"missing_codes": gaps})
    if not loci:
        return genotypes
    return with_map(genotypes, np.array(loci[0]), plink.positions(Path(f"{stem}.pos"), loci[1]))

"""STRUCTURE's format, and TESS's and POPS's, which put coordinates among the leading columns."""

from dataclasses import replace

from popdask.data.genotypes import Genotypes
from popdask.data.readers.grids import reshaping, rows, structure_rows, table
from popdask.data.readers.grids.columns import Layout, read_columns
from popdask.data.readers.grids.leading import stated_columns
from popdask.data.readers.grids.structure_layout import Finder
from popdask.data.text.grid import Grid
from popdask.errors import some
from popdask.settings.reading import FORMATS, ReadOptions


def read(grid: Grid, options: ReadOptions) -> Genotypes:
    """Read a STRUCTURE file or, where the header names the leading columns too, a plain table."""
    if options.format != "structure" and (wide := reshaping.widen(grid)):
        return table.read(wide, options, rows_known=True)
    least, exact = stated_columns(options)
    grid = structure_rows.unwrap(grid, options, least if exact else None)
    grid, phase = structure_rows.take_phase_rows(grid, options)
    stated = structure_rows.stated_rows(options)
    parts = rows.split(grid)
    if None not in stated and (exact or len(parts.above) < stated.count(True)):
        parts = rows.split(grid, stated.count(True))
    if options.format == "table" or (options.format is None and table.has_header(parts)):
        return table.read(parts, options)
    if options.format is None and not parts.is_mostly_alleles():
        raise grid.error(
            parts.body[0],
            f"this is in none of the formats that popdask reads: {some(FORMATS, 20)}. Check that "
            "it is the file of genotypes, or give --format to learn what is wrong with it.",
        )
    parts.check_widths()
    header = structure_rows.find_header(parts, options)
    finder = Finder(parts, header, options)
    found = finder.layout()
    if found.names is None:
        header = replace(header, names=None)
    nulls = {code for code in structure_rows.recessive_codes(header, options) if code}
    from_stacks = any("stacks" in comment.lower() for comment in grid.comments)
    from_plink = (
        header.distances
        and found.columns_each == 2
        and finder.alphabet <= {0, 1, 2}
        and 2 in finder.alphabet
    )
    zero_missing = True if (from_stacks or from_plink) and not options.missing else None
    source = {
        "format": "tess" if "x" in found.others else "structure",
        "questions": finder.questions,
        "copies_by": _copies_by(found, header),
    }
    genotypes = read_columns(parts, found, options, source, zero_missing, nulls)
    genotypes.source["layout"] = f"{header.describe()}; {genotypes.source['layout']}"
    genotypes = structure_rows.apply_header(genotypes, header, grid, options)
    return structure_rows.apply_phase(genotypes, phase, grid, options)


def _copies_by(found: Layout, header: structure_rows.Header) -> str | None:
    """What alone shows that cells are the copies of one genotype, for `sense` to weigh."""
    if found.rows_each > 1:
        return "labels" if found.labels and not found.others else "rows"
    if found.columns_each > 1:
        return "names" if header.rows else "columns"
    return None

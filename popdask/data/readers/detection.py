"""Choosing a reader. Each must find evidence of its format: none takes what the others leave."""

import hashlib
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

from popdask.data.genotypes import Genotypes
from popdask.data.limits import MAX_INDIVIDUALS, check_rows, check_size
from popdask.data.readers import (
    arlequin,
    beagle,
    counts,
    dart,
    fstat,
    genepop,
    genetix,
    geno,
    pgen,
    plink,
    vcf,
)
from popdask.data.readers.grids import by_locus, genalex, structure
from popdask.data.readers.grids.sense import require_sense
from popdask.data.samples import headings
from popdask.data.text.decoding import TextFile
from popdask.data.text.grid import Grid, first_rows, read_grids
from popdask.errors import InputError, PopdaskError, SettingError, some, suggest
from popdask.settings.reading import ReadOptions

_LINE_FORMATS = {
    "vcf": vcf, "beagle": beagle, "arlequin": arlequin, "genepop": genepop, "genetix": genetix,
    "fstat": fstat, "geno": geno,
}  # fmt: skip
_LINE_A_LOCUS = (vcf, beagle, geno)
_CONTAINERS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_READ = {
    rb"BCF\x02": "a BCF file. Convert it with: bcftools view FILE -Oz -o FILE.vcf.gz",
    rb"\x6c\x1b": "a binary PLINK file. Give the .bed, .bim and .fam from plink --make-bed",
    rb"TGENO +\d+ +\d+ ": "a transposed EIGENSTRAT file. Convert it to PLINK with convertf",
    rb">\S[^\n]*\n[A-Za-z?-]{10}": "FASTA. Call SNPs from the sequences, and give a VCF",
    rb"(?i)\s*#nexus": "NEXUS. Export the genotypes as VCF, GENEPOP or STRUCTURE",
    rb"RD[XA]\d\n|X\n\x00\x00\x00": "R's own format. Write the genotypes out with write.csv",
    rb"%PDF|\x89PNG|\s*<[?!h]": "a document or a picture. Give the file of genotypes",
    rb"(?s).{0,3000}\n\s*#define +[A-Z]+ ": "a parameter file. Give it with --mainparams",
    rb"\s*-+\s+STRUCTURE by": "a result of STRUCTURE. Load its folder with popdask import",
}
_PED = rb"(\S+[ \t]+){2}(0[ \t]+){2}[012][ \t]+(-9|[012])([ \t]+00?)*([ \t]+[ACGT]{1,2}){2}\s"
_TPED = rb"([^\n]*\n)?((\S+[ \t]+){2}0[ \t]+\d{3,}([ \t]+[ACGT0]){6}[^\n]*\n){3}"
_RENAMED = {_PED: ".ped, with its .map", _TPED: ".tped, with its .tfam"}
"""PLINK's text files have no header, and under another name would pass for STRUCTURE's."""


def read_file(given: str | PathLike[str], options: ReadOptions) -> Genotypes:
    path = Path(given).expanduser()
    try:
        found = plink.files(path) if options.format in (None, "plink") else None
    except OSError as error:
        raise InputError.at(path, None, f"{error.strerror}. Check the path.") from None
    if found:
        path = found[0]
        genotypes = (pgen if path.suffix.lower() == ".pgen" else plink).read(found, options)
    else:
        genotypes = _read_text(TextFile(path, options.encoding), options)
    with path.open("rb") as stream:
        checksum = hashlib.file_digest(stream, "sha256").hexdigest()
    return replace(genotypes, source=genotypes.source | {"file": str(path), "sha256": checksum})


def read_grid(grid: Grid, options: ReadOptions) -> Genotypes:
    named = options.format
    if named == "dart" or (named is None and dart.recognises(grid, options)):
        genotypes = dart.read(grid, options)
    elif named in (None, "plink") and counts.recognises(grid, options):
        genotypes = counts.read(grid, options)
    elif named == "genalex" or (named is None and genalex.find_counts(grid) is not None):
        genotypes = genalex.read(grid, options)
    elif named != "structure" and by_locus.recognises(grid, options):
        genotypes = by_locus.read(grid, options)
    elif named == "plink":
        raise grid.error(None, f"give one of PLINK's files: {some(plink.SUFFIXES, 20)}.")
    else:
        genotypes = structure.read(grid, options)
    if genotypes.source["format"] in ("table", "structure", "tess"):
        require_sense(genotypes, options)
    sheet = {"sheet": grid.sheet} if grid.sheet else {}
    return replace(genotypes, source=genotypes.source | sheet).noting(notes=grid.notes)


def _read_text(file: TextFile, options: ReadOptions) -> Genotypes:
    for start, what in _NOT_READ.items():
        if re.match(start, file.start):
            raise file.error(None, f"this is {what}.")
    for start, what in _RENAMED.items() if options.format is None else ():
        if re.match(start, file.start):
            raise file.error(
                None,
                f"this looks like PLINK's text. Unpack it if need be, and name it FILE{what} "
                "beside it. If it is not PLINK's, give --format structure.",
            )
    if geno.PACKED.match(file.start):
        return geno.read(file, options)
    reader = _LINE_FORMATS.get(options.format or "")
    if not file.start.startswith(_CONTAINERS):
        if options.format is None:
            reader = next((r for r in _LINE_FORMATS.values() if r.recognises(file)), None)
        if reader not in _LINE_A_LOCUS:
            _refuse_too_many(file, options, is_grid=reader is None)
    if reader:
        return reader.read(file, options).noting(notes=file.notes())
    if file.path.suffix.lower() == ".lfmm" and not (options.haploid or options.dominant):
        options = replace(
            options,
            allele_counts=True,
            label_column=False,
            population_column=False,
            extra_columns=0,
            one_row=True,
        )
    grids = read_grids(file)
    if options.sheet:
        names = [grid.sheet for grid in grids if grid.sheet]
        grids = [g for g in grids if (g.sheet or "").casefold() == options.sheet.casefold()]
        if not grids:
            hint = suggest(options.sheet, names) if names else "It is not a workbook."
            raise SettingError(f"{file.path} has no sheet called {options.sheet}. {hint}")
    if len(grids) == 1:
        return read_grid(grids[0], options)
    return _only_sheet_of_genotypes(file, grids, options)


def _refuse_too_many(file: TextFile, options: ReadOptions, is_grid: bool) -> None:
    """Count the rows and cells, and from the first rows the individuals, before any is held."""
    top, rows = first_rows(file) if is_grid and file.is_long else None, 0
    for rows, cells in file.counts(top.separator if top else ""):
        check_rows(file.path, rows, cells)
    if rows <= MAX_INDIVIDUALS:
        return
    if top is None:
        check_size(file.path, rows // 2, 1, 1)
    elif not (dart.recognises(top, options) or by_locus.recognises(top, options)):
        long = any(headings.find(row.cells(slice(40)), headings.MARKERS) for row in top.rows[:9])
        each = round(len(top.rows) / len({row[0] for row in top.rows}))
        check_size(file.path, 1 if long else (rows - 3) // each, 1, 1)


def _only_sheet_of_genotypes(file: TextFile, grids: list[Grid], options: ReadOptions) -> Genotypes:
    """The one sheet that reads, provided that no larger one might be the genotypes, damaged."""
    read: list[Genotypes] = []
    errors = []
    for grid in sorted(grids, key=lambda grid: -sum(row.count for row in grid.rows)):
        try:
            genotypes = read_grid(grid, options)
        except PopdaskError as error:
            errors.append((len(read), error))
            continue
        if genotypes.num_loci > 1:
            read.append(genotypes)
    stated = len(read) == 1 and read[0].source["format"] in ("genalex", "dart")
    if len(read) == 1 and (stated or all(found for found, _ in errors)):
        return read[0]
    if not read and errors:
        raise errors[0][1]
    sheets = some(grid.sheet for grid in grids)
    raise file.error(None, f"say with --sheet which sheet holds the genotypes: {sheets}.")

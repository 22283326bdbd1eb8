"""Choosing a reader by what a file holds. Only PLINK's files are known by their names."""

import hashlib
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

from popdask.data.genotypes import Genotypes
from popdask.data.readers import beagle, fstat, genepop, geno, plink, vcf
from popdask.data.readers.grids import genalex, structure
from popdask.data.text.decoding import TextFile
from popdask.data.text.grid import Grid, read_grids
from popdask.errors import InputError, PopdaskError, SettingError, some, suggest
from popdask.settings.reading import ReadOptions

_LINE_FORMATS = {"vcf": vcf, "beagle": beagle, "genepop": genepop, "fstat": fstat, "geno": geno}
_CONTAINERS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_READ = {
    rb"BCF\x02": "a BCF file. Convert it with: bcftools view FILE -Oz -o FILE.vcf.gz",
    rb"\x6c\x1b": "a binary PLINK file. Give the .bed, .bim and .fam from plink --make-bed",
    rb"T?GENO +\d+ +\d+ ": "a packed EIGENSTRAT file. Convert it to PLINK with convertf",
    rb">\S[^\n]*\n[A-Za-z?-]{10}": "FASTA. Call SNPs from the sequences, and give a VCF",
    rb"(?i)\s*#nexus": "NEXUS. Export the genotypes as VCF, GENEPOP or STRUCTURE",
    rb"(?i)\s*\[profile\]": "an Arlequin project. Export the genotypes as GENEPOP",
    rb"RD[XA]\d\n|X\n\x00\x00\x00": "R's own format. Write the genotypes out with write.csv",
    rb"%PDF|\x89PNG|\s*<[?!h]": "a document or a picture. Give the file of genotypes",
    rb"(?s).{0,3000}\n\s*#define +[A-Z]+ ": "a parameter file. Give it with --mainparams",
    rb"\s*-+\s+STRUCTURE by": "a result of STRUCTURE. Load its folder with popdask import",
}


def read_file(given: str | PathLike[str], options: ReadOptions) -> Genotypes:
    path = Path(given).expanduser()
    try:
        member = plink.member(path) if options.format in (None, "plink") else None
    except OSError as error:
        raise InputError.at(path, None, f"{error.strerror}. Check the path.") from None
    if member:
        genotypes, path = plink.read(member, options), plink.files(member)[0]
    elif options.format == "plink":
        raise InputError.at(path, None, f"give one of PLINK's files: {some(plink.SUFFIXES)}.")
    else:
        genotypes = _read_text(TextFile(path), options)
    with path.open("rb") as stream:
        checksum = hashlib.file_digest(stream, "sha256").hexdigest()
    return replace(genotypes, source=genotypes.source | {"file": str(path), "sha256": checksum})


def read_grid(grid: Grid, options: ReadOptions) -> Genotypes:
    if options.format == "genalex" or (
        options.format is None and genalex.find_counts(grid) is not None
    ):
        return genalex.read(grid, options)
    return structure.read(grid, options)


def _read_text(file: TextFile, options: ReadOptions) -> Genotypes:
    for start, what in _NOT_READ.items():
        if re.match(start, file.start):
            raise file.error(None, f"this is {what}.")
    if options.format in _LINE_FORMATS:
        return _LINE_FORMATS[options.format].read(file, options)
    if options.format is None and not file.start.startswith(_CONTAINERS):
        for reader in _LINE_FORMATS.values():
            if reader.recognises(file):
                return reader.read(file, options)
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
        return _with_sheet(read_grid(grids[0], options), grids[0])
    return _only_sheet_of_genotypes(file, grids, options)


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
            read.append(_with_sheet(genotypes, grid))
    stated = len(read) == 1 and read[0].source["format"] == "genalex"
    if len(read) == 1 and (stated or all(found for found, _ in errors)):
        return read[0]
    if not read and errors:
        raise errors[0][1]
    sheets = some(grid.sheet for grid in grids)
    raise file.error(None, f"say with --sheet which sheet holds the genotypes: {sheets}.")


def _with_sheet(genotypes: Genotypes, grid: Grid) -> Genotypes:
    sheet = {"sheet": grid.sheet} if grid.sheet else {}
    return replace(genotypes, source=genotypes.source | sheet)

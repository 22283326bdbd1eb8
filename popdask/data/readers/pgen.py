"""PLINK 2's .pgen, .pvar and .psam, through PLINK's own library."""

from os import fsencode
from pathlib import Path

import numpy as np
import pandas as pd

from popdask.data.encoding import from_codes, index_type, sample_table
from popdask.data.genotypes import MISSING, Genotypes, blocks
from popdask.data.limits import check_size
from popdask.data.readers import plink
from popdask.data.readers.positions import with_map
from popdask.data.samples.tables import plink_samples
from popdask.data.text.decoding import TextFile
from popdask.errors import InputError
from popdask.settings.reading import ReadOptions

_FAM = ["FID", "IID", "PAT", "MAT", "SEX", "PHENO1"]
_BIM = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]


def read(found: list[Path], options: ReadOptions) -> Genotypes:
    try:
        from pgenlib import PgenReader
    except ImportError:
        raise InputError.at(
            found[0],
            None,
            "PLINK 2's files need its library. Install it with: pip install 'popdask[pgen]'. Or "
            "convert them with plink2 --make-bed.",
        ) from None
    loci = _table(found[1], _BIM, ("CHROM", "POS", "ID", "REF", "ALT"), options)
    samples = _samples(_table(found[2], _FAM, ("IID",), options))
    written = [
        [first, *others.split(",")] for first, others in zip(loci["REF"], loci["ALT"], strict=True)
    ]
    offsets = np.cumsum([0, *map(len, written)])
    ranks = np.array([sorted(own).index(allele) for own in written for allele in own])
    check_size(found[0], len(samples), len(written), 2)
    codes = np.empty((len(samples), len(written), 2), index_type(int(np.diff(offsets).max())))
    try:
        with PgenReader(
            fsencode(found[0]), len(samples), len(written), None, offsets.astype(np.uintp)
        ) as reader:
            for part in blocks(len(written), 2 * len(samples)):
                calls = np.empty((part.stop - part.start, 2 * len(samples)), np.int32)
                reader.read_alleles_range(part.start, part.stop, calls)
                sorted_calls = ranks.astype(codes.dtype).take(
                    calls + offsets[part, None], mode="clip"
                )
                sorted_calls[calls < 0] = MISSING
                codes[:, part] = sorted_calls.reshape(len(calls), -1, 2).swapaxes(0, 1)
    except RuntimeError:
        raise InputError.at(
            found[0],
            None,
            f"it is damaged, or does not fit the {len(samples):,} individuals of the .psam and the "
            f"{len(written):,} variants of the .pvar. Use three files that PLINK wrote together.",
        ) from None
    source = {"file": str(found[0]), "format": "plink", "layout": ".pgen, .pvar, .psam"}
    alleles = np.array([allele for own in written for allele in sorted(own)], "U24")
    names = plink.locus_names(loci["CHROM"], loci["ID"], loci["POS"])
    genotypes = from_codes(codes, alleles, samples, names, source, offsets)
    centimorgans = plink.positions(found[1], loci["CM"]) if "CM" in loci else None
    bases = plink.positions(found[1], loci["POS"])
    return with_map(genotypes, np.array(loci["CHROM"]), bases, centimorgans)


def _table(
    path: Path, usual: list[str], needed: tuple[str, ...], options: ReadOptions
) -> dict[str, list[str]]:
    """Columns by name. Without a header, the file is laid out as in PLINK 1."""
    file = TextFile(path, options.encoding)
    header = next((line for _, line in file.lines() if not line.startswith("##")), "")
    titles = header[1:].split() if header.startswith("#") else usual
    if absent := [name for name in needed if name not in titles]:
        raise file.error(None, f"there is no column {absent[0]}. Write the file again with plink2.")
    # INFO may hold spaces, and is not needed.
    kept = titles[: titles.index("INFO")] if "INFO" in titles else titles
    return dict(zip(kept, plink.table(path, (len(kept),), options, kept != titles), strict=True))


def _samples(columns: dict[str, list[str]]) -> pd.DataFrame:
    ids, sites = plink_samples(columns.get("FID", columns["IID"]), columns["IID"])
    others = {name: cells for name, cells in columns.items() if name not in (*_FAM, "SID")}
    return sample_table(len(ids), ids, sites | others)

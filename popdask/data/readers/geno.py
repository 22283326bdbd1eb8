"""LEA's and EIGENSTRAT's .geno: a line for each SNP, a digit for each individual, 9 for missing."""

import re
from pathlib import Path

import numpy as np

from popdask.data.encoding import from_counts, sample_table
from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.limits import check_size
from popdask.data.readers import plink
from popdask.data.readers.positions import with_map
from popdask.data.text.decoding import TextFile
from popdask.settings.reading import ReadOptions

PACKED = re.compile(rb"GENO +(\d{1,9}) +(\d{1,9}) ")
_SHORTEST_RECORD = 48
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def recognises(file: TextFile) -> bool:
    first = [line.strip() for line in file.head[:3]]
    digits = all(re.fullmatch("[0-9]{2,}", line) for line in first)
    return digits and len(first[0]) == len(first[-1])


def read(file: TextFile, options: ReadOptions) -> Genotypes:
    highest = 1 if options.haploid or options.dominant else min(options.ploidy or 2, 8)
    packed = PACKED.match(file.start)
    counts = _unpacked(file, *map(int, packed.groups())) if packed else _digits(file, highest)
    people = plink.companion(file.path, _beside(file, ".ind"), len(counts), (3,), options)
    loci = plink.companion(file.path, _beside(file, ".snp"), counts.shape[1], (6, 4), options)
    stated = options.ploidy or packed or loci
    ploidy = highest if stated or counts.max() > 1 else 1
    source = {
        "file": str(file.path),
        "format": "geno",
        "layout": "one line for each SNP; one digit for each individual",
        "missing_codes": ["9"],
        "has_ids": people is not None,
    }
    samples = sample_table(len(counts), None)
    if people:
        kept = np.array(people[2]) != "Ignore"
        if not kept.any():
            raise file.error(None, "every individual is labelled Ignore in the .ind. Mend it.")
        ids, populations = (np.array(people[j])[kept] for j in (0, 2))
        samples = sample_table(len(ids), ids, {"population": populations})
        if not kept.all():
            source["notes"] = [f"{(~kept).sum():,} individuals labelled Ignore are left out."]
            counts = counts[kept]
    if not loci:
        return from_counts(counts, ploidy, samples, None, source)
    # EIGENSTRAT counts the first allele, and gives its map in morgans.
    alleles = np.array([loci[5], loci[4]], "U24").T if len(loci) > 4 else None
    genotypes = from_counts(counts, ploidy, samples, loci[0], source, alleles)
    morgans, bases = (plink.positions(_beside(file, ".snp"), loci[j]) for j in (2, 3))
    return with_map(genotypes, np.array(loci[1]), bases, 100 * morgans)


def _digits(file: TextFile, highest: int) -> np.ndarray:
    odd = re.compile(f"[^0-{highest}9]")
    size = len(file.head[0].strip())
    for rows, _ in file.counts():
        check_size(file.path, size, rows, highest)
    digits = bytearray()
    for number, padded in file.lines():
        line = padded.strip()
        if found := odd.search(line):
            raise file.error(
                number,
                f"{found[0]!r} is not a count from 0 to {highest}, or 9 for missing. Mend it, or "
                "give --ploidy.",
            )
        if len(line) != size:
            raise file.error(
                number, f"there are {len(line)} digits, but the first line has {size}. Mend it."
            )
        digits += line.encode()
    counts = np.frombuffer(digits, np.int8).reshape(-1, size).T - np.int8(ord("0"))
    counts[counts == 9] = MISSING
    return counts


def _unpacked(file: TextFile, individuals: int, loci: int) -> np.ndarray:
    """A record for the header and for each SNP, with two bits an individual and 3 for missing."""
    check_size(file.path, individuals, loci, 2)
    record = max(_SHORTEST_RECORD, -(-individuals // 4))
    with file.open() as stream:
        data = np.frombuffer(stream.read(record * (loci + 1) + 1), np.uint8)
    if len(data) != record * (loci + 1) or not individuals * loci:
        raise file.error(None, "the file is cut short or damaged. Copy it again.")
    fours = np.array([0, 1, 2, MISSING], np.int8)[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3]
    return fours[data[record:]].reshape(loci, -1)[:, :individuals].T


def _beside(file: TextFile, suffix: str) -> Path:
    path = file.path.with_suffix("") if file.path.suffix in _COMPRESSED else file.path
    plain = path.with_suffix(suffix)
    return next((p for end in _COMPRESSED if (p := Path(f"{plain}{end}")).is_file()), plain)

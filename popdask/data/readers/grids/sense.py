"""The one test that a table must pass, however its layout was found: does it make sense?

Each doubt stops the reading, and names the option for each way of settling it.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.samples import headings
from popdask.data.text.words import number
from popdask.errors import InputError, some
from popdask.settings.reading import ReadOptions

_MARKER = re.compile(
    r"(?i:(snp|loc|locus|clocus|marker|chr|chrom|scaff?|scaffold|(ddocent_)?contig)[\W_]*\d)"
    r"|[rs]s\d|(AX-|Affx-|N[CW]_|S\d+_)\d{5}|uce-\d|[\w.]+:\d|\d+\|F\||\d+[-_]\d+[-_.][ACGT]\b"
)
_JUDGED = 300
"""Individuals and loci: enough to tell, whatever the size of the file."""
_SURE = 3.0
"""Standard errors."""
_FEWEST = 6


def name_markers(names: Sequence[str] | np.ndarray) -> bool:
    """Whether names are like rs123, scaffold4_1021 or 12:34, as those of individuals are not."""
    judged = [str(name) for name in names[:: max(1, len(names) // _JUDGED)]]
    return sum(bool(_MARKER.match(name)) for name in judged) > 0.8 * len(judged)


def require_sense(genotypes: Genotypes, options: ReadOptions) -> None:
    """Of `source`, `rows_are` is what a heading calls the rows, if one does."""
    rows, loci = (np.arange(0, count, -(-count // _JUDGED)) for count in genotypes.calls.shape[:2])
    calls = genotypes.calls[np.ix_(rows, loci)]
    names = np.unique(genotypes.allele_names, return_inverse=True)[1]
    places = np.where(calls == MISSING, -1, genotypes.allele_offsets[loci, None] + calls)
    alleles = np.append(names, MISSING)[places]
    doubt = _orientation(genotypes, alleles, options) or _copies(genotypes, alleles, options)
    if doubt:
        raise InputError.at(genotypes.source["file"], None, doubt)


def _orientation(genotypes: Genotypes, alleles: np.ndarray, options: ReadOptions) -> str | None:
    source, table = genotypes.source, genotypes.samples
    stated = (options.loci_in_rows, options.loci, options.individuals, options.label_column)
    if any(option is not None for option in stated) or source.get("rows_are") == "individuals":
        return None
    texts = [genotypes.ids, *(table[name].tolist() for name in table if table[name].is_unique)]
    marked = next((names for names in texts if len(names) > 2 and name_markers(names)), None)
    score = _loci_over_individuals(alleles)
    # Copies in rows or under names have a shape, but a bare matrix reads as well either way.
    shaped = source.get("copies_by") in ("labels", "rows", "names")
    matrix = source["format"] == "table" or (genotypes.ploidy > 1 and not source.get("copies_by"))
    bare = matrix and source.get("rows_are") is None and table.columns.empty
    named = name_markers(genotypes.locus_names) or any(
        re.match(r"(?i)ind|sample", name) for name in genotypes.ids[:1]
    )
    if marked is not None and not (shaped or score > _SURE or name_markers(genotypes.locus_names)):
        why = f"{some(marked, 3)} would be individuals, but look like markers"
    elif score < -_SURE and not (named or shaped or headings.find(table.columns, headings.SITES)):
        why = "what would be individuals differ more than what would be loci"
    elif bare and not named and score < _SURE:
        why = "nothing shows whether the rows are individuals or loci"
    else:
        return None
    return (
        f"{why}. Give --loci-in-rows if each row is a locus, or --no-loci-in-rows if it is an "
        "individual."
    )


def _loci_over_individuals(alleles: np.ndarray) -> float:
    """In standard errors, how much more alike the genotypes of a locus are than an individual's."""
    if min(alleles.shape[:2]) < 4:
        return 0.0
    kinds = np.unique(np.sort(alleles).reshape(-1, alleles.shape[2]), axis=0, return_inverse=True)
    cells = np.where((alleles != MISSING).any(axis=2), kinds[1].reshape(alleles.shape[:2]), MISSING)

    def agreement(lines: np.ndarray) -> np.ndarray:
        tallies = (np.bincount(line[line != MISSING]) for line in lines)
        return np.array([t @ (t - 1) / (n * (n - 1)) for t in tallies if (n := t.sum()) > 1] or [0])

    within_loci, within_individuals = agreement(cells.T), agreement(cells)
    variance = sum(shares.var() / len(shares) for shares in (within_loci, within_individuals))
    return float((within_loci.mean() - within_individuals.mean()) / np.sqrt(variance + 1e-6))


def _may_be_pairs(genotypes: Genotypes) -> bool:
    """Whether each two columns that were read as haploid loci span the same lengths."""
    offsets = genotypes.allele_offsets[: _JUDGED + 1]
    if genotypes.num_loci % 2 or genotypes.source.get("rows_are") == "loci":
        return False
    sizes = [number(name) for name in genotypes.allele_names[: offsets[-1]].tolist()]
    spans = [(sizes[a], sizes[b - 1]) if a < b else (0, np.inf) for a, b in pairwise(offsets)]
    overlap = [a[0] <= b[1] and b[0] <= a[1] for a, b in zip(spans[::2], spans[1::2], strict=True)]
    return len(set(genotypes.allele_names)) > 2 and np.mean(overlap) > 0.8


def _copies(genotypes: Genotypes, alleles: np.ndarray, options: ReadOptions) -> str | None:
    """Whether the rows or columns that were taken for one genotype belong together."""
    ploidy, source = genotypes.ploidy, genotypes.source
    by = source.get("copies_by")
    if options.ploidy or options.unknown_dosage or options.haploid or options.dominant:
        return None
    if ploidy == 1 and source["format"] == "table" and _may_be_pairs(genotypes):
        return (
            "each column may be a locus of haploids, or each two columns a locus of diploids. Give "
            "--haploid for the first, or --ploidy 2 for the second."
        )
    if (
        ploidy == 1
        and genotypes.num_alleles > 0.8 * genotypes.calls.size > _FEWEST * genotypes.num_loci
    ):
        return (
            f"nearly every individual has a value of its own at {some(genotypes.locus_names, 3)}, "
            "as with measurements. Give the file of genotypes or, if these are alleles, --haploid."
        )
    if ploidy == 1 or not by:
        return None
    gaps = (alleles == MISSING).sum(axis=2)
    # Gaps that fill all the rows of a label show that the rows are one individual.
    if (
        by == "labels"
        and ploidy > 2
        and (gaps == ploidy).sum() <= (gaps % ploidy > 0).sum()
        and genotypes.dosage_unknown is None
    ):
        return (
            f"each label stands on {ploidy} rows. Give --ploidy {ploidy} if they are one "
            "individual. If the label is a population, give --no-label-column --population-column "
            "--ploidy 2, with --no-one-row if an individual has two rows or else --one-row."
        )
    counts = set(genotypes.allele_names.tolist())
    if by == "columns" and "0" in counts and counts <= set("01234") and not options.missing:
        # Either a SNP has three alleles, or -1 was no missing code and left genotypes half empty.
        many = np.mean(np.diff(genotypes.allele_offsets) > 2) > 0.25
        if many or ("-1" in source["missing_codes"] and (gaps % ploidy).any()):
            highest = int(max(counts))
            option = "--allele-counts" + " --ploidy 4" * (highest > 2)
            return (
                f"each value may count the copies of one SNP's allele, or each {ploidy} may be the "
                f"alleles of one locus. Give {option} for the first, or --ploidy {ploidy} for the "
                "second."
            )
    typed = (alleles != MISSING).all(axis=2)
    apart = [
        any(not np.isin(locus[:, 0], copy).any() for copy in locus.T[1:])
        for locus in (alleles[typed[:, j], j] for j in range(alleles.shape[1]))
        if len(locus) >= _FEWEST
    ]
    unusual = by == "columns" and (ploidy not in (2, 4) or genotypes.num_loci < ploidy - 1)
    if unusual or (len(apart) > 1 and np.mean(apart) > 0.5):
        why = "which is unusual" if unusual else "but their copies share no alleles"
        return (
            f"the file seems to hold {genotypes.num_individuals:,} individuals of ploidy {ploidy}, "
            f"{why}. Give --ploidy 2 --no-one-row if each individual has two rows, or --ploidy 2 "
            f"--one-row if it has one. Give --ploidy {ploidy} only if that is the true ploidy."
        )
    return None

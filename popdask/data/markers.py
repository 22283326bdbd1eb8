"""Kinds of marker: dominant, haploid, with null alleles, or of unknown dosage."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from popdask.data.encoding import index_type, sort_key
from popdask.data.genotypes import MISSING, NO_NULL, Genotypes, blocks
from popdask.data.text.words import spelled
from popdask.errors import InputError, SettingError, some
from popdask.settings.reading import ReadOptions

_UNSEEN_NULL = "null"
_STATE_THEIR_PLOIDY = ("vcf", "beagle", "plink", "vcftools", "dart", "stacks", "array", "xarray")


def declare(genotypes: Genotypes, options: ReadOptions) -> Genotypes:
    """Apply what the options say of the markers, and note what they leave open."""
    kinds = options.dominant, options.haploid, options.null_alleles, options.recessive_allele
    if genotypes.likelihoods is not None and any(
        (*kinds, options.unknown_dosage, options.ploidy == 1)
    ):
        raise _error(
            genotypes,
            "genotype likelihoods are for codominant diploids. Leave the kind of marker out or, "
            "for a VCF, give --no-likelihoods.",
        )
    if options.dominant or options.haploid or options.ploidy or options.unknown_dosage:
        genotypes = replace(genotypes, source=genotypes.source | {"marker_question": None})
    elif question := _question(genotypes):
        genotypes = replace(genotypes, source=genotypes.source | {"marker_question": question})
    if options.haploid or (options.ploidy == 1 and not options.dominant):
        genotypes = _haploid(genotypes)
    if options.dominant:
        genotypes = _dominant(genotypes, options)
    elif options.recessive_allele or options.null_alleles:
        code = spelled(options.recessive_allele or _UNSEEN_NULL)
        genotypes = with_null_alleles(genotypes, [code] * genotypes.num_loci)
    if options.unknown_dosage:
        genotypes = _unknown_dosage(genotypes, options.ploidy or genotypes.ploidy)
    if options.ploidy not in (None, genotypes.ploidy):
        raise _error(
            genotypes,
            f"the ploidy is {genotypes.ploidy}, not {options.ploidy}. Leave --ploidy out.",
        )
    return genotypes if options.phased is None else replace(genotypes, phased=options.phased)


def with_null_alleles(genotypes: Genotypes, names: Sequence[str | None]) -> Genotypes:
    """Mark one allele of each locus as recessive, adding it where nobody shows it."""
    if all(name is None for name in names):
        return genotypes
    offsets = genotypes.allele_offsets.tolist()
    known = genotypes.allele_names.tolist()
    alleles, nulls, added = [], np.full(len(names), NO_NULL), np.zeros(len(names), bool)
    for locus, name in enumerate(names):
        own = known[offsets[locus] : offsets[locus + 1]]
        if name is not None:
            added[locus] = name not in own
            own = sorted([*own, name], key=sort_key) if added[locus] else own
            nulls[locus] = own.index(name)
        alleles += own
    counts = np.diff(offsets) + added
    calls = genotypes.calls.astype(index_type(counts.max()))
    calls += added[:, None] & (calls >= nulls[:, None])
    is_null = (calls == nulls[:, None]) & (calls != MISSING)
    if len(both := np.argwhere(is_null.any(axis=2) & (~is_null & (calls != MISSING)).any(axis=2))):
        row, locus = both[0]
        raise _error(
            genotypes,
            f"{genotypes.ids[row]} shows the recessive allele {names[locus]} beside another at "
            f"locus {genotypes.locus_names[locus]}, but a recessive allele is seen only alone. "
            "Write the visible allele for every copy, or check which allele is recessive.",
        )
    unknown = genotypes.dosage_unknown
    if genotypes.ploidy > 2:
        unknown = (nulls != NO_NULL) | (False if unknown is None else unknown)
    return replace(
        genotypes,
        calls=calls,
        allele_offsets=np.concatenate([[0], np.cumsum(counts)]),
        allele_names=np.array(alleles, str),
        null_alleles=nulls,
        dosage_unknown=unknown,
    )


def has_heterozygote(genotypes: Genotypes) -> bool:
    for rows in blocks(genotypes.num_individuals, genotypes.calls[0].size):
        calls = genotypes.calls[rows]
        if ((calls != calls.max(axis=2, keepdims=True)) & (calls != MISSING)).any():
            return True
    return False


def lists_alleles_once(genotypes: Genotypes) -> bool:
    """Whether no genotype repeats an allele, while many are short: a list of what was seen."""
    short = 0
    for rows in blocks(genotypes.num_individuals, genotypes.calls[0].size):
        calls = np.sort(genotypes.calls[rows], axis=2)
        if ((calls[..., 1:] == calls[..., :-1]) & (calls[..., 1:] != MISSING)).any():
            return False
        short += int(((calls[..., 0] == MISSING) & (calls[..., -1] != MISSING)).sum())
    return short >= 5


def filled_up(genotypes: Genotypes, ploidy: int) -> Genotypes:
    """Repeat an allele of each short genotype until it has `ploidy` copies."""
    padding = ((0, 0), (0, 0), (0, ploidy - genotypes.ploidy))
    calls = np.pad(genotypes.calls, padding, constant_values=MISSING)
    return replace(genotypes, calls=np.where(calls == MISSING, calls.max(2, keepdims=True), calls))


def writes_homozygotes_once(genotypes: Genotypes) -> bool:
    """Whether diploids have heterozygotes and lone alleles, but no allele written twice."""
    return genotypes.ploidy == 2 and lists_alleles_once(genotypes) and has_heterozygote(genotypes)


def _question(genotypes: Genotypes) -> str | None:
    source = genotypes.source
    declared = genotypes.null_alleles is not None or genotypes.dosage_unknown is not None
    if "marker_question" in source or source.get("format") in (None, *_STATE_THEIR_PLOIDY):
        return None
    if genotypes.ploidy == 1 and _names(genotypes) in ({"0", "1"}, {"1", "2"}):
        return (
            "With one of two values at each locus, the file is counted as haploid, but it may hold "
            "dominant markers. Give --haploid, or --dominant for bands such as AFLPs."
        )
    if declared or genotypes.ploidy == 1:
        return None
    large = genotypes.calls.size >= 500
    if large and not has_heterozygote(genotypes) and _names(genotypes) == {"0", "1"}:
        return (
            "Every genotype is all 0 or all 1, as dominant markers are often written. Give "
            f"--dominant, or --haploid, or --ploidy {genotypes.ploidy} for true homozygotes."
        )
    if genotypes.ploidy > 2 and lists_alleles_once(genotypes):
        return (
            "No genotype repeats an allele, so the file seems to list alleles without their "
            f"dosage. Give --unknown-dosage, or --ploidy {genotypes.ploidy} to take it as it is."
        )
    if writes_homozygotes_once(genotypes):
        return (
            "There is no homozygote, but many genotypes have one allele missing. If those are the "
            "homozygotes, write their allele twice; if not, give --ploidy 2."
        )
    return None


def _names(genotypes: Genotypes) -> set[str]:
    return set(genotypes.allele_names.tolist())


def _haploid(genotypes: Genotypes) -> Genotypes:
    if has_heterozygote(genotypes):
        raise _error(
            genotypes,
            "there are heterozygotes, so the markers are neither haploid nor dominant. Leave that "
            "option out or, if every column is a locus of its own, give --ploidy 1.",
        )
    return replace(genotypes, calls=genotypes.calls.max(axis=2, keepdims=True))


def _dominant(genotypes: Genotypes, options: ReadOptions) -> Genotypes:
    names = _names(genotypes)
    absent = spelled(options.recessive_allele or "0")
    if len(names) > 2:
        raise _error(
            genotypes,
            f"--dominant needs two values, for a band and for none, but there are "
            f"{some(sorted(names))}. Name a missing code with --missing, or use --null-alleles.",
        )
    if absent not in names and len(names) == 2:
        raise _error(
            genotypes,
            f"say which of {' and '.join(sorted(names))} means that the band is absent, as in "
            f"--recessive-allele {min(names)}.",
        )
    whole = filled_up(_haploid(genotypes), options.ploidy or max(2, genotypes.ploidy))
    return with_null_alleles(whole, [absent] * genotypes.num_loci)


def _unknown_dosage(genotypes: Genotypes, ploidy: int) -> Genotypes:
    if ploidy < 3:
        raise SettingError("--unknown-dosage is for polyploids. Give their --ploidy too.")
    if ploidy > genotypes.ploidy or (ploidy == genotypes.ploidy and lists_alleles_once(genotypes)):
        genotypes = filled_up(genotypes, ploidy)
    return replace(genotypes, dosage_unknown=np.ones(genotypes.num_loci, bool))


def _error(genotypes: Genotypes, message: str) -> InputError:
    return InputError.at(genotypes.source.get("file", "The genotypes"), None, message)

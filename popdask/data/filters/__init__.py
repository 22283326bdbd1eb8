"""Leaving out individuals and loci. Each filter is recorded, with its reason in words."""

import re
from functools import partial

import numpy as np
import pandas as pd

from popdask.data.dosages import spread_loci
from popdask.data.encoding import without_unseen_alleles
from popdask.data.filters.choosing import chosen, names_column
from popdask.data.filters.hardy_weinberg import in_proportion
from popdask.data.filters.pruning import pruned, spaced, step_of
from popdask.data.genotypes import Genotypes
from popdask.data.kinship import Kinship
from popdask.data.linkage import independent_loci
from popdask.data.readers.positions import UNPLACED, autosomal
from popdask.data.samples import location_column
from popdask.errors import SettingError
from popdask.settings.fields import flag
from popdask.settings.reading import ReadOptions
from popdask.settings.run import MOST_LOCI

# 12_34 and 12:34:+ (Stacks), loc12_pos34 (ipyrad), 12-34-A/G and 12|F|0-34:A>G-34:A>G (DArT)
_RAD_NAME = re.compile(
    r"(?P<locus>.+?)(?:\|F\|\d+)?[:_.-](?:pos)?(?P<place>\d+)(?::[+-]|[-_:.][ACGT]\b.*)?"
)
THINNING = "Keeping the autosomes", "Thinning linked loci", "Even thinning"
Judgement = tuple[np.ndarray, str]
"""Which loci stay, and the words for those that go."""
_BY_CHOICE = "by choice"
_LONGEST_RAD_LOCUS = 2000
_MOST_SNPS_IN_A_RAD_LOCUS = 200


def left_out_by_id(genotypes: Genotypes, options: ReadOptions) -> np.ndarray:
    """Who is left out whatever the sample table says, and so needs no row in it."""
    among = partial(chosen, genotypes.samples, encoding=options.encoding)
    by_id = [who for who in options.keep if not names_column(who)]
    out = among([who for who in options.drop if not names_column(who)], "--drop")
    if by_id and len(by_id) == len(options.keep):
        out |= ~among(by_id, "--keep")
    return out


def apply_filters(genotypes: Genotypes, options: ReadOptions) -> Genotypes:
    """In the order of docs/input.md. Each step judges what the steps before it left."""
    before, among = genotypes.num_individuals, partial(chosen, encoding=options.encoding)
    dropped = among(genotypes.samples, options.drop, "--drop")
    if options.keep:
        kept = among(genotypes.samples, options.keep, "--keep")
        option = f"--keep {' '.join(options.keep)}"
        genotypes, dropped = (
            _keep(genotypes, "individuals", kept, option, _BY_CHOICE),
            dropped[kept],
        )
    if options.drop:
        option = f"--drop {' '.join(options.drop)}"
        genotypes = _keep(genotypes, "individuals", ~dropped, option, _BY_CHOICE)
    if options.drop_loci:
        kept = ~among(_locus_table(genotypes, options), options.drop_loci, "--drop-loci")
        option = f"--drop-loci {' '.join(options.drop_loci)}"
        genotypes = _keep(genotypes, "loci", kept, option, _BY_CHOICE)
    for what, axis, name in (("loci", 0, "locus"), ("individuals", 1, "individual")):
        if (limit := getattr(options, f"max_{name}_missing")) is not None:
            kept = genotypes.untyped().mean(axis=axis) <= limit
            why = f"with more than {100 * limit:g}% of their genotypes missing"
            genotypes = _keep(genotypes, what, kept, f"--max-{name}-missing {limit:g}", why)
    if options.drop_relatives:
        why = "to leave one of each family or clone"
        genotypes = _keep(genotypes, "individuals", _unrelated(genotypes), "--drop-relatives", why)
    if genotypes.num_individuals < before:
        genotypes = without_unseen_alleles(genotypes)
    for name, judge in _LOCUS_FILTERS.items():
        if value := getattr(options, name):
            kept, why = judge(genotypes, options)
            option = flag(name) if value is True else f"{flag(name)} {value}"
            genotypes = _keep(genotypes, "loci", kept, option, why)
    return genotypes


def thinned(genotypes: Genotypes) -> Genotypes:
    """Without the loci that would mislead a run, or slow it and tell it nothing new."""
    # A sample that is mostly such loci was chosen to be.
    if (
        genotypes.chromosomes is not None
        and 0.5 < (kept := autosomal(genotypes.chromosomes)).mean() < 1
    ):
        why = "that were on sex chromosomes or in mitochondria"
        genotypes = _keep(genotypes, "loci", kept, THINNING[0], why)
    if not (kept := independent_loci(genotypes)).all():
        why = "whose genotypes were correlated with those of a locus that was kept"
        genotypes = _keep(genotypes, "loci", kept, THINNING[1], why)
    if genotypes.num_loci > MOST_LOCI:
        why = f"to leave at most {MOST_LOCI:,}, evenly spaced"
        genotypes = _keep(genotypes, "loci", spread_loci(genotypes, MOST_LOCI), THINNING[2], why)
    return genotypes


def _keep(genotypes: Genotypes, what: str, kept: np.ndarray, option: str, why: str) -> Genotypes:
    if not kept.any():
        raise SettingError(f"{option} leaves no {what}. Loosen it, or leave it out.")
    record = {
        "option": option,
        "why": why,
        "of": what,
        "before": len(kept),
        "after": int(kept.sum()),
    }
    if what == "loci":
        return genotypes.take_loci(kept).noting(filters=[record])
    record["removed"] = genotypes.ids[~kept].tolist()
    return genotypes.take_individuals(np.flatnonzero(kept)).noting(filters=[record])


def _unrelated(genotypes: Genotypes) -> np.ndarray:
    """Each family keeps its best typed member."""
    if genotypes.likelihoods is not None:
        raise SettingError("--drop-relatives needs called genotypes. Name relatives with --drop.")
    kept, untyped = np.ones(genotypes.num_individuals, bool), genotypes.untyped().sum(axis=1)
    for family in Kinship(genotypes).families() if len(kept) > 2 else ():
        kept[sorted(family, key=lambda row: (untyped[row], row))[1:]] = False
    return kept


def _locus_table(genotypes: Genotypes, options: ReadOptions) -> pd.DataFrame:
    if genotypes.chromosomes is None and any(map(names_column, options.drop_loci)):
        raise SettingError("The file names no chromosomes. Give --drop-loci the names of loci.")
    names = pd.Index(genotypes.locus_names, name="locus")
    return pd.DataFrame({"chromosome": genotypes.chromosomes}, names)


def _commonest(genotypes: Genotypes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(locus,) each: the commonest allele, the copies of all others, and the copies in all."""
    counts, loci = genotypes.allele_counts(), genotypes.allele_loci()
    allele, most = np.zeros((2, genotypes.num_loci), np.int64)
    np.maximum.at(most, loci, counts)
    places = np.flatnonzero(counts == most[loci])[::-1]
    allele[loci[places]] = places - genotypes.allele_offsets[loci[places]]
    totals = np.bincount(loci, counts, genotypes.num_loci)
    return allele, totals - most, totals


def _by_count(genotypes: Genotypes, options: ReadOptions) -> Judgement:
    why = f"with fewer than {options.min_allele_count} copies outside the commonest allele"
    return _commonest(genotypes)[1] >= (options.min_allele_count or 0), why


def _by_frequency(genotypes: Genotypes, options: ReadOptions) -> Judgement:
    _, minor, totals = _commonest(genotypes)
    kind = "allele" if genotypes.seen_whole or genotypes.likelihoods is not None else "phenotype"
    why = f"with a minor {kind} frequency below {options.min_maf:g}"
    return minor / totals.clip(1) >= (options.min_maf or 0) - 1e-12, why


def _by_proportions(genotypes: Genotypes, options: ReadOptions) -> Judgement:
    if genotypes.ploidy != 2 or not genotypes.seen_whole:
        raise SettingError(
            "--min-hwe-p needs called genotypes of codominant diploids. Leave it out."
        )
    sites, where = np.zeros(genotypes.num_individuals, int), "in the whole sample"
    column = location_column(genotypes.samples)
    if column and 1 < genotypes.samples[column].nunique() < len(sites):
        sites = genotypes.samples[column].replace("", None).factorize()[0]
        where = f"within any of the {sites.max() + 1:,} sampling locations"
    sites[genotypes.ploidies() < 2] = -1
    sites[sites >= 0] = pd.factorize(sites[sites >= 0])[0]
    each = "; each allele against the rest, with Bonferroni's correction"
    why = (
        f"that departed from Hardy-Weinberg proportions {where} (exact test, P < "
        f"{options.min_hwe_p:g}{each * bool(np.diff(genotypes.allele_offsets).max() > 2)})"
    )
    return in_proportion(genotypes, sites, options.min_hwe_p or 0), why


def _by_distance(genotypes: Genotypes, options: ReadOptions) -> Judgement:
    names, places = genotypes.chromosomes, genotypes.positions
    if names is None or places is None or np.isin(names, UNPLACED).all() or not places.any():
        raise SettingError(
            "--thin needs each locus's chromosome and position, as a VCF or PLINK's files give "
            "them. Without those, use --max-ld or --one-snp-per-locus."
        )
    why = f"to leave the rest at least {options.thin:,} bp apart"
    return spaced(names, places, options.thin or 1), why


def _by_linkage(genotypes: Genotypes, options: ReadOptions) -> Judgement:
    if genotypes.likelihoods is not None:
        raise SettingError(
            "--max-ld needs called genotypes. Leave it out, since a run thins linked loci by "
            "itself, or use --thin."
        )
    window = options.ld_window
    why = (
        f"that did not vary or were in linkage disequilibrium (r\xb2 above {options.max_ld:g}, in "
        f"windows of {window} loci moved by {step_of(window)})"
    )
    # Either of two alleles gives the same r, which spares counting them.
    few = np.diff(genotypes.allele_offsets).max() <= 2
    alleles = np.zeros(genotypes.num_loci, int) if few else _commonest(genotypes)[0]
    return pruned(genotypes, alleles, options.max_ld or 1, window), why


def _one_snp_each(genotypes: Genotypes, options: ReadOptions) -> Judgement:
    loci = []
    for name in genotypes.locus_names.tolist():
        match = _RAD_NAME.fullmatch(name)
        if not match or int(match["place"]) > _LONGEST_RAD_LOCUS:
            raise _no_rad_loci(name)
        loci.append(match["locus"])
    group, names = pd.factorize(np.array(loci, object))
    if len(names) == 1 or np.bincount(group).max() > _MOST_SNPS_IN_A_RAD_LOCUS:
        raise _no_rad_loci(genotypes.locus_names[0])
    invariant = np.diff(genotypes.allele_offsets) < 2
    order = np.lexsort((genotypes.untyped().sum(axis=0), invariant, group))
    kept = np.zeros(genotypes.num_loci, bool)
    kept[order[np.diff(group[order], prepend=-1) != 0]] = True
    return kept, "to leave one SNP on each RAD locus"


def _no_rad_loci(name: str) -> SettingError:
    return SettingError(
        f"--one-snp-per-locus needs names that give each SNP's RAD locus and its place there, "
        f"such as 12_34, 12:34:+ or loc12_pos34, but one SNP is called {name}. Use the VCF that "
        "Stacks or ipyrad wrote, or leave the option out."
    )


_LOCUS_FILTERS = {
    "min_hwe_p": _by_proportions,
    "min_maf": _by_frequency,
    "min_allele_count": _by_count,
    "one_snp_per_locus": _one_snp_each,
    "thin": _by_distance,
    "max_ld": _by_linkage,
}

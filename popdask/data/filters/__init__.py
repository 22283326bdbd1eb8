"""Leaving out individuals and loci. Each filter is recorded, with its reason in words."""

import os
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from popdask.data.dosages import spread_loci
from popdask.data.encoding import without_unseen_alleles
from popdask.data.genotypes import Genotypes
from popdask.data.kinship import Kinship
from popdask.data.linkage import independent_loci
from popdask.data.samples import find_column
from popdask.data.samples.tables import as_written
from popdask.data.text.decoding import TextFile
from popdask.data.text.grid import read_grids
from popdask.errors import SettingError, some, suggest
from popdask.settings.reading import ReadOptions
from popdask.settings.run import MOST_LOCI

# 12_34 and 12:34:+ (Stacks), loc12_pos34 (ipyrad), 12-34-A/G and 12|F|0-34:A>G-34:A>G (DArT)
_RAD_NAME = re.compile(
    r"(?P<locus>.+?)(?:\|F\|\d+)?[:_.-](?:pos)?(?P<place>\d+)(?::[+-]|[-_:.][ACGT]\b.*)?"
)
THINNING = "Thinning linked loci", "Even thinning"
_BY_CHOICE = "by choice"
_LONGEST_RAD_LOCUS = 2000
_MOST_SNPS_IN_A_RAD_LOCUS = 200


def left_out_by_id(genotypes: Genotypes, options: ReadOptions) -> np.ndarray:
    """Who is left out whatever the sample table says, and so needs no row in it."""
    by_id = [who for who in options.keep if not _names_column(who)]
    out = _chosen(genotypes, [who for who in options.drop if not _names_column(who)], "--drop")
    if by_id and len(by_id) == len(options.keep):
        out |= ~_chosen(genotypes, by_id, "--keep")
    return out


def apply_filters(genotypes: Genotypes, options: ReadOptions) -> Genotypes:
    """Chosen individuals; missingness by locus, then by individual; relatives; allele count; one
    SNP."""
    before = genotypes.num_individuals
    if options.keep:
        kept = _chosen(genotypes, options.keep, "--keep")
        dropped = _chosen(genotypes, options.drop, "--drop")
        genotypes = _keep(
            genotypes, "individuals", kept, f"--keep {' '.join(options.keep)}", _BY_CHOICE
        )
        dropped = dropped[kept]
    else:
        dropped = _chosen(genotypes, options.drop, "--drop")
    if options.drop:
        genotypes = _keep(
            genotypes, "individuals", ~dropped, f"--drop {' '.join(options.drop)}", _BY_CHOICE
        )
    if (limit := options.max_locus_missing) is not None:
        share = genotypes.untyped().mean(axis=0)
        genotypes = _keep(
            genotypes, "loci", share <= limit, f"--max-locus-missing {limit:g}", _missing(limit)
        )
    if (limit := options.max_individual_missing) is not None:
        kept = genotypes.untyped().mean(axis=1) <= limit
        genotypes = _keep(
            genotypes, "individuals", kept, f"--max-individual-missing {limit:g}", _missing(limit)
        )
    if options.drop_relatives:
        why = "to leave one of each family or clone"
        genotypes = _keep(genotypes, "individuals", _unrelated(genotypes), "--drop-relatives", why)
    if genotypes.num_individuals < before:
        genotypes = without_unseen_alleles(genotypes)
    if least := options.min_allele_count:
        kept = _minor_counts(genotypes) >= least
        genotypes = _keep(
            genotypes,
            "loci",
            kept,
            f"--min-allele-count {least}",
            f"with fewer than {least} copies outside the commonest allele",
        )
    if options.one_snp_per_locus:
        genotypes = _keep(
            genotypes,
            "loci",
            _one_snp_each(genotypes),
            "--one-snp-per-locus",
            "to leave one SNP on each RAD locus",
        )
    return genotypes


def thinned(genotypes: Genotypes) -> Genotypes:
    """Without the loci that would mislead a run, or slow it and tell it nothing new."""
    if not (kept := independent_loci(genotypes)).all():
        why = "whose genotypes were correlated with those of a locus that was kept"
        genotypes = _keep(genotypes, "loci", kept, THINNING[0], why)
    if genotypes.num_loci > MOST_LOCI:
        why = f"to leave at most {MOST_LOCI:,}, evenly spaced"
        genotypes = _keep(genotypes, "loci", spread_loci(genotypes, MOST_LOCI), THINNING[1], why)
    return genotypes


def _missing(limit: float) -> str:
    return f"with more than {100 * limit:g}% of their genotypes missing"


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


def _names_column(who: str) -> bool:
    return "=" in who and not os.path.isfile(who)  # noqa: PTH113 (Path raises on a long name)


def _chosen(genotypes: Genotypes, entries: Sequence[str], option: str) -> np.ndarray:
    table = genotypes.samples
    chosen = np.zeros(len(table), bool)
    for who in entries:
        values, what, listed = table.index.to_series(), "ID", who
        if _names_column(who):
            name, _, listed = who.partition("=")
            what = find_column(table, name)
            values = table[what]
        known = set(values)
        if listed in known:
            names = [listed]
        elif what == "ID" and os.path.isfile(who):  # noqa: PTH113
            names = _ids_in_file(who, known)
        else:
            names = [name.strip() for name in listed.split(",")]
        if unknown := [name for name in names if name not in known]:
            raise SettingError(
                f"{option} {who}: no individual has the {what} {some(unknown)}. "
                f"{suggest(unknown[0], known)}"
            )
        chosen |= values.isin(names).to_numpy()
    return chosen


def _ids_in_file(path: str, known: set[str]) -> list[str]:
    table = as_written(read_grids(TextFile(path))[0], known)
    best = max(table.columns, key=lambda column: table[column].isin(known).sum())
    return [name for name in table[best].tolist() if name]


def _unrelated(genotypes: Genotypes) -> np.ndarray:
    """Each family keeps its best typed member."""
    if genotypes.likelihoods is not None:
        raise SettingError("--drop-relatives needs called genotypes. Name relatives with --drop.")
    kept, untyped = np.ones(genotypes.num_individuals, bool), genotypes.untyped().sum(axis=1)
    for family in Kinship(genotypes).families() if len(kept) > 2 else ():
        kept[sorted(family, key=lambda row: (untyped[row], row))[1:]] = False
    return kept


def _minor_counts(genotypes: Genotypes) -> np.ndarray:
    counts = genotypes.allele_counts()
    loci = genotypes.allele_loci()
    commonest = np.zeros(genotypes.num_loci, np.int64)
    np.maximum.at(commonest, loci, counts)
    return np.bincount(loci, counts, genotypes.num_loci) - commonest


def _one_snp_each(genotypes: Genotypes) -> np.ndarray:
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
    return kept


def _no_rad_loci(name: str) -> SettingError:
    return SettingError(
        f"--one-snp-per-locus needs names that give each SNP's RAD locus and its place there, "
        f"such as 12_34, 12:34:+ or loc12_pos34, but one SNP is called {name}. Use the VCF that "
        "Stacks or ipyrad wrote, or leave the option out."
    )

"""New genotypes in the loci and alleles of a finished run."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp

from popdask.data.genotypes import MISSING, Genotypes
from popdask.errors import InputError, some

_DRIFTS, _SHIFTS = (0.02, 0.1, 0.3, 0.6), [n for n in range(-12, 13) if n]
_SHARES = 0.01, 0.03, 0.1, 0.3, 1 - 1e-9
"""Of the loci, that may be miscoded."""
_UNSEEN, _MOST_UNSEEN, _CLEAR = 0.003, 0.3, 8.0


class Matched(NamedTuple):
    genotypes: Genotypes
    alleles: np.ndarray
    """Their places among the run's."""
    unseen: float
    """The share of the new copies that the run never saw, which count as missing."""


def match(new: Genotypes, old: Genotypes, p: np.ndarray) -> Matched:
    """By name. `p` is the run's (allele, cluster) frequencies, which a miscoding does not fit."""
    once = [~pd.Index(data.locus_names).duplicated(keep=False) for data in (new, old)]
    _, ours, theirs = np.intersect1d(
        new.locus_names[once[0]], old.locus_names[once[1]], return_indices=True
    )
    if not len(ours):
        raise InputError(
            f"No locus has the name of one in the run. These are {some(new.locus_names, 3)}, and "
            f"the run's are {some(old.locus_names, 3)}. Name them alike."
        )
    loci = np.sort(theirs := np.flatnonzero(once[1])[theirs])
    new = new.take_loci(np.flatnonzero(once[0])[ours][theirs.argsort()])
    alleles, old = np.flatnonzero(np.isin(old.allele_loci(), loci)), old.take_loci(loci)
    found, counts = _places(old, new, new.allele_names), new.allele_counts()
    _refuse_miscoding(new, old, p[alleles], found)
    unseen = counts[found < 0].sum() / max(counts.sum(), 1)
    if unseen > _MOST_UNSEEN:
        raise InputError(
            f"{unseen:.0%} of the alleles are not in the run, such as "
            f"{new.allele_names[found < 0][0]} at "
            f"{new.locus_names[new.allele_loci()[found < 0][0]]}. "
            "Code the alleles of both files alike."
        )
    codes = np.where(found < 0, MISSING, found - old.allele_offsets[new.allele_loci()])
    codes = np.append(codes, MISSING).astype(old.calls.dtype)
    starts = new.allele_offsets[:-1, None]
    calls = np.array([codes[np.where(row < 0, -1, row + starts)] for row in new.calls])
    scores = new.likelihoods
    if scores is not None:
        alike = np.bincount(new.allele_loci(), found >= 0, new.num_loci) == 2
        if not (alike & (np.diff(old.allele_offsets) == 2)).all():
            raise InputError("Likelihoods need the same two alleles as the run at every locus.")
    unlinked = {"map_distances": None, "phase": None, "phased": False, "markov_phase": False}
    data = replace(old, calls=calls, samples=new.samples, likelihoods=scores, **unlinked)  # type: ignore[arg-type]
    return Matched(data, alleles, float(unseen))


def _places(old: Genotypes, new: Genotypes, names: np.ndarray) -> np.ndarray:
    """Where each of the new alleles stands among the old if it is called by `names`, or -1."""
    known = pd.MultiIndex.from_arrays(
        [old.allele_loci(), np.char.upper(old.allele_names.astype(str))]
    )
    wanted = pd.MultiIndex.from_arrays([new.allele_loci(), np.char.upper(names.astype(str))])
    first = np.flatnonzero(~known.duplicated())
    return np.append(first, -1)[known[first].get_indexer(wanted)]


def _refuse_miscoding(new: Genotypes, old: Genotypes, p: np.ndarray, found: np.ndarray) -> None:
    """Compare each locus as it is with itself shifted in size, swapped, or on the other strand.

    The new samples may come from anywhere, so their pooled counts are allowed to have drifted from
    any cluster's frequencies, or from the mean of these.
    """
    locus, counts = new.allele_loci(), new.allele_counts()
    start, size = old.allele_offsets[locus], np.diff(old.allele_offsets)[locus]
    others = [np.where((size == 2) & (found >= 0), 2 * start + 1 - found, found)]
    if np.char.isdigit(names := new.allele_names.astype(str)).all() and size.max() > 4:
        others += [_places(old, new, names.astype(float).astype(int) + step) for step in _SHIFTS]
    else:
        strand = pd.Series(names).str.translate(str.maketrans("ACGT", "TGCA"))
        others.append(_places(old, new, strand.to_numpy(str)))
    totals, best = np.bincount(locus, counts, new.num_loci), [-np.inf, -np.inf]
    for centre in [p.mean(1), *p.T]:
        expected = np.append(centre, 0)[np.array([found, *others])] + _UNSEEN
        for weight in 1 / np.array(_DRIFTS) - 1:
            terms = gammaln(weight * expected + counts) - gammaln(weight * expected)
            logs = np.array([np.bincount(locus, row, new.num_loci) for row in terms])
            logs -= gammaln(weight + totals) - gammaln(weight)
            best[0] = max(best[0], logs[0].sum())
            # A laboratory may be out by the same step at every locus, or by another at each.
            for other in [logsumexp(logs[1:], 0) - np.log(len(others)), *logs[1:]]:
                for share in _SHARES:
                    odds = other + np.log(share) - logs[0] - np.log1p(-share)
                    fit = (logs[0] + np.log1p(-share) + np.logaddexp(0, odds)).sum()
                    if fit > best[1]:
                        best[1], suspect = fit, odds
    if best[1] > best[0] + _CLEAR:
        worst = np.argsort(-suspect)[: max(1, (suspect > 0).sum())]
        raise InputError(
            "The alleles look shifted or swapped against the run's at "
            f"{some(new.locus_names[worst])}. "
            "Check the size standard, or the reference allele and strand, with samples typed in "
            "both sets. Or leave these loci out with --drop-loci."
        )

"""What was understood of the genotypes, and what looks wrong in them."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from popdask.data.genotypes import MISSING, Genotypes
from popdask.data.markers import has_heterozygote
from popdask.data.missing import are_fragment_sizes
from popdask.data.samples import coordinate_columns, location_column
from popdask.data.text.words import number
from popdask.errors import SettingError, some

_FAR_BASE_PAIRS = 100
_SHOWN = 5
_UNEVEN_RATIO = 10
_MOSTLY_MISSING = 0.5


def describe(genotypes: Genotypes) -> dict[str, Any]:
    """Everything that `popdask check` prints, in values that JSON can hold.

    `notes` say how the file was taken, `warnings` what looks wrong, and `questions` what an option
    must settle before a run.
    """
    source = genotypes.source
    untyped = genotypes.untyped()
    by_individual, by_locus = untyped.mean(axis=1), untyped.mean(axis=0)
    alleles = np.diff(genotypes.allele_offsets)
    column = location_column(genotypes.samples)
    sites = _sites(genotypes, column, by_individual) if column else []
    coordinates = coordinate_columns(genotypes.samples)
    warnings = [
        *source.get("warnings", ()),
        *_odd_alleles(genotypes),
        *_odd_individuals(genotypes, by_individual),
        *_odd_loci(genotypes, by_locus),
        *_odd_sites(sites, column),
    ]
    return {
        **{name: source.get(name) for name in ("file", "sheet", "format", "layout")},
        "individuals": genotypes.num_individuals,
        "loci": genotypes.num_loci,
        "ploidy": genotypes.ploidy,
        "ploidies": {str(p): n for p, n in sorted(Counter(genotypes.ploidies().tolist()).items())},
        "missing_copies": genotypes.missing_copies,
        "missing_share": float(genotypes.missing_share),
        "missing_codes": source.get("missing_codes", []),
        "most_missing_individual": _worst(genotypes.ids, by_individual),
        "most_missing_locus": _worst(genotypes.locus_names, by_locus),
        "alleles": genotypes.num_alleles,
        "alleles_per_locus": [int(alleles.min()), int(alleles.max())],
        "invariant_loci": int((alleles == 1).sum()),
        "first_and_last_individual": genotypes.ids[[0, -1]].tolist(),
        "first_and_last_locus": genotypes.locus_names[[0, -1]].tolist(),
        "preview": _preview(genotypes),
        "roles": source.get("roles", []),
        "markers": _markers(genotypes),
        "columns": list(genotypes.samples.columns),
        "coordinates": list(coordinates[:2]) if coordinates else None,
        "location_column": column,
        "populations": sum(bool(site["name"]) for site in sites),
        "sites": sites,
        "tables": source.get("tables", []),
        "filters": source.get("filters", []),
        "notes": source.get("notes", []),
        "warnings": warnings,
        "questions": _questions(genotypes),
    }


def require_settled(genotypes: Genotypes, markers: bool = True) -> None:
    """Refuse genotypes that can be counted, but not analysed until an option is given.

    Without `markers`, what kind of marker they are may stay open.
    """
    if questions := _questions(genotypes, markers):
        raise SettingError(
            f"{genotypes.source.get('file', 'The genotypes')}: {' '.join(questions)}"
        )


def _questions(genotypes: Genotypes, markers: bool = True) -> list[str]:
    source = genotypes.source
    kind = source.get("marker_question") if markers else None
    return list(filter(None, [*source.get("questions", ()), kind]))


def _preview(genotypes: Genotypes) -> dict[str, Any]:
    """The first individuals at the first loci. Likelihoods are shown as the likeliest genotype."""
    calls = genotypes.calls[:_SHOWN, :_SHOWN]
    if genotypes.likelihoods is not None:
        likeliest = genotypes.likelihoods[:_SHOWN, :_SHOWN].argmin(axis=2)[..., None] > [1, 0]
        calls = np.where(calls[..., :1] < 0, MISSING, likeliest)
    places = np.where(calls < 0, -1, genotypes.allele_offsets[: calls.shape[1], None] + calls)
    names = np.append(genotypes.allele_names[: places.max() + 1], "?")[places].tolist()
    rows = zip(genotypes.ids.tolist(), names, genotypes.ploidies().tolist(), strict=False)
    return {
        "loci": genotypes.locus_names[:_SHOWN].tolist(),
        "individuals": {name: ["/".join(call[:own]) for call in row] for name, row, own in rows},
    }


def _worst(names: np.ndarray, shares: np.ndarray) -> dict[str, Any]:
    return {"name": str(names[shares.argmax()]), "share": float(shares.max())}


def _sites(genotypes: Genotypes, column: str, missing: np.ndarray) -> list[dict[str, Any]]:
    codes, names = genotypes.samples[column].factorize()
    sizes = np.bincount(codes)
    shares = np.bincount(codes, missing) / sizes
    return [
        {"name": name, "individuals": size, "missing_share": share}
        for name, size, share in zip(names, sizes.tolist(), shares.tolist(), strict=True)
    ]


def _markers(genotypes: Genotypes) -> list[str]:
    found = []
    if genotypes.null_alleles is not None:
        found.append(f"a recessive allele at {(genotypes.null_alleles >= 0).sum():,} loci")
    if genotypes.dosage_unknown is not None:
        found.append(f"unknown dosage at {genotypes.dosage_unknown.sum():,} loci")
    if genotypes.map_distances is not None:
        unit = genotypes.source.get("distance_unit", "the file's unit")
        groups = (genotypes.map_distances < 0).sum()
        found.append(f"map distances in {unit}, in {groups:,} linkage group{'s' * int(groups > 1)}")
    if genotypes.phased or genotypes.phase is not None:
        found.append("phased" if genotypes.phased else "phase probabilities")
    return found


def _odd_alleles(genotypes: Genotypes) -> Iterator[str]:
    """Fragment sizes far from the rest of their locus: slips of the hand, or a missing code."""
    names = genotypes.allele_names.tolist()
    values = {name: number(name) for name in set(names)}
    if not any(value >= _FAR_BASE_PAIRS / 2 for value in values.values()):
        return
    sizes = np.array([values[name] for name in names])
    if not are_fragment_sizes(sizes):
        return
    counts = genotypes.allele_counts()
    if genotypes.null_alleles is not None:
        nulls = genotypes.null_alleles
        counts[(genotypes.allele_offsets[:-1] + nulls)[nulls >= 0]] = 0
    zeros, outliers = [], []
    for locus, name in enumerate(genotypes.locus_names.tolist()):
        part = slice(*genotypes.allele_offsets[locus : locus + 2])
        own, copies = sizes[part], counts[part]
        if (copies[own == 0] > 0).any():
            zeros.append(name)
        own, copies = own[(own > 0) & (copies > 0)], copies[(own > 0) & (copies > 0)]
        if len(own) < 2:
            continue
        gaps = np.diff(own)
        for end, gap, rest in ((0, gaps[0], own[1:]), (-1, gaps[-1], own[:-1])):
            far = gap > max(np.ptp(rest), min(_FAR_BASE_PAIRS, rest.min() / 2))
            if far and copies[end] <= max(2, 0.05 * copies.sum()):
                outliers.append(f"{own[end]:g} at {name} (the rest are {rest[0]:g}-{rest[-1]:g})")
    if zeros:
        yield f"0 is counted as an allele among the fragment sizes of {some(zeros)}."
    if outliers:
        yield f"Sizes far from the rest of their locus may be mistyped: {some(outliers, 5)}."


def _odd_individuals(genotypes: Genotypes, missing: np.ndarray) -> Iterator[str]:
    ids = genotypes.ids
    if (missing == 1).any():
        yield f"Individuals with no genotypes, which --drop leaves out: {some(ids[missing == 1])}."
    if (sparse := (missing > _MOSTLY_MISSING) & (missing < 1)).any():
        yield f"Individuals with over half their genotypes missing: {some(ids[sparse], 5)}."
    if "label" in genotypes.samples and len(
        repeated := genotypes.samples["label"][lambda labels: labels.duplicated()].unique()
    ):
        yield f"IDs that repeat were numbered (ID_1, ID_2, ...): {some(repeated, 5)}."
    twins: dict[bytes, list[str]] = {}
    for row in np.flatnonzero(missing <= _MOSTLY_MISSING):
        calls = genotypes.calls[row]
        # Sorting along so short an axis is slow, and diploids are the large case.
        ordered = (
            np.stack([np.minimum(*calls.T), np.maximum(*calls.T)])
            if calls.shape[1] == 2
            else np.sort(calls, axis=1)
        )
        twins.setdefault(hashlib.sha256(ordered.tobytes()).digest(), []).append(ids[row])
    if groups := [
        " = ".join(group[:4]) + " = ..." * (len(group) > 4)
        for group in twins.values()
        if len(group) > 1
    ]:
        yield (
            "Identical genotypes, which may be clones or one individual typed twice: "
            f"{some(groups, 4)}."
        )


def _odd_loci(genotypes: Genotypes, missing: np.ndarray) -> Iterator[str]:
    if (missing == 1).any():
        yield f"Loci with no genotypes: {some(genotypes.locus_names[missing == 1])}."
    if np.diff(genotypes.allele_offsets).max() < 2:
        yield "No locus varies, so there is nothing to cluster by."
    elif genotypes.ploidy > 1 and genotypes.seen_whole and not has_heterozygote(genotypes):
        yield (
            "There is no heterozygote, as in fully inbred lines. For haploids give --haploid, and "
            "for dominant markers --dominant."
        )


def _odd_sites(sites: list[dict[str, Any]], column: str | None) -> Iterator[str]:
    named = sorted((s for s in sites if s["name"]), key=lambda site: site["individuals"])
    for blank in (site for site in sites if not site["name"]):
        yield f"{column} is empty for {blank['individuals']:,} of the individuals."
    if named and named[-1]["individuals"] >= _UNEVEN_RATIO * named[0]["individuals"]:
        least, most = (
            f"{site['individuals']:,} in {site['name']}" for site in (named[0], named[-1])
        )
        yield (
            f"Sampling is very uneven, from {least} to {most}, which can merge small groups and "
            "split large ones. Compare a run with --balanced."
        )

"""Combinations of settings and data that make no coherent model, each with its remedy."""

import numpy as np

from popdask.data.genotypes import NO_NULL, Genotypes
from popdask.errors import SettingError
from popdask.settings.run import RunSettings

MAX_AMBIGUOUS_PLOIDY = 12


def ambiguous_loci(genotypes: Genotypes) -> np.ndarray:
    """The loci where a call may hide a null allele, or the dosage of the alleles that it shows."""
    found = np.zeros(genotypes.num_loci, bool)
    if genotypes.null_alleles is not None and genotypes.ploidy > 1:
        found |= genotypes.null_alleles != NO_NULL
    if genotypes.dosage_unknown is not None and genotypes.ploidy > 2:
        found |= genotypes.dosage_unknown
    return found


def refuse_conflicts(genotypes: Genotypes, settings: RunSettings) -> None:
    """Raise a `SettingError` for the first conflict found."""
    models, ploidy, distances = settings.model, genotypes.ploidy, genotypes.map_distances
    pops = [model for model in models if model.startswith("pops")]
    locprior = any(model.endswith("locprior") for model in models)
    linkage = "linkage" in models
    ambiguous = ambiguous_loci(genotypes).any()
    correlated = settings.frequencies == "correlated" or (
        settings.frequencies is None and len(pops) < len(models)
    )
    known_origins = settings.use_pop_info or settings.reference_panel
    knows_phase = genotypes.phased or genotypes.phase is not None
    conflicts = {
        f"K = {max(settings.k)} is more clusters than the {genotypes.num_individuals} individuals "
        "can fill. Use a smaller -k.": max(settings.k) > genotypes.num_individuals,
        "The pops models need --covariates, such as 'geo=trend(longitude, latitude, 1)'; "
        "'none=1' gives a model without any.": pops and not settings.covariates,
        "Only the pops models use --covariates. Add pops or pops-admixture to --model.": (
            settings.covariates and not pops
        ),
        "Only --model pops has a reference cluster for --pin.": settings.pin and "pops" not in pops,
        "--shuffle-locations needs a LOCPRIOR model, such as --model admixture-locprior.": (
            settings.shuffle_locations and not locprior
        ),
        "--r needs a LOCPRIOR model, such as --model admixture-locprior.": (
            settings.r is not None and not locprior
        ),
        "Alpha is inferred, so --alpha would have no effect. Add --no-infer-alpha to hold it.": (
            settings.infer_alpha and settings.alpha != RunSettings.alpha
        ),
        "--local-ancestry needs --model linkage.": settings.local_ancestry and not linkage,
        "--lambda-per-cluster needs --frequencies independent: with correlated frequencies, lambda "
        "belongs to the ancestor.": settings.lambda_per_cluster and correlated,
        "--use-pop-info cannot be combined with LOCPRIOR or covariates, which are other ways to "
        "use the same information. Run them apart.": settings.use_pop_info and (locprior or pops),
        "--use-pop-info needs haploids or diploids.": settings.use_pop_info and ploidy > 2,
        "--local-ancestry cannot be combined with --use-pop-info. Use --reference-panel with "
        "--start-at-pop-info.": settings.local_ancestry and settings.use_pop_info,
        "--model linkage needs map distances between loci: a row of them in a STRUCTURE file, or "
        "positions on shared chromosomes in a VCF or .bim.": (
            linkage and (distances is None or not (distances[1:] > 0).any())
        ),
        "--model linkage needs polyploids to be phased.": (
            linkage and ploidy > 2 and not genotypes.phased
        ),
        "--model linkage allows null alleles only in diploids with no phase information.": (
            linkage and ambiguous and (knows_phase or ploidy > 2)
        ),
        f"Null alleles and unknown dosage are limited to a ploidy of {MAX_AMBIGUOUS_PLOIDY}.": (
            ambiguous and ploidy > MAX_AMBIGUOUS_PLOIDY
        ),
        "The evidence needs a --burnin of at least 200, to space its ladders.": (
            settings.evidence and settings.burnin < 200
        ),
        "Cross-validation needs at least two loci.": settings.crossval and genotypes.num_loci < 2,
        "Cross-validation and the evidence need whole genotypes. Read dominant markers with "
        "--ploidy 1, or use run.": (settings.crossval or settings.evidence) and ambiguous,
        "The evidence is not available with known origins, --model linkage or --model pops. Use "
        "crossval.": settings.evidence and (known_origins or linkage or "pops" in models),
    }
    for message, conflict in conflicts.items():
        if conflict:
            raise SettingError(message)

"""Combinations of settings and data that make no coherent model, each with its remedy."""

from collections.abc import Collection

from popdask.data.genotypes import Genotypes
from popdask.errors import SettingError, some
from popdask.models.table import CONDITIONS, MODELS, any_needs, owners
from popdask.settings.fields import flag
from popdask.settings.run import RunSettings

MAX_AMBIGUOUS_PLOIDY = 12


def refuse_idle(settings: RunSettings, among: Collection[str] | None = None) -> None:
    """Refuse a setting that cannot act, lest the user believe that it did."""
    for name in settings.idle:
        if among is None or name in among:
            foreign = owners(name) and not set(owners(name)) & set(settings.model)
            need = f"--model {' or '.join(owners(name))}" if foreign else CONDITIONS[name][0]
            given = flag(f"no_{name}" if getattr(settings, name) is False else name)
            raise SettingError(f"{given} would have no effect: it needs {need}. Or leave it out.")


def refuse_conflicts(genotypes: Genotypes, settings: RunSettings) -> None:
    """Raise a `SettingError` for the first conflict found."""
    chosen, ploidy = vars(settings), genotypes.ploidy
    models, linkage = [MODELS[name] for name in settings.model], any_needs("map", chosen)
    ambiguous = genotypes.ambiguous_loci().any()
    correlated = any(model.frequencies_under(chosen) != "independent" for model in models)
    no_origins = some(model.name for model in models if "use_pop_info" not in model.settings)
    no_evidence = some(model.name for model in models if not model.evidence)
    known_origins = settings.use_pop_info or settings.reference_panel
    knows_phase = genotypes.phased or genotypes.phase is not None
    crosses = some(model.name for model in models if model.pedigrees)
    largest = max(settings.k, default=1)
    conflicts = {
        f"K = {largest} is more clusters than the {genotypes.num_individuals} individuals can "
        "fill. Use a smaller -k.": largest > genotypes.num_individuals,
        f"--model {crosses} has two parental populations, and no cross-validation. Use run with no "
        "-k.": crosses and (settings.k not in ((), (2,)) or settings.crossval),
        f"--model {crosses} needs the called genotypes of diploids.": (
            crosses and (ploidy != 2 or genotypes.likelihoods is not None)
        ),
        "The pops models need --covariates, such as 'geo=smooth(longitude, latitude)'; "
        "'none=1' gives a model without any.": (
            any_needs("covariates", chosen) and not settings.covariates
        ),
        "--lambda-per-cluster needs --frequencies independent: with correlated frequencies, lambda "
        "belongs to the ancestor.": settings.lambda_per_cluster and correlated,
        f"--use-pop-info cannot be combined with --model {no_origins}, which uses the same "
        "information in another way. Run them apart.": settings.use_pop_info and no_origins,
        "--use-pop-info needs haploids or diploids.": settings.use_pop_info and ploidy > 2,
        "--local-ancestry cannot be combined with --use-pop-info. Use --reference-panel with "
        "--start-at-pop-info.": settings.local_ancestry and settings.use_pop_info,
        "--model linkage needs map distances between loci: a row of them in a STRUCTURE file, or "
        "positions on shared chromosomes in a VCF or .bim.": linkage and not genotypes.has_map,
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
            settings.evidence and settings.burnin is not None and settings.burnin < 200
        ),
        "--inbreeding needs called genotypes of codominant diploids. Leave it out.": (
            settings.inbreeding and not (ploidy == 2 and genotypes.seen_whole)
        ),
        "The evidence is not available for inbred individuals or genotype likelihoods. Use "
        "crossval.": settings.evidence
        and (settings.inbreeding or genotypes.likelihoods is not None),
        "Cross-validation needs at least two loci.": settings.crossval and genotypes.num_loci < 2,
        "Cross-validation and the evidence need whole genotypes. Read dominant markers with "
        "--ploidy 1, or use run.": (settings.crossval or settings.evidence) and ambiguous,
        f"The evidence is not available with {no_evidence or 'known origins'}. Use crossval.": (
            settings.evidence and (known_origins or no_evidence)
        ),
    }
    for message, conflict in conflicts.items():
        if conflict:
            raise SettingError(message)

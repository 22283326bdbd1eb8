"""The keywords of each verb, for editors and type checkers.

Written by scripts/generate.py from the declared settings. Do not edit it.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from pandas import DataFrame


class TableKeywords(TypedDict, total=False):
    samples: "DataFrame | str | PathLike[str] | Iterable[str] | None"
    id_column: str | None
    join_by_order: bool | None
    encoding: str | None


class ReadKeywords(TableKeywords, total=False):
    sites: "DataFrame | str | PathLike[str] | Iterable[str] | None"
    dominant: bool | None
    haploid: bool | None
    allele_counts: bool | None
    null_alleles: bool | None
    recessive_allele: str | None
    unknown_dosage: bool | None
    likelihoods: bool | None
    phased: bool | None
    keep: str | PathLike[str] | Iterable[str] | None
    drop: str | PathLike[str] | Iterable[str] | None
    drop_loci: str | Iterable[str] | None
    max_locus_missing: float | None
    max_individual_missing: float | None
    min_allele_count: int | None
    min_maf: float | None
    min_hwe_p: float | None
    thin: int | None
    max_ld: float | None
    ld_window: int | None
    drop_relatives: bool | None
    one_snp_per_locus: bool | None
    format: str | None
    loci_in_rows: bool | None
    first_locus: str | None
    last_locus: str | None
    first_individual: str | None
    missing: str | Iterable[str] | None
    ploidy: int | None
    individuals: int | None
    loci: int | None
    one_row: bool | None
    label_column: bool | None
    population_column: bool | None
    flag_column: bool | None
    location_column: bool | None
    phenotype_column: bool | None
    extra_columns: int | None
    marker_names: bool | None
    recessive_row: bool | None
    distance_row: bool | None
    phase_rows: bool | None
    markov_phase: bool | None
    not_ambiguous: int | None
    sheet: str | None


class ClusterKeywords(TypedDict, total=False):
    workers: int | None
    scheduler: str | PathLike[str] | None
    cluster: str | PathLike[str] | None
    detach: bool | None
    dry_run: bool | None
    memory: str | None
    checkpoint_seconds: float | None


class ResumeKeywords(ClusterKeywords, total=False):
    report: str | PathLike[str] | None
    overwrite: bool | None


class ChainKeywords(TypedDict, total=False):
    replicates: int | None
    burnin: int | None
    sweeps: int | None
    precision: float | None
    draws: int | None
    ladders: int | None
    seed: int | None


class ExtendKeywords(ChainKeywords, ResumeKeywords, total=False):
    k: int | str | Iterable[int] | None
    model: str | Iterable[str] | None
    location: str | None
    covariates: str | Iterable[str] | Mapping[str, str] | None
    all_loci: bool | None
    inbreeding: bool | None
    crossval: bool | None
    evidence: bool | None
    priors: str | None
    alpha: float | None
    infer_alpha: bool | None
    alpha_per_cluster: bool | None
    share_prior: float | None
    alpha_prior: str | None
    alpha_max: float | None
    alpha_prior_shape: float | None
    alpha_prior_scale: float | None
    r_max: float | None
    r: float | None
    beta_prior_sd: float | None
    pin: str | None
    frequencies: str | None
    one_fst: bool | None
    fst_prior_mean: float | None
    fst_prior_sd: float | None
    fst_min: float | None
    lambda_: float | None
    infer_lambda: bool | None
    lambda_per_cluster: bool | None
    use_pop_info: bool | None
    origin: str | None
    flag: str | None
    generations_back: int | None
    migration_prior: float | None
    reference_panel: bool | None
    start_at_pop_info: bool | None
    log10_rate_min: float | None
    log10_rate_max: float | None
    local_ancestry: bool | None
    balanced: int | None
    shuffle_locations: bool | None


class RunKeywords(ExtendKeywords, ReadKeywords, total=False):
    mainparams: str | PathLike[str] | None
    extraparams: str | PathLike[str] | None


class SubclusterKeywords(ChainKeywords, ClusterKeywords, total=False):
    k: int | None
    model: str | None
    threshold: float | None
    min_individuals: int | None
    inner_k: int | str | Iterable[int] | None


class PcaKeywords(ReadKeywords, total=False):
    components: int | None
    k: int | None
    normalise: bool | None
    shuffles: int | None


class AssignKeywords(ReadKeywords, total=False):
    origin: str | None
    flag: str | None
    unknown: str | Iterable[str] | None
    groups: str | None
    exclusion: float | None
    k: int | None
    model: str | None
    seed: int | None


class ImportKeywords(TableKeywords, total=False):
    different_loci: bool | None
    overwrite: bool | None


class SelectionKeywords(TypedDict, total=False):
    model: str | Iterable[str] | None
    k: int | str | Iterable[int] | None
    mode: int | None
    best: int | None
    group: str | Iterable[str] | None


class LookKeywords(TypedDict, total=False):
    colors: str | Iterable[str] | None
    cluster_names: str | Iterable[str] | None


class PlotKeywords(SelectionKeywords, LookKeywords, total=False):
    reference: int | None
    threshold: float | None
    reach: float | None
    extent: float | str | Iterable[float] | None
    label_individuals: bool | None
    order: str | Iterable[str] | None
    sort: str | None
    width: float | str | None
    height: float | str | None
    dpi: int | None


class ExportKeywords(SelectionKeywords, LookKeywords, total=False):
    reference: int | None
    to: str | None
    interval: float | None

"""The settings that decide a run's numbers. A store records every one."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from popdask.errors import SettingError
from popdask.models.table import MODELS, any_uses, default_model
from popdask.settings.fields import About, Options, declared

MAX_CLUSTERS = 100
MOST_SEARCHED = 20
MOST_LOCI = 100_000
LAMBDA_MAX = 10.0
FIXED_BURNIN, FIXED_SWEEPS = 10_000, 20_000
PRECISION = 0.02
PRIORS: dict[str, dict[str, Any]] = {
    "popdask": {
        "alpha_per_cluster": True, "alpha_prior": "gamma", "alpha_prior_shape": 1.0,
        "alpha_prior_scale": 0.15, "share_prior": 10.0, "fst_prior_mean": 0.05,
        "fst_prior_sd": 0.035, "fst_min": 0.0, "infer_lambda": True, "all_loci": False,
        "inbreeding": None,
    },
    "structure": {
        "alpha_per_cluster": False, "alpha_prior": "uniform", "alpha_prior_shape": 1.0,
        "alpha_prior_scale": 2.0, "share_prior": 0.0, "fst_prior_mean": 0.01, "fst_prior_sd": 0.05,
        "fst_min": 0.003, "infer_lambda": False, "all_loci": True, "inbreeding": False,
    },
}  # fmt: skip
"""The defaults that `priors` chooses between. docs/models.md gives the reasons for them."""
_BY_PRIORS: Any = None


def parse_k(value: Any) -> Any:
    """`5`, `1-10` or `2,4,6` as whole numbers. Anything but text is left for the field to check."""
    if not isinstance(value, str):
        return value
    values: list[int] = []
    for part in value.split(","):
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-\u2013]\s*(\d{1,9})\s*)?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise SettingError(f"-k takes 5, 1-10 or 2,4,6, not {value!r}.")
        first, last = int(match[1]), int(match[2] or match[1])
        values += [last] if last > MAX_CLUSTERS else range(first, last + 1)
    return values


def parse_names(value: Any) -> Any:
    """Names given as a list, as comma-separated text, or as a list of such text."""
    parts = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [name.strip() for part in parts for name in str(part).split(",")]


def parse_covariates(value: Any) -> Any:
    """`NAME=FORMULA` entries, which Python and TOML may also give as a mapping."""
    if isinstance(value, Mapping):
        return [f"{name}={formula}" for name, formula in value.items()]
    return value


_what = partial(About, section="What to run")
_chains = partial(About, section="Chains")
_ancestry = partial(About, section="Prior on ancestry")
_frequencies = partial(About, section="Prior on allele frequencies")
_origins = partial(About, section="Known origins")
_linkage = partial(About, section="Linkage")
_checks = partial(About, section="Sensitivity checks")


@dataclass(frozen=True, kw_only=True)
class RunSettings(Options):
    """Models, priors and chain lengths."""

    k: Annotated[
        tuple[int, ...],
        _what("Numbers of clusters: 5, 1-10 or 2,4,6. Default: from 1 until the choice is clear.",
              low=1, high=MAX_CLUSTERS, short="-k", parse=parse_k, metavar="K"),
    ] = ()  # fmt: skip
    model: Annotated[
        tuple[str, ...],
        _what(f"One or more of {', '.join(MODELS)}. Default: admixture, or pops with covariates.",
              choices=tuple(MODELS), parse=parse_names, repeatable=True, metavar="NAME[,NAME]"),
    ] = ()  # fmt: skip
    location: Annotated[
        str | None,
        _what("The column of sampling locations. Default: the file's location column, else its "
              "population column.", metavar="COLUMN"),
    ] = None  # fmt: skip
    covariates: Annotated[
        tuple[str, ...],
        _what("A set of covariates for the pops models, such as 'geo=smooth(x, y) + habitat'. "
              "Repeat it to compare sets.", parse=parse_covariates, repeatable=True,
              metavar="NAME=FORMULA"),
    ] = ()  # fmt: skip
    all_loci: Annotated[
        bool,
        _what("Use every locus. Otherwise sex chromosomes are left out, linked loci are thinned, "
              f"and at most {MOST_LOCI:,} are used, except under linkage or STRUCTURE's priors."),
    ] = _BY_PRIORS  # fmt: skip
    inbreeding: Annotated[
        bool | None,
        _what("Model each diploid's inbreeding. Default: if heterozygotes are too few for the "
              "structure, except under STRUCTURE's priors."),
    ] = _BY_PRIORS  # fmt: skip
    crossval: Annotated[bool, _what("Also cross-validate over loci.", hidden=True)] = False
    evidence: Annotated[bool, _what("Also estimate the model evidence.", hidden=True)] = False

    replicates: Annotated[int, _chains("Chains for each model and K.", low=1, high=10_000)] = 16
    burnin: Annotated[
        int | None,
        _chains("Sweeps discarded at the start. Default: until the chains have settled, or "
                f"{FIXED_BURNIN:,} if --sweeps is given.", low=0, high=10**9),
    ] = None  # fmt: skip
    sweeps: Annotated[
        int | None,
        _chains("Sweeps kept after the burn-in. Default: until --precision is reached, or "
                f"{FIXED_SWEEPS:,} if --burnin is given.", low=2, high=10**9),
    ] = None  # fmt: skip
    precision: Annotated[
        float,
        _chains("Sampling goes on until the Monte Carlo error of ancestry is this small. Half as "
                "much takes four times as long.", low=0.001, high=0.1),
    ] = PRECISION  # fmt: skip
    draws: Annotated[
        int | None,
        _chains("How many kept sweeps, evenly spaced, are stored. Default: up to 100, or 200 if a "
                "length is given.", low=1, high=10**6),
    ] = None  # fmt: skip
    ladders: Annotated[
        int, _chains("Independent ladders behind each estimate of the evidence.", low=2, high=1000)
    ] = 4
    seed: Annotated[
        int | None, _chains("Without it one is drawn, shown and stored.", low=0, high=2**63 - 1)
    ] = None

    priors: Annotated[
        str,
        _what("The defaults of every prior: popdask, or structure for those that STRUCTURE ships. "
              "Single settings override them.", choices=tuple(PRIORS), metavar="NAME"),
    ] = "popdask"  # fmt: skip
    alpha: Annotated[float, _ancestry("Alpha, when it is not inferred.", low=1e-6, high=1e4)] = 1.0
    infer_alpha: Annotated[bool, _ancestry("Infer alpha from the data.")] = True
    alpha_per_cluster: Annotated[
        bool, _ancestry("One alpha for each cluster, which allows for uneven samples.")
    ] = _BY_PRIORS
    share_prior: Annotated[
        float,
        _ancestry("Clusters' shares of the sample are Dirichlet with this parameter. With 0 they "
                  "are equal, or follow from independent alphas.", low=0,
                  high=1e4),
    ] = _BY_PRIORS  # fmt: skip
    alpha_prior: Annotated[
        str, _ancestry("The prior on alpha: uniform or gamma.", choices=("uniform", "gamma"))
    ] = _BY_PRIORS
    alpha_max: Annotated[
        float, _ancestry("The upper end of the uniform prior on alpha.", low=1e-3, high=1e4)
    ] = 10.0
    alpha_prior_shape: Annotated[
        float, _ancestry("The shape of the gamma prior on alpha.", low=1e-3, high=1e4)
    ] = _BY_PRIORS
    alpha_prior_scale: Annotated[
        float, _ancestry("The scale of the gamma prior on alpha.", low=1e-4, high=1e3)
    ] = _BY_PRIORS
    r_max: Annotated[
        float, _ancestry("LOCPRIOR: the upper end of the uniform prior on r.", low=0.01, high=1e5)
    ] = 20.0
    r: Annotated[float | None, _ancestry("LOCPRIOR: hold r at this value.", low=1e-3, high=1e5)] = (
        None
    )
    beta_prior_sd: Annotated[
        float,
        _ancestry("POPS: the SD of the normal prior on each standardised coefficient.", low=0.01,
                  high=100),
    ] = 2.5  # fmt: skip
    pin: Annotated[
        str | None,
        _ancestry("POPS: hold these individuals in the reference cluster.", metavar="COLUMN=VALUE"),
    ] = None

    frequencies: Annotated[
        str | None,
        _frequencies("nested, correlated or independent. Default: nested; with --priors structure, "
                     "correlated, or independent for the pops models.",
                     choices=("nested", "correlated", "independent")),
    ] = None  # fmt: skip
    one_fst: Annotated[bool, _frequencies("One F for all clusters.")] = False
    fst_prior_mean: Annotated[
        float, _frequencies("The mean of the gamma prior on F.", low=1e-5, high=0.99)
    ] = _BY_PRIORS
    fst_prior_sd: Annotated[
        float, _frequencies("The SD of the gamma prior on F.", low=1e-5, high=10)
    ] = _BY_PRIORS
    fst_min: Annotated[
        float, _frequencies("The prior on F is cut below here.", low=0, high=0.5)
    ] = _BY_PRIORS
    lambda_: Annotated[
        float,
        _frequencies("The Dirichlet parameter of allele frequencies.", low=1e-3, high=1e3),
    ] = 1.0  # fmt: skip
    infer_lambda: Annotated[bool, _frequencies("Infer lambda, uniform up to 10.")] = _BY_PRIORS
    lambda_per_cluster: Annotated[
        bool, _frequencies("Infer one lambda for each cluster (independent frequencies).")
    ] = False

    use_pop_info: Annotated[
        bool, _origins("Take flagged individuals' populations as known, and look for migrants.")
    ] = False
    origin: Annotated[
        str | None,
        _origins("The column of known populations. Default: the file's population column.",
                 metavar="COLUMN"),
    ] = None  # fmt: skip
    flag: Annotated[
        str | None,
        _origins("The 0/1 column that marks individuals of known origin. Default: the file's "
                 "flag column, else everyone who has a population.", metavar="COLUMN"),
    ] = None  # fmt: skip
    generations_back: Annotated[
        int, _origins("Generations to look back for a migrant ancestor.", low=0, high=10)
    ] = 2
    migration_prior: Annotated[
        float, _origins("The prior probability of migrant ancestry.", low=0, high=1)
    ] = 0.01
    reference_panel: Annotated[
        bool, _origins("Learn allele frequencies from flagged individuals only.")
    ] = False
    start_at_pop_info: Annotated[
        bool, _origins("Start each individual in its given population.")
    ] = False

    log10_rate_min: Annotated[
        float | None,
        _linkage("The lower end of the prior on log10 of the rate. Default: -4, or lower if the "
                 "distances are as long as those in base pairs.", low=-15, high=10),
    ] = None  # fmt: skip
    log10_rate_max: Annotated[
        float, _linkage("The upper end of the prior on log10 of the rate.", low=-15, high=10)
    ] = 1.0
    local_ancestry: Annotated[bool, _linkage("Store ancestry along the chromosomes.")] = False

    balanced: Annotated[
        int | None,
        _checks("Also run each model on at most this many individuals a location.", low=1),
    ] = None
    shuffle_locations: Annotated[
        bool, _checks("Also run each LOCPRIOR model with the locations shuffled.")
    ] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alpha_prior is None and self.alpha_max != RunSettings.alpha_max:
            object.__setattr__(self, "alpha_prior", "uniform")
        if self.infer_lambda is None and self.lambda_ != RunSettings.lambda_:
            object.__setattr__(self, "infer_lambda", False)
        for name, value in PRIORS[self.priors].items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)
        default = (default_model(self.covariates),)
        object.__setattr__(self, "model", tuple(dict.fromkeys(self.model or default)))
        object.__setattr__(self, "k", tuple(sorted(set(self.k))))
        if self.burnin is not None or self.sweeps:
            object.__setattr__(self, "burnin", FIXED_BURNIN if self.burnin is None else self.burnin)
            object.__setattr__(self, "sweeps", sweeps := self.sweeps or FIXED_SWEEPS)
            object.__setattr__(self, "draws", min(self.draws or 200, sweeps))
        if self.log10_rate_min is not None and self.log10_rate_min >= self.log10_rate_max:
            raise SettingError("--log10-rate-min must be below --log10-rate-max.")

    @property
    def fixed_length(self) -> bool:
        return self.sweeps is not None

    def possible_ks(self, individuals: int) -> tuple[int, ...]:
        """The K given, or all that a search may try."""
        most = max(min(individuals // 4, MOST_SEARCHED), min(individuals, 2))
        return self.k or tuple(range(1, most + 1))

    @property
    def changed(self) -> list[str]:
        """The settings that are not at their defaults."""
        defaults = {s.name: s.default for s in declared(RunSettings)} | PRIORS[self.priors]
        return [name for name, default in defaults.items() if getattr(self, name) != default]

    @property
    def idle(self) -> list[str]:
        """The settings that are not at their defaults, and yet act on none of the models."""
        return [name for name in self.changed if not any_uses(name, vars(self))]

    def without_idle(self) -> "RunSettings":
        idle = self.idle
        return RunSettings(**{n: value for n, value in vars(self).items() if n not in idle})

    @property
    def formulas(self) -> dict[str, str]:
        """Each set of covariates by name. A lone formula with no name has the name ''."""
        formulas: dict[str, str] = {}
        for entry in self.covariates:
            name, _, formula = (part.strip() for part in entry.rpartition("="))
            if not re.fullmatch(r"[A-Za-z0-9_]{0,40}", name):
                raise SettingError(
                    f"--covariates {entry}: a name may hold up to 40 letters, digits and _."
                )
            if name.lower() in map(str.lower, formulas):
                raise SettingError("Give each --covariates its own name, as in geo=latitude.")
            formulas[name] = formula
        return formulas

"""Every model, declared once. No other file compares a model's name.

It imports no numerical library, so that the command line's help can list the models.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Literal, NamedTuple

from popdask.models.variables import DRAW, Variable

Chosen = Mapping[str, Any]
"""Settings by name."""


class AncestryKind(NamedTuple):
    sampler: str
    """A class in this package, for `load`."""
    admixed: bool
    copy_cycles: float
    individual_cycles: float
    """A sweep's cost at each cluster, for an allele copy and for an individual."""


@dataclass(frozen=True, kw_only=True)
class Model:
    name: str
    description: str
    """What the methods paragraph calls it."""
    ancestry: AncestryKind
    prior: str
    """The sampler of its prior on ancestry, for `load`."""
    needs: Literal["", "locations", "covariates", "map"] = ""
    settings: tuple[str, ...] = ()
    """Those that act on it, among the settings that do not act on every model."""
    variables: Mapping[str, Variable] = field(default_factory=dict)
    """What its ancestry and prior store, at K above 1."""
    frequencies: str = "correlated"
    """The default under `--priors structure`."""
    plain: str | None = None
    """The same model without what it `needs`."""
    evidence: bool = True
    pedigrees: bool = False
    """Whether it reads a diploid's two called copies together, as crosses between two parental
    populations. It then has K = 2, and neither inbreeding nor cross-validation."""
    structure: tuple[str, ...] | None = None
    """The switches that select it in STRUCTURE, if STRUCTURE has it."""

    @property
    def admixed(self) -> bool:
        return self.ancestry.admixed

    def frequencies_under(self, chosen: Chosen) -> str:
        return chosen["frequencies"] or (
            "nested" if chosen["priors"] == "popdask" else self.frequencies
        )

    def uses(self, setting: str, chosen: Chosen) -> bool:
        """Whether a setting can change this model's results, given the other settings."""
        if owners(setting) and setting not in self.settings:
            return False
        return setting not in CONDITIONS or bool(CONDITIONS[setting][1](self, chosen))


_BY_CLUSTER, _BY_LOCATION = (*DRAW, "cluster"), (*DRAW, "location", "cluster")
_ALPHA = Variable(_BY_CLUSTER, "the Dirichlet parameter of ancestry; global under LOCPRIOR")
_PLAIN_ALPHA = {"alpha": replace(_ALPHA, by_cluster=lambda s: s.alpha_per_cluster)}
_R = {"r": Variable(DRAW, "LOCPRIOR: near or below 1 when locations are informative")}
_BETA = {
    "beta": Variable(
        (*DRAW, "coefficient", "cluster"),
        "coefficients of the standardised design; without admixture the last cluster is the "
        "reference, with zeros",
    )
}
_ALPHAS = (
    "alpha", "infer_alpha", "alpha_per_cluster", "alpha_prior", "alpha_max", "alpha_prior_shape",
    "alpha_prior_scale", "share_prior",
)  # fmt: skip
_MIGRANTS = ("use_pop_info", "migration_prior", "generations_back")
_LOCATIONS = ("r", "r_max", "shuffle_locations")
_COVARIATES = ("covariates", "beta_prior_sd")
_WITH = AncestryKind("ancestry.admixture.Admixture", True, 6.0, 120)
_WITHOUT = AncestryKind("ancestry.no_admixture.NoAdmixture", False, 0.8, 50)
_EACH = "chain", "sample"
HYBRID_CLASSES = {
    "pure_1": (1, 0, 0), "pure_2": (0, 0, 1), "F1": (0, 1, 0), "F2": (0.25, 0.5, 0.25),
    "backcross_1": (0.5, 0.5, 0), "backcross_2": (0, 0.5, 0.5),
}  # fmt: skip
"""The chance that a locus has two, one or none of its copies from the first population."""

_ROWS = [
    Model(
        name="admixture", description="the admixture model (Pritchard et al. 2000)",
        ancestry=_WITH, prior="priors.alpha.plain_alpha", settings=(*_ALPHAS, *_MIGRANTS),
        variables=_PLAIN_ALPHA, structure=(),
    ),
    Model(
        name="no-admixture", description="the model without admixture (Pritchard et al. 2000)",
        ancestry=_WITHOUT, prior="priors.labels.plain_labels", settings=(*_MIGRANTS, "share_prior"),
        structure=("NOADMIX",),
    ),
    Model(
        name="admixture-locprior", ancestry=_WITH, prior="priors.alpha.LocationAlpha",
        description="the admixture model with a location prior (Hubisz et al. 2009)",
        needs="locations", plain="admixture", settings=(*_LOCATIONS, "alpha_max"),
        variables=_R | {
            "alpha": _ALPHA,
            "alpha_local": Variable(_BY_LOCATION, "LOCPRIOR: each location's alpha"),
        },
        structure=("LOCPRIOR",),
    ),
    Model(
        name="no-admixture-locprior", ancestry=_WITHOUT, prior="priors.labels.LocationLabels",
        description="the no-admixture model with a location prior (Hubisz et al. 2009)",
        needs="locations", plain="no-admixture", settings=_LOCATIONS,
        variables=_R | {
            "eta": Variable(_BY_CLUSTER, "LOCPRIOR: each cluster's overall share"),
            "gamma": Variable(_BY_LOCATION, "LOCPRIOR: its share at each location"),
        },
        structure=("NOADMIX", "LOCPRIOR"),
    ),
    Model(
        name="pops", ancestry=_WITHOUT._replace(individual_cycles=400),
        prior="priors.probit.ProbitLabels",
        description="a model without admixture in which covariates predict membership (Jay et al. "
        "2011)",
        needs="covariates", plain="no-admixture", settings=(*_COVARIATES, "pin"), variables=_BETA,
        frequencies="independent", evidence=False,
    ),
    Model(
        name="pops-admixture", ancestry=_WITH, prior="priors.alpha.RegressionAlpha",
        description="an admixture model whose Dirichlet parameters are log-linear in covariates",
        needs="covariates", plain="admixture", settings=_COVARIATES, variables=_BETA,
        frequencies="independent",
    ),
    Model(
        name="linkage", description="the linkage model (Falush et al. 2003)",
        ancestry=_WITH._replace(sampler="ancestry.linkage.Linkage"),
        prior="priors.alpha.plain_alpha",
        needs="map", plain="admixture",
        # The pedigrees of migrants take loci as unlinked, so known origins are held fixed.
        settings=(*_ALPHAS, "use_pop_info", "log10_rate_min", "log10_rate_max", "local_ancestry"),
        variables=_PLAIN_ALPHA | {
            "recombination_rate": Variable(DRAW, "ancestry changes per unit of map distance"),
            "local_ancestry": Variable(
                ("chain", "sample", "locus", "copy", "cluster"), "each allele copy's origin",
                stored=lambda s: s.local_ancestry,
            ),
        },
        evidence=False, structure=("LINKAGE",),
    ),
    Model(
        name="hybrids", ancestry=AncestryKind("ancestry.hybrids.Hybrids", True, 20.0, 200),
        prior="ancestry.hybrids.ClassShares", settings=("use_pop_info",), pedigrees=True,
        description="a model of two parental populations and two generations of their crosses "
        "(Anderson and Thompson 2002)",
        variables={
            "pure_probability": Variable((*_EACH, "cluster"), "hybrids: NaN for known parents"),
            "f1_probability": Variable(_EACH, "hybrids: a cross between the populations"),
            "f2_probability": Variable(_EACH, "hybrids: a cross between F1s"),
            "backcross_probability": Variable((*_EACH, "cluster"), "hybrids: F1 with that cluster"),
        },
        evidence=False,
    ),
]  # fmt: skip
MODELS = {model.name: model for model in _ROWS}
SINGLE_CLUSTER = MODELS["no-admixture"]
"""At K = 1 all models are the same, and this one's sampler is the cheapest."""

_Condition = tuple[str, Callable[[Model, Chosen], object]]
_CORRELATED: _Condition = (
    "--frequencies correlated or nested",
    lambda model, s: model.frequencies_under(s) != "independent",
)
_INFERRED: _Condition = "--infer-alpha", lambda _, s: s["infer_alpha"]
_GAMMA: _Condition = (
    "--infer-alpha and --alpha-prior gamma",
    lambda _, s: s["infer_alpha"] and s["alpha_prior"] == "gamma",
)
_ORIGINS: _Condition = "--use-pop-info", lambda _, s: s["use_pop_info"]
CONDITIONS: dict[str, _Condition] = {
    **dict.fromkeys(("one_fst", "fst_prior_mean", "fst_prior_sd", "fst_min"), _CORRELATED),
    **dict.fromkeys(("alpha_per_cluster", "alpha_prior"), _INFERRED),
    **dict.fromkeys(("alpha_prior_shape", "alpha_prior_scale"), _GAMMA),
    **dict.fromkeys(("migration_prior", "generations_back"), _ORIGINS),
    "alpha": ("--no-infer-alpha", lambda _, s: not s["infer_alpha"]),
    "alpha_max": (
        "--infer-alpha and --alpha-prior uniform",
        lambda model, s: "alpha_prior" not in model.settings
        or (s["infer_alpha"] and s["alpha_prior"] == "uniform"),
    ),
    "share_prior": (
        "--infer-alpha, --alpha-per-cluster and --alpha-prior gamma",
        lambda model, s: not model.admixed or (_GAMMA[1](model, s) and s["alpha_per_cluster"]),
    ),
    "r_max": ("r to be inferred, and --r holds it", lambda _, s: s.get("r") is None),
    "lambda_per_cluster": ("--infer-lambda", lambda _, s: s["infer_lambda"]),
    "origin": (
        "--use-pop-info or --start-at-pop-info",
        lambda _, s: s["use_pop_info"] or s["start_at_pop_info"],
    ),
    "flag": (
        "--use-pop-info or --reference-panel",
        lambda _, s: s["use_pop_info"] or s["reference_panel"],
    ),
    "inbreeding": (
        "a model other than linkage or hybrids, and no known origins",
        lambda model, s: not (
            model.needs == "map" or model.pedigrees or s["use_pop_info"] or s["reference_panel"]
        ),
    ),
    "precision": ("a run with no --burnin or --sweeps", lambda _, s: s["sweeps"] is None),
    "ladders": ("the evidence command", lambda _, s: s["evidence"]),
}  # fmt: skip
"""What a setting needs of the others before it can act: in words, and as a test."""


def owners(setting: str) -> list[str]:
    """The models that a setting belongs to; none if it belongs to all."""
    return [name for name, model in MODELS.items() if setting in model.settings]


def default_model(covariates: object) -> str:
    return "pops" if covariates else "admixture"


def any_uses(setting: str, chosen: Chosen) -> bool:
    return any(MODELS[name].uses(setting, chosen) for name in chosen["model"])


def any_needs(need: str, chosen: Chosen) -> bool:
    return any(MODELS[name].needs == need for name in chosen["model"])


def load(path: str) -> Any:
    """The sampler at a path within this package. Importing it loads numba."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"popdask.models.{module}"), name)

"""One model joined to its data: what a pack needs, checked before any cluster starts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from popdask.data import samples
from popdask.data.design import Design
from popdask.data.genotypes import Genotypes
from popdask.errors import SettingError, suggest
from popdask.lanes.arrays import WIDTH
from popdask.models.origins import Origins, find_origins
from popdask.models.refusals import refuse_conflicts
from popdask.settings.run import RunSettings

FOLDS = ("fold0", "fold1")
LARGEST_LOG_ALPHA = 15.0
"""Alpha is cut here. It is then three million, and q is fixed to three digits."""
_DRAW = ("chain", "draw")


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """A model, with the data and side information that it is fitted to at every K."""

    name: str
    """The model's group in the store, such as `admixture` or `pops-geography`."""
    model: str
    genotypes: Genotypes
    settings: RunSettings
    origins: Origins
    locations: np.ndarray | None = None
    """LOCPRIOR: each individual's index into `location_names`."""
    location_names: tuple[str, ...] = ()
    design: Design | None = None
    pinned: np.ndarray | None = None
    """POPS: which individuals are held in the reference cluster."""
    variant: str | None = None
    """`balanced` or `shuffled`, for a check of the sensitivity of the model called `original`."""

    @property
    def original(self) -> str:
        return self.name.removesuffix(f"-{self.variant}") if self.variant else self.name

    @property
    def admixed(self) -> bool:
        return self.model not in ("no-admixture", "no-admixture-locprior", "pops")

    @property
    def frequencies(self) -> str:
        return self.settings.frequencies or ("independent" if self.design else "correlated")

    @property
    def roles(self) -> tuple[str, ...]:
        """The kinds of pack that this model needs at each K."""
        if self.variant:
            return ("fit",)
        return ("fit", *FOLDS * self.settings.crossval, *("ladder",) * self.settings.evidence)

    @property
    def rate_bounds(self) -> tuple[float, float]:
        """The ends of the prior on the rate of ancestry changes."""
        low, high = self.settings.log10_rate_min, self.settings.log10_rate_max
        if low is None:
            low = min(-4.0, high - 1, np.floor(np.log10(0.01 / self.typical_distance)))
        return 10.0**low, 10.0**high

    @property
    def typical_distance(self) -> float:
        distances = self.genotypes.map_distances
        assert distances is not None
        return float(np.median(distances[1:][distances[1:] > 0]))

    def generator(self, purpose: str) -> np.random.Generator:
        """Random numbers that depend on the seed and `purpose` alone, so all models share them."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    @property
    def seed(self) -> int:
        assert self.settings.seed is not None
        return self.settings.seed

    def split_loci(self) -> tuple[np.ndarray, np.ndarray]:
        """The two halves of the loci. `fold0` trains on the first and is scored on the second."""
        order = self.generator("folds").permutation(self.genotypes.num_loci)
        return np.sort(order[0::2]), np.sort(order[1::2])

    def coordinates(self, k: int) -> dict[str, Any]:
        """The labels along each dimension of this model's variables, bar chain, draw and ladder."""
        genotypes = self.genotypes
        known: dict[str, Any] = {
            "sample": genotypes.ids,
            "cluster": np.arange(1, k + 1),
            "allele": np.arange(genotypes.num_alleles),
            "locus": genotypes.locus_names,
            "copy": np.arange(1, genotypes.ploidy + 1),
            "location": np.array(self.location_names, str),
            "coefficient": np.array(self.design.names if self.design else [], str),
            "generation": np.arange(self.settings.generations_back + 1),
            "rung": np.arange(WIDTH),
            "fold": np.arange(len(FOLDS)),
        }
        used = {d for role in self.roles for dims in self.variables(k, role).values() for d in dims}
        return {dim: labels for dim, labels in known.items() if dim in used}

    def variables(self, k: int, role: str) -> dict[str, tuple[str, ...]]:
        """What a pack in this role gives, with each variable's dimensions."""
        if role in FOLDS:
            return dict.fromkeys(("validation_score", "training_log_likelihood"), ("fold", "chain"))
        if role == "ladder":
            rungs = ("rung_power", "rung_log_ratio", "rung_swap_rate")
            return {"log_evidence": ("ladder",), **dict.fromkeys(rungs, ("ladder", "rung"))}
        settings = self.settings
        found: dict[str, tuple[str, ...]] = {
            "q": (*_DRAW, "sample", "cluster"),
            "log_likelihood": _DRAW,
            "q_mean": ("chain", "sample", "cluster"),
            "log_likelihood_mean": ("chain",),
            "log_likelihood_variance": ("chain",),
            "allele_frequency": ("chain", "allele", "cluster"),
        }
        if self.frequencies == "correlated":
            found["fst"] = _scalar(per_cluster=not settings.one_fst)
            found["ancestral_frequency"] = ("chain", "allele")
        if settings.infer_lambda:
            found["lambda"] = _scalar(settings.lambda_per_cluster)
        if k > 1:
            found |= self._ancestry_variables(k)
        return found

    def _ancestry_variables(self, k: int) -> dict[str, tuple[str, ...]]:
        found: dict[str, tuple[str, ...]] = {}
        governed = self.origins.governed(k)
        if governed.any():
            found["resident_probability"] = ("chain", "sample")
            found["migrant_probability"] = ("chain", "sample", "generation", "cluster")
        if governed.all():
            return found
        by_cluster, by_location = _scalar(per_cluster=True), (*_DRAW, "location", "cluster")
        if self.design:
            found["beta"] = (*_DRAW, "coefficient", "cluster")
        elif self.model == "admixture-locprior":
            found |= {"r": _DRAW, "alpha": by_cluster, "alpha_local": by_location}
        elif self.model == "no-admixture-locprior":
            found |= {"r": _DRAW, "eta": by_cluster, "gamma": by_location}
        elif self.admixed:
            found["alpha"] = _scalar(self.settings.alpha_per_cluster)
        if self.model == "linkage":
            found["recombination_rate"] = _DRAW
            if self.settings.local_ancestry:
                found["local_ancestry"] = ("chain", "sample", "locus", "copy", "cluster")
        return found


def _scalar(per_cluster: bool) -> tuple[str, ...]:
    return (*_DRAW, "cluster") if per_cluster else _DRAW


def build_problems(genotypes: Genotypes, settings: RunSettings) -> dict[str, Problem]:
    """Every model that the settings ask for, by name. The same arguments give the same problems."""
    refuse_conflicts(genotypes, settings)
    origins = find_origins(genotypes.samples, settings)
    problems = []
    for model in settings.model:
        plain = Problem(
            name=model, model=model, genotypes=genotypes, settings=settings, origins=origins
        )
        if model.startswith("pops"):
            problems += [_with_covariates(plain, *entry) for entry in settings.formulas.items()]
        else:
            problems.append(_with_locations(plain) if model.endswith("locprior") else plain)
    checks = [_balanced(problem) for problem in problems if settings.balanced]
    checks += [_shuffled(p) for p in problems if settings.shuffle_locations and p.location_names]
    names = [problem.name.lower() for problem in problems + checks]
    if clash := next((name for name in names if names.count(name) > 1), None):
        raise SettingError(f"Two models would be stored as {clash}. Rename the --covariates.")
    return {problem.name: problem for problem in problems + checks}


def _sites(problem: Problem, purpose: str) -> tuple[np.ndarray, list[str]]:
    table = problem.genotypes.samples
    column = samples.location_column(table, problem.settings.location)
    if column is None:
        raise SettingError(
            f"{purpose} needs sampling locations, and the data have none. Give a table with "
            "--samples, and name its column with --location."
        )
    codes, names = samples.labels(table, column)
    if len(names) < 2:
        raise SettingError(
            f"{purpose} needs at least two sampling locations, but {column} is {names[0]} for "
            "everyone. Name another column with --location."
        )
    return codes, names


def _with_locations(problem: Problem) -> Problem:
    codes, names = _sites(problem, problem.model)
    return replace(problem, locations=codes, location_names=tuple(names))


def _with_covariates(problem: Problem, name: str, formula: str) -> Problem:
    table, pinned = problem.genotypes.samples, None
    if problem.settings.pin and problem.model == "pops":
        column, equals, value = (part.strip() for part in problem.settings.pin.partition("="))
        if not equals:
            raise SettingError("--pin takes COLUMN=VALUE, such as 'population=Tundra Nentsi'.")
        values = table[samples.find_column(table, column)]
        pinned = (values == value).to_numpy()
        if not pinned.any():
            raise SettingError(f"--pin: no {column} is {value}. {suggest(value, values.unique())}")
    return replace(
        problem,
        name=f"{problem.model}-{name}" if name else problem.model,
        design=Design.fit(formula, table),
        pinned=pinned,
    )


def _balanced(problem: Problem) -> Problem:
    codes, names = _sites(problem, "--balanced")
    order = problem.generator("balanced").permutation(len(codes))
    chosen = (
        order[codes[order] == site][: problem.settings.balanced] for site in range(len(names))
    )
    rows = np.sort(np.concatenate(list(chosen)))
    origins = problem.origins
    for known in (origins.informs, origins.trusted, problem.pinned):
        if known is not None and set(origins.home[known]) - set(origins.home[rows][known[rows]]):
            raise SettingError(
                f"--balanced {problem.settings.balanced} would leave out all the pinned or flagged "
                "individuals of a population. Raise it, or give them a location of their own."
            )
    return replace(
        problem,
        name=f"{problem.name}-balanced",
        variant="balanced",
        genotypes=problem.genotypes.take_individuals(rows),
        origins=problem.origins.take(rows),
        locations=None if problem.locations is None else problem.locations[rows],
        pinned=None if problem.pinned is None else problem.pinned[rows],
    )


def _shuffled(problem: Problem) -> Problem:
    assert problem.locations is not None
    locations = problem.generator("shuffled").permutation(problem.locations)
    return replace(
        problem, name=f"{problem.name}-shuffled", variant="shuffled", locations=locations
    )

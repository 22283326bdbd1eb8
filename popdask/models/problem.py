"""One model joined to its data: what a pack needs, checked before any cluster starts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from popdask.data import samples
from popdask.data.genotypes import Genotypes
from popdask.data.heterozygosity import heterozygote_shortage
from popdask.data.samples.design import Design
from popdask.errors import SettingError, suggest
from popdask.lanes.arrays import WIDTH
from popdask.models.conflicts import refuse_conflicts
from popdask.models.origins import Origins, find_origins
from popdask.models.schedule import Schedule
from popdask.models.table import MODELS, Model, any_uses
from popdask.models.variables import (
    CORRELATED,
    FOLDS,
    INBREEDING,
    KNOWN_ORIGINS,
    ROLES,
    SMOOTH,
    Variable,
)
from popdask.settings.run import RunSettings

LARGEST_LOG_ALPHA = 15.0
"""Alpha is cut here. It is then three million, and q is fixed to three digits."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """A model, with the data and side information that it is fitted to at every K."""

    name: str
    """The model's group in the store, such as `admixture` or `pops-geography`."""
    model: Model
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
    rows: np.ndarray | None = None
    """The individuals of the data that it is fitted to, if not all."""

    @property
    def original(self) -> str:
        return self.name.removesuffix(f"-{self.variant}") if self.variant else self.name

    @property
    def frequencies(self) -> str:
        return self.model.frequencies_under(vars(self.settings))

    def uses(self, setting: str) -> bool:
        return self.model.uses(setting, vars(self.settings))

    @property
    def inbred(self) -> bool:
        return bool(self.settings.inbreeding) and self.uses("inbreeding")

    @property
    def roles(self) -> tuple[str, ...]:
        """The kinds of pack that this model needs at each K."""
        asked = (
            {None} if self.variant else {None, *(n for n, on in vars(self.settings).items() if on)}
        )
        return tuple(name for name, role in ROLES.items() if role.setting in asked)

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

    def first_schedule(self, k: int) -> Schedule:
        return Schedule.first(
            self.settings, self.genotypes.calls[0].size, self.genotypes.num_individuals * k
        )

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
        used = {d for role in self.roles for v in self.variables(k, role).values() for d in v.dims}
        return {dim: labels for dim, labels in known.items() if dim in used}

    def variables(self, k: int, role: str) -> dict[str, Variable]:
        """What a pack in this role gives."""
        found, governed = dict(ROLES[role].variables), self.origins.governed(k)
        if role == "fit":
            found |= CORRELATED if self.frequencies != "independent" else {}
            found |= INBREEDING if self.inbred else {}
            found |= KNOWN_ORIGINS if governed.any() else {}
            found |= SMOOTH if k > 1 and self.design and self.design.smooth else {}
            found |= self.model.variables if k > 1 and not governed.all() else {}
        return {
            name: one if one.by_cluster(self.settings) else replace(one, dims=one.dims[:-1])
            for name, one in found.items()
            if one.stored(self.settings)
        }


def resolved(genotypes: Genotypes, settings: RunSettings) -> RunSettings:
    """With the settings that are left to the data."""
    open_ = settings.inbreeding is None and any_uses("inbreeding", vars(settings))
    if open_ and (shortage := heterozygote_shortage(genotypes)) and shortage.widespread:
        settings = replace(settings, inbreeding=True)
    if not settings.k and any(MODELS[name].pedigrees for name in settings.model):
        return replace(settings, k=(2,))
    if settings.use_pop_info and not settings.k:
        # Known origins leave no K to search for: there is a cluster for each population.
        return replace(settings, k=(len(find_origins(genotypes.samples, settings).names),))
    return settings


def build_problems(
    genotypes: Genotypes,
    settings: RunSettings,
    origins: Origins | None = None,
    stored: Mapping[str, Problem] | None = None,
) -> dict[str, Problem]:
    """Every model that the settings ask for, by name. Those `stored` stay as they were resolved."""
    refuse_conflicts(genotypes, settings)
    ks = settings.possible_ks(genotypes.num_individuals)
    origins = (origins or find_origins(genotypes.samples, settings)).at(ks)
    problems = []
    for name in settings.model:
        if MODELS[name].pedigrees and origins.governed(2).all():
            raise SettingError(
                f"Everyone is a known parent, so --model {name} has nobody to classify. Leave the "
                "others' population empty, or give them 0 in a flag column."
            )
        plain = Problem(
            name=name, model=MODELS[name], genotypes=genotypes, settings=settings, origins=origins
        )
        if plain.model.needs == "covariates":
            problems += [_with_covariates(plain, *entry) for entry in settings.formulas.items()]
        else:
            problems.append(_with_locations(plain) if plain.model.needs == "locations" else plain)
    checks = [_balanced(problem) for problem in problems if settings.balanced]
    checks += [_shuffled(p) for p in problems if settings.shuffle_locations and p.location_names]
    names = [problem.name.lower() for problem in problems + checks]
    if clash := next((name for name in names if names.count(name) > 1), None):
        raise SettingError(f"Two models would be stored as {clash}. Rename the --covariates.")
    kept = {
        name: replace(problem, settings=settings, origins=problem.origins.at(ks))
        for name, problem in (stored or {}).items()
    }
    return {problem.name: kept.get(problem.name, problem) for problem in problems + checks}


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
    codes, names = _sites(problem, problem.name)
    return replace(problem, locations=codes, location_names=tuple(names))


def _with_covariates(problem: Problem, name: str, formula: str) -> Problem:
    table, pinned = problem.genotypes.samples, None
    if problem.settings.pin and problem.uses("pin"):
        column, equals, value = (part.strip() for part in problem.settings.pin.partition("="))
        if not equals:
            raise SettingError("--pin takes COLUMN=VALUE, such as 'population=Tundra Nentsi'.")
        values = table[samples.find_column(table, column)]
        pinned = (values == value).to_numpy()
        if not pinned.any():
            raise SettingError(f"--pin: no {column} is {value}. {suggest(value, values.unique())}")
    return replace(
        problem,
        name=f"{problem.name}-{name}" if name else problem.name,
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
    population = problem.origins.population
    for known in (problem.origins.informs, problem.origins.trusted, problem.pinned):
        if known is not None and set(population[known]) - set(population[rows][known[rows]]):
            raise SettingError(
                f"--balanced {problem.settings.balanced} would leave out all the pinned or flagged "
                "individuals of a population. Raise it, or give them a location of their own."
            )
    return replace(
        problem,
        name=f"{problem.name}-balanced",
        variant="balanced",
        rows=rows,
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

"""Short real chains, reduced as a store's would be, with no cluster and no store."""

import numpy as np
import xarray as xr

from popdask.models.problem import build_problems
from popdask.models.runtime.pack import make_pack
from popdask.models.variables import FOLDS
from popdask.reducers.choice_of_k.crossvalidation import cross_validate
from popdask.reducers.fit import Fit, finished_chains
from popdask.settings.run import RunSettings


def problem(genotypes, formula=None, **options):
    """One model: `pops` if there is a formula."""
    lengths = {"k": 2, "burnin": 300, "sweeps": 300, "draws": 50, "seed": 1}
    settings = RunSettings(**lengths | {"covariates": formula} | options)
    (found,) = build_problems(genotypes, settings).values()
    return found


def fit(problem, k):
    """One pack's chains, sorted into modes."""
    settings, pack, draws = problem.settings, make_pack(problem, k), []
    pack.advance(settings.burnin)
    for _ in range(settings.draws):
        pack.advance(settings.sweeps // settings.draws)
        draws.append(pack.draw())
    values = {name: np.stack([draw[name] for draw in draws], 1) for name in draws[0]} | pack.means()
    variables = {name: (v.dims, values[name]) for name, v in problem.variables(k, "fit").items()}
    chains = np.arange(len(values["q"]))
    coords = {"chain": chains, "done": ("chain", chains >= 0), "sample": problem.genotypes.ids}
    return Fit(problem.name, finished_chains(xr.Dataset(variables, coords)))


def best_chain(genotypes, k, burnin=400, sweeps=400, **options):
    """Mean ancestry and allele frequencies in the likeliest of one pack's chains."""
    pack = make_pack(problem(genotypes, k=k, burnin=burnin, sweeps=sweeps, **options), k)
    pack.advance(burnin + sweeps)
    means = pack.means()
    best = means["log_likelihood_mean"].argmax()
    return means["q_mean"][best], means["allele_frequency"][best]


def score(problem, k):
    """The cross-validation score from one pack for each fold."""
    means = []
    for role in FOLDS:
        pack = make_pack(problem, k, role)
        pack.advance(problem.settings.burnin + problem.settings.sweeps)
        means.append(pack.means())
    names = ("training_log_likelihood", "validation_score")
    return cross_validate(*(np.array([fold[name] for fold in means]) for name in names))

"""A short real fit, with no cluster and no store."""

from popdask.models.pack import Pack
from popdask.models.problem import build_problems
from popdask.settings.run import RunSettings


def best_chain(genotypes, k, burnin=400, sweeps=400, **options):
    """Mean ancestry and allele frequencies in the likeliest of one pack's chains."""
    settings = RunSettings(k=k, burnin=burnin, sweeps=sweeps, seed=1, **options)
    (problem,) = build_problems(genotypes, settings).values()
    pack = Pack(problem, k, "fit", 0)
    pack.advance(burnin + sweeps)
    means = pack.means()
    best = means["log_likelihood_mean"].argmax()
    return means["q_mean"][best], means["allele_frequency"][best]

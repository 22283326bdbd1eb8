"""Every variable that a group of the store can hold, declared once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variable:
    dims: tuple[str, ...]
    """Alpha, F and lambda lack the last, `cluster`, when all clusters share one value."""
    description: str
    dtype: str = "float32"


_DRAW = ("chain", "draw")
_RUNG = ("ladder", "rung")

VARIABLES = {
    "q": Variable((*_DRAW, "sample", "cluster"), "ancestry, or 0/1 membership without admixture"),
    "log_likelihood": Variable(_DRAW, "log Pr(X | P, Q), as STRUCTURE defines it", "float64"),
    "alpha": Variable(
        (*_DRAW, "cluster"), "the Dirichlet parameter of ancestry; global under LOCPRIOR",
    ),
    "alpha_local": Variable((*_DRAW, "location", "cluster"), "LOCPRIOR: each location's alpha"),
    "r": Variable(_DRAW, "LOCPRIOR: near or below 1 when locations are informative"),
    "eta": Variable((*_DRAW, "cluster"), "LOCPRIOR: each cluster's overall share"),
    "gamma": Variable((*_DRAW, "location", "cluster"), "LOCPRIOR: its share at each location"),
    "beta": Variable(
        (*_DRAW, "coefficient", "cluster"),
        "coefficients of the standardised design; under pops the last cluster is the reference, "
        "with zeros",
    ),
    "fst": Variable((*_DRAW, "cluster"), "F, the drift from the ancestor"),
    "lambda": Variable(
        (*_DRAW, "cluster"), "the Dirichlet parameter of allele frequencies"
    ),
    "recombination_rate": Variable(_DRAW, "linkage: ancestry changes per unit of map distance"),
    "q_mean": Variable(("chain", "sample", "cluster"), "mean of q over all kept sweeps"),
    "log_likelihood_mean": Variable(("chain",), "over all kept sweeps", "float64"),
    "log_likelihood_variance": Variable(("chain",), "over all kept sweeps", "float64"),
    "allele_frequency": Variable(("chain", "allele", "cluster"), "posterior mean"),
    "ancestral_frequency": Variable(("chain", "allele"), "posterior mean, when correlated"),
    "resident_probability": Variable(
        ("chain", "sample"), "known origins: no migrant ancestry; NaN if the origin is not given"
    ),
    "migrant_probability": Variable(
        ("chain", "sample", "generation", "cluster"),
        "known origins: a migrant from that cluster (generation 0), or a migrant's descendant",
    ),
    "local_ancestry": Variable(
        ("chain", "sample", "locus", "copy", "cluster"), "linkage: each allele copy's origin"
    ),
    "validation_score": Variable(
        ("fold", "chain"), "mean log probability of the held-out loci; higher is better", "float64"
    ),
    "training_log_likelihood": Variable(
        ("fold", "chain"), "mean log-likelihood of the training loci", "float64"
    ),
    "log_evidence": Variable(("ladder",), "log Pr(X | model, K) from each ladder", "float64"),
    "rung_power": Variable(_RUNG, "the power on the likelihood", "float64"),
    "rung_log_ratio": Variable(_RUNG, "log evidence gained up to the next rung", "float64"),
    "rung_swap_rate": Variable(_RUNG, "chance of a swap with the next rung; NaN on the last"),
}  # fmt: skip

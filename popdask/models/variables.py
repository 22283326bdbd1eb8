"""The roles that a pack can have, and the variables that every model stores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from popdask.settings.run import RunSettings


@dataclass(frozen=True)
class Variable:
    dims: tuple[str, ...]
    description: str
    dtype: str = "float32"
    stored: "Callable[[RunSettings], object]" = lambda _: True
    by_cluster: "Callable[[RunSettings], object]" = lambda _: True
    """If false, all clusters share one value and the last dimension is left out."""


DRAW = ("chain", "draw")
_FOLD, _RUNG = ("fold", "chain"), ("ladder", "rung")

FIT = {
    "q": Variable((*DRAW, "sample", "cluster"), "ancestry, or 0/1 membership without admixture"),
    "log_likelihood": Variable(DRAW, "log Pr(X | P, Q), as STRUCTURE defines it", "float64"),
    "q_mean": Variable(("chain", "sample", "cluster"), "mean of q over all kept sweeps"),
    "log_likelihood_mean": Variable(("chain",), "over all kept sweeps", "float64"),
    "log_likelihood_variance": Variable(("chain",), "over all kept sweeps", "float64"),
    "allele_frequency": Variable(("chain", "allele", "cluster"), "posterior mean"),
    "lambda": Variable(
        (*DRAW, "cluster"), "the Dirichlet parameter of allele frequencies",
        stored=lambda s: s.infer_lambda, by_cluster=lambda s: s.lambda_per_cluster,
    ),
}  # fmt: skip
CORRELATED = {
    "fst": Variable(
        (*DRAW, "cluster"), "F, the drift from the ancestor", by_cluster=lambda s: not s.one_fst
    ),
    "ancestral_frequency": Variable(("chain", "allele"), "posterior mean, when correlated"),
}
SMOOTH = {"smooth_sd": Variable(DRAW, "the prior SD of the smooth surface, which the chains learn")}
INBREEDING = {
    "inbreeding": Variable(("chain", "sample"), "mean chance that a locus's two copies are one")
}
KNOWN_ORIGINS = {
    "resident_probability": Variable(
        ("chain", "sample"), "known origins: no migrant ancestry; NaN if the origin is not given"
    ),
    "migrant_probability": Variable(
        ("chain", "sample", "generation", "cluster"),
        "known origins: a migrant from that cluster (generation 0), or a migrant's descendant",
    ),
}
_HELD_OUT = {
    "validation_score": Variable(_FOLD, "mean log probability of the held-out loci", "float64"),
    "training_log_likelihood": Variable(_FOLD, "mean for the training loci", "float64"),
}
_EVIDENCE = {
    "log_evidence": Variable(("ladder",), "log Pr(X | model, K) from each ladder", "float64"),
    "rung_power": Variable(_RUNG, "the power on the likelihood", "float64"),
    "rung_log_ratio": Variable(_RUNG, "log evidence gained up to the next rung", "float64"),
    "rung_swap_rate": Variable(_RUNG, "chance of a swap with the next rung; NaN on the last"),
}


class Role(NamedTuple):
    """What a pack is run for."""

    variables: dict[str, Variable]
    flag: str
    """The variable that records which packs have finished."""
    dims: tuple[str, ...]
    """The flag's dimensions, which also come first in each of the role's variables."""
    setting: str | None = None
    """The setting that asks for this role."""
    fold: int | None = None
    sampler: str = "runtime.pack.Pack"


ROLES = {
    "fit": Role(FIT, "done", ("chain",)),
    **{f"fold{n}": Role(_HELD_OUT, "fold_done", _FOLD, "crossval", n) for n in range(2)},
    "ladder": Role(
        _EVIDENCE, "ladder_done", ("ladder",), "evidence", sampler="tempering.pack.TemperedPack"
    ),
}
FOLDS = tuple(name for name, role in ROLES.items() if role.fold is not None)

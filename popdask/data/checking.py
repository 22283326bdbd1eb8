"""What was understood of the genotypes."""

from typing import Any

from popdask.data.genotypes import Genotypes


def describe(genotypes: Genotypes) -> dict[str, Any]:
    """Counts, in values that JSON can hold."""
    return {
        "individuals": genotypes.num_individuals,
        "loci": genotypes.num_loci,
        "ploidy": genotypes.ploidy,
        "missing_copies": int((genotypes.calls < 0).sum()),
    }


def require_settled(genotypes: Genotypes) -> None:
    """Refuse genotypes that can be counted, but not analysed until an option is given."""

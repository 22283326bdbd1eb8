"""What a sweep of one pack costs, in rough processor cycles.

The figures order tasks, size blocks, and decide how often hyperparameters are updated. They are
constants, not measurements made at run time, so a seed gives the same draws on every machine.
"""

from popdask.data.dosages import MAX_SIDE
from popdask.models.problem import Problem

DRAW_CYCLES = 120
"""One vector of Dirichlet components."""
RATIO_CYCLES = 220
"""One vector of terms of a collapsed acceptance ratio."""
_CYCLES_A_SECOND = 3e9
_PYTHON_CYCLES = 15_000
_UPDATE_SHARE = 0.16
_LONGEST_PERIOD = 8
_VECTOR_BYTES = 64


def sweep_cycles(problem: Problem, k: int) -> float:
    """The steps that every sweep takes: frequencies, ancestry and assignment."""
    genotypes = problem.genotypes
    per_copy = 0.0 if k == 1 else problem.model.ancestry.copy_cycles * k
    if problem.model.needs == "map":
        per_copy *= 4 if genotypes.phased else 2 * k
    draws: float = genotypes.num_alleles * DRAW_CYCLES
    draws += genotypes.num_individuals * problem.model.ancestry.individual_cycles
    return _PYTHON_CYCLES + genotypes.calls.size * per_copy + k * draws


def period(problem: Problem, k: int, terms: float) -> int:
    """Sweeps between runs of an update with this many terms, to keep it a small share of time."""
    share = (terms * RATIO_CYCLES + _PYTHON_CYCLES / 2) / sweep_cycles(problem, k)
    # Even, so that it avoids the Metropolis move on q, which mostly takes odd sweeps.
    return min(2 * max(round(share / _UPDATE_SHARE / 2), 1), _LONGEST_PERIOD)


def sweep_seconds(problem: Problem, k: int) -> float:
    """Roughly the CPU time of one sweep of one pack."""
    return (1.1 + 2 * _UPDATE_SHARE) * sweep_cycles(problem, k) / _CYCLES_A_SECOND


def memory_bytes(problem: Problem, k: int) -> int:
    """Roughly the memory of one pack, with its genotypes."""
    genotypes = problem.genotypes
    blocks = min(genotypes.calls.size // 100_000, 16) + genotypes.calls[0].size // 30_000 + 1
    vectors = k * (6 * genotypes.num_alleles + (8 + 2 * blocks) * genotypes.num_individuals)
    if problem.model.needs == "map":
        vectors += genotypes.num_loci * k * k
        vectors += 2 * genotypes.calls.size * k * problem.settings.local_ancestry
    copies = 2.2 if genotypes.likelihoods is None else 3.7
    return int(copies * genotypes.calls.nbytes + vectors * _VECTOR_BYTES)


def report_bytes(problem: Problem) -> int:
    """Roughly the memory of a report: the genotypes, the frequencies and the pairs of
    individuals."""
    genotypes = problem.genotypes
    pairs = min(genotypes.num_individuals, MAX_SIDE) ** 2
    return 2 * genotypes.calls.nbytes + 500 * genotypes.num_alleles + 24 * pairs

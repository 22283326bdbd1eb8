"""Whether any pedigree of the test for migrants fits an individual."""

import numpy as np
import pandas as pd

from popdask.data.dosages import spread_loci
from popdask.data.genotypes import MISSING
from popdask.models.table import HYBRID_CLASSES
from popdask.reducers.analysis import Analysis
from popdask.reducers.assignment.classes import log_chances
from popdask.reducers.solution import Solution
from popdask.reducers.tables import migrant_table

NONE_FITS = "no pedigree fits"
_CLEAR, _MOST_LOCI = np.log(20), 2_000


def checked_migrants(analysis: Analysis, model: str, solution: Solution) -> pd.DataFrame:
    """`migrant_table`, in which those whom another cross fits far better are `NONE_FITS`."""
    table, problem = migrant_table(solution), analysis.store.problems.get(model)
    if problem is None or problem.genotypes.ploidy != 2 or not problem.genotypes.seen_whole:
        return table
    data, loci = problem.genotypes, spread_loci(problem.genotypes, _MOST_LOCI)
    p = solution.mean("allele_frequency").transpose("allele", "cluster").to_numpy().clip(1e-9)
    halves = 0.5 ** np.arange(problem.settings.generations_back)
    tested = [(1, 0, 0), (0, 0, 1), *((1 - half, half, 0) for half in halves)]
    crosses = np.array([*tested, HYBRID_CLASSES["F2"], HYBRID_CLASSES["backcross_2"]])
    rows, homes = data.samples.index.get_indexer(table.index), problem.origins.home(solution.k)
    # The run's frequencies have absorbed the very alleles that no pedigree explains.
    residents, locus = rows[table["resident"] > 0.9], data.allele_loci()
    for cluster, column in enumerate(p.T):
        column += data.take_individuals(residents[homes[residents] == cluster]).allele_counts()
        column /= np.bincount(locus, column)[locus]
    unfit = []
    for row in rows:
        calls = data.calls[row, loci]
        whole = (calls != MISSING).all(1)
        a, b = p[(calls + data.allele_offsets[:-1][loci, None])[whole].T]
        at_home = a[:, homes[row], None], b[:, homes[row], None]
        fit = log_chances(crosses, at_home, (a, b)).sum(1).max(1)
        unfit.append(fit[len(tested) :].max() > fit[: len(tested)].max() + _CLEAR)
    table.loc[unfit, "most_likely"] = NONE_FITS
    return table

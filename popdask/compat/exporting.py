"""A store's chains as `_f` files."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from popdask.compat.writing import Chain, ResultFiles
from popdask.data.genotypes import Genotypes
from popdask.errors import SettingError
from popdask.output.exports.formats import Files, chosen_fits
from popdask.reducers.analysis import Analysis
from popdask.reducers.frequencies import cluster_frequencies
from popdask.reducers.solution import Solution
from popdask.settings.results import ExportOptions

_BY_CHAIN = ("log_likelihood_mean", "log_likelihood_variance", "ancestral_frequency")


def structure_files(analysis: Analysis, options: ExportOptions) -> Files:
    """`MODEL/kK_chain_C_f` for every chain, aligned, and the key to their labels and site codes.

    Rows always hold plain Q: Clumppling reads neither intervals nor pedigrees.
    """
    if options.mode or options.best:
        raise SettingError("--to structure writes every chain, so it takes no --mode or --best.")
    if not analysis.store.problems:
        raise SettingError("These results were imported without their genotypes. Use --to q.")
    labels = analysis.labels(options.group[-1] if options.group else None)
    writers: dict[str, ResultFiles] = {}
    for fit in chosen_fits(analysis, options):
        problem = analysis.store.problems[fit.model]
        if fit.model not in writers:
            ids = problem.genotypes.samples.index
            sites = None if labels is None else labels[ids].to_numpy(str)
            new = writers[fit.model] = ResultFiles(problem, sites)
            key = pd.DataFrame({"label": new.labels, "site": sites, "site_code": new.sites}, ids)
            yield f"{fit.model}/individuals.csv", key.dropna(axis=1).rename_axis("id")
        lengths = fit.group.attrs["burnin"], fit.group.attrs["sweeps"]
        for mode in fit.modes:
            for number, chain in _each_chain(mode, problem.genotypes):
                text = writers[fit.model].f(chain, number, *lengths)
                yield f"{fit.model}/k{fit.k}_chain_{number}_f", text


def _each_chain(mode: Solution, genotypes: Genotypes) -> Iterator[tuple[int, Chain]]:
    drawn = [str(name) for name in mode.group if "draw" in mode.group[name].dims and name != "q"]
    wanted = [name for name in (*drawn, *_BY_CHAIN, "allele_frequency") if name in mode.group]
    # The store keeps 16 chains in a chunk, so reading them one by one would read it 16 times.
    group = mode.group[wanted].compute()
    for row, number in enumerate(group["chain"].to_numpy().tolist()):
        alone = {"chain": [row]}
        one = replace(
            mode, group=group.isel(alone), chains=mode.chains.isel(alone), order=mode.order[alone]
        )
        chain: dict[str, np.ndarray] = {
            "q_mean": one.q.to_numpy(),
            "allele_frequency": cluster_frequencies(one, genotypes).to_numpy(),
        }
        chain |= {name: one.draws(name).to_numpy()[0] for name in drawn}
        yield (
            number,
            chain | {name: group[name].to_numpy()[row] for name in _BY_CHAIN if name in group},
        )

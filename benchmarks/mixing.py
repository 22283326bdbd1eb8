"""Effective samples per CPU second: popdask over STRUCTURE 2.3.4, side by side.

    PYTHONPATH=tests python benchmarks/mixing.py

For the log-likelihood and r, effective sizes come from each program's traces, by ArviZ. STRUCTURE
gives no trace of Q, so for Q both programs are judged by how much the means of independent chains
differ: that variance is the posterior's over the effective size. Burn-in is not counted.
"""

import io
import re
import time

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.stats import gmean
from side_by_side import pack_of, run_structure, simulated, structure_settings, structure_sweep

from popdask.reducers.convergence import effective_size

CHAINS, BURNIN, SWEEPS, EVERY = 4, 2_000, 6_000, 2
DATA = {
    "100 x 10 microsatellites, K = 2": ((100, 10, 8, 2), {"fst": 0.08}),
    "150 x 15 microsatellites, admixed, K = 3": ((150, 15, 10, 3), {"fst": 0.15, "admixture": 0.3}),
    "80 x 100 SNPs, K = 3": ((80, 100, 2, 3), {"fst": 0.1}),
}
MODELS = ("admixture", "admixture-locprior", "no-admixture-locprior")


def by_structure(genotypes, k, model):
    traces, means = {"log_likelihood": [], "r": []}, []
    settings = structure_settings(model) | {"PRINTLIKES": 1, "UPDATEFREQ": 10, "ADMBURNIN": 500}
    for chain in range(CHAINS):
        _, screen, q = run_structure(genotypes, k, BURNIN, SWEEPS, SEED=chain + 1, **settings)
        likelihoods = re.findall(r"^ *(-\d+) *$", screen, re.MULTILINE)
        traces["log_likelihood"].append(likelihoods[-SWEEPS::EVERY])
        if model.endswith("locprior"):
            column = re.search(r"Rep#:.*", screen)[0].split().index("r")
            rows = re.findall(r"^ *\d+: .*", screen.split("MCMC completed")[0], re.MULTILINE)
            traces["r"].append([row.split()[column] for row in rows[-SWEEPS // 10 :]])
        means.append(np.loadtxt(io.StringIO(q), usecols=range(2, 2 + k)))
    return traces, means, structure_sweep(genotypes, k, model=model)


def by_popdask(genotypes, k, model):
    pack, traces, seconds = pack_of(genotypes, k, model=model, burnin=BURNIN), {}, 0
    pack.advance(BURNIN)
    for _ in range(SWEEPS // EVERY):
        start = time.thread_time()
        pack.advance(EVERY)
        seconds += time.thread_time() - start
        for name, values in pack.draw().items():
            if name in ("log_likelihood", "r"):
                traces.setdefault(name, []).append(values)
    traces = {name: np.transpose(values) for name, values in traces.items()}
    return traces, pack.means()["q_mean"], seconds / SWEEPS / 16


def rates(traces, means, sweep_seconds):
    """Effective samples a second. That for Q is short of a factor which both programs share."""
    found = {n: effective_size(np.array(t, float)) / len(t) for n, t in traces.items() if len(t)}
    aligned = [q[:, linear_sum_assignment(-means[0].T @ q)[1]] for q in means]
    found["Q"] = 1 / np.var(aligned, axis=0, ddof=1).mean()
    return pd.Series(found) / (SWEEPS * sweep_seconds)


def main():
    ratios = {}
    for name, (shape, options) in DATA.items():
        genotypes, k = simulated(*shape, **options).genotypes, shape[-1]
        for model in MODELS:
            ours, theirs = (rates(*run(genotypes, k, model)) for run in (by_popdask, by_structure))
            ratios[name, model] = ours / theirs
    table = pd.DataFrame(ratios).T
    table.loc[("geometric mean", ""), :] = gmean(table, nan_policy="omit")
    print(table.round().to_string())


if __name__ == "__main__":
    main()

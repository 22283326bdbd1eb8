"""Geweke's (2004) test that a sampler and its model have the same joint distribution.

One side draws parameters from the prior and data given them. The other alternates between the
sampler and drawing new data. Its chains start from the prior and are independent, so their means
give an exact standard error with no estimate of autocorrelation.
"""

import numpy as np
from scipy import stats

LEVEL = 1e-4
"""The chance that a correct sampler fails one model's test."""


def geweke(tiny, chains=120, rounds=3, sweeps=200, worlds=40_000):
    """The smallest p-value, corrected for the number of statistics, and that statistic's name."""
    rng = np.random.default_rng(0)
    theta = tiny.prior(rng, worlds)
    marginal = tiny.statistics(theta, tiny.data(rng, theta)["calls"])
    ordered = {name: np.sort(x) for name, x in marginal.items() if np.ptp(x)}

    def moments(found):
        # Ranks are bounded and see a change at any scale, however heavy a prior's tail is.
        ranks = np.array([np.searchsorted(x, found[name]) / worlds for name, x in ordered.items()])
        return np.concatenate([ranks, (ranks - 0.5) ** 2])

    theta, means = tiny.prior(rng, chains), np.zeros((2 * len(ordered), chains))
    for turn in range(rounds):
        data = tiny.data(rng, theta)
        for chain in range(chains):
            calls = data["calls"][chain]
            pack = tiny.pack_for(calls, seed=turn * chains + chain)
            tiny.plant(pack, *({name: x[chain] for name, x in d.items()} for d in (theta, data)))
            pack.advance(sweeps)
            lanes = tiny.read(pack, theta)
            means[:, chain] += moments(tiny.statistics(lanes, calls)).mean(1) / rounds
            for name, values in lanes.items():
                theta[name][chain] = values[0]
    p_values = stats.ttest_ind(means, moments(marginal), axis=1, equal_var=False).pvalue
    worst = np.nanargmin(p_values)
    return p_values[worst] * len(p_values), list(ordered)[worst % len(ordered)]

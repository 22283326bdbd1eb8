"""Relatives planted in simulated diploids."""

from dataclasses import replace

import numpy as np


def with_relatives(simulation, missing=0.0):
    """The first two become full siblings, the next two half siblings, the last two duplicates."""
    rng = np.random.default_rng(0)
    calls = simulation.genotypes.calls.copy()
    for source, target, copy in ((0, 1, 0), (0, 1, 1), (2, 3, 0)):
        inherited = rng.random(calls.shape[1]) < 0.5
        calls[target, inherited, copy] = calls[source, inherited, copy]
    calls[-1] = calls[-2]
    calls[rng.random(calls.shape[:2]) < missing] = -1
    return replace(simulation.genotypes, calls=calls)

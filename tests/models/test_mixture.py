"""The sampler of a mixed sample's sources, against enumeration and the joint distribution."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from drifted import genotypes_of
from enumeration import LEVEL, log_multinomial, p_value

from popdask import models
from popdask.models.mixture import CONCENTRATIONS, UNSAMPLED, sample_mixture

CALLS = np.array([[[0, 0], [0, 1]], [[0, 1], [-1, 0]], [[1, 1], [1, 1]], [[1, 1], [1, 0]]])
SHAPES = np.array([[4, 1, 2, 2], [2, 3, 1, 4], [0.5, 0.5, 0.5, 0.5]])


def mixture(calls, rng, shapes=SHAPES):
    data = replace(genotypes_of(CALLS), calls=calls.astype("i1"))
    return sample_mixture(data, shapes, np.ones((4, 3), bool), np.zeros(4, int), 1.0, rng)


@pytest.fixture(params=[False, pytest.param(True, marks=pytest.mark.slow)])
def planted(request, plant):
    if request.param:
        plant(models.mixture, "draw_sources", "power * fit", "2 * fit")
    return request.param


def test_the_mixture_has_its_exact_posterior(planted):
    states = np.eye(3)[list(itertools.product(range(3), repeat=4))]
    counts = np.einsum("sik,ila->skla", states, (CALLS[..., None] == [0, 1]).sum(2))
    logs, sizes = log_multinomial(counts, SHAPES.reshape(3, 2, 2)).sum((1, 2)), states.sum(1)
    logs += log_multinomial(np.c_[sizes[:, 2], 4 - sizes[:, 2]], np.array(UNSAMPLED))
    weights = np.exp(logs + log_multinomial(sizes[:, :2], CONCENTRATIONS[:, None, None] * [1, 1]))
    exact = np.tensordot(weights.sum(0) / weights.sum(), states, 1).ravel()
    found = np.array([mixture(CALLS, np.random.default_rng(seed))[0].ravel() for seed in range(16)])
    assert (p_value(found, exact) < LEVEL) == planted


def test_the_mixture_keeps_the_joint_distribution(planted, monkeypatch):
    """Over data from the prior, the posterior's expectations are those of the true values."""
    monkeypatch.setattr(models.mixture, "_SWEEPS", (60, 60))
    rng, gaps = np.random.default_rng(0), []
    for _ in range(500):
        strangers, shares = rng.beta(*UNSAMPLED), rng.dirichlet([rng.choice(CONCENTRATIONS)] * 2)
        sources = rng.choice(3, 4, p=np.append((1 - strangers) * shares, strangers))
        p = rng.beta(SHAPES[:, 1::2], SHAPES[:, ::2])[sources]
        chances, draws = mixture(rng.random((4, 2, 2)) < p[..., None], rng)
        sureness = (chances**2).sum(1) - chances[range(4), sources]
        gaps.append(
            [sureness.mean(), draws[:, 2].mean() - strangers, chances[0, 0] - (sources[0] == 0)]
        )
    assert (p_value(np.array(gaps), np.zeros(3)) < LEVEL) == planted

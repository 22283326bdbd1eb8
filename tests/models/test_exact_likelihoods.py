"""Inbreeding and genotype likelihoods, against a sum over every hidden state of three diploids."""

import itertools

import numpy as np
import pytest
from enumeration import LEVEL, log_multinomial, p_value, quadrature
from reference import READ_SCORES, Tiny
from scipy import special, stats

from popdask.models.likelihoods import genotype_likelihoods, inbreeding

CALLS = np.array([[[0, 0], [0, 0]], [[0, 0], [0, 1]], [[1, 1], [1, 1]]])
SHOWN = np.array([[0, 1], [0, 0], [3, 3]])
"""Of three reads, those with the second allele."""
ALPHA, PAIRS = 0.5, np.triu_indices(3, 1)
ANCESTRIES = {
    "admixture": {"infer_alpha": False, "alpha": ALPHA},
    "no-admixture": {"model": "no-admixture"},
}


def hidden_states(kind, i, locus):
    """One genotype's (weight, whether its two copies are one, the alleles drawn from clusters)."""
    if kind == "inbred":
        first, second = CALLS[i, locus]
        return [(1, 0, (first, second)), *[(1, 1, (first,))] * int(first == second)]
    scores = SHOWN[i, locus] * READ_SCORES + (3 - SHOWN[i, locus]) * READ_SCORES[::-1]
    return [(10 ** (-scores[a + b] / 40), 0, (a, b)) for a in (0, 1) for b in (0, 1)]


def individual_states(kind, model, i):
    """Weights, by counts of (locus, cluster, allele) and the number of loci whose copies are
    one."""
    found = {}
    for states in itertools.product(*(hidden_states(kind, i, locus) for locus in (0, 1))):
        copies = [(locus, x) for locus, state in enumerate(states) for x in state[2]]
        for z in itertools.product((0, 1), repeat=len(copies)):
            counts = np.zeros((2, 2, 2), int)
            for (locus, x), c in zip(copies, z, strict=True):
                counts[locus, c, x] += 1
            prior = np.exp(log_multinomial(counts.sum((0, 2)), np.full(2, ALPHA)))
            weight = (
                states[0][0] * states[1][0] * (prior if model == "admixture" else len({*z}) == 1)
            )
            key = *counts.ravel(), states[0][1] + states[1][1]
            found[key] = found.get(key, 0) + weight
    return np.array(list(found)), np.array(list(found.values()), float)


def exact(kind, model):
    """Each pair's expected product of ancestries and, if inbred, each individual's mean f."""
    each = [individual_states(kind, model, i) for i in range(3)]
    picks = np.indices([len(weights) for _, weights in each]).reshape(3, -1)
    keys = np.stack([states[pick] for (states, _), pick in zip(each, picks, strict=True)], 1)
    weights = np.prod([own[pick] for (_, own), pick in zip(each, picks, strict=True)], 0)
    counts, once = keys[..., :-1].reshape(-1, 3, 2, 2, 2), keys[..., -1]
    weights *= np.exp(log_multinomial(counts.sum(1), np.ones(2)).sum((1, 2)))
    q = counts.sum((2, 4)) + ALPHA * (model == "admixture")
    q = q / q.sum(2, keepdims=True)
    values = (q[:, PAIRS[0]] * q[:, PAIRS[1]]).sum(2)
    if kind == "inbred":
        (u, u_weights), (m, m_weights) = quadrature(60), quadrature(60)
        size = stats.gamma(2, scale=2).ppf(u)[:, None, None]
        a, b = size * m[:, None], size * (1 - m[:, None])
        distinct, which = np.unique(once, axis=0, return_inverse=True)
        n = distinct[:, None, None]
        chance = np.exp((special.betaln(a + n, b + 2 - n) - special.betaln(a, b)).sum(3))
        chance *= np.outer(u_weights, m_weights)
        f = np.einsum("sum,sumi->si", chance, (a + n) / (size + 2)) / chance.sum((1, 2))[:, None]
        weights, values = (
            weights * chance.sum((1, 2))[which.ravel()],
            np.c_[values, f[which.ravel()]],
        )
    return weights @ values / weights.sum()


def compare(kind, model):
    options = ANCESTRIES[model] | {
        "frequencies": "independent",
        "burnin": 200,
        "inbreeding": kind == "inbred",
    }
    tiny = Tiny(options, k=2, individuals=3, sizes=(2, 2), reads=3 * (kind == "reads"))
    tiny.missing[:], means = False, []
    for index in range(2):
        pack = tiny.pack_for(CALLS if kind == "inbred" else np.dstack([SHOWN] * 2), index=index)
        pack.advance(200)
        total = 0
        for _ in range(3_000):
            pack.advance(2)
            q = pack.draw()["q"]
            total += (q[:, PAIRS[0]] * q[:, PAIRS[1]]).sum(2) / 3_000
        means.append(np.c_[total, pack.means().get("inbreeding", np.empty((16, 0)))])
    return p_value(np.concatenate(means), exact(kind, model))


@pytest.mark.parametrize("model", ANCESTRIES)
@pytest.mark.parametrize("kind", ["inbred", "reads"])
def test_the_posterior_matches_enumeration(kind, model):
    assert compare(kind, model) > LEVEL


@pytest.mark.slow
@pytest.mark.parametrize("model", ANCESTRIES)
@pytest.mark.parametrize(
    ("kind", "error"),
    [
        ("inbred", (inbreeding, "assign_second_copies", "q[i, c] * f[1, i]", "q[i, c]")),
        ("reads", (genotype_likelihoods, "assign_genotypes", "np.float32(2)", "np.float32(8)")),
    ],
)
def test_enumeration_catches_a_planted_error(kind, error, model, plant):
    plant(*error)
    assert compare(kind, model) < LEVEL

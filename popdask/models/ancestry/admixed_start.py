"""A start for admixture with many loci, close enough to the posterior that burn-in is short.

Sweeps over the genotypes are slow to find how far the clusters lie beyond the individuals, and how
small alpha is. So these are first found in a model of each individual's position among the
principal components: normal about its mixture of the clusters' positions. A sweep of that model
costs as much as a few loci do.
"""

import numpy as np

from popdask.data.genotypes import Genotypes
from popdask.lanes.arrays import WIDTH, Table, table
from popdask.lanes.kernel import Kernel
from popdask.lanes.random import normal, stream, uniform
from popdask.lanes.vector import floats, fma, ints, maximum, sqrt
from popdask.models.ancestry.q_quadratic import Quadratic, QuadraticMove
from popdask.models.frequencies.allele_frequencies import Frequencies
from popdask.models.priors.alpha import AlphaPrior
from popdask.models.runtime.chains import Chains
from popdask.models.runtime.start import positions

_SWEEPS, _PRIOR_ALONE = (140, 600), 20
_FIRST_DRIFT, _EM_STEPS = 0.05, 40
_LEAST_SHARE = 0.05
"""Of an allele's pooled frequency, which every cluster starts with."""


class Start:
    """Of the individuals in `rows`. Those of known origin are not among them, but hold their
    clusters in place."""

    def __init__(self, chains: Chains, genotypes: Genotypes, rows: np.ndarray, q: Table) -> None:
        self._chains, self._genotypes, self._rows, self._q = chains, genotypes, rows, q
        origins, k = chains.problem.origins, chains.k
        self._known = (origins.home(k) == np.arange(k)[:, None]) & origins.governed(k)
        """(cluster, individual)"""
        self._informs, self._copies = origins.informs, genotypes.copies()

    def settle(
        self, labels: np.ndarray, move: QuadraticMove, prior: AlphaPrior, counts: Table
    ) -> None:
        """Run q and its prior on the individuals' positions among the groups that `labels` give."""
        chains, rows, q, k = self._chains, self._rows, self._q, self._chains.k
        places, precision = positions(self._genotypes, labels, k)
        points, sums = table(len(rows), k - 1), table(4, k, k)
        points[...], known = places[rows], self._known * precision
        sums[2] = np.diag(known.sum(1) + 1e-3)[..., None]
        sums[3, :, :-1] = np.tensordot(known, places, 1).round(3)
        weights = np.array([precision[rows], (precision * self._informs)[rows]], np.float32)
        fit = _fit_corners.bind(points, *weights, q, table(k, k), sums, move.fitted)
        copies = self._copies[rows].astype(np.float32)
        count = _round_counts.bind(stream(chains.seed("settling")), q, copies, counts)
        for sweep in range(int(np.clip(copies.mean() / 60, *_SWEEPS))):
            # The prior first learns the groups' sizes. Equal ones would tear a large group apart.
            if sweep >= _PRIOR_ALONE:
                fit()
                move.wander()
            count()
            with chains.rehearsing(sweep):
                prior.update()
            prior.exponentiate()
        move.fitted.centre[...], move.fitted.curvature[...] = q, 0

    def draw_frequencies(self, frequencies: Frequencies) -> None:
        """Draw P from a normal approximation to its posterior, given the counts that q expects.

        Among few or much admixed individuals, Gibbs steps take long to forget frequencies that are
        too far apart or too close, and q meanwhile shrinks or spreads to match them.
        """
        k, offsets, scores = self._chains.k, frequencies.offsets, frequencies.counts
        for c, members in enumerate(self._known):
            if members.any():
                scores[:, c] += self._genotypes.take_individuals(members).allele_counts()[:, None]
        products, sums = table(k, k, dtype=np.float64), table(2, dtype=np.float64)
        _score_counts(offsets, table(k), scores, frequencies.p, products, sums)
        shares, copies = np.tile(self._known * 1.0, (WIDTH, 1, 1)), self._copies * self._informs
        shares[..., self._rows] = np.asarray(self._q).T
        overlap = shares * (copies / max(copies.sum(), 1)) @ shares.swapaxes(1, 2)
        sizes, (variance, typed) = overlap.sum(1, keepdims=True), np.asarray(sums)[..., None, None]
        information = (overlap - sizes.swapaxes(1, 2) * sizes) * typed / (len(offsets) - 1)
        centring, drift = np.eye(k) - 1 / k, _FIRST_DRIFT * np.eye(k)
        observed = centring @ np.asarray(products).T @ centring / (variance + 1e-9)
        # The covariance of the clusters' frequencies about their mean is fitted by EM.
        for _ in range(_EM_STEPS):
            error = np.linalg.inv(information + np.linalg.inv(drift))
            drift = error @ observed @ error + error
        weights, found = table(2, k, k), (np.eye(k) - sizes) @ [error, np.linalg.cholesky(error)]
        # Rounded, so that the last bits of a matrix product cannot change a start.
        weights[...] = np.moveaxis(found, 1, 3).round(6)
        rng = stream(self._chains.seed("first frequencies"))
        _draw_normal(rng, offsets, weights, scores, table(2, k), frequencies.p)


@Kernel
def _score_counts(
    offsets: np.ndarray, totals: Table, counts: Table, pooled: Table, products: Table, sums: Table
) -> None:
    """Take from the counts what the `pooled` frequencies would give, and add up their `products`.

    `sums` gets the pooled frequencies' binomial variances, and the copies.
    """
    k = len(totals)
    for locus in range(len(offsets) - 1):
        first, last, total = offsets[locus], offsets[locus + 1], floats(0.0)
        for c in range(k):
            totals[c] = 0.0
            for row in range(first, last):
                totals[c] += counts[row, c]
            total += totals[c]
        sums[1] += total
        for row in range(first, last):
            mean = floats(0.0)
            for c in range(k):
                mean += counts[row, c]
            mean = pooled[row, 0] = (mean + 0.01) / (total + 0.01 * (last - first))
            sums[0] += mean * (1.0 - mean)
            for c in range(k):
                counts[row, c] -= totals[c] * mean
            for c in range(k):
                for d in range(k):
                    products[c, d] += counts[row, c] * counts[row, d]


@Kernel
def _draw_normal(
    rng: Table, offsets: np.ndarray, weights: Table, scores: Table, scratch: Table, p: Table
) -> None:
    """Draw each allele's frequencies: normal about the pooled one, which is in `p`, plus the first
    weights times its scores, with the second as the root of their covariance."""
    k, noise, totals = p.shape[1], scratch[0], scratch[1]
    for locus in range(len(offsets) - 1):
        for c in range(k):
            totals[c] = 0.0
        for row in range(offsets[locus], offsets[locus + 1]):
            pooled = p[row, 0]
            for c in range(k):
                noise[c] = normal(rng) * sqrt(pooled)
            for c in range(k):
                frequency = pooled
                for d in range(k):
                    frequency = fma(weights[0, c, d], scores[row, d], frequency)
                    frequency = fma(weights[1, c, d], noise[d], frequency)
                p[row, c] = maximum(frequency, pooled * _LEAST_SHARE)
                totals[c] += p[row, c]
        for row in range(offsets[locus], offsets[locus + 1]):
            for c in range(k):
                p[row, c] /= totals[c]


@Kernel
def _fit_corners(
    points: Table,
    precision: np.ndarray,
    weights: np.ndarray,
    q: Table,
    corners: Table,
    sums: Table,
    out: Quadratic,
) -> None:
    """Regress the points on q for the clusters' positions, and write each one's log-likelihood.

    The last two `sums` are what the individuals of known origin add to the normal equations.
    """
    k, axes, overlap, pull = q.shape[1], points.shape[1], sums[0], sums[1]
    for c in range(k):
        for d in range(k):
            overlap[c, d], pull[c, d] = sums[2, c, d], sums[3, c, d]
    for i in range(len(q)):
        for c in range(k):
            # Products of two floored shares would be denormal.
            weight = maximum(q[i, c], 1e-9) * weights[i]
            for d in range(k):
                overlap[c, d] = fma(weight, q[i, d], overlap[c, d])
            for a in range(axes):
                pull[c, a] = fma(weight, points[i, a], pull[c, a])
    for _ in range(8):
        for c in range(k):
            for a in range(axes):
                left = pull[c, a]
                for d in range(k):
                    left -= overlap[c, d] * corners[d, a]
                corners[c, a] += left / overlap[c, c]
    for c in range(k):
        for d in range(k):
            overlap[c, d] = 0.0
            for a in range(axes):
                overlap[c, d] = fma(corners[c, a], corners[d, a], overlap[c, d])
    for i in range(len(q)):
        for c in range(k):
            slope = floats(0.0)
            for a in range(axes):
                slope = fma(corners[c, a], points[i, a], slope)
            for d in range(k):
                slope -= overlap[c, d] * q[i, d]
                out.curvature[i, c, d] = overlap[c, d] * precision[i]
            out.centre[i, c], out.slope[i, c] = q[i, c], slope * precision[i]


@Kernel
def _round_counts(rng: Table, q: Table, copies: np.ndarray, out: Table) -> None:
    for i in range(len(q)):
        for c in range(q.shape[1]):
            out[i, c] = floats(ints(fma(q[i, c], copies[i], uniform(rng) * 0.999)))

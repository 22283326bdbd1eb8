"""POPS (Jay et al. 2011): labels from a hidden multinomial probit regression on covariates.

W_ik ~ Normal(v_i . beta_k, 1) for every cluster but the last. The label is the cluster with the
largest W, or the last, the reference, if all are negative. Coefficients have independent normal
priors.
"""

from typing import NamedTuple

import numpy as np

from popdask.lanes.arrays import Table, Vector, lanes_first, table
from popdask.lanes.kernel import Kernel, inline
from popdask.lanes.maths import exp, log, scaled_tail, tail_quantile
from popdask.lanes.random import (
    fill_words,
    log_uniform,
    normal,
    to_uniform,
    uniform,
)
from popdask.lanes.vector import absolute, doubles, floats, fma, maximum, minimum, sqrt, where
from popdask.models.priors.covariates import (
    CoefficientPrior,
    Normals,
    distinct_rows,
    level_directions,
    precision_of,
    whitening,
)
from popdask.models.priors.labels import Labels
from popdask.models.runtime.chains import Chains

_FAR = 1e30
_STRETCHES = 0.0, 0.3, 0.1  # the first only finds the density where the chain is


class _Regression(NamedTuple):
    rows: np.ndarray
    """(group, coefficient): the design's distinct rows."""
    group: np.ndarray
    root: np.ndarray
    """An upper triangle U; U U' is the covariance of a cluster's fixed coefficients given the
    rest."""
    gram: np.ndarray
    """V'V, for the design V."""
    directions: np.ndarray
    effects: np.ndarray
    """(direction, group): how far a unit step in each direction moves the mean."""
    prior: Normals


class _Scratch(NamedTuple):
    words: Table
    bar: Table
    log_odds: Table
    tails: Table
    by_group: Table
    by_coefficient: Table
    means: Table


class ProbitLabels(Labels):
    """While holding, labels have equal weights: at beta = 0 the reference's would be 2^(1-K)."""

    def __init__(self, chains: Chains, rows: np.ndarray, fit: Table, q: Table) -> None:
        super().__init__(chains, rows, fit, q)
        design, samples = chains.problem.design, chains.problem.genotypes.samples
        assert design
        matrix, sd, k = design.matrix(samples)[rows], chains.settings.beta_prior_sd, chains.k
        distinct, group = distinct_rows(matrix)
        size, count = matrix.shape[1], len(rows)
        directions = np.vstack([level_directions(design, samples), np.eye(size, dtype=np.float32)])
        effects = np.round(directions.astype(float) @ distinct.T.astype(float), 5).astype(
            np.float32
        )
        root = np.ascontiguousarray(whitening(matrix[:, : design.num_fixed], sd))
        self.beta = chains.keep("beta", k, size)
        self._prior = CoefficientPrior(chains, self.beta[:-1].swapaxes(0, 1))
        gram = np.round(matrix.T @ matrix, 5).astype(np.float32)
        regression = _Regression(
            distinct, group, root, gram, directions, effects, self._prior.normals
        )
        scratch = _Scratch(
            table(2 * count, dtype=np.int32),
            table(count),
            table(count),
            table(3, count),
            table(3, len(distinct)),
            table(2, size),
            table(k - 1, len(distinct)),
        )
        self.latent = chains.keep("latent", count, k - 1)
        slides = min(len(directions), max(2, count // (8 + len(distinct))))
        self._move = update_probit.bind(
            self._rng, regression, fit, scratch, self.beta, self.latent, self.labels, slides, int
        )

    def start(self) -> None:
        super().start()
        self._match_latent()

    def update(self) -> None:
        chains = self._chains
        if chains.holding:
            super().update()
            if chains.sweep == chains.release - 1:
                self._match_latent()
        else:
            self._move(chains.sweep)
            self._prior.update()

    def _match_latent(self) -> None:
        clusters = np.arange(self.latent.shape[1])[:, None]
        self.latent[...] = np.where(self.labels[:, None] == clusters, 1, -1)

    def draw(self) -> dict[str, np.ndarray]:
        return {
            "beta": np.ascontiguousarray(lanes_first(self.beta).swapaxes(1, 2))
        } | self._prior.draw()


@inline
def _on_side(value: Vector, bar: Vector, above: Vector) -> Vector:
    """The value, kept strictly on its side of the bar whatever rounding did."""
    gap = fma(absolute(bar), 2.0**-22, 2.0**-22)
    return where(above, maximum(value, bar + gap), minimum(value, bar - gap))


@inline
def _means(rows: np.ndarray, beta: Table, out: Table) -> None:
    for group in range(len(rows)):
        mean = floats(0.0)
        for j in range(len(beta)):
            mean = fma(beta[j], rows[group, j], mean)
        out[group] = mean


@inline
def _draw_latent(
    rng: Table, c: int, group: np.ndarray, fit: Table, scratch: _Scratch, latent: Table
) -> None:
    """Draw W_ic given the other W: first its side of the bar that they set, then its value.

    Being above makes c the label, and being below leaves it to the holder of the bar. Nothing is
    rejected, so the step cannot stall when genotypes and covariates disagree.
    """
    words, bar, log_odds, tails, by_group, _, _ = scratch
    mean, last = by_group[0], latent.shape[1]
    standard, scaled, tail = tails[0], tails[1], tails[2]
    fill_words(rng, words, len(words))
    for i in range(len(latent)):
        height, rival = floats(0.0), fit[i, last]
        for other in range(last):
            if other != c:
                rival = where(latent[i, other] > height, fit[i, other], rival)
                height = maximum(latent[i, other], height)
        bar[i], log_odds[i] = height, fit[i, c] - rival
        standard[i] = height - mean[group[i]]
    # The far side is the one away from the mean. Its chance is scaled * exp(-standard^2 / 2), and
    # the exponent is kept apart wherever it could underflow. Short loops run faster than one long.
    for i in range(len(latent)):
        scaled[i] = scaled_tail(absolute(standard[i]))
        tail[i] = scaled[i] * exp(standard[i] * standard[i] * -0.5)
    for i in range(len(latent)):
        exponent, side = standard[i] * standard[i] * -0.5, where(standard[i] > 0.0, 1.0, -1.0)
        weight, near = scaled[i] * exp(fma(log_odds[i], side, exponent)), 1.0 - tail[i]
        far = to_uniform(words[2 * i]) * (weight + near) <= weight
        u = to_uniform(words[2 * i + 1])
        # On the near side, the chances of lying behind the draw and ahead of it.
        behind, ahead = u * near, fma(to_uniform(~words[2 * i + 1]), near, tail[i])
        scaled[i] = where(far, u * scaled[i], minimum(behind, ahead))
        tail[i] = where(far, exponent, 0.0)
        standard[i], log_odds[i] = (
            where(far | (ahead < behind), side, -side),
            where(far, side, -side),
        )
    for i in range(len(latent)):
        tail[i] += log(scaled[i])
    for i in range(len(latent)):
        value = fma(standard[i], tail_quantile(tail[i]), mean[group[i]])
        latent[i, c] = _on_side(value, bar[i], log_odds[i] > 0.0)


@inline
def _draw_coefficients(
    rng: Table, c: int, regression: _Regression, scratch: _Scratch, latent: Table, beta: Table
) -> None:
    """Draw each smooth coefficient of beta_c from its normal distribution given the others. Then
    draw the fixed ones from Normal(U U' s, U U'), where s is V' W_c less the smooth ones' part."""
    rows, group, root = regression.rows, regression.group, regression.root
    sums, score, white = scratch.by_group[0], scratch.by_coefficient[0], scratch.by_coefficient[1]
    for g in range(len(rows)):
        sums[g] = 0.0
    for i in range(len(latent)):
        sums[group[i]] += latent[i, c]
    for j in range(len(beta)):
        score[j] = 0.0
    for g in range(len(rows)):
        for j in range(len(beta)):
            score[j] = fma(sums[g], rows[g, j], score[j])
    fixed, gram = len(root), regression.gram
    for j in range(fixed, len(beta)):
        total, precision = score[j], precision_of(regression.prior, j) + gram[j, j]
        for m in range(len(beta)):
            if m != j:
                total = fma(beta[m], -gram[j, m], total)
        beta[j] = fma(normal(rng), sqrt(precision), total) / precision
    for j in range(fixed):
        for m in range(fixed, len(beta)):
            score[j] = fma(beta[m], -gram[j, m], score[j])
        total = normal(rng)
        for m in range(j + 1):
            total = fma(score[m], root[m, j], total)
        white[j] = total
    for j in range(fixed):
        total = floats(0.0)
        for m in range(j, fixed):
            total = fma(white[m], root[j, m], total)
        beta[j] = total


@inline
def _slide(
    rng: Table,
    c: int,
    regression: _Regression,
    scratch: _Scratch,
    latent: Table,
    beta: Table,
    first: int,
    count: int,
) -> None:
    """Move beta_c and W_c together, with residuals and labels fixed, by slice sampling the prior.

    When a covariate separates clusters, the labels allow a wide range of coefficients that draws
    given W would cross only in tiny steps.
    """
    group, bar = regression.group, scratch.bar
    shift, room_up, room_down = scratch.by_group[0], scratch.by_group[1], scratch.by_group[2]
    for g in range(len(shift)):
        shift[g], room_up[g], room_down[g] = 0.0, _FAR, -_FAR
    for i in range(len(latent)):
        gap, g = bar[i] - latent[i, c], group[i]
        room_up[g] = minimum(room_up[g], where(gap > 0.0, gap, _FAR))
        room_down[g] = maximum(room_down[g], where(gap > 0.0, -_FAR, gap))
    for turn in range(first, first + count):
        direction = regression.directions[turn % len(regression.directions)]
        effects = regression.effects[turn % len(regression.directions)]
        along = length = floats(0.0)
        for j in range(len(beta)):
            weight = precision_of(regression.prior, j) * direction[j]
            along, length = fma(beta[j], weight, along), fma(weight, direction[j], length)
        centre = -along / length
        reach = sqrt(centre * centre - log_uniform(rng) * (2.0 / length))
        low, high = centre - reach, centre + reach
        for g in range(len(shift)):
            if effects[g] != 0:
                up = (room_up[g] - shift[g]) * (1 / effects[g])
                down = (room_down[g] - shift[g]) * (1 / effects[g])
                low, high = maximum(low, minimum(up, down)), minimum(high, maximum(up, down))
        distance = fma(high - low, uniform(rng), low)
        for j in range(len(beta)):
            beta[j] = fma(distance, direction[j], beta[j])
        for g in range(len(shift)):
            shift[g] = fma(distance, effects[g], shift[g])
    for i in range(len(latent)):
        latent[i, c] = _on_side(latent[i, c] + shift[group[i]], bar[i], latent[i, c] > bar[i])


@inline
def _stretch(
    rng: Table, regression: _Regression, fit: Table, means: Table, beta: Table, latent: Table
) -> None:
    """Metropolis steps that scale all coefficients by one factor, with the residuals fixed.

    Steep coefficients fix where clusters meet far better than how sharply, and moves along one
    direction at a time are slow to change that.
    """
    last, squares = latent.shape[1], floats(0.0)
    for c in range(last):
        _means(regression.rows, beta[c], means[c])
        for j in range(beta.shape[1]):
            squares = fma(beta[c, j] * precision_of(regression.prior, j), beta[c, j], squares)
    scale, log_scale, log_density = floats(1.0), floats(0.0), doubles(0.0)
    for step in _STRETCHES:
        log_tried = log_scale + normal(rng) * step
        tried = exp(log_tried)
        density = doubles(log_tried * (last * beta.shape[1]))
        density -= tried * tried * squares * 0.5
        for i in range(len(latent)):
            height, own = floats(0.0), fit[i, last]
            for c in range(last):
                value = fma(tried - 1.0, means[c, regression.group[i]], latent[i, c])
                height, own = maximum(value, height), where(value > height, fit[i, c], own)
            density += own
        accepted = (log_uniform(rng) < density - log_density) | (tried == scale)
        scale, log_scale = where(accepted, tried, scale), where(accepted, log_tried, log_scale)
        log_density = where(accepted, density, log_density)
    for c in range(last):
        for j in range(beta.shape[1]):
            beta[c, j] *= scale
        for i in range(len(latent)):
            latent[i, c] = fma(scale - 1.0, means[c, regression.group[i]], latent[i, c])


@Kernel
def update_probit(
    rng: Table,
    regression: _Regression,
    fit: Table,
    scratch: _Scratch,
    beta: Table,
    latent: Table,
    labels: Table,
    slides: int,
    turn: int,
) -> None:
    """Update W and beta, cluster by cluster, given `fit` = log Pr(x_i | k); read off the labels."""
    last = latent.shape[1]
    for c in range(last):
        _means(regression.rows, beta[c], scratch.by_group[0])
        _draw_latent(rng, c, regression.group, fit, scratch, latent)
        _draw_coefficients(rng, c, regression, scratch, latent, beta[c])
        _slide(rng, c, regression, scratch, latent, beta[c], turn * slides, slides)
    _stretch(rng, regression, fit, scratch.means, beta, latent)
    for i in range(len(latent)):
        height, label = floats(0.0), floats(last)
        for c in range(last):
            label = where(latent[i, c] > height, c, label)
            height = maximum(latent[i, c], height)
        labels[i] = label

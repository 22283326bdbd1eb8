"""The kernels that update alpha, under each of its priors."""

import numpy as np

from popdask.lanes.arrays import Table, Vector
from popdask.lanes.kernel import Kernel, inline
from popdask.lanes.maths import exp, log, log_gamma_peak
from popdask.lanes.vector import doubles, floats, fma, maximum, minimum, sqrt, where
from popdask.models.priors.alpha_likelihood import Groups, compare, largest, log_sum, tally_groups
from popdask.models.priors.covariates import Normals, precision_of
from popdask.models.problem import LARGEST_LOG_ALPHA
from popdask.models.runtime.metropolis import GammaPrior, accept, adapted, jump


@inline
def _log_gamma_density(r: Vector, g: Vector, log_g: Vector, log_alpha: Table, c: int) -> Vector:
    """Of one cluster's local log alphas under Gamma(r g, r), if log g were `log_g`.

    It is taken about its peak, so that it does not cancel when r g is large.
    """
    fall = doubles(0.0)
    for group in range(len(log_alpha)):
        offset = log_alpha[group, c] - log_g
        fall += offset - (exp(offset) - 1.0)
    return fall * (r * g) + log_gamma_peak(r * g) * len(log_alpha)


@Kernel
def shift_overall(
    rng: Table,
    groups: Groups,
    r: Table,
    prior: GammaPrior,
    log_g: Table,
    g: Table,
    log_alpha: Table,
    steps: Table,
    proposal: Table,
    adaptation: float,
) -> None:
    """Metropolis steps that scale a cluster's overall alpha and all its local ones by one factor.

    A large r ties them together, so that neither can move alone. `groups` must be tallied.
    """
    for c in range(len(g)):
        change = jump(rng) * steps[c]
        new, top = exp(log_g[c] + change), floats(-1e38)
        ratio = _log_gamma_density(r[c], new, log_g[c], log_alpha, c) + change
        ratio -= _log_gamma_density(r[c], g[c], log_g[c], log_alpha, c)
        for group in range(len(log_alpha)):
            for other in range(len(g)):
                proposal[other] = log_alpha[group, other]
            proposal[c] += change
            top = maximum(top, proposal[c])
            ratio += compare(groups, group, proposal, log_alpha[group], c, c + 1)
        inside = (log_g[c] + change > prior.log_low) & (log_g[c] + change < prior.log_high)
        accepted = accept(rng, floats(ratio)) & inside & (top < LARGEST_LOG_ALPHA)
        steps[c] = adapted(steps[c], accepted, adaptation)
        change = where(accepted, change, 0.0)
        log_g[c], g[c] = log_g[c] + change, where(accepted, new, g[c])
        for group in range(len(log_alpha)):
            log_alpha[group, c] += change


@Kernel
def update_alphas(
    rng: Table,
    groups: Groups,
    means: Table,
    rates: Table,
    log_high: float,
    sum_power: float,
    shared: bool,
    log_alpha: Table,
    steps: Table,
    proposal: Table,
    together: bool,
    adaptation: float,
) -> None:
    """Metropolis steps on log alpha, a priori Gamma(shape means * rates, rates) up to a bound.

    That prior is multiplied by the alphas' sum to the power `sum_power`. A group's alphas move one
    at a time, then perhaps `together` by one factor. If `shared` they are one parameter, whose
    prior counts once. A step is scaled by how many individuals use the cluster: an unused alpha
    wanders over its whole prior, which may span hundreds of log units.
    """
    k = len(proposal)
    tally_groups(groups)
    for group in range(len(log_alpha)):
        current = log_alpha[group]
        for move in range(k if shared else 0, k + 1 if together else k):
            first, last = (0, k) if move == k else (move, move + 1)
            known = floats(0.0)
            for c in range(first, last):
                known += fma(means[c], rates[c], groups.above[group, c, 0])
            change = steps[group, move] * sqrt(known + 1.0) / known * 2.0 * jump(rng)
            for c in range(k):
                proposal[c] = current[c] + change if first <= c < last else current[c]
            ratio = (log_sum(proposal) - log_sum(current)) * sum_power
            for c in range(first, first + 1 if shared else last):
                growth = exp(proposal[c]) - exp(current[c])
                ratio = fma(means[c] * change - growth, rates[c], ratio)
            ratio += floats(compare(groups, group, proposal, current, first, last))
            accepted = accept(rng, ratio) & (largest(proposal) < log_high)
            steps[group, move] = adapted(steps[group, move], accepted, adaptation)
            for c in range(first, last):
                current[c] = where(accepted, proposal[c], current[c])


@Kernel
def update_coefficients(
    rng: Table,
    groups: Groups,
    design: np.ndarray,
    directions: np.ndarray,
    prior: Normals,
    beta: Table,
    log_alpha: Table,
    steps: Table,
    proposal: Table,
    turn: int,
    adaptation: float,
) -> None:
    """Metropolis steps on beta along one direction: for each cluster, then for all together."""
    k, direction = beta.shape[1], directions[turn]
    tally_groups(groups)
    for move in range(k + 1):
        first, last = (0, k) if move == k else (move, move + 1)
        change, ratio = jump(rng) * steps[turn, move] * 3.0, doubles(0.0)
        for c in range(first, last):
            for j in range(len(beta)):
                shift = change * direction[j]
                ratio -= shift * fma(shift, 0.5, beta[j, c]) * precision_of(prior, j)
        for group in range(len(log_alpha)):
            for c in range(k):
                value = log_alpha[group, c]
                if first <= c < last:
                    value = floats(0.0)
                    for j in range(len(beta)):
                        value = fma(fma(change, direction[j], beta[j, c]), design[group, j], value)
                proposal[group, c] = minimum(value, LARGEST_LOG_ALPHA)
            ratio += compare(groups, group, proposal[group], log_alpha[group], first, last)
        accepted = accept(rng, floats(ratio))
        steps[turn, move] = adapted(steps[turn, move], accepted, adaptation)
        for c in range(first, last):
            for j in range(len(beta)):
                beta[j, c] = where(accepted, fma(change, direction[j], beta[j, c]), beta[j, c])
            for group in range(len(log_alpha)):
                log_alpha[group, c] = where(accepted, proposal[group, c], log_alpha[group, c])


@Kernel
def compare_scaled(
    groups: Groups,
    design: np.ndarray,
    fixed: int,
    beta: Table,
    new: Table,
    old: Table,
    log_alpha: Table,
    proposal: Table,
    out: Table,
) -> None:
    """Write the counts' log-likelihood ratio, were the smooth surface scaled by `new` / `old`.

    `proposal` gets the log alphas that this would give. `groups` must be tallied.
    """
    k, factor, ratio = beta.shape[1], new[0] / old[0], doubles(0.0)
    for group in range(len(log_alpha)):
        for c in range(k):
            value = floats(0.0)
            for j in range(len(beta)):
                value = fma(
                    beta[j, c] if j < fixed else beta[j, c] * factor, design[group, j], value
                )
            proposal[group, c] = minimum(value, LARGEST_LOG_ALPHA)
        ratio += compare(groups, group, proposal[group], log_alpha[group], 0, k)
    out[0] = ratio


@Kernel
def compare_gammas(
    new_r: Table, new_g: Table, old_r: Table, old_g: Table, log_alpha: Table, out: Table
) -> None:
    """Write each cluster's log ratio of the local alphas' Gamma(r g, r) densities."""
    for c in range(len(out)):
        out[c] = _log_gamma_density(new_r[c], new_g[c], log(new_g[c]), log_alpha, c)
        out[c] -= _log_gamma_density(old_r[c], old_g[c], log(old_g[c]), log_alpha, c)


@Kernel
def exponentiate(log_alpha: Table, alpha: Table) -> None:
    """A group whose alphas are all tiny is scaled up: only their ratios affect its draws of q."""
    for group in range(len(alpha)):
        lift = minimum(largest(log_alpha[group]) + 20.0, 0.0)
        for c in range(alpha.shape[1]):
            alpha[group, c] = exp(log_alpha[group, c] - lift)

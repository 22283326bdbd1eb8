"""Simulated truth, recovered by the real sampler and reducers."""

import numpy as np
import pack_fits
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from scipy.optimize import linear_sum_assignment

from popdask import simulate
from popdask.data.samples.design import Design
from popdask.reducers.prediction.coefficients import coefficients
from popdask.reducers.prediction.membership import correlate, predict
from popdask.simulate.simulation import assemble

pytestmark = pytest.mark.slow


def clear_genotypes(rng, labels, k, columns, loci=12):
    frequencies = rng.dirichlet(np.ones(6), size=(k, loci))
    return assemble(rng, np.eye(k)[labels], frequencies, columns).genotypes


def test_intervals_cover_coefficients_that_were_drawn_from_the_prior():
    """Data sets are kept by their labels alone, which the genotypes settle, so this is exact."""
    rng, shares, missed = np.random.default_rng(0), [], 0
    while len(shares) < 400:
        columns = {"x": rng.normal(50, 10, 60).round(2), "habitat": np.tile(["wet", "dry"], 30)}
        table = pd.DataFrame(columns).astype(str)
        design = Design.fit("x + habitat", table)
        beta = rng.normal(0, 2.5, (3, 2))
        labels = np.pad(rng.normal(design.matrix(table) @ beta), ((0, 0), (0, 1))).argmax(1)
        if np.bincount(labels, minlength=3).min() < 8:
            continue
        genotypes = clear_genotypes(rng, labels, 3, columns)
        problem = pack_fits.problem(genotypes, "x + habitat", burnin=200, seed=len(shares))
        solution = pack_fits.fit(problem, 3).major
        match = linear_sum_assignment(np.eye(3)[labels].T @ solution.q.values, maximize=True)[1] + 1
        # Each chain takes its reference by chance, and now and then all 16 miss the true one.
        if match[2] not in solution.draw_order.values.argmax(-1) + 1:
            missed += 1
            continue
        found = coefficients(problem, solution, int(match[2])).table(0.9).loc[match[:2]]
        truth = design.to_user_scale(beta.T).ravel()
        shares.append(((found["low"] < truth) & (truth < found["high"])).mean())
    error = stats.sem(shares)
    print(f"coverage {np.mean(shares):.3f} +- {error:.3f}, {missed} without the true reference")
    assert missed <= 0.05 * len(shares)
    assert abs(np.mean(shares) - 0.9) < 3 * error


def test_the_chain_mixes_when_a_factor_separates_the_clusters():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 100)
    genotypes = clear_genotypes(rng, labels, 2, {"side": np.array(["a", "b"])[labels]}, loci=30)
    problem = pack_fits.problem(genotypes, "side", pin="side=b", sweeps=1000, draws=200)
    fit = pack_fits.fit(problem, 2)
    assert len(fit.modes) == 1
    # The mean of level a, against quadrature over the two levels' means.
    draws = fit.group["beta"].values[..., 0] @ problem.design.matrix(genotypes.samples)[0]
    grid = np.linspace(0, 20, 801)
    rows = problem.design.matrix(genotypes.samples)[[0, -1]]
    prior = stats.multivariate_normal(cov=2.5**2 * rows @ rows.T)
    separated = stats.norm.cdf(grid) ** 100
    weights = separated * (
        prior.pdf(np.dstack(np.meshgrid(grid, -grid, indexing="ij"))) @ separated
    )
    exact = np.average(grid, weights=weights)
    effective = array_stats.ess(draws, method="mean")
    print(f"mean {draws.mean():.3f}, exact {exact:.3f}, ESS {effective:.0f} of {draws.size}")
    assert effective > draws.size / 10
    assert array_stats.rhat(draws) < 1.05
    assert abs(draws.mean() - exact) < 4 * draws.std() / np.sqrt(effective)


def test_genotypes_overrule_covariates_that_disagree():
    """The covariates give the strays a chance under 1 in 10,000, where rejection would stall."""
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 600)
    labels, strays = (x > 0).astype(int), [0, 599]
    labels[strays] = 1 - labels[strays]
    genotypes = clear_genotypes(rng, labels, 2, {"x": x}, loci=60)
    # A steep slope takes tens of sweeps to forget its value, so R-hat needs longer chains here.
    problem = pack_fits.problem(genotypes, "x", sweeps=3000, draws=100)
    fit = pack_fits.fit(problem, 2)
    q = fit.major.q.values
    assert len(fit.modes) == 1 and simulate.misclassification(np.eye(2)[labels], q) == 0
    chance = (predict(problem, fit.major, problem.genotypes.samples) * q).sum(1)[strays]
    print(f"the strays' chances are {chance}")
    assert chance.max() < 1e-4 and q[strays].max(1).min() > 0.999
    slopes = abs(fit.group["beta"].values[:, :, 1, 0])
    grid = np.linspace(1, 6, 201)
    sides = np.where(labels, 1, -1) * (
        np.linspace(-0.6, 0.6, 25)[:, None, None] + grid[:, None] * x / x.std()
    )
    weights = np.exp(stats.norm.logcdf(sides).sum(-1)).sum(0) * stats.norm.pdf(grid, 0, 2.5)
    exact, effective = np.average(grid, weights=weights), array_stats.ess(slopes, method="mean")
    print(f"slope {slopes.mean():.3f}, exact {exact:.3f}, ESS {effective:.0f}")
    assert array_stats.rhat(slopes) < 1.1
    assert abs(slopes.mean() - exact) < 4 * slopes.std() / np.sqrt(effective)


def measures(design, k, formulas, sets=6):
    """For each formula and data set: misclassification and the two criteria."""
    rows = {}
    for seed in range(sets):
        truth = design(seed=seed)
        for name, formula in formulas.items():
            problem = pack_fits.problem(truth.genotypes, formula, sweeps=200, draws=20, seed=seed)
            solution = pack_fits.fit(problem, k).major
            predicted = predict(problem, solution, truth.genotypes.samples)
            rows[name, seed] = {
                "wrong": simulate.misclassification(truth.q, solution.q),
                "correlation": correlate(solution.q.values, predicted).correlation,
                "score": pack_fits.score(problem, k).value,
            }
    table = pd.DataFrame(rows).T
    print(table.groupby(level=0, sort=False).mean().round(3))
    return table * [-1, 1, 1]


def assert_better(table, first, second):
    gain = table.loc[second] - table.loc[first]
    assert (gain.mean() > 2 * gain.sem()).all(), gain


def assert_level(table, none, true, extra):
    """What the extra covariate changes is lost in the noise, or is a tenth of the true ones'."""
    change, gain = table.loc[extra] - table.loc[true], table.loc[true] - table.loc[none]
    assert (change.mean().abs() < np.maximum(3 * change.sem(), gain.mean() / 10)).all(), change


def test_latitude_helps_and_longitude_does_nothing():
    formulas = {
        "none": "1",
        "false": "longitude",
        "true": "latitude",
        "both": "latitude + longitude",
    }
    table = measures(simulate.latitude, 3, formulas)
    assert_better(table, "none", "true")
    assert_better(table, "false", "true")
    assert_level(table, "none", "true", "both")


def test_the_true_languages_beat_merged_ones_and_equal_split_ones():
    formulas = {"none": "1", "latitude": "latitude"} | {
        name: f"latitude + {name}" for name in ("language3", "language", "language7")
    }
    table = measures(simulate.languages, 3, formulas)
    for worse in ("none", "latitude", "language3"):
        assert_better(table, worse, "language")
    assert_level(table, "none", "language", "language7")


def test_five_islands_need_both_coordinates_and_no_noise():
    both = "latitude + longitude"
    formulas = {"none": "1", "one": "latitude", "both": both, "noise": f"{both} + noise"}
    table = measures(simulate.islands, 5, formulas)
    assert_better(table, "none", "one")
    assert_better(table, "one", "both")
    assert_level(table, "none", "both", "noise")


def test_a_cline_is_recovered_better_with_its_covariate():
    errors = []
    for seed in range(8):
        truth = simulate.cline(loci=15, seed=seed)
        with_x = pack_fits.problem(truth.genotypes, "x", model="pops-admixture", burnin=600)
        plain = pack_fits.problem(truth.genotypes, burnin=600)
        shares = [pack_fits.fit(problem, 2).major.q.values[:, :1] for problem in (plain, with_x)]
        errors.append([np.sqrt(((q - truth.q) ** 2).mean(0)).min() for q in shares])
    print("root mean square error, plain and with x:", np.mean(errors, axis=0).round(3))
    gain = -np.diff(errors).ravel()
    assert gain.mean() > 3 * stats.sem(gain)

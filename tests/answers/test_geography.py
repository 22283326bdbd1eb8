"""The default run tells a gradient from clusters, and a smooth prior sharpens weak data."""

import numpy as np
import pytest
from drifted import alleles, drifted, genotypes_of

from popdask.reducers.model_fit.pattern import main_pattern
from popdask.simulate import similarity

pytestmark = pytest.mark.slow


def test_stepping_stones_are_a_gradient(default, answers):
    results = default(answers / "gradient.csv")
    assert results.as_dict()["pattern"] == "gradient" and "K =" not in results.verdict().headline
    assert "isolation by distance" in results.methods()


def test_a_barrier_is_placed(default, answers):
    results = default(answers / "gradient_and_barrier.csv")
    assert results.as_dict()["pattern"] == "clusters and gradient"
    group, _ = main_pattern(results.analysis).groups
    side = results.q().values[:, np.subtract(group, 1)].sum(1) > 0.5
    assert abs((side == (results.store.samples["x"].astype(float) > 55)).mean() - 0.5) > 0.45


def cline(rng, loci=300):
    """150 individuals, each at a place of its own, whose frequencies wander along a line."""
    steps = rng.normal(0, 0.12, (150, loci)).cumsum(0)
    chance = 1 / (1 + np.exp(steps.mean(0) - steps))
    return (rng.random((150, loci, 2)) < chance[..., None]).astype(int)


def test_individuals_across_the_date_line_are_a_gradient(default):
    rng = np.random.default_rng(1)
    values, east = cline(rng), (np.linspace(170, 190, 150) + 180) % 360 - 180
    results = default(
        genotypes_of(values, longitude=east, latitude=rng.uniform(60, 61, 150)), k="1-3"
    )
    assert results.as_dict()["pattern"] == "gradient"
    assert 1000 < results.plot.distance().axes[0].get_xlim()[1] < 1300


def test_without_coordinates_a_cline_asks_for_them(default):
    values = cline(np.random.default_rng(1))
    results = default(genotypes_of(values, population=np.arange(150) // 10), k="1-3")
    assert "longitude and latitude" in repr(results.verdict())


@pytest.mark.parametrize(("k", "name"), [(1, "none"), (3, "clusters")])
def test_islands_are_no_gradient(default, k, name):
    rng = np.random.default_rng(1)
    root = rng.dirichlet(np.ones(8), 20)
    values = np.concatenate([alleles(rng, drifted(rng, root, 0.08), 120 // k) for _ in range(k)])
    data = genotypes_of(values, x=np.arange(120) // 10, y=np.arange(120) // 10 % 2)
    assert default(data).as_dict()["pattern"] == name


@pytest.mark.parametrize("model", ["pops", "pops-admixture"])
def test_a_smooth_prior_helps_only_where_places_matter(default, model):
    rng = np.random.default_rng(1)
    root, places = rng.dirichlet(np.ones(8), 12), rng.uniform(-1, 1, (200, 2))
    truth = np.eye(2)[(places[:, 0] > 0.4 * np.sin(3 * places[:, 1])).astype(int)]
    first, second = (alleles(rng, drifted(rng, root, 0.025), 200) for _ in range(2))
    values = np.where(truth[:, :1, None], first, second)

    def error(x, y, **options):
        return 1 - similarity(
            truth, default(genotypes_of(values, x=x, y=y), k=2, **options).q().values
        )

    smooth = {"model": model, "covariates": "smooth(x, y)"}
    plain = error(*places.T)
    assert error(*places.T, **smooth) < plain / 2
    assert error(*rng.permutation(places).T, **smooth) < plain + 0.05

"""Each design against its definition. Tolerances are four standard errors."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

import popdask
from popdask import simulate
from popdask.errors import PopdaskError, SettingError
from popdask.settings.simulation import DESIGNS


def assert_mean(values, expected):
    values = np.asarray(values, float)
    error = values.std(axis=0) / np.sqrt(len(values))
    assert (np.abs(values.mean(axis=0) - expected) <= 4 * error).all()


def allele_values(genotypes):
    names = np.append(genotypes.allele_names.astype(int), -9)
    index = genotypes.calls + genotypes.allele_offsets[:-1, None]
    return names[np.where(genotypes.calls < 0, -1, index)]


def numbers(simulation, column):
    return simulation.genotypes.samples[column].to_numpy(float)


@pytest.mark.parametrize("design", DESIGNS)
def test_recorded_settings_give_the_same_data_again(design):
    first = simulate.by_name(design)
    again = simulate.by_name(**first.settings)
    assert np.array_equal(first.genotypes.calls, again.genotypes.calls)
    assert first.genotypes.samples.equals(again.genotypes.samples)
    assert np.allclose(first.q.sum(axis=1), 1)
    assert first.allele_frequency.shape == (first.genotypes.num_alleles, first.q.shape[1])
    assert simulate.by_name(design).settings["seed"] != first.settings["seed"]


@pytest.mark.parametrize("design", DESIGNS)
def test_written_files_read_back(design, tmp_path):
    made = simulate.by_name(design, missing=0.05, seed=1)
    data, samples, truth = made.write(tmp_path / "sim.str")
    read = popdask.read(data, samples=samples)
    assert np.array_equal(allele_values(read), allele_values(made.genotypes))
    assert list(read.ids) == list(made.genotypes.ids)
    for column in made.genotypes.samples:
        assert list(read.samples[column]) == list(made.genotypes.samples[column])
    assert np.allclose(pd.read_csv(truth, index_col="id"), made.q, atol=1e-6)
    if design == "linked":
        assert np.allclose(read.map_distances, made.genotypes.map_distances)


@pytest.mark.parametrize("ploidy", [1, 4])
def test_alleles_follow_ancestry_and_frequencies(ploidy):
    made = simulate.populations(
        individuals=3000, loci=3, alleles=4, fst=0.3, admixture=0.5, ploidy=ploidy, seed=1
    )
    genotypes = made.genotypes
    index = genotypes.calls + genotypes.allele_offsets[:-1, None]
    shares = (index[..., None] == np.arange(genotypes.num_alleles)).sum(axis=(1, 2)) / ploidy
    expected = made.q @ made.allele_frequency.T
    surplus = made.q.T @ (shares - expected)
    assert (np.abs(surplus) < 4 * np.sqrt(made.q.T**2 @ (expected * (1 - expected)) / ploidy)).all()


@pytest.mark.parametrize(("design", "branches"), [("two-populations", 1), ("five-populations", 2)])
def test_drift_is_f_on_each_branch(design, branches):
    """E (p1 - p2)^2 is F E p(1 - p) a branch, and E p(1 - p) = 0.64 / (1.6 x 2.6)."""
    made = simulate.by_name(design, individuals=20, loci=20_000, fst=0.1, seed=2)
    first = made.allele_frequency[made.genotypes.allele_offsets[:-1]]
    assert_mean((first[:, 0] - first[:, 1]) ** 2, branches * 0.1 * 0.64 / (1.6 * 2.6))


def test_no_drift_means_one_population():
    frequency = simulate.five_populations(fst=0, seed=1).allele_frequency
    assert (frequency == frequency[:, :1]).all()


def test_missing_genotypes_are_whole():
    lost = simulate.populations(missing=0.2, seed=1).genotypes.calls < 0
    assert (lost[..., 0] == lost[..., 1]).all()
    assert_mean(lost[..., 0].ravel(), 0.2)


def test_four_locations_have_the_papers_ancestry():
    made = simulate.four_locations(individuals=4000, loci=1, seed=1)
    for location, alpha in enumerate([(10, 0.5, 0.5), (0.5, 10, 0.5), (0.5, 0.5, 10), (0.5,) * 3]):
        here = numbers(made, "population") == location + 1
        assert_mean(here, 0.25)
        assert_mean(made.q[here], np.divide(alpha, sum(alpha)))


def test_four_locations_have_independent_frequencies_at_the_papers_fst():
    made = simulate.four_locations(loci=5000, seed=1)
    p1, p2, _ = made.allele_frequency[made.genotypes.allele_offsets[:-1]].T
    assert_mean((p1 - 0.5) * (p2 - 0.5), 0)
    assert_mean((p1 - p2) ** 2 - 0.2 * (p1 * (1 - p2) + p2 * (1 - p1)), 0)


def test_many_locations_are_each_mostly_one_cluster():
    made = simulate.many_locations(individuals=5000, seed=1)
    location = numbers(made, "population")
    main = pd.DataFrame(made.q).groupby(location).transform("mean").to_numpy().argmax(axis=1)
    assert len(set(location)) == 25
    assert np.diff(made.genotypes.allele_offsets).max() == 4
    assert_mean(made.q[np.arange(5000), main], 1 / 1.04)


@pytest.mark.parametrize("share", [0.4, 1])
def test_relocation_changes_only_the_locations(share):
    plain, moved = (
        simulate.five_populations(individuals=3000, loci=5, relocated=f, seed=1) for f in (0, share)
    )
    assert np.array_equal(plain.genotypes.calls, moved.genotypes.calls)
    assert_mean(numbers(moved, "location") != numbers(plain, "population"), share * 4 / 5)


@pytest.mark.parametrize("design", ["latitude", "languages"])
def test_the_reference_cluster_has_its_probit_chance(design):
    made = simulate.by_name(design, individuals=20_000, loci=1, seed=1)
    table = made.genotypes.samples
    mean = made.beta.loc["intercept"].to_numpy() + np.outer(
        numbers(made, "latitude"), made.beta.loc["latitude"]
    )
    if design == "languages":
        mean += made.beta.loc["language[" + table["language"] + "]"].to_numpy()
        assert table.filter(like="language").nunique().tolist() == [5, 7, 3]
        assert (made.beta.filter(like="language", axis=0).sum() == 0).all()
    assert_mean(made.q[:, 2] - ndtr(-mean).prod(axis=1), 0)
    assert made.q.mean(axis=0).min() > 0.15


def test_islands_lie_on_a_ring():
    made = simulate.islands(seed=1)
    assert made.q.sum(axis=0).tolist() == [100] * 5
    place = numbers(made, "longitude") + 1j * numbers(made, "latitude")
    turned = place * np.exp(-2j * np.pi * made.q.argmax(axis=1) / 5)
    assert_mean(np.column_stack([turned.real, turned.imag]), [3, 0])


def test_a_cline_is_logistic_with_the_given_width():
    made = simulate.cline(individuals=5000, loci=1, width=0.4, seed=1)
    x = numbers(made, "x")
    for stretch in np.array_split(made.q[:, 1] - expit(4 * (x - 0.5) / 0.4), 5):
        assert_mean(stretch, 0)
    steps = simulate.cline(k=4, width=0.001, seed=1)
    assert (steps.q.argmax(axis=1) == (4 * numbers(steps, "x")).astype(int)).mean() > 0.98


def test_linked_ancestry_breaks_at_the_given_rate():
    made = simulate.linked(individuals=400, generations=10, phased=True, seed=1)
    distances = made.genotypes.map_distances
    assert np.flatnonzero(distances < 0).tolist() == [0, 50, 100, 150]
    breaks = np.where(distances < 0, 1, 1 - np.exp(-0.1 * distances))[1:].sum()
    switches = (np.diff(made.origins, axis=1) != 0).sum(axis=1).mean(axis=1)
    assert_mean(switches - breaks * (1 - (made.q**2).sum(axis=1)), 0)
    unphased = simulate.linked(individuals=400, generations=10, seed=1)
    assert np.array_equal(np.sort(unphased.origins), np.sort(made.origins))
    assert not np.array_equal(unphased.origins, made.origins)


@pytest.mark.parametrize(
    ("design", "options", "words"),
    [
        ("island", {}, "Did you mean islands"),
        ("latitude", {"fst": 0.1}, "has no --fst"),
        ("populations", {"fst": 1}, "at most"),
        ("populations", {"individuals": 2}, "at least 3 individuals"),
        ("populations", {"individuals": 10**6, "loci": 10**6}, "Lower --individuals"),
        ("linked", {"loci": 2}, "chromosomes"),
    ],
)
def test_bad_settings_are_refused(design, options, words):
    with pytest.raises(SettingError, match=words):
        simulate.by_name(design, **options)


def test_one_existing_file_stops_all_three(tmp_path):
    (tmp_path / "sim.true_q.csv").write_text("mine")
    with pytest.raises(PopdaskError, match="exists"):
        simulate.populations(seed=1).write(tmp_path / "sim.str")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_command_prints_what_would_repeat_it(cli, tmp_path):
    shown = cli("simulate", "linked", "--phased", "-o", tmp_path / "a.str").stdout
    words = shown.splitlines()[0].split()[1:]
    cli("simulate", *words, "-o", tmp_path / "b.str")
    assert (tmp_path / "a.str").read_text() == (tmp_path / "b.str").read_text()
    assert "--overwrite" in cli("simulate", "cline", "-o", tmp_path / "a.str", status=1).stderr

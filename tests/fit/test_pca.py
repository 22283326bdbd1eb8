import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import popdask
from popdask.data.encoding import encode
from popdask.errors import InputError, PopdaskError
from popdask.output.verdict.model_fit import describe_pca
from popdask.reducers.model_fit.tracy_widom import upper_tail
from popdask.simulate import misclassification, populations

# Debian's /usr/bin/smartpca is a wrapper that takes other arguments.
SMARTPCA = Path(os.environ.get("POPDASK_SMARTPCA", "/usr/lib/eigensoft/smartpca"))


def smartpca(genotypes, normalise, folder):
    """Eigenvalues, eigenvectors and the Tracy-Widom table; a microsatellite allele is a marker."""
    markers = [
        np.where(calls[:, 0] < 0, 9, (calls == allele).sum(axis=1))
        for calls in genotypes.calls.swapaxes(0, 1)
        for allele in range(1 if normalise else calls.max() + 1)
    ]
    np.savetxt(folder / "a.geno", markers, fmt="%d", delimiter="")
    (folder / "a.snp").write_text("".join(f"m{i} 1 0 {i + 1} A C\n" for i in range(len(markers))))
    (folder / "a.ind").write_text("".join(f"{name} U all\n" for name in genotypes.ids))
    (folder / "par").write_text(
        "genotypename: a.geno\nsnpname: a.snp\nindivname: a.ind\nevecoutname: a.evec\n"
        "evaloutname: a.eval\nnumoutlieriter: 0\nlsqproject: NO\nnumthreads: 1\n"
        f"usenorm: {'YES' if normalise else 'NO'}\n"
    )
    log = subprocess.check_output([SMARTPCA, "-p", "par"], cwd=folder, text=True)
    rows = log.split("effect. n\n")[1].splitlines()[:10]
    vectors = np.loadtxt(folder / "a.evec", usecols=range(1, 11))
    return np.loadtxt(folder / "a.eval"), vectors, np.loadtxt(rows, usecols=(3, 4))


@pytest.mark.skipif(not SMARTPCA.exists(), reason="needs eigensoft's smartpca")
@pytest.mark.parametrize(
    ("individuals", "loci", "alleles", "missing"),
    [(60, 300, 2, 0), (60, 300, 2, 0.1), (200, 50, 2, 0), (150, 10, 6, 0.05), (50, 40, 10, 0)],
)
def test_agrees_with_smartpca(individuals, loci, alleles, missing, tmp_path):
    genotypes = populations(
        individuals=individuals, loci=loci, alleles=alleles, missing=missing, fst=0.08, seed=1
    ).genotypes
    values, vectors, tests = smartpca(genotypes, alleles == 2, tmp_path)
    ours = popdask.pca(genotypes)
    assert ours.normalised == (alleles == 2)
    assert np.allclose(ours.components["eigenvalue"], values[:10], atol=1e-4)
    assert np.allclose(ours.components["tracy_widom"], tests[:, 0], atol=2e-3)
    # smartpca interpolates a table, and approximates beyond its end.
    tabled = tests[:, 0] < 6
    assert np.allclose(ours.components["p_value"][tabled], tests[tabled, 1], rtol=0.02)
    if not missing:  # with missing data smartpca re-estimates each individual's scores
        unit = ours.scores / np.sqrt(ours.components["eigenvalue"])
        assert np.allclose(unit * np.sign((unit * vectors).sum()), vectors, atol=2e-4)


def test_the_tracy_widom_law_describes_random_matrices():
    rng = np.random.default_rng(1)
    centre = 2 * np.sqrt(59.5)
    largest = np.linalg.svd(rng.normal(size=(2000, 60, 60)), compute_uv=False)[:, 0] ** 2
    statistics = (largest - centre**2) / (centre * (2 / np.sqrt(59.5)) ** (1 / 3))
    for point in (-3, -1, 0, 1):
        low, high = binom.interval(0.9999, 2000, upper_tail(point))
        assert low <= (statistics > point).sum() <= high


@pytest.mark.parametrize("statistic", [15, 40])
def test_the_far_tail_keeps_its_precision(statistic):
    leading_term = np.exp(-2 / 3 * statistic**1.5) / (4 * np.sqrt(np.pi) * statistic**0.75)
    assert upper_tail(statistic) / leading_term == pytest.approx(1, abs=statistic**-1.5)


@pytest.mark.parametrize(("loci", "alleles", "ploidy"), [(300, 2, 2), (20, 10, 2), (200, 3, 4)])
def test_clear_clusters_are_counted_and_found(loci, alleles, ploidy):
    made = populations(
        loci=loci, alleles=alleles, ploidy=ploidy, k=4, fst=0.2, missing=0.05, seed=1
    )
    result = popdask.pca(made.genotypes)
    assert result.k == 4
    assert misclassification(made.q, result.q) == 0
    assert popdask.pca(made.genotypes, k=2, components=1).clusters.nunique() == 2


@pytest.mark.slow
@pytest.mark.parametrize(("loci", "alleles"), [(100, 2), (10, 10)])
def test_one_population_is_seldom_split(loci, alleles):
    data = [populations(loci=loci, alleles=alleles, k=1, seed=s).genotypes for s in range(60)]
    allowed = binom.ppf(0.999, 60, 0.05)
    assert sum(popdask.pca(genotypes).k > 1 for genotypes in data) <= allowed
    if alleles > 2:  # why the shuffles are there
        assert sum(popdask.pca(genotypes, shuffles=0).k > 1 for genotypes in data) > allowed


def test_many_blocks_give_what_one_matrix_does():
    genotypes = populations(individuals=300, loci=16_000, missing=0.1, seed=1).genotypes
    counts = np.ma.masked_less(genotypes.calls, 0).sum(axis=2)
    mean = counts.mean(axis=0)
    scaled = ((counts - mean) / np.ma.sqrt(mean * (2 - mean))).filled(0)
    values = np.linalg.eigvalsh(scaled @ scaled.T)[::-1]
    assert np.allclose(
        popdask.pca(genotypes).components["variance_share"], values[:10] / sum(values)
    )


def test_dominant_bands_are_analysed_as_present_or_absent():
    genotypes = populations(seed=1).genotypes
    bands = genotypes.calls.max(axis=2, keepdims=True)
    nulls = np.zeros(genotypes.num_loci, int)
    dominant = replace(genotypes, calls=bands.repeat(2, axis=2), null_alleles=nulls)
    assert np.allclose(
        popdask.pca(dominant).scores, popdask.pca(replace(genotypes, calls=bands)).scores, atol=1e-5
    )


def test_tiny_and_uniform_data():
    result = popdask.pca(populations(individuals=4, seed=1).genotypes)
    assert (result.k, result.scores.shape) == (1, (4, 3))
    assert "too few" in describe_pca(result)[0]
    for values in (np.ones((5, 3, 2), int), np.tile([1, 2], (5, 3, 1))):
        with pytest.raises(InputError, match="do not differ"):
            popdask.pca(encode(values, values < 0))


def test_five_continents(public_data):
    genotypes = popdask.read(public_data / "papers/hubisz2009_126x377.str")
    result = popdask.pca(genotypes, k=5)
    assert result.significant >= 4
    assert misclassification(pd.get_dummies(genotypes.samples["population"]), result.q) == 0


def test_the_command_writes_a_table_and_a_figure(cli, tmp_path):
    data, _, _ = populations(fst=0.2, seed=1).write(tmp_path / "sim.str")
    shown = cli("pca", data, "-o", tmp_path / "pca.csv", "--figure", tmp_path / "pca.png").stdout
    assert "suggests 3 clusters" in shown
    table = pd.read_csv(tmp_path / "pca.csv")
    assert list(table)[:4] == ["id", "site", "cluster", "PC1"]
    assert table["site"].equals(table["cluster"])
    assert (tmp_path / "pca.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(PopdaskError, match="exists"):
        popdask.pca(data, tmp_path / "pca.csv")
    with pytest.raises(PopdaskError, match="no input file"):
        popdask.pca(data, data, overwrite=True)

"""Importing what CLUMPP, ADMIXTURE, NGSadmix, fastStructure, R and pandas write."""

import numpy as np
import pandas as pd
import pytest
from genotype_files import save

import popdask
from popdask.errors import InputError

IDS, SITES = [f"elm{n}" for n in range(6)], ["Upper Vale"] * 3 + ["Lower"] * 3


def shares(k):
    return np.random.default_rng(k).dirichlet(np.ones(k), 6).round(5)


@pytest.fixture
def load(tmp_path):
    (tmp_path / "runs").mkdir()
    return lambda **options: popdask.import_results(
        tmp_path / "runs", tmp_path / "a.zarr", quiet=True, overwrite=True, **options
    )


def assert_same_q(results, k):
    np.testing.assert_allclose(np.sort(results.q(k=k)), np.sort(shares(k)), atol=1e-4)


def test_clumpp(tmp_path, load):
    rows = [[n + 1, n + 1, "(0)", 1 + n // 3, ":", *q] for n, q in enumerate(shares(3))]
    save(tmp_path / "runs/ClumppIndFile.output", rows, " ")
    assert_same_q(results := load(), 3)
    assert results.store.samples["population"].tolist() == list("111222")


@pytest.mark.parametrize(
    "options", [{}, {"index": False}, {"sep": ";", "decimal": ","}, {"header": False, "quoting": 1}]
)
@pytest.mark.parametrize("named", [False, True])
def test_q_as_csv(tmp_path, load, options, named):
    frame = pd.DataFrame(shares(2), IDS if named else None)
    frame.to_csv(tmp_path / "runs/q.csv", **options)
    save(tmp_path / "runs/sites.csv", [["id", "site"], *zip(IDS, SITES, strict=True)], ",")
    assert_same_q(results := load(), 2)
    assert (results.store.samples.index.tolist() == IDS) == (named and "index" not in options)


def test_q_among_other_columns(tmp_path, load):
    frame = pd.DataFrame(shares(3)).add_prefix("Cluster").assign(Pop=SITES, Sample=IDS)
    frame.to_csv(tmp_path / "runs/q.csv")
    assert_same_q(results := load(), 3)
    assert results.store.samples["population"].to_dict() == dict(zip(IDS, SITES, strict=True))


def test_labels_and_fam(tmp_path, load):
    save(tmp_path / "runs/a.2.Q", shares(2), " ")
    labels = save(tmp_path / "ind2pop", ([site] for site in SITES))
    assert load(samples=labels).store.samples["population"].tolist() == SITES
    fam = save(
        tmp_path / "a.fam", ([s[0], i, 0, 0, 0, -9] for s, i in zip(SITES, IDS, strict=True))
    )
    assert load(samples=fam).store.samples["population"].to_dict() == dict(
        zip(IDS, "UUULLL", strict=True)
    )
    with pytest.raises(InputError, match="5 rows for 6 individuals"):
        load(samples=save(labels, ([site] for site in SITES[1:])))


@pytest.mark.parametrize(
    ("run", "log", "text"),
    [
        ("a.{k}.Q", "log{k}.out", "Loglikelihood: -9\nCV error (K={k}): 0.5{loss}\nWriting.\n"),
        ("a.{k}.meanQ", "a.{k}.log", "Marginal Likelihood = -0.9{loss}\nTotal time = 1 seconds\n"),
    ],
)
def test_logs_choose_k(tmp_path, load, run, log, text):
    for k in (2, 3, 4):
        save(tmp_path / "runs" / run.format(k=k), shares(k), " ")
        (tmp_path / "runs" / log.format(k=k)).write_text(text.format(k=k, loss=abs(k - 3)))
    results = load()
    assert "best supported number of clusters is K = 3" in repr(results)
    results.report(tmp_path / "report.html")


def test_ngsadmix_logs_give_delta_k(tmp_path, load):
    for k, likelihood in {1: -900, 2: -500, 3: -480, 4: -470}.items():
        for run in (0, 2):
            save(tmp_path / f"runs/k{k}_{run}.qopt", shares(k), " ")
            (tmp_path / f"runs/k{k}_{run}.log").write_text(f"best like={likelihood - run} after 9")
    assert load().criteria()["delta_k"].max() == pytest.approx(380 / np.sqrt(2))

import numpy as np
import pandas as pd
import pytest

from popdask.errors import PopdaskError
from popdask.output.exports.formats import FORMATS
from popdask.settings.results import EXPORT_FORMATS


def test_every_format_is_offered():
    assert (*FORMATS, "structure") == EXPORT_FORMATS


def test_tables_hold_q_by_id_and_by_site(results, cli, tmp_path):
    cli(
        "export",
        results.path,
        "--to",
        "csv",
        "--model",
        "admixture",
        "-k",
        3,
        "-o",
        tmp_path / "out",
    )
    folder = tmp_path / "out" / "admixture"
    q = pd.read_csv(folder / "k3.csv", index_col="id", dtype={"id": str})
    pd.testing.assert_frame_equal(q, results.q("admixture", 3), atol=1e-8)
    by_site = q.groupby(results.store.samples["population"]).mean()
    np.testing.assert_allclose(pd.read_csv(folder / "k3/sites.csv")[list(q)], by_site, atol=1e-6)
    intervals = pd.read_csv(folder / "k3/intervals.csv")
    assert (intervals["cluster_1_low"] <= intervals["cluster_1_high"]).all()
    assert len(pd.read_csv(folder / "k3/chains.csv")) == 16


def test_formulas_stay_text(awkward, tmp_path):
    for path in awkward.export(tmp_path, group="region,site"):
        assert path.suffix == ".xlsx" or not pd.read_csv(path, dtype=str).eq("=1+1").any(axis=None)
    assert pd.read_csv(tmp_path / "admixture/k2.csv")["id"][0] == "'=1+1"
    assert len(pd.read_csv(tmp_path / "admixture/k2/by_region.csv")) == 2


def test_q_files_and_their_map(awkward, tmp_path):
    awkward.export(tmp_path, to="q")
    folder = tmp_path / "admixture"
    files = pd.read_csv(folder / "filemap.txt", sep="\t", names=["run", "k", "path"])
    assert files["run"].is_unique
    assert files["k"].tolist() == np.repeat([2, 3, 4, 5], 6).tolist()
    chains = np.stack([np.loadtxt(folder / path) for path in files.query("k == 3")["path"]])
    np.testing.assert_allclose(chains.sum(-1), 1, atol=1e-7)
    np.testing.assert_allclose(chains.mean(0), awkward.q(k=3), atol=1e-7)
    assert len((folder / "sites.txt").read_text("utf-8").split()) == 60
    assert len(pd.read_csv(folder / "ids.csv")) == 60


def test_nothing_is_replaced_or_half_written(awkward, tmp_path):
    kept = tmp_path / "admixture" / "k4.csv"
    kept.parent.mkdir()
    kept.write_text("mine")
    with pytest.raises(PopdaskError, match="exists already"):
        awkward.export(tmp_path)
    assert sorted(tmp_path.rglob("*")) == [kept.parent, kept]
    assert kept.read_text() == "mine"
    awkward.export(tmp_path, overwrite=True)
    assert kept.read_text("utf-8").startswith("id,cluster_1")
    with pytest.raises(PopdaskError, match="inside the store"):
        awkward.export(awkward.path / "tables")

import numpy as np
import pandas as pd
import pytest
from stores import stamps

import popdask
from popdask.api.subsets import cut_out
from popdask.data.encoding import encode
from popdask.settings.run import RunSettings
from popdask.simulate import misclassification, populations

SHORT = {"burnin": 300, "sweeps": 400, "draws": 20, "seed": 1, "quiet": True}
HYBRID = "<b>hybrid</b>"


@pytest.fixture(scope="module")
def genotypes():
    """Two valleys that share no alleles with a coast of one site, and a hybrid of the two."""
    shape = {"loci": 12, "alleles": 5, "fst": 0.3}
    valleys = populations(individuals=30, k=2, seed=1, **shape).genotypes.calls
    coast = populations(individuals=16, k=1, seed=2, **shape).genotypes.calls + 10
    coast[:, 0] = 10
    hybrid = np.stack([valleys[0, :, 0], coast[0, :, 0]], axis=-1)[None]
    values = np.concatenate([valleys, coast, hybrid])
    ids = [*(f"v{i}" for i in range(46)), HYBRID]
    sites = np.repeat(["east", "west", "coast"], [15, 15, 17])
    table = pd.DataFrame({"population": sites, "height": np.arange(47).astype(str)}, ids)
    return encode(values, values < 0, ids=ids, samples=table)


@pytest.fixture(scope="module")
def parent(genotypes, client, tmp_path_factory):
    path = tmp_path_factory.mktemp("parent") / "all.zarr"
    return popdask.run(genotypes, path, k=2, client=client, **SHORT)


@pytest.fixture(scope="module")
def found(parent, client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inside") / "within"
    return popdask.subcluster(parent.path, folder, k=2, inner_k="1-3", client=client, quiet=True)


def test_it_finds_the_valleys_and_leaves_out_the_hybrid(found):
    table = found.individuals
    assert table.index[~table["member"]].tolist() == [HYBRID]
    valleys, coast = table["cluster"].iloc[[0, 30]]
    assert found.clusters.loc[valleys, ["members", "best_k"]].tolist() == [30, 2]
    assert found.clusters.loc[coast, ["members", "best_k"]].tolist() == [16, 1]
    assert "coast" not in found.results[valleys].store.samples["population"].tolist()
    assert "locus1" not in found.results[coast].store.genotypes.locus_names
    inner = np.eye(2)[table["subcluster"][:30].to_numpy(int) - 1]
    assert misclassification(np.eye(2).repeat(15, axis=0), inner) == 0
    page = found.index.read_text()
    assert HYBRID not in page and "&lt;b&gt;hybrid" in page
    for cluster in (1, 2):
        assert f"cluster_{cluster}.html" in page
        assert found.index.with_name(f"cluster_{cluster}.html").exists()


def test_nothing_is_overwritten_and_an_interrupted_folder_is_continued(parent, found, client):
    folder, options = found.index.parent, {"k": 2, "client": client, "quiet": True}
    before = stamps(folder, "q/c.*")
    assert before
    with pytest.raises(popdask.PopdaskError, match="exists already"):
        popdask.subcluster(parent, folder, inner_k="1-3", **options)
    for name in ("index.html", "clusters.csv", "individuals.csv"):
        (folder / name).unlink()
    with pytest.raises(popdask.PopdaskError, match="already exists"):
        popdask.subcluster(parent, folder, inner_k="1-2", **options)
    again = popdask.subcluster(parent, folder, inner_k="1-3", **options)
    assert again.clusters.equals(found.clusters) and stamps(folder, "q/c.*") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give the K"),
        ({"k": 3}, "not 3"),
        ({"k": 2, "min_individuals": 40}, "No cluster can be analysed"),
        ({"k": 2, "threshold": 80}, "at most 1"),
        ({"k": 2, "alpha": 2}, "keeps the first run's --alpha"),
    ],
)
def test_bad_requests_leave_nothing_behind(parent, tmp_path, options, message):
    with pytest.raises(popdask.PopdaskError, match=message):
        popdask.subcluster(parent, tmp_path / "within", **options)
    assert not list(tmp_path.iterdir())


def test_settings_give_way_to_what_a_cluster_can_support(genotypes):
    settings = RunSettings(
        k="1-12", model="admixture-locprior,pops", covariates={"all": "population + height"},
        pin="population=east", balanced=5, shuffle_locations=True, r=2, seed=1,
    )  # fmt: skip
    coast = np.isin(np.arange(47), range(30, 46))
    inside = cut_out(1, genotypes, coast, settings, 10)
    assert inside.settings == RunSettings(
        k="1-8", model="admixture,pops", covariates={"all": "height"}, location="population", seed=1
    )
    assert len(inside.notes) == 5
    assert cut_out(1, genotypes, coast, settings, 17).settings is None
    assert cut_out(1, genotypes, coast & False, settings, 10).settings is None


def test_the_command_runs_what_it_can(parent, cli, tmp_path):
    arguments = "subcluster", parent.path, "-k", 2, "-o", tmp_path / "within", "--inner-k", "1-2"
    assert "Left out 1 of 47" in cli(*arguments, "--dry-run").stdout
    assert not list(tmp_path.iterdir())
    shown = cli(*arguments, "--min-individuals", 20, "--workers", 1).stdout
    assert "Not analysed. It has fewer than 20 members" in shown
    assert len(list((tmp_path / "within").glob("*.zarr"))) == 1

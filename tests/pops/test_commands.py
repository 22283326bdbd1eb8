"""Prediction, cross-validation and maps from a real store."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import planted
import pytest
from matplotlib.figure import Figure

import popdask
from popdask.errors import PopdaskError
from popdask.output.figures.geography import coastlines
from popdask.output.figures.geography.pies import spread
from popdask.output.figures.plots import PLOTS
from popdask.settings.results import PlotOptions
from popdask.simulate import islands

HABITATS = np.array(["=wet", r"$\dry{$"])


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Three islands on both sides of the date line."""
    genotypes = islands(individuals=90, k=3, fst=0.1, seed=1).genotypes
    east = genotypes.samples["longitude"].astype(float)
    table = genotypes.samples.assign(
        longitude=(east % 360 - 180).round(4).astype(str), habitat=np.tile(HABITATS, 45)
    )
    formulas = {"geo": "trend(longitude, latitude, 1) + habitat", "noise": "noise"}
    with popdask.local_cluster(1) as client:
        return popdask.crossval(
            replace(genotypes, samples=table), tmp_path_factory.mktemp("pops") / "out.zarr",
            k=[1, 3], model="no-admixture,pops,pops-admixture", covariates=formulas, burnin=200,
            sweeps=200, draws=20, seed=1, client=client, quiet=True,
        )  # fmt: skip


def test_cross_validation_ranks_k_and_covariates_within_a_family(results):
    table = results.crossval()
    assert table.index[table["rank"] == 1].tolist() == [("pops-geo", 3), ("pops-admixture-geo", 3)]
    assert np.ptp(table.xs(1, level="k")["validation_score"].filter(regex="^(?!pops-adm)")) < 1e-2
    assert results.choose_k().loc[("pops-geo", "validation_score"), "k"] == 3
    row = results.summary().loc["pops-geo", 3]
    assert row["validation_score"] == table.loc[("pops-geo", 3), "validation_score"]
    assert row["correlation"] == results.sel("pops-geo").correlation().correlation > 0.9
    assert "pops-geo at K = 3 predicts held-out loci best" in repr(results.verdict())
    assert "split of the loci" in results.methods()


def test_unfinished_folds_get_no_score(results, tmp_path):
    path = shutil.copytree(results.path, tmp_path / "out.zarr")
    next((path / "pops-geo/k3/fold_done").glob("c*")).unlink()
    opened = popdask.open(path)
    assert ("pops-geo", 3) not in opened.crossval().index
    assert "has not finished for pops-geo at K = 3" in repr(opened.verdict())


@pytest.mark.parametrize("model", ["pops-geo", "pops-admixture-geo"])
def test_each_islands_centre_is_predicted_to_hold_its_cluster(results, model):
    angle = 2 * np.pi * np.arange(3) / 3
    at = {"longitude": 180 + 3 * np.cos(angle), "latitude": 3 * np.sin(angle), "habitat": "=wet"}
    found = popdask.predict(results.path, at, model=model).filter(like="cluster").to_numpy()
    sites = results.sel(model).by_site().filter(like="cluster").to_numpy()
    assert found == pytest.approx(sites, abs=0.1)
    turned = results.sel(model).predict(at | {"longitude": at["longitude"] - 360})
    assert turned.filter(like="cluster").to_numpy() == pytest.approx(found, abs=1e-4)


def test_the_command_reads_a_table_as_people_save_it(results, cli, tmp_path):
    at, out = tmp_path / "at.csv", tmp_path / "out.csv"
    text = "Places\r\nSite;LATITUDE;Longitude;Habitat\r\nÅ;0,5;-177,5;=wet\r\nB;40,0;178,0;=wet\r\n"
    at.write_text(text, encoding="utf-16")
    done = cli("predict", results.path, "--at", at, "-o", out)
    assert "pops-geo at K = 3" in done.stdout and "In 1 of 2 rows" in done.stdout
    found = pd.read_csv(out, keep_default_na=False)
    clean = {"latitude": [0.5, 40], "longitude": [-177.5, 178], "habitat": "=wet"}
    expected = results.sel("pops-geo").predict(clean).filter(like="cluster").to_numpy()
    assert found.filter(like="cluster").to_numpy() == pytest.approx(expected, abs=1e-6)
    assert found["extrapolated"].tolist() == ["", "latitude"] and found["Habitat"][0] == "'=wet"
    assert "exists already" in cli("predict", results.path, "-o", out, status=1).stderr


def test_a_table_may_have_one_column(results, tmp_path):
    (tmp_path / "at.csv").write_text("noise\n-1\n0.5\n")
    found = popdask.predict(results.path, tmp_path / "at.csv", model="pops-noise")
    expected = results.sel("pops-noise").predict({"noise": [-1, 0.5]})
    assert found.filter(like="cluster").equals(expected.filter(like="cluster"))


def test_groups_average_their_rows(results):
    solution = results.sel("pops-geo")
    wet = solution.predict(group="Habitat").loc["=wet"]
    assert wet.to_numpy() == pytest.approx([45, *solution.predict()[::2].mean()])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"habitat": "bog"}, "has not seen habitat = bog"),
        ({"latitude": [0, None]}, r"latitude is empty or NA for 1\. Fill it in\.$"),
        ({"latitude": [0, "3N"]}, "not a plain number"),
        ({"habitat": None}, "no column called habitat"),
    ],
)
def test_bad_places_are_refused_by_name(results, change, message):
    at = {"longitude": [179, 178], "latitude": [0, 1], "habitat": "=wet"} | change
    with pytest.raises(PopdaskError, match=message):
        popdask.predict(results.path, {name: v for name, v in at.items() if v is not None})


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("surface", {"model": "no-admixture"}, "has no covariates. Choose from: pops-geo"),
        ("surface", {"model": "pops-noise"}, "does not use longitude or latitude"),
        ("coefficients", {"k": 1}, "no coefficients"),
        ("map", {"extent": "0,10,0,10"}, "No sample lies within"),
        ("map", {"extent": "170,-170,0,10"}, "date line"),
    ],
)
def test_plots_that_cannot_be_drawn_say_why(results, kind, options, message):
    with pytest.raises(PopdaskError, match=message):
        results.plot(kind, **options)


@pytest.mark.parametrize(
    "kind", ["map", "distance", "surface", "predicted", "selection", "coefficients"]
)
def test_figures_go_on_the_users_axes(results, kind, tmp_path):
    figure = Figure()
    assert results.plot(kind, ax=figure.add_subplot(), output=tmp_path / "a.svg") is figure


def test_the_surface_is_the_prediction_within_reach_of_a_sample(results):
    drawing = PLOTS["surface"](results.analysis, PlotOptions(reach=100), None)
    west, east = drawing.figure.axes[0].get_xlim()
    assert east - west < 20
    shown = drawing.numbers.reset_index()[::50]
    samples = results.store.samples
    across = (shown["longitude"].values[:, None] - samples["longitude"].values.astype(float)) % 360
    up = shown["latitude"].values[:, None] - samples["latitude"].values.astype(float)
    kilometres = 111.2 * np.hypot(np.minimum(across, 360 - across), up)
    assert 90 < kilometres.min(1).max() < 101
    at = shown.assign(habitat=samples["habitat"].values[kilometres.argmin(1)])
    exact = results.sel("pops-geo").predict(at).filter(like="cluster")
    assert shown.filter(like="cluster").to_numpy() == pytest.approx(exact.to_numpy(), abs=0.05)


def test_plain_coordinates_give_pies_and_blanks_are_counted(tmp_path):
    x = ["", *np.repeat(["500000", "600000", "700000"], 20)[1:].tolist()]
    path = planted.three_populations(tmp_path / "a.zarr", x=x, y=["4000000"] * 60)
    drawing = PLOTS["map"](popdask.open(path).analysis, PlotOptions(k=3), None)
    assert drawing.numbers["individuals"].tolist() == [19, 20, 20]
    expected = popdask.open(path).q(k=3)[1:].groupby(np.array(x[1:])).mean()
    assert drawing.numbers.filter(like="cluster").to_numpy() == pytest.approx(expected.to_numpy())
    assert "1 individual." in drawing.caption and "GSHHG" not in drawing.caption


def test_pies_at_one_place_are_parted():
    points = spread(np.zeros((12, 2)), 1.0, np.full(2, -9), np.full(2, 9))
    assert (np.linalg.norm(points[:, None] - points, axis=2) + np.eye(12)).min() > 0.95


@pytest.mark.parametrize(
    ("x", "y", "land"), [(-60, -10, True), (-30, 10, False), (-87.5, 47.7, False), (185, 67, True)]
)
def test_coastlines_part_land_from_water(x, y, land):
    from matplotlib.path import Path

    outlines = coastlines.shores((x - 15, x + 15, y - 15, y + 15))
    painted = [dry for points, dry in outlines if Path(points).contains_point((x, y))]
    assert [False, *painted][-1] == land


def test_the_export_and_the_report_hold_the_new_results(results, tmp_path):
    results.export(tmp_path, group="habitat")
    solution, folder = results.sel("pops-geo"), tmp_path / "pops-geo/k3"
    found = pd.read_csv(folder / "coefficients.csv")
    assert found["mean"].to_numpy() == pytest.approx(solution.coefficients()["mean"].to_numpy())
    assert not (found["cluster"] == found["reference_cluster"]).any()
    predicted = pd.read_csv(folder / "predicted.csv", index_col="id")
    assert predicted.to_numpy() == pytest.approx(solution.predict().to_numpy(), abs=1e-6)
    assert len(pd.read_csv(folder / "predicted_by_habitat.csv")) == 2
    assert [len(pd.read_csv(tmp_path / f"{n}.csv")) for n in ("crossval", "correlations")] == [
        10,
        4,
    ]
    page = results.report(tmp_path / "a.html").read_text(encoding="utf-8")
    for words in ("Membership predicted by pops-geo", "ancestry at each place", "without a break"):
        assert words in page

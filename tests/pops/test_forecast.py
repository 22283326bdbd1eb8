"""Forecasts from rasters and tables, by the best of several models."""

import numpy as np
import pandas as pd
import pytest
import rasterio
from drifted import alleles, drifted, genotypes_of
from rasterio.transform import from_origin
from rasterio.warp import transform

import popdask
from popdask.errors import PopdaskError

SHAPE, UTM = (30, 40), "EPSG:32632"
CORNER = from_origin(300_000, 5_300_000, 10_000, 10_000)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Ancestry follows the temperature, with a logit slope of 1."""
    rng = np.random.default_rng(1)
    root, temp = rng.dirichlet(np.ones(6), 40), rng.uniform(4, 12, 150)
    first, second = (alleles(rng, drifted(rng, root, 0.2), 150) for _ in range(2))
    share = rng.beta(np.exp((temp - 8) / 2), np.exp((8 - temp) / 2))
    values = np.where(rng.random(first.shape) < share[:, None, None], first, second)
    east, north, noise = rng.uniform(7, 11, 150), rng.uniform(45.3, 47.5, 150), rng.random(150)
    data = genotypes_of(values, temp=temp, longitude=east, latitude=north, noise=noise)
    formulas = {"noise": "noise", "temp": "temp", "geo": "trend(longitude, latitude, 1) + noise"}
    with popdask.local_cluster(1) as client:
        return popdask.run(
            data, tmp_path_factory.mktemp("forecast") / "out.zarr", k=2, model="pops-admixture",
            covariates=formulas, seed=1, client=client, quiet=True,
        )  # fmt: skip


def raster(path, degrees, crs=UTM, corner=CORNER):
    """As climate layers come: tenths of a degree in integers, with a code for no data."""
    profile = {"height": SHAPE[0], "width": SHAPE[1], "count": 1, "dtype": "int16"}
    with rasterio.open(
        path, "w", "GTiff", crs=crs, transform=corner, nodata=-32768, **profile
    ) as f:
        f.write(np.nan_to_num(10 * degrees, nan=-32768).round().astype("i2"), 1)
        f.scales = (0.1,)
    return path


@pytest.fixture
def today():
    degrees = np.tile(np.linspace(5, 11, SHAPE[1]).round(1), (SHAPE[0], 1))
    degrees[:4, :6] = np.nan
    return degrees


def test_coefficients_are_contrasts(results):
    (slope,) = (
        results.sel("pops-admixture-temp").coefficients(0.99).xs("temp", level=1).itertuples()
    )
    low, high = sorted([abs(slope.low), abs(slope.high)])
    assert slope.low * slope.high > 0 and low < 1 < high < 1.5


def test_the_best_model_predicts_and_idle_columns_are_named(results):
    first, second = popdask.predict(results.path, {"temp": [6], "noise": [0.5]}).attrs["notes"]
    assert "by pops-admixture-temp " in first and "does not use noise" in second


def test_a_forecast_keeps_the_grid_of_its_rasters(results, cli, today, tmp_path):
    now, later = raster(tmp_path / "a.tif", today), raster(tmp_path / "b.TIF", today + 3)
    out, picture = tmp_path / "out.tif", tmp_path / "map.svg"
    cli(
        "predict",
        results.path,
        "--at",
        f"Temp={later}",
        "--present",
        now,
        "-o",
        out,
        "--map",
        picture,
    )
    with rasterio.open(out) as found:
        assert (found.crs, found.transform) == (UTM, CORNER)
        assert found.descriptions == ("cluster_1", "cluster_2", "extrapolated", "change")
        bands = found.read(masked=True)
    assert (bands.mask == np.isnan(today)).all()
    before, after = (popdask.predict(results.path, {"temp": today[-1] + n}) for n in (0, 3))
    expected = [
        after["cluster_1"],
        after["extrapolated"] != "",
        abs(after["cluster_1"] - before["cluster_1"]),
    ]
    assert bands[2, -1, [0, -1]].tolist() == [0, 1]
    assert bands.data[[0, 2, 3], -1] == pytest.approx(np.array(expected), abs=1e-5)
    assert all(word in picture.read_text() for word in ("Present", "Future", "Change"))


def test_cells_get_their_longitude_and_latitude(results, today, tmp_path):
    at = {"noise": raster(tmp_path / "a.tif", today / 20)}
    last = popdask.predict(results.path, at, model="pops-admixture-geo").iloc[-1]
    (east,), (north,) = transform(UTM, "EPSG:4326", [695_000], [5_005_000])
    assert (last["longitude"], last["latitude"]) == pytest.approx((east, north))


def test_tables_are_matched_by_place(results):
    now = pd.DataFrame({"Lon": [8.0, 9, 10], "Lat": [46.0, 47, 46], "temp": [5.0, 8, 11]})
    later = now[::-1].assign(temp=[11.0, 8, 11])
    change = popdask.predict(results.path, later, present=now)["change"].to_numpy()
    assert change[:2] == pytest.approx(0) and change[2] > 0.8


@pytest.mark.parametrize(
    ("second", "message"),
    [({"crs": "EPSG:32633"}, "differs from the first"), (None, "cannot be read as a GeoTIFF")],
)
def test_rasters_that_do_not_fit_are_refused(results, today, tmp_path, second, message):
    other = tmp_path / "b.tif"
    raster(other, today, **second) if second else other.write_text("temp\n3\n")
    with pytest.raises(PopdaskError, match=message):
        popdask.predict(results.path, {"temp": raster(tmp_path / "a.tif", today), "noise": other})

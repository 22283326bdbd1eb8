"""A store of each released format, kept as its release wrote it. Never write one again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from stores import background, fraction, wait_for

import popdask
from popdask.store.manifest import FORMAT_VERSION

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))


def test_the_present_format_has_its_store():
    assert ARCHIVES[-1].name == f"format-{FORMAT_VERSION}.tar.xz"


@pytest.mark.slow
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_released_store_opens_whole_and_extends(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    path = tmp_path / "old.zarr"
    results, before = popdask.open(path), {}
    assert results.store.genotypes.calls.shape == (8, 4, 2)
    assert results.summary()["chains"].tolist() == [16] * 3
    for model, k in results.store.groups:
        before[model, k] = results.store.group(model, k).load()
        plain = xr.open_zarr(path, group=f"{model}/k{k}", consolidated=False)
        xr.testing.assert_equal(before[model, k], plain.load())
        assert all(np.isfinite(values).all() for values in plain.values())
    with background("extend", path, "--sweeps", 10**6, "--workers", 1, "--checkpoint-seconds", 0.1):
        wait_for(lambda: 0.001 < fraction(path) < 0.9)
    for key, group in before.items():
        xr.testing.assert_identical(popdask.open(path).store.group(*key).load(), group)
    extended = popdask.extend(path, sweeps=8, workers=1, quiet=True)
    for key, group in before.items():
        xr.testing.assert_equal(extended.store.group(*key)["q"][:, :2], group["q"])


@pytest.mark.slow
def test_an_unfinished_store_of_the_first_release_resumes(tmp_path):
    """It also has a setting that could not act, which a new run would refuse."""
    shutil.unpack_archive(Path(__file__).with_name("unfinished-1.tar.xz"), tmp_path, filter="data")
    assert 0.5 < popdask.status(tmp_path / "old.zarr").fraction < 1
    results = popdask.resume(tmp_path / "old.zarr", workers=1, quiet=True)
    assert results.summary()["chains"].tolist() == [16, 16]
    assert all(results.store.group(*key)["q"].notnull().all() for key in results.store.groups)
    assert results.store.manifest.problems.keys() == {"admixture", "no-admixture-locprior"}

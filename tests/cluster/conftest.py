import pytest
from stores import SHORT, small_data

import popdask
from popdask.cluster.local import local_cluster


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "voles.str"
    small_data().write(path)
    return path


@pytest.fixture(scope="session")
def client():
    with local_cluster(2) as client:
        yield client


@pytest.fixture
def run(data, client, tmp_path):
    """A short run on the shared cluster; gives its store's path."""

    def run(name="run", **options):
        popdask.run(data, tmp_path / f"{name}.zarr", client=client, **SHORT | options)
        return tmp_path / f"{name}.zarr"

    return run


@pytest.fixture(scope="session")
def long_run(tmp_path_factory, client):
    """The arguments of a run that is long enough to disturb, and its undisturbed store."""
    folder = tmp_path_factory.mktemp("long")
    small_data(individuals=200, loci=60).write(folder / "long.str")
    options = {"k": "2-3", "burnin": 4000, "sweeps": 16_000, "draws": 500, "seed": 5}
    popdask.run(folder / "long.str", folder / "calm.zarr", client=client, quiet=True, **options)
    flags = [f"--{name}={value}" for name, value in options.items()]
    return [folder / "long.str", *flags], folder / "calm.zarr"

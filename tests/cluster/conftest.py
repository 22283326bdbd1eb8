import time

import pytest
from stores import SHORT, small_data

import popdask
from popdask.cluster.dispatch import Dispatch
from popdask.cluster.local import local_cluster
from popdask.models.problem import build_problems
from popdask.models.runtime.pack import make_pack
from popdask.settings.run import RunSettings

LONG_PACK_SECONDS = 6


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
    simulation = small_data(individuals=200, loci=60)
    simulation.write(folder / "long.str")
    # Sized by the clock, since a test must find the run still going on any machine.
    pack = make_pack(build_problems(simulation.genotypes, RunSettings(k=3, seed=5))["admixture"], 3)
    pack.advance(50)
    started = time.thread_time()
    pack.advance(300)
    sweeps = round(LONG_PACK_SECONDS * 300 / (time.thread_time() - started))
    options = {"k": "1,3", "burnin": sweeps // 10, "sweeps": sweeps, "draws": 500, "seed": 5}
    popdask.run(folder / "long.str", folder / "calm.zarr", client=client, quiet=True, **options)
    flags = [f"--{name}={value}" for name, value in options.items()]
    return [folder / "long.str", *flags], folder / "calm.zarr"


@pytest.fixture
def interrupt(client, monkeypatch):
    """Calls a verb, and presses Ctrl-C once `when()` holds. Gives whether that came in time."""

    def interrupt(when, verb, *arguments, **options):
        def look(dispatch, progress):
            usual(dispatch, progress)
            if when():
                raise KeyboardInterrupt

        usual = Dispatch._look_around
        with monkeypatch.context() as patch:
            patch.setattr(Dispatch, "_look_around", look)
            try:
                verb(
                    *arguments, client=client, checkpoint_seconds=0.01, **{"quiet": True} | options
                )
            except KeyboardInterrupt:
                return True
        return False

    return interrupt

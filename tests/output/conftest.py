import numpy as np
import planted
import pytest

import popdask
from popdask.simulate import populations

AWKWARD = ["=1+1", "<script>alert(1)</script>", r"$\frac{a$", "Zoë & 東京", "_hidden [bold]"]


@pytest.fixture(scope="session")
def client():
    with popdask.local_cluster(1) as client:
        yield client


@pytest.fixture(scope="session")
def run(client, tmp_path_factory):
    def run(genotypes, **options):
        path = tmp_path_factory.mktemp("run") / "out.zarr"
        lengths = {"burnin": 400, "sweeps": 1000, "draws": 100, "seed": 1}
        return popdask.run(genotypes, path, client=client, quiet=True, **lengths | options)

    return run


@pytest.fixture(scope="session")
def truth():
    return populations(individuals=45, loci=15, alleles=5, k=3, fst=0.3, admixture=0.05, seed=1)


@pytest.fixture(scope="session")
def results(run, truth):
    """A real run, with both kinds of variant."""
    models = "admixture,admixture-locprior"
    return run(truth.genotypes, k="1-4", model=models, balanced=8, shuffle_locations=True)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """Imported results whose IDs and sites would be markup, formulas or mathematics."""
    path = planted.three_populations(
        tmp_path_factory.mktemp("awkward") / "a b.zarr",
        names=[*AWKWARD, *planted.ids(55)],
        site=np.tile(np.repeat(AWKWARD, 6), 2),
        region=np.tile(np.repeat(["east", "west"], [12, 18]), 2),
        depth=np.arange(60, 0, -1).astype(str),
    )
    return popdask.open(path)

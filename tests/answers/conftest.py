import pytest

import popdask


@pytest.fixture(scope="session")
def default(tmp_path_factory):
    """Runs data with no option but those given."""
    with popdask.local_cluster(1) as client:

        def run(data, **options):
            path = tmp_path_factory.mktemp("default") / "out.zarr"
            return popdask.run(data, path, client=client, quiet=True, **{"seed": 1} | options)

        yield run


@pytest.fixture(scope="session")
def answers(public_data):
    return public_data / "cases" / "answers"

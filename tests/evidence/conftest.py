import pytest

import popdask


@pytest.fixture(scope="module")
def client():
    with popdask.local_cluster(1) as client:
        yield client

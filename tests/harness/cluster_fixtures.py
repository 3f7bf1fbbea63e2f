import shutil
from functools import partial

import pytest

from tests.harness import Yard
from tests.harness.postgres import MISSING, Postgres, binaries


@pytest.fixture(scope="session")
def postgres():
    """A server that these tests may restart, whatever the rest of the suite runs on."""
    if not binaries():
        pytest.skip(MISSING)
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def cluster_template(postgres, doubles, tmp_path_factory):
    template = Yard(tmp_path_factory.mktemp("template"), doubles, postgres_url=postgres.url)
    yield template
    template.close()


@pytest.fixture
def new_cluster(postgres, cluster_template, new_yard):
    return partial(new_yard, postgres_url=postgres.url, template=cluster_template)

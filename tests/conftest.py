import itertools
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.deployments import Cluster, Standalone, running  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A standalone server with default settings, shared by tests that do it no harm."""
    with running(Standalone(tmp_path_factory.mktemp("shared"))) as shared:
        yield shared


@pytest.fixture(scope="session")
def api(server):
    return server.api


@pytest.fixture(scope="session")
def new_stream():
    names = (f"stream{number}" for number in itertools.count())
    return lambda: next(names)


@pytest.fixture
def stream(new_stream):
    return new_stream()


@pytest.fixture
def start_server(tmp_path):
    with ExitStack() as stack:
        yield lambda **env: stack.enter_context(running(Standalone(tmp_path, **env)))


@pytest.fixture
def start_cluster(tmp_path):
    with ExitStack() as stack:
        yield lambda **env: stack.enter_context(running(Cluster(tmp_path, **env)))

import pytest

from tests.support.alerting import LOOPBACK, add_target, receiving, set_policy
from tests.support.deployments import Standalone, running


@pytest.fixture(scope="session")
def alerting(tmp_path_factory):
    """A server of their own, since these tests change its policy and leave rules running."""
    with running(Standalone(tmp_path_factory.mktemp("alerts"))) as server:
        yield server


@pytest.fixture
def api(alerting):
    set_policy(alerting.api, LOOPBACK)
    return alerting.api


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def hook(api, receiver):
    return add_target(api, receiver.url)

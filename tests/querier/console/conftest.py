import pytest

from deploy.browser import browser
from tests.support.browsing import Console
from tests.support.deployments import Standalone, running


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Pages list a server's streams and users, so those of other tests would be in the way."""
    with running(Standalone(tmp_path_factory.mktemp("console"))) as own:
        yield own


@pytest.fixture(scope="module")
def api(server):
    return server.api


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("browser")


@pytest.fixture(scope="session")
def driver(downloads):
    """Local time is five and a half hours ahead, so a time in the wrong zone shows."""
    with browser(downloads, "Asia/Kolkata") as shared:
        yield shared


@pytest.fixture
def console_at(driver):
    """A console with no preferences. An uncaught error or a breach of its policy fails the test."""

    def signed_in(url, *credentials):
        """As the root user, unless a name and a password are given."""
        console = Console(driver, url, *credentials)
        console.run("localStorage.clear()")
        return console

    yield signed_in
    faults = driver.execute_script("return window.faults")
    driver.get("about:blank")
    assert not faults


@pytest.fixture
def console(console_at, server):
    return console_at(server.url)
